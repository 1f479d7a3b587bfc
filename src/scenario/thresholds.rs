//! `[thresholds]`: bounds on metrics, whose names may be quoted or dotted.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::fmt;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;
use serde::de::{Deserializer, MapAccess, SeqAccess, Visitor};

use super::metrics::Catalog;
use crate::value::{Bound, KeyPath, Problem};

/// One bound on one metric.
#[derive(Debug, Clone)]
pub(crate) struct Threshold {
    pub metric: String,
    pub bound: Bound,
}

/// The table as it is written. A dotted name is a nest of tables.
#[derive(Debug, Clone)]
pub(crate) enum Thresholds {
    One(String),
    Several(Vec<String>),
    Table(Vec<(String, Thresholds)>),
}

impl Default for Thresholds {
    fn default() -> Self {
        Self::Table(Vec::new())
    }
}

impl Thresholds {
    /// Reads every bound, and has the catalog measure what it needs.
    pub(super) fn resolve(
        &self,
        at: &KeyPath,
        catalog: &mut Catalog,
    ) -> Result<Vec<Threshold>, Problem> {
        let mut leaves = Vec::new();
        self.collect(at.clone(), &mut Vec::new(), &mut leaves);
        let (mut thresholds, mut seen) = (Vec::new(), BTreeSet::new());
        for (at, metric, bounds) in leaves {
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
                let at = if bounds.len() == 1 {
                    at.clone()
                } else {
                    at.index(index)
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

    fn collect<'a>(
        &'a self,
        at: KeyPath,
        name: &mut Vec<&'a str>,
        leaves: &mut Vec<(KeyPath, String, &'a [String])>,
    ) {
        match self {
            Self::One(bound) => leaves.push((at, name.join("."), std::slice::from_ref(bound))),
            Self::Several(bounds) => leaves.push((at, name.join("."), bounds)),
            Self::Table(entries) => {
                for (key, entry) in entries {
                    name.push(key);
                    entry.collect(at.key(key), name, leaves);
                    name.pop();
                }
            }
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
        Ok(Thresholds::One(bound.to_owned()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Thresholds, A::Error> {
        std::iter::from_fn(|| list.next_element().transpose())
            .collect::<Result<_, _>>()
            .map(Thresholds::Several)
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
