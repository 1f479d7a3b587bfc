//! Turns a file's bytes into text.

use super::ScenarioError;

/// Reads UTF-8, or the encoding that a byte-order mark names.
pub(crate) fn to_text(bytes: &[u8], origin: &str) -> Result<String, ScenarioError> {
    let (text, encoding, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    // No text has a NUL, and the parser would blame the syntax for it.
    let is_flaw = |c| c == '\0' || (is_malformed && c == char::REPLACEMENT_CHARACTER);
    let Some((start, flaw)) = text.match_indices(is_flaw).next() else {
        return Ok(text.into_owned());
    };
    let message = format!("the file is not {} text", encoding.name());
    let error = ScenarioError::new(&message, Some("save the file as UTF-8"));
    Err(error.at(origin, &text, start..start + flaw.len()))
}
