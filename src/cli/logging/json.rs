//! Logs for programs: one flat JSON object to a line, with times in seconds.

use std::fmt::{self, Write};

use tracing::Level;

use super::event::{FieldValue, Format, Parts, push_seconds};
use crate::report::text::is_control;
use crate::value::Nanos;

pub(super) struct Json;

impl Format for Json {
    fn escape(out: &mut String, text: &str) {
        let is_plain = |byte| matches!(byte, b' '..=b'~') && byte != b'"' && byte != b'\\';
        if text.bytes().all(is_plain) {
            return out.push_str(text);
        }
        for c in text.chars() {
            match c {
                '"' | '\\' => out.extend(['\\', c]),
                '\n' => out.push_str("\\n"),
                // Every control character fits four digits, and a `String` takes any write.
                _ if is_control(c) => _ = write!(out, "\\u{:04x}", u32::from(c)),
                _ => out.push(c),
            }
        }
    }

    fn field(&self, out: &mut String, name: &str, value: FieldValue<'_>) -> fmt::Result {
        out.extend([",\"", name, "\":"]);
        match value {
            FieldValue::Count(count) => out.push_str(itoa::Buffer::new().format(count)),
            FieldValue::Duration(nanos) => push_short_seconds(out, nanos),
            FieldValue::Literal(literal) => out.write_fmt(literal)?,
            FieldValue::Text(text) => {
                out.push('"');
                let written = Self::escape_args(out, text);
                out.push('"');
                written?;
            }
        }
        Ok(())
    }

    fn line(&self, out: &mut String, level: Level, parts: &Parts) -> fmt::Result {
        out.push('{');
        if let Some(time) = parts.time {
            out.push_str("\"time\":");
            push_short_seconds(out, time);
            out.push(',');
        }
        out.extend(["\"level\":\"", level.as_str()]);
        if !parts.task.is_empty() {
            out.extend(["\",\"task\":\"", &parts.task]);
        }
        out.extend(["\",\"message\":\"", &parts.message, "\""]);
        out.extend([&parts.fields, "}\n"]);
        Ok(())
    }
}

/// Writes seconds without trailing zeros. One decimal always stays, so that readers that infer
/// types see a float on every line.
fn push_short_seconds(out: &mut String, nanos: Nanos) {
    push_seconds(out, nanos);
    let zeros = out.bytes().rev().take(8).take_while(|&byte| byte == b'0');
    out.truncate(out.len() - zeros.count());
}
