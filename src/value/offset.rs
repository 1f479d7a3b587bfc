//! A length of time that may be negative.

use std::fmt;
use std::str::FromStr;

use super::text::text_value;
use super::time::delay_part;
use super::{Time, ValueError};

/// In nanoseconds, and at most a year either way.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Offset(pub i64);

text_value!(Offset, "a time such as \"2s\" or \"-500ms\"", [{ "type": "string" }, { "const": 0 }]);

impl FromStr for Offset {
    type Err = ValueError;

    fn from_str(text: &str) -> Result<Self, ValueError> {
        let text = text.trim();
        Ok(Self(match text.strip_prefix(['-', '−']) {
            Some(behind) => -delay_part(behind)?.cast_signed(),
            None => delay_part(text.strip_prefix('+').unwrap_or(text))?.cast_signed(),
        }))
    }
}

impl fmt::Display for Offset {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sign = if self.0 < 0 { "-" } else { "" };
        write!(f, "{sign}{}", Time(self.0.unsigned_abs()))
    }
}
