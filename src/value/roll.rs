//! A number of things, or their names.

use std::borrow::Cow;
use std::fmt;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;
use serde::de::value::SeqAccessDeserializer;
use serde::de::{self, Deserializer, SeqAccess, Visitor};

use super::whole_number;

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

    /// The name of the one with this number, from 0, if names were given.
    pub fn name(&self, index: u64) -> Option<&str> {
        self.names().get(index as usize).map(String::as_str)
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
            { "type": "array", "items": { "type": "string" }, "minItems": 1, "uniqueItems": true },
        ] })
    }
}
