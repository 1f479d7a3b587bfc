//! A count that may be drawn anew each time it is used.

use std::str::FromStr;

use rand::{Rng, RngExt};

use super::text::text_value;
use super::{ValueError, whole_number};

const HELP: &str = r#"write a count like 10, or a range like "3..23""#;

/// `10` or `"3..23"`. Both ends are included.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct CountRange {
    pub low: u64,
    pub high: u64,
}

text_value!(
    CountRange,
    "a whole number, or a range such as \"3..23\"",
    [{ "type": "integer", "minimum": 0 }, { "type": "string" }]
);

impl CountRange {
    /// A single count leaves `rng` untouched.
    pub fn draw(self, rng: &mut impl Rng) -> u64 {
        if self.low == self.high {
            return self.low;
        }
        rng.random_range(self.low..=self.high)
    }

    pub fn mean(self) -> f64 {
        (self.low as f64).midpoint(self.high as f64)
    }
}

impl FromStr for CountRange {
    type Err = ValueError;

    fn from_str(text: &str) -> Result<Self, ValueError> {
        let (low, high) = text.split_once("..").unwrap_or((text, text));
        let high = high.strip_prefix('=').unwrap_or(high);
        let (low, high) = (whole_number(low, HELP)?, whole_number(high, HELP)?);
        if low > high {
            return Err(ValueError::quoting(
                text,
                "must go from the lower count to the higher",
                HELP,
            ));
        }
        Ok(Self { low, high })
    }
}

#[cfg(test)]
mod tests {
    use super::super::text::assert_refused;
    use super::*;

    #[test]
    fn it_is_a_count_or_a_range() {
        for (text, low, high) in [("7", 7, 7), ("3..23", 3, 23), (" 0 ..= 2 ", 0, 2)] {
            assert_eq!(text.parse(), Ok(CountRange { low, high }));
        }
        assert_refused::<CountRange>(&[
            ("5..2", "lower count"),
            ("1.5", "whole number"),
            ("3..", "3..23"),
        ]);
    }
}
