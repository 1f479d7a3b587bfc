//! The few attributes of a span or a process that say something about the system's shape.
//!
//! All others are skipped as they are read, since they may hold secrets.

use std::fmt;

use serde::de::{self, DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::fields::{Scalar, ScalarVisitor};
use crate::traces::span::{SpanKind, SpanStatus};

/// Each tells replicas apart, and the earlier ones do it better.
const INSTANCE_KEYS: [&str; 8] = [
    "service.instance.id",
    "k8s.pod.name",
    "k8s.pod.ip",
    "container.id",
    "client-uuid",
    "host.name",
    "hostname",
    "ip",
];
/// Each names a service that is called, and the earlier ones do it better.
const PEER_KEYS: [&str; 3] = ["peer.service", "db.system.name", "db.system"];
/// Each has the host that a client calls.
const ADDRESS_KEYS: [&str; 3] = ["server.address", "net.peer.name", "peer.hostname"];
const LONGEST_PEER: usize = 64;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum AttributeKey {
    Service,
    Kind,
    Error,
    OtelStatus,
    HttpStatus,
    /// With its place among the keys of its sort.
    Instance(usize),
    Peer(usize),
    Address,
    /// parlor's own export names a replica by its task, and marks what was canceled.
    Task,
    Outcome,
    Other,
}

impl AttributeKey {
    pub fn of(key: &str) -> Self {
        let place_in = |keys: &[&str]| keys.iter().position(|&known| known == key);
        match key {
            "service.name" => Self::Service,
            "span.kind" => Self::Kind,
            "error" => Self::Error,
            "otel.status_code" => Self::OtelStatus,
            "http.status_code" | "http.response.status_code" => Self::HttpStatus,
            "parlor.task" => Self::Task,
            "parlor.outcome" => Self::Outcome,
            _ if ADDRESS_KEYS.contains(&key) => Self::Address,
            _ if let Some(place) = place_in(&INSTANCE_KEYS) => Self::Instance(place),
            _ => place_in(&PEER_KEYS).map_or(Self::Other, Self::Peer),
        }
    }
}

impl<'de> Deserialize<'de> for AttributeKey {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_any(ScalarVisitor(|key: Scalar| match key {
            Scalar::Text(key) => Ok(Self::of(key)),
            _ => Ok(Self::Other),
        }))
    }
}

#[derive(Debug, Default)]
pub(super) struct Attributes {
    pub service: String,
    pub kind: SpanKind,
    pub status: SpanStatus,
    instance: Option<(usize, String)>,
    peer: Option<(usize, String)>,
    address: String,
    task: Option<String>,
}

impl Attributes {
    pub fn instance(&self) -> &str {
        self.instance.as_ref().map_or("", |(_, name)| name)
    }

    pub fn peer(&self) -> &str {
        self.peer.as_ref().map_or("", |(_, name)| name)
    }

    /// Empty if `peer.service` names the service, whose replicas may have any addresses.
    pub fn address(&self) -> &str {
        match self.peer {
            Some((0, _)) => "",
            _ => &self.address,
        }
    }

    pub fn task(&self) -> Option<&str> {
        self.task.as_deref()
    }

    pub fn mark_failed(&mut self) {
        self.status = self.status.max(SpanStatus::Failed);
    }

    pub fn note(&mut self, key: AttributeKey, value: Scalar) {
        let is_better = |place, known: &Option<(usize, String)>| {
            known.as_ref().is_none_or(|known| place < known.0)
        };
        match (key, value) {
            (AttributeKey::Service, Scalar::Text(name)) => self.service = name.to_owned(),
            (AttributeKey::Kind, Scalar::Text(name)) => self.kind = SpanKind::of_name(name),
            (AttributeKey::Address, Scalar::Text(address)) => self.address = address.to_owned(),
            (AttributeKey::Task, Scalar::Text(task)) => self.task = Some(task.to_owned()),
            (AttributeKey::Outcome, Scalar::Text("canceled")) => self.status = SpanStatus::Canceled,
            (AttributeKey::Error, Scalar::Flag(false) | Scalar::Text("false") | Scalar::Absent) => {
            }
            (AttributeKey::Error, _)
            | (AttributeKey::OtelStatus, Scalar::Text("ERROR"))
            | (AttributeKey::HttpStatus, Scalar::Whole(500..)) => self.mark_failed(),
            (AttributeKey::HttpStatus, Scalar::Text(code)) if code.starts_with('5') => {
                self.mark_failed()
            }
            (AttributeKey::Instance(place), Scalar::Text(name))
                if is_better(place, &self.instance) =>
            {
                self.instance = Some((place, name.to_owned()));
            }
            (AttributeKey::Peer(place), Scalar::Text(name))
                if is_plain_name(name) && is_better(place, &self.peer) =>
            {
                self.peer = Some((place, name.to_owned()));
            }
            _ => {}
        }
    }
}

/// A peer's name goes into the scenario, so it must not be an address, which may hold a password.
fn is_plain_name(name: &str) -> bool {
    name.len() <= LONGEST_PEER
        && name
            .chars()
            .all(|c| c.is_alphanumeric() || "._-".contains(c))
}

/// Jaeger and OTLP write a list of tables with a `key` and a `value`, and Zipkin writes one table.
impl<'de> Deserialize<'de> for Attributes {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_any(Self::default())
    }
}

impl<'de> Visitor<'de> for Attributes {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("tags or attributes")
    }

    fn visit_unit<E: de::Error>(self) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut pairs: A) -> Result<Self, A::Error> {
        while pairs.next_element_seed(PairReader(&mut self))?.is_some() {}
        Ok(self)
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut entries: A) -> Result<Self, A::Error> {
        while let Some(key) = entries.next_key()? {
            entries.next_value_seed(ScalarVisitor(|value: Scalar| {
                self.note(key, value);
                Ok(())
            }))?;
        }
        Ok(self)
    }
}

#[derive(Deserialize)]
#[serde(field_identifier, rename_all = "lowercase")]
enum PairField {
    Key,
    Value,
    #[serde(other)]
    Other,
}

/// Reads one table with a `key` and a `value`.
struct PairReader<'a>(&'a mut Attributes);

impl<'de> DeserializeSeed<'de> for PairReader<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, input: D) -> Result<(), D::Error> {
        input.deserialize_map(self)
    }
}

impl<'de> Visitor<'de> for PairReader<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a key with its value")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<(), A::Error> {
        use serde_json::Value;

        let mut key = None;
        let mut value = Value::Null;
        while let Some(field) = entries.next_key()? {
            match field {
                PairField::Key => key = Some(entries.next_value()?),
                PairField::Value if key != Some(AttributeKey::Other) => {
                    value = entries.next_value()?
                }
                _ => drop(entries.next_value::<IgnoredAny>()?),
            }
        }
        // OTLP wraps each value in a table that names its type.
        let wrapped = value
            .as_object()
            .and_then(|wrapper| wrapper.values().next());
        let scalar = match wrapped.unwrap_or(&value) {
            Value::String(text) => Scalar::Text(text),
            Value::Bool(flag) => Scalar::Flag(*flag),
            other => other.as_u64().map_or(Scalar::Absent, Scalar::Whole),
        };
        self.0.note(key.unwrap_or(AttributeKey::Other), scalar);
        Ok(())
    }
}
