//! The keys of a `[[mastermind]]` table that can be written in more than one form.

use std::str::FromStr;

use crate::value::{ValueError, text_value, whole_number};

/// How many games are played at a table.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Games {
    /// By each player.
    Each(u64),
    Forever,
    /// One for every secret, dealt out among the players.
    All,
}

text_value!(
    Games,
    "a whole number, \"forever\" or \"all\"",
    [{ "type": "integer", "minimum": 1 }, { "enum": ["forever", "all"] }]
);

impl Default for Games {
    fn default() -> Self {
        Self::Each(1)
    }
}

impl FromStr for Games {
    type Err = ValueError;

    fn from_str(text: &str) -> Result<Self, ValueError> {
        match text.trim().to_ascii_lowercase().as_str() {
            "forever" => Ok(Self::Forever),
            "all" => Ok(Self::All),
            _ => whole_number(text, r#"write a whole number, "forever" or "all""#).map(Self::Each),
        }
    }
}

/// One peg of a secret or a guess: a color's name, or its number where colors are numbered.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Peg(pub String);

text_value!(Peg, "a color", [{ "type": "string" }, { "type": "integer" }]);

impl FromStr for Peg {
    type Err = ValueError;

    fn from_str(text: &str) -> Result<Self, ValueError> {
        Ok(Self(text.to_owned()))
    }
}

impl AsRef<str> for Peg {
    fn as_ref(&self) -> &str {
        &self.0
    }
}
