//! Turns a file's bytes into text, whichever way an editor saved them.

use super::ScenarioError;

const HELP: &str = "save the file as UTF-8";

/// Reads UTF-8, or the UTF-16 that Windows tools write.
pub(super) fn to_text(bytes: &[u8], origin: &str) -> Result<String, ScenarioError> {
    match bytes {
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes, origin),
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes, origin),
        // Without a byte-order mark, the zero half of the first character tells.
        [1..=0x7f, 0, ..] => utf16(bytes, u16::from_le_bytes, origin),
        [0, 1..=0x7f, ..] => utf16(bytes, u16::from_be_bytes, origin),
        [0xef, 0xbb, 0xbf, rest @ ..] | rest => utf8(rest, origin),
    }
}

fn utf8(bytes: &[u8], origin: &str) -> Result<String, ScenarioError> {
    str::from_utf8(bytes).map(str::to_owned).map_err(|error| {
        let start = error.valid_up_to();
        let span = start..start + char::REPLACEMENT_CHARACTER.len_utf8();
        let text = String::from_utf8_lossy(bytes);
        ScenarioError::new("the file is not UTF-8 text", Some(HELP)).at(origin, &text, span)
    })
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16, origin: &str) -> Result<String, ScenarioError> {
    let (pairs, odd) = bytes.as_chunks();
    match char::decode_utf16(pairs.iter().copied().map(unit)).collect() {
        Ok(text) if odd.is_empty() => Ok(text),
        _ => {
            Err(ScenarioError::new("the file is not valid UTF-16 text", Some(HELP)).in_file(origin))
        }
    }
}
