//! The number that decides every draw of a run.

use std::fmt;
use std::str::FromStr;

use super::text::text_value;
use super::{ValueError, whole_number};

/// Any 64-bit number. It may be written as a string, since JSON and TOML integers are smaller.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Seed(pub u64);

text_value!(
    Seed,
    "a whole number such as 42",
    [{ "type": "integer", "minimum": 0 }, { "type": "string", "pattern": "^[0-9]+$" }]
);

impl FromStr for Seed {
    type Err = ValueError;

    fn from_str(text: &str) -> Result<Self, ValueError> {
        let help = "a seed is a whole number from 0 to 18446744073709551615";
        whole_number(text, help).map(Self)
    }
}

impl fmt::Display for Seed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::super::text::assert_refused;
    use super::*;

    #[test]
    fn every_64_bit_number_is_a_seed() {
        assert_eq!("18446744073709551615".parse(), Ok(Seed(u64::MAX)));
        assert_refused::<Seed>(&[("18446744073709551616", "too large"), ("-1", "negative")]);
    }
}
