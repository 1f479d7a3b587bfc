//! A violation in words.

use std::fmt;
use std::iter::{once, repeat};

use super::Example;
use super::human::Span;
use super::style::NAME;
use super::text::Escaped;
use crate::value::Time;

impl Example {
    /// When it happened, as in `request 2, at 11.2s`.
    pub(super) fn occasion(&self) -> String {
        let at = Time(Span::from_seconds(self.at).0);
        match self.request {
            Some(request) => format!("request {request}, at {at}"),
            None => format!("at {at}"),
        }
    }

    /// Whose it is, when it happened, and each line of its message, as plain text.
    pub(super) fn lines(&self) -> Vec<String> {
        let text = format!(
            "{}, {}: {}",
            Escaped(&self.task),
            self.occasion(),
            self.message
        );
        text.split('\n')
            .map(|line| Escaped(line).to_string())
            .collect()
    }

    /// For a terminal. Further lines are indented, so that none can pass for a line of the summary.
    pub(super) fn write_to(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let task = Escaped(&self.task);
        let occasion = self.occasion();
        write!(f, "  {NAME}{task}{NAME:#}, {occasion}: ")?;
        let indents = once("").chain(repeat("      "));
        let mut lines = indents.zip(self.message.split('\n'));
        lines.try_for_each(|(indent, line)| writeln!(f, "{indent}{}", Escaped(line)))
    }
}
