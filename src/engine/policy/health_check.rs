//! The key `health_check` in a scenario file.

use std::borrow::Cow;
use std::fmt;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::value::MapAccessDeserializer;
use serde::de::{self, MapAccess, Unexpected, Visitor};
use serde::{Deserialize, Deserializer};

use crate::value::{KeyPath, Problem, SECOND, Time, schema, within};

const MAX_IN_A_ROW: u64 = 1_000_000;

/// Checks that keep callers away from a replica that is crashed, paused or cut off.
#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub(crate) struct HealthCheck {
    /// The time between two checks; "2s" by default.
    #[schemars(transform = schema::not_zero)]
    pub every: Time,
    /// How many failed checks in a row take a replica out; 3 by default.
    #[schemars(range(min = 1, max = MAX_IN_A_ROW))]
    pub failures: u64,
    /// How many passed checks in a row bring it back; 2 by default.
    #[schemars(range(min = 1, max = MAX_IN_A_ROW))]
    pub successes: u64,
}

/// HAProxy's `inter`, `fall` and `rise`.
impl Default for HealthCheck {
    fn default() -> Self {
        Self {
            every: Time(2 * SECOND),
            failures: 3,
            successes: 2,
        }
    }
}

impl HealthCheck {
    pub fn check(&self, at: &KeyPath) -> Result<(), Problem> {
        if self.every == Time(0) {
            let why = "the time between two checks cannot be zero";
            return Err(Problem::new(at.key("every"), why).help(
                "give a time such as \"2s\", or write `health_check = false` for no checks",
            ));
        }
        within(at.key("failures"), self.failures, 1..=MAX_IN_A_ROW)?;
        within(at.key("successes"), self.successes, 1..=MAX_IN_A_ROW)
    }
}

/// The key as it is written: a table, `true` for the default checks, or `false` for none.
#[derive(Debug, Clone, Copy)]
pub(crate) struct HealthCheckKey(pub Option<HealthCheck>);

impl<'de> Deserialize<'de> for HealthCheckKey {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_any(SwitchOrTable)
    }
}

struct SwitchOrTable;

impl<'de> Visitor<'de> for SwitchOrTable {
    type Value = HealthCheckKey;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("true, false or a table such as { every = \"2s\", failures = 3 }")
    }

    fn visit_bool<E: de::Error>(self, is_on: bool) -> Result<HealthCheckKey, E> {
        Ok(HealthCheckKey(is_on.then(HealthCheck::default)))
    }

    /// Reads `true` or `false` in quotes and in any case, as every other switch may be written.
    fn visit_str<E: de::Error>(self, text: &str) -> Result<HealthCheckKey, E> {
        match text.to_ascii_lowercase().parse() {
            Ok(is_on) => self.visit_bool(is_on),
            Err(_) => Err(E::invalid_value(Unexpected::Str(text), &self)),
        }
    }

    fn visit_map<M: MapAccess<'de>>(self, table: M) -> Result<HealthCheckKey, M::Error> {
        let check = HealthCheck::deserialize(MapAccessDeserializer::new(table))?;
        Ok(HealthCheckKey(Some(check)))
    }
}

impl JsonSchema for HealthCheckKey {
    fn schema_name() -> Cow<'static, str> {
        "HealthCheckOrSwitch".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        json_schema!({ "anyOf": [{ "type": "boolean" }, generator.subschema_for::<HealthCheck>()] })
    }
}
