//! The key `target` of a fault: one name, or a list of names.

use std::borrow::Cow;
use std::fmt;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::value::SeqAccessDeserializer;
use serde::de::{SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

use crate::value::{KeyPath, unquoted};

/// The actor that a fault hits unless it names another.
pub(crate) const DEFAULT_ACTOR: &str = "firm";

/// The zone that a target such as `zones.a` names.
pub(crate) fn zone_of(target: &str) -> Option<&str> {
    target.strip_prefix("zones.")
}

#[derive(Debug, Clone)]
pub(crate) enum Targets {
    One(String),
    List(Vec<String>),
}

impl Targets {
    pub fn names(&self) -> &[String] {
        match self {
            Self::One(name) => std::slice::from_ref(name),
            Self::List(names) => names,
        }
    }

    /// Each name with its place in the file, for the key `at`.
    pub(in crate::engine) fn placed(&self, at: &KeyPath) -> impl Iterator<Item = (KeyPath, &str)> {
        self.names()
            .iter()
            .enumerate()
            .map(move |(index, name)| match self {
                Self::One(_) => (at.clone(), name.as_str()),
                Self::List(_) => (at.index(index), name.as_str()),
            })
    }
}

impl Default for Targets {
    fn default() -> Self {
        Self::One(DEFAULT_ACTOR.to_owned())
    }
}

impl fmt::Display for Targets {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.names().join(", "))
    }
}

impl<'de> Deserialize<'de> for Targets {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_any(NameOrList)
    }
}

struct NameOrList;

impl<'de> Visitor<'de> for NameOrList {
    type Value = Targets;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a name in quotes, or a list of names")
    }

    fn visit_str<E>(self, name: &str) -> Result<Targets, E> {
        Ok(Targets::One(unquoted(name)))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<Targets, A::Error> {
        let names = Vec::<String>::deserialize(SeqAccessDeserializer::new(list))?;
        Ok(Targets::List(
            names.iter().map(|name| unquoted(name)).collect(),
        ))
    }
}

impl JsonSchema for Targets {
    fn schema_name() -> Cow<'static, str> {
        "Targets".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        let name = json_schema!({ "type": "string" });
        json_schema!({ "anyOf": [name, { "type": "array", "items": name, "minItems": 1 }] })
    }
}
