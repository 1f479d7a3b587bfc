//! Parses TOML, and explains text that is not TOML.

use std::ops::Range;

use toml_edit::{Document, DocumentMut, Item, TomlError};

use super::ScenarioError;

/// Returns a tree that knows where each of its items stands in `text`, and one to read and edit.
pub(super) fn parse(text: &str, origin: &str) -> Result<(Item, DocumentMut), ScenarioError> {
    let explain = |error| explain(&error, text, origin);
    let error = match Document::parse(text) {
        Ok(parsed) => return Ok((parsed.as_item().clone(), parsed.into_mut())),
        Err(error) => error,
    };
    // TOML's integers end at 2^63, but half of all seeds lie above: read one such as a string.
    let Some(span) = error
        .span()
        .filter(|span| text.get(span.clone()).is_some_and(is_large))
    else {
        return Err(explain(error));
    };
    let (before, digits, after) = (&text[..span.start], &text[span.clone()], &text[span.end..]);
    let same_length = format!("{before}'{}'{after}", &digits[2..]);
    let places = Document::parse(same_length).map_err(explain)?.into_item();
    Ok((
        places,
        format!("{before}\"{digits}\"{after}")
            .parse()
            .map_err(explain)?,
    ))
}

fn is_large(number: &str) -> bool {
    number
        .replace('_', "")
        .parse::<u64>()
        .is_ok_and(|number| i64::try_from(number).is_err())
}

fn explain(error: &TomlError, text: &str, origin: &str) -> ScenarioError {
    let message = error.message();
    let too_deep = message.contains("recurs");
    let message = match message {
        _ if too_deep => "this is nested too deeply",
        _ if message.contains("overflow") => "this number is too large",
        _ => message,
    };
    let Some(span) = error.span() else {
        return ScenarioError::new(message, None).in_file(origin);
    };
    let start = text.floor_char_boundary(span.start);
    let line_start = text[..start].rfind('\n').map_or(0, |newline| newline + 1);
    let line = text[line_start..].lines().next().unwrap_or_default();
    if let Some((quote, marks)) = curly_quote(line, start - line_start) {
        let help = "use straight quotes: \"like this\"";
        let span = line_start + marks.start..line_start + marks.end;
        return ScenarioError::new(&format!("`{quote}` is a curly quote"), Some(help))
            .at(origin, text, span);
    }
    if !too_deep && let Some(value) = unquoted(line, message) {
        let help = format!("write \"{}\"", &line[value.clone()]);
        let span = line_start + value.start..line_start + value.end;
        return ScenarioError::new("this value needs quotes", Some(&help)).at(origin, text, span);
    }
    ScenarioError::new(message, Some(suggestion(message, line))).at(origin, text, span)
}

/// The first curly quote that could be meant to delimit the text at `column`.
fn curly_quote(line: &str, column: usize) -> Option<(&str, Range<usize>)> {
    let code = line.split('#').next()?;
    code.match_indices(['“', '”', '‘', '’', '„'])
        .find(|&(index, _)| index >= column)
        .map(|(index, quote)| (quote, index..index + quote.len()))
}

/// The value in a line such as `think = 5ms`.
fn unquoted(line: &str, message: &str) -> Option<Range<usize>> {
    let code = line.split('#').next()?.trim_end();
    let (key, value) = code.split_once('=')?;
    let value = value.trim_start();
    let bare = !value.is_empty()
        && !value.contains(['"', '\'', '[', ']', '{', '}', '\\', '='])
        && !value.contains(char::is_control)
        && !["true", "false"].contains(&value.to_ascii_lowercase().as_str())
        && value.parse::<toml_edit::Value>().is_err();
    let about_value = toml_edit::Key::parse(key).is_ok() && !message.contains("too large");
    (bare && about_value).then(|| code.len() - value.len()..code.len())
}

fn suggestion(message: &str, line: &str) -> &'static str {
    let line = line.trim_start();
    if message.contains("too deeply") {
        "a scenario needs only a few levels of lists and tables"
    } else if message.contains("duplicate") && line.starts_with('[') {
        "merge the two tables; a kind that can repeat takes double brackets, as in [[buyers]]"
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
        "a table starts with a line like [firm] or [[buyers]]"
    } else if message.contains("array") {
        r#"a list looks like ["buy", "recover"]"#
    } else {
        r#"scenarios are TOML: each line is key = value, with text in quotes, as in think = "5ms""#
    }
}
