//! Parses TOML, and explains text that is not TOML.

use std::ops::Range;

use toml_edit::{Document, DocumentMut, Item, TomlError};

use super::program::Wording;
use super::{ScenarioError, nesting};
use crate::value::ValueError;

/// Returns a tree that knows where each of its items stands in `text`, and one to read and edit.
pub(super) fn parse(
    text: &str,
    origin: &str,
    wording: &Wording,
) -> Result<(Item, DocumentMut), ScenarioError> {
    if let Some(span) = nesting::excess(text) {
        return Err(nesting::error().at(origin, text, span));
    }
    let explain = |error| explain(&error, text, origin, wording);
    let error = match Document::parse(text) {
        Ok(parsed) => return Ok((parsed.as_item().clone(), parsed.into_mut())),
        Err(error) => error,
    };
    // TOML's integers end at 2^63, but half of all seeds lie above: read one such as a string.
    let is_large = |span: &Range<usize>| text.get(span.clone()).is_some_and(is_large);
    let Some(span) = error.span().filter(is_large) else {
        return Err(explain(error));
    };
    let (before, digits, after) = (&text[..span.start], &text[span.clone()], &text[span.end..]);
    let same_length = format!("{before}'{}'{after}", &digits[2..]);
    let places = Document::parse(same_length).map_err(explain)?.into_item();
    let quoted = format!("{before}\"{digits}\"{after}");
    Ok((places, quoted.parse().map_err(explain)?))
}

fn is_large(number: &str) -> bool {
    let number = number.replace('_', "").parse::<u64>();
    number.is_ok_and(|number| i64::try_from(number).is_err())
}

fn explain(error: &TomlError, text: &str, origin: &str, wording: &Wording) -> ScenarioError {
    let message = match error.message() {
        message if message.contains("overflow") => "this number is too large",
        message => message,
    };
    let Some(span) = error.span() else {
        return ScenarioError::new(message, None).in_file(origin);
    };
    let start = text.floor_char_boundary(span.start);
    let line_start = text[..start].rfind('\n').map_or(0, |newline| newline + 1);
    let line = text[line_start..].lines().next().unwrap_or_default();
    let slip = curly_quote(line, start - line_start)
        .or_else(|| invisible(line))
        .or_else(|| unquoted(line, message));
    if let Some((error, marks)) = slip {
        let span = line_start + marks.start..line_start + marks.end;
        return ScenarioError::from(error).at(origin, text, span);
    }
    ScenarioError::new(message, Some(&suggestion(message, line, wording))).at(origin, text, span)
}

/// A common slip, and where it stands in its line.
type Slip = (ValueError, Range<usize>);

/// The first curly quote that could be meant to delimit the text at `column`.
fn curly_quote(line: &str, column: usize) -> Option<Slip> {
    let code = line.split('#').next()?;
    // Text that a curly quote ends is found open only at the end of its line.
    let open = code.matches('"').count() % 2 == 1;
    let (index, quote) = code
        .match_indices(['“', '”', '‘', '’', '„'])
        .find(|&(index, quote)| index >= column || (open && quote == "”"))?;
    let help = "use straight quotes: \"like this\"";
    let error = ValueError::quoting(quote, "is a curly quote", help);
    Some((error, index..index + quote.len()))
}

/// A character before any text or comment that looks like a space, or like nothing. Web pages and
/// word processors put them in.
fn invisible(line: &str) -> Option<Slip> {
    let code = line.split(['#', '"', '\'']).next()?;
    let (index, c) = code.char_indices().find(|&(_, c)| {
        (c.is_whitespace() && !c.is_ascii())
            || matches!(c, '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{feff}')
    })?;
    let code_point = u32::from(c);
    let cause = format!("there is an invisible character here, U+{code_point:04X}");
    let error = ValueError::new(cause, "delete it, or type a plain space in its place");
    Some((error, index..index + c.len_utf8()))
}

/// The value in a line such as `think = 5ms`.
fn unquoted(line: &str, message: &str) -> Option<Slip> {
    let code = line.split('#').next()?.trim_end();
    let (key, value) = code.split_once('=')?;
    let value = value.trim_start();
    let bare = !value.is_empty()
        && !value.contains(['"', '\'', '[', ']', '{', '}', '\\', '='])
        && !value.contains(char::is_control)
        && !["true", "false"].contains(&value.to_ascii_lowercase().as_str())
        && value.parse::<toml_edit::Value>().is_err();
    let about_value = toml_edit::Key::parse(key).is_ok() && !message.contains("too large");
    let error = if value.contains(',') && value.starts_with(|c: char| c.is_ascii_digit()) {
        let help = "write decimals with a point, as in 1.5, and thousands as in 1000 or 1_000";
        ValueError::new("a number cannot have a comma", help)
    } else {
        ValueError::new("this value needs quotes", format!("write \"{value}\""))
    };
    (bare && about_value).then(|| (error, code.len() - value.len()..code.len()))
}

fn suggestion(message: &str, line: &str, wording: &Wording) -> String {
    let Wording { table, list, .. } = wording;
    let line = line.trim_start();
    let help = if line.contains('\r') {
        "a carriage return alone does not end a line: save the file with LF or CRLF line endings"
    } else if line.starts_with("```") {
        "this is a Markdown fence: delete it, and the one that closes it"
    } else if message.contains("duplicate") && line.starts_with('[') {
        &format!(
            "merge the two tables; a kind that can repeat takes double brackets, as in [[{list}]]"
        )
    } else if message.contains("duplicate") {
        "give each key once in a table"
    } else if message.contains("too large") {
        "use a smaller number"
    } else if line.contains('\\') {
        r"write a backslash as \\, or put the text in single quotes"
    } else if line.trim_end().ends_with('=') {
        "put a value after the equals sign, on the same line"
    } else if message.starts_with("invalid") && message.contains("string") {
        "end text with the same quote that began it, on the same line"
    } else if line.starts_with("//") || line.starts_with(';') {
        "a comment starts with #"
    } else if message.contains("table") && line.starts_with('[') {
        &format!("a table starts with a line like [{table}] or [[{list}]]")
    } else if message.contains("array") {
        r#"a list looks like ["buy", "recover"]"#
    } else {
        r#"scenarios are TOML: each line is key = value, with text in quotes, as in think = "5ms""#
    };
    help.to_owned()
}
