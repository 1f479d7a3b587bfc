//! Keeps users' text from acting on a terminal, or forging a line.

use std::fmt::{self, Display, Write};

/// Displays a value with its control characters spelled out, as `\n` or `\u{1b}`.
pub(crate) struct Escaped<T>(pub T);

impl<T: Display> Display for Escaped<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(Escaping(f), "{}", self.0)
    }
}

/// A writer that escapes what passes through it, as [`Escaped`] does.
pub(crate) struct Escaping<W>(pub W);

impl<W: Write> Write for Escaping<W> {
    fn write_str(&mut self, mut text: &str) -> fmt::Result {
        while let Some((at, control)) = text.char_indices().find(|&(_, c)| is_control(c)) {
            write!(self.0, "{}{}", &text[..at], control.escape_default())?;
            text = &text[at + control.len_utf8()..];
        }
        self.0.write_str(text)
    }
}

/// Whether `c` moves the cursor, breaks the line or reorders the text around it.
pub(crate) fn is_control(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_control_characters_are_escaped() {
        let printable = "\"Zoé\", <b>\\ 語";
        assert_eq!(Escaped(printable).to_string(), printable);
        assert_eq!(
            Escaped("a\nb\u{1b}[2J\u{9b}\u{202e}").to_string(),
            r"a\nb\u{1b}[2J\u{9b}\u{202e}"
        );
    }
}
