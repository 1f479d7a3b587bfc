//! A key that is a table, or only the main value of that table.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;
use std::str::FromStr;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::value::MapAccessDeserializer;
use serde::de::{self, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::ValueError;

/// A table whose main value may stand alone, as `pool = 10` does for `pool = { size = 10 }`. It is then
/// read through `FromStr`.
pub(crate) trait HasShorthand: FromStr<Err = ValueError> {
    /// What an error says that the key must be.
    const FORMS: &str;

    /// The type of the main value, for the schema.
    type Main: JsonSchema;
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Shorthand<T>(pub T);

impl<'de, T: HasShorthand + Deserialize<'de>> Deserialize<'de> for Shorthand<T> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_any(ValueOrTable(PhantomData)).map(Self)
    }
}

struct ValueOrTable<T>(PhantomData<T>);

impl<'de, T: HasShorthand + Deserialize<'de>> Visitor<'de> for ValueOrTable<T> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(T::FORMS)
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<T, E> {
        text.parse().map_err(E::custom)
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<T, E> {
        self.visit_str(&number.to_string())
    }

    fn visit_f64<E: de::Error>(self, number: f64) -> Result<T, E> {
        self.visit_str(&number.to_string())
    }

    fn visit_map<M: MapAccess<'de>>(self, table: M) -> Result<T, M::Error> {
        T::deserialize(MapAccessDeserializer::new(table))
    }
}

impl<T: HasShorthand + JsonSchema> JsonSchema for Shorthand<T> {
    fn schema_name() -> Cow<'static, str> {
        format!("{}OrValue", T::schema_name()).into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let forms = [
            generator.subschema_for::<T::Main>(),
            generator.subschema_for::<T>(),
        ];
        json_schema!({ "anyOf": forms })
    }
}
