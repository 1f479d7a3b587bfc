//! How many times something is done.

use std::fmt;
use std::str::FromStr;

use super::text::text_value;
use super::{ValueError, whole_number};

/// A count, or `"forever"`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Repeat {
    Times(u64),
    Forever,
}

text_value!(
    Repeat,
    "a whole number or \"forever\"",
    [{ "type": "integer", "minimum": 1 }, { "const": "forever" }]
);

impl Default for Repeat {
    fn default() -> Self {
        Self::Times(1)
    }
}

impl FromStr for Repeat {
    type Err = ValueError;

    fn from_str(text: &str) -> Result<Self, ValueError> {
        if text.trim().eq_ignore_ascii_case("forever") {
            return Ok(Self::Forever);
        }
        whole_number(text, r#"write a whole number, or "forever""#).map(Self::Times)
    }
}

impl fmt::Display for Repeat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Times(times) => times.fmt(f),
            Self::Forever => f.pad("forever"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::text::assert_refused;
    use super::*;

    #[test]
    fn it_is_a_count_or_forever() {
        assert_eq!("3".parse(), Ok(Repeat::Times(3)));
        assert_eq!("Forever".parse(), Ok(Repeat::Forever));
        assert_refused::<Repeat>(&[("always", "\"forever\""), ("1.5", "not a whole number")]);
    }
}
