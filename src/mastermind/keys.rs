//! The keys of a `[[mastermind]]` table that can be written in more than one form.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;
use serde::de::value::SeqAccessDeserializer;
use serde::de::{self, Deserializer, SeqAccess, Visitor};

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
    [{ "type": "integer", "minimum": 0 }, { "enum": ["forever", "all"] }]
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

/// Players or colors: how many there are, or their names.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Roll {
    Count(u64),
    Names(Vec<String>),
}

impl Roll {
    pub fn count(&self) -> u64 {
        match self {
            Self::Count(count) => *count,
            Self::Names(names) => names.len() as u64,
        }
    }

    /// Empty if only the count was given.
    pub fn names(&self) -> &[String] {
        match self {
            Self::Count(_) => &[],
            Self::Names(names) => names,
        }
    }
}

impl<'de> Deserialize<'de> for Roll {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_any(RollVisitor)
    }
}

struct RollVisitor;

impl<'de> Visitor<'de> for RollVisitor {
    type Value = Roll;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a whole number or a list of names")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Roll, E> {
        let count = whole_number(text, "write a whole number, or a list of names in brackets");
        count.map(Roll::Count).map_err(E::custom)
    }

    fn visit_i64<E: de::Error>(self, count: i64) -> Result<Roll, E> {
        self.visit_str(&count.to_string())
    }

    fn visit_u64<E: de::Error>(self, count: u64) -> Result<Roll, E> {
        Ok(Roll::Count(count))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, names: A) -> Result<Roll, A::Error> {
        Vec::deserialize(SeqAccessDeserializer::new(names)).map(Roll::Names)
    }
}

impl JsonSchema for Roll {
    fn schema_name() -> Cow<'static, str> {
        "Roll".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "anyOf": [
            { "type": "integer", "minimum": 1 },
            { "type": "array", "items": { "type": "string" }, "minItems": 1 },
        ] })
    }
}
