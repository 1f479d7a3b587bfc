//! Logs for people: `   1.500000000s INFO  firm.0  sold a lock request=2 latency=5ms`.

use std::fmt::{self, Write};
use std::iter;

use anstyle::Style;
use tracing::Level;
use unicode_width::UnicodeWidthStr;

use super::event::{FieldValue, Format, Parts, push_seconds};
use crate::report::human::Span;
use crate::report::style::{BAD, DIM, GOOD, NAME, WARN};
use crate::report::text::Escaping;
use crate::value::SECOND;

/// Room for most times and names, so that messages line up.
const SECONDS_WIDTH: usize = 4;
const TASK_WIDTH: usize = 18;

pub(super) struct Text {
    pub colored: bool,
}

impl Text {
    fn styled(
        &self,
        out: &mut String,
        style: Style,
        push: impl FnOnce(&mut String),
    ) -> fmt::Result {
        if !self.colored {
            push(out);
            return Ok(());
        }
        write!(out, "{style}")?;
        push(out);
        write!(out, "{style:#}")
    }
}

impl Format for Text {
    fn escape(out: &mut String, text: &str) {
        // Writing to a `String` cannot fail.
        let _ = Escaping(out).write_str(text);
    }

    fn field(&self, out: &mut String, name: &str, value: FieldValue<'_>) -> fmt::Result {
        self.styled(out, DIM, |out| out.extend([" ", name, "="]))?;
        match value {
            FieldValue::Count(count) => out.write_str(itoa::Buffer::new().format(count)),
            FieldValue::Duration(nanos) => write!(out, "{}", Span(nanos)),
            FieldValue::Literal(literal) => out.write_fmt(literal),
            FieldValue::Text(text) => Self::escape_args(out, text),
        }
    }

    fn line(&self, out: &mut String, level: Level, parts: &Parts) -> fmt::Result {
        if let Some(time) = parts.time {
            let digits = (time / SECOND).max(1).ilog10() as usize + 1;
            pad(out, digits, SECONDS_WIDTH);
            self.styled(out, DIM, |out| {
                push_seconds(out, time);
                out.push_str("s ");
            })?;
        }
        let style = match level {
            Level::ERROR => BAD,
            Level::WARN => WARN,
            Level::INFO => GOOD,
            _ => DIM,
        };
        self.styled(out, style, |out| out.push_str(level.as_str()))?;
        pad(out, level.as_str().len(), "DEBUG ".len());
        self.styled(out, NAME, |out| out.push_str(&parts.task))?;
        pad(out, parts.task.width(), TASK_WIDTH);
        out.extend([" ", &parts.message, &parts.fields, "\n"]);
        Ok(())
    }
}

fn pad(out: &mut String, used: usize, width: usize) {
    out.extend(iter::repeat_n(' ', width.saturating_sub(used)));
}
