//! The ids, times and kinds of spans, in each of the ways that exports write them.

use std::fmt;
use std::hash::BuildHasher;
use std::hash::{BuildHasherDefault, DefaultHasher};

use serde::de::{self, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

use crate::traces::span::SpanKind;

/// Any JSON value that is text, a number or a flag. Null, a list and a table are `Absent`.
pub(super) enum Scalar<'a> {
    Absent,
    Text(&'a str),
    Whole(u64),
    Real(f64),
    Flag(bool),
}

/// Reads a value with a function, and without keeping its text.
pub(super) struct ScalarVisitor<F>(pub F);

impl<'de, T, F: FnOnce(Scalar) -> Result<T, String>> Visitor<'de> for ScalarVisitor<F> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("text or a number")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<T, E> {
        self.0(Scalar::Text(text)).map_err(E::custom)
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<T, E> {
        self.0(Scalar::Whole(number)).map_err(E::custom)
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<T, E> {
        self.visit_f64(number as f64)
    }

    fn visit_f64<E: de::Error>(self, number: f64) -> Result<T, E> {
        self.0(Scalar::Real(number)).map_err(E::custom)
    }

    fn visit_bool<E: de::Error>(self, flag: bool) -> Result<T, E> {
        self.0(Scalar::Flag(flag)).map_err(E::custom)
    }

    fn visit_unit<E: de::Error>(self) -> Result<T, E> {
        self.0(Scalar::Absent).map_err(E::custom)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<T, A::Error> {
        IgnoredAny.visit_seq(items)?;
        self.visit_unit()
    }

    fn visit_map<A: MapAccess<'de>>(self, entries: A) -> Result<T, A::Error> {
        IgnoredAny.visit_map(entries)?;
        self.visit_unit()
    }
}

impl<'de, T, F: FnOnce(Scalar) -> Result<T, String>> de::DeserializeSeed<'de> for ScalarVisitor<F> {
    type Value = T;

    fn deserialize<D: Deserializer<'de>>(self, input: D) -> Result<T, D::Error> {
        input.deserialize_any(self)
    }
}

/// Ids are only compared, so it does not matter whether they are in hexadecimal or in base64. Zero is none.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct SpanIdHash(pub u64);

impl SpanIdHash {
    /// Exports differ in the case of hexadecimal digits, and in whether they write leading zeros.
    pub fn of_text(text: &str) -> Self {
        match u128::from_str_radix(text, 16) {
            Ok(number) => Self::of_number(number),
            Err(_) if text.trim_matches(['A', '=']).is_empty() => Self(0),
            Err(_) => Self::hash(text),
        }
    }

    pub fn of_number(number: u128) -> Self {
        if number == 0 {
            Self(0)
        } else {
            Self::hash(number)
        }
    }

    fn hash(id: impl std::hash::Hash) -> Self {
        Self(
            BuildHasherDefault::<DefaultHasher>::default()
                .hash_one(id)
                .max(1),
        )
    }
}

impl<'de> Deserialize<'de> for SpanIdHash {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_any(ScalarVisitor(|id: Scalar| match id {
            Scalar::Absent => Ok(Self(0)),
            Scalar::Text(text) => Ok(Self::of_text(text)),
            Scalar::Whole(number) => Ok(Self::of_number(number.into())),
            _ => Err("an id must be text".to_owned()),
        }))
    }
}

/// A time or a duration in its format's unit. `None` if it is null or negative.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Ticks(pub Option<u64>);

impl Ticks {
    pub fn microseconds_as_nanos(self) -> Option<u64> {
        self.0?.checked_mul(1_000)
    }
}

impl<'de> Deserialize<'de> for Ticks {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let of_real = |real: f64| Self((real >= 0.0).then_some(real as u64));
        input.deserialize_any(ScalarVisitor(|time: Scalar| match time {
            Scalar::Absent | Scalar::Text("") => Ok(Self(None)),
            Scalar::Whole(ticks) => Ok(Self(Some(ticks))),
            Scalar::Real(real) => Ok(of_real(real)),
            Scalar::Text(text) if let Ok(ticks) = text.parse() => Ok(Self(Some(ticks))),
            Scalar::Text(text) if let Ok(real) = text.parse() => Ok(of_real(real)),
            _ => Err("a time must be a number".to_owned()),
        }))
    }
}

impl SpanKind {
    pub(super) fn of_name(name: &str) -> Self {
        match name.to_ascii_lowercase().trim_start_matches("span_kind_") {
            "server" => Self::Server,
            "client" => Self::Client,
            "producer" => Self::Producer,
            "consumer" => Self::Consumer,
            _ => Self::Internal,
        }
    }

    /// The numbers are OTLP's.
    pub(super) fn of_number(number: u64) -> Self {
        match number {
            2 => Self::Server,
            3 => Self::Client,
            4 => Self::Producer,
            5 => Self::Consumer,
            _ => Self::Internal,
        }
    }
}

impl<'de> Deserialize<'de> for SpanKind {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_any(ScalarVisitor(|kind: Scalar| {
            Ok(match kind {
                Scalar::Text(name) => Self::of_name(name),
                Scalar::Whole(number) => Self::of_number(number),
                _ => Self::Internal,
            })
        }))
    }
}

/// For a field that exports write as null when it is empty.
pub(super) fn or_default<'de, D, T>(input: D) -> Result<T, D::Error>
where
    D: Deserializer<'de>,
    T: Deserialize<'de> + Default,
{
    Ok(Option::deserialize(input)?.unwrap_or_default())
}
