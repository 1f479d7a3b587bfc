//! `[thresholds]`: bounds on metrics, whose names may be quoted or dotted.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::fmt;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;
use serde::de::value::SeqAccessDeserializer;
use serde::de::{Deserializer, MapAccess, SeqAccess, Visitor};

use super::metrics::Catalog;
use crate::value::{Bound, KeyPath, Problem, unquoted};

/// One bound on one metric.
#[derive(Debug, Clone)]
pub(crate) struct Threshold {
    pub metric: String,
    pub bound: Bound,
}

/// The table as it is written. A dotted name is a nest of tables.
#[derive(Debug, Clone)]
pub(crate) enum Thresholds {
    Bounds(Vec<String>),
    Table(Vec<(String, Thresholds)>),
}

impl Default for Thresholds {
    fn default() -> Self {
        Self::Table(Vec::new())
    }
}

impl Thresholds {
    /// Reads every bound, and has the catalog measure what it needs.
    pub(super) fn resolve(&self, catalog: &mut Catalog) -> Result<Vec<Threshold>, Problem> {
        let table = KeyPath::root().key("thresholds");
        let mut thresholds = Vec::new();
        let mut seen = BTreeSet::new();
        for (keys, bounds) in self.leaves(&[]) {
            let at = keys.iter().fold(table.clone(), |at, key| at.key(key));
            let metric = Vec::from_iter(keys.iter().map(|key| unquoted(key))).join(".");
            (catalog.request(&metric)).map_err(|error| error.at(at.clone()).at_key())?;
            if !seen.insert(metric.clone()) {
                return Err(Problem::new(at, format!("`{metric}` has two thresholds"))
                    .help("put both bounds in one list, such as [\"> 1\", \"< 5\"]"));
            }
            if bounds.is_empty() {
                return Err(Problem::new(at, "this threshold has no bound")
                    .help("give one, such as \"< 50ms\""));
            }
            for (index, text) in bounds.iter().enumerate() {
                let at = match bounds {
                    [_] => at.clone(),
                    _ => at.index(index),
                };
                let bound =
                    Bound::parse(text, catalog.units.of(&metric)).map_err(|error| error.at(at))?;
                catalog.compare(&metric, bound.limit());
                thresholds.push(Threshold {
                    metric: metric.clone(),
                    bound,
                });
            }
        }
        Ok(thresholds)
    }

    /// The bounds of each metric, with the keys that lead to them. `keys` lead to this table.
    fn leaves<'a>(&'a self, keys: &[&'a str]) -> Vec<(Vec<&'a str>, &'a [String])> {
        match self {
            Self::Bounds(bounds) => vec![(keys.to_vec(), bounds)],
            Self::Table(entries) => entries
                .iter()
                .flat_map(|(key, entry)| entry.leaves(&[keys, &[key]].concat()))
                .collect(),
        }
    }
}

impl<'de> Deserialize<'de> for Thresholds {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ThresholdsVisitor)
    }
}

struct ThresholdsVisitor;

impl<'de> Visitor<'de> for ThresholdsVisitor {
    type Value = Thresholds;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a bound in quotes, such as \"< 50ms\" or \"== 0\", or a list of them")
    }

    fn visit_str<E>(self, bound: &str) -> Result<Thresholds, E> {
        Ok(Thresholds::Bounds(vec![bound.to_owned()]))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<Thresholds, A::Error> {
        Vec::deserialize(SeqAccessDeserializer::new(list)).map(Thresholds::Bounds)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut table: A) -> Result<Thresholds, A::Error> {
        std::iter::from_fn(|| table.next_entry().transpose())
            .collect::<Result<_, _>>()
            .map(Thresholds::Table)
    }
}

impl JsonSchema for Thresholds {
    fn schema_name() -> Cow<'static, str> {
        "Thresholds".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let bound = json_schema!({ "type": "string", "pattern": "^\\s*(<=?|>=?|==|≤|≥)" });
        json_schema!({
            "description": "Bounds on metrics, such as firm.buy.latency.p99 = \"< 50ms\".",
            "type": "object",
            "additionalProperties": {
                "anyOf": [bound, { "type": "array", "items": bound, "minItems": 1 }, generator.subschema_for::<Self>()],
            },
        })
    }
}
