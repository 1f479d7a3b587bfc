//! How many requests are served at once.

use std::fmt;
use std::str::FromStr;

use super::text::text_value;
use super::{ValueError, whole_number};

/// A count, or `"unlimited"`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Workers {
    Pool(u64),
    Unlimited,
}

text_value!(
    Workers,
    "a whole number or \"unlimited\"",
    [{ "type": "integer", "minimum": 1, "maximum": Workers::MAX }, { "const": "unlimited" }]
);

impl Workers {
    pub const ONE: Self = Self::Pool(1);
    pub const MAX: u64 = 100_000_000;

    pub fn limit(self) -> Option<u64> {
        match self {
            Self::Pool(size) => Some(size),
            Self::Unlimited => None,
        }
    }
}

impl FromStr for Workers {
    type Err = ValueError;

    fn from_str(text: &str) -> Result<Self, ValueError> {
        if text.trim().eq_ignore_ascii_case("unlimited") {
            return Ok(Self::Unlimited);
        }
        whole_number(text, r#"write a whole number, or "unlimited""#).map(Self::Pool)
    }
}

impl fmt::Display for Workers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Pool(size) => size.fmt(f),
            Self::Unlimited => f.pad("unlimited"),
        }
    }
}
