//! What all values that are written as text share: their error, and how files are read into them.

use std::fmt;
use std::marker::PhantomData;
use std::str::FromStr;

use serde::de::{self, Visitor};

/// Why a text is not a valid value. It displays as the cause, then a line of help.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{cause}{}{help}", Self::HELP)]
pub(crate) struct ValueError {
    pub cause: String,
    pub help: String,
}

impl ValueError {
    /// Stands between cause and help, so both survive serde's errors, which are plain strings.
    pub const HELP: &str = "\nhelp: ";

    pub fn new(cause: impl Into<String>, help: impl Into<String>) -> Self {
        Self {
            cause: cause.into(),
            help: help.into(),
        }
    }

    /// An error whose cause quotes `text`, and then says what is wrong with it.
    pub fn quoting(text: &str, why: &str, help: impl Into<String>) -> Self {
        Self::new(format!("`{text}` {why}"), help)
    }
}

/// Reads a string or a number through `FromStr`, so files and flags follow the same rules.
pub(crate) struct TextVisitor<T>(pub &'static str, pub PhantomData<T>);

impl<T: FromStr<Err = ValueError>> Visitor<'_> for TextVisitor<T> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0)
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<T, E> {
        text.parse().map_err(E::custom)
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<T, E> {
        self.visit_str(&number.to_string())
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<T, E> {
        self.visit_str(&number.to_string())
    }

    fn visit_f64<E: de::Error>(self, number: f64) -> Result<T, E> {
        self.visit_str(&number.to_string())
    }
}

/// Implements `Deserialize` and `JsonSchema` for a `FromStr` type, given what to call it in an
/// error and the schemas of the forms it takes.
macro_rules! text_value {
    ($type:ident, $expecting:literal, $forms:tt) => {
        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
                input.deserialize_any($crate::value::TextVisitor($expecting, std::marker::PhantomData))
            }
        }

        impl schemars::JsonSchema for $type {
            fn schema_name() -> std::borrow::Cow<'static, str> {
                stringify!($type).into()
            }

            fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
                schemars::json_schema!({ "description": $expecting, "anyOf": $forms })
            }
        }
    };
}
pub(crate) use text_value;

/// Asserts that each text is refused with a message that has the given words.
#[cfg(test)]
pub(super) fn assert_refused<T: FromStr<Err = ValueError> + fmt::Debug>(cases: &[(&str, &str)]) {
    for (text, words) in cases {
        let message = text.parse::<T>().expect_err(text).to_string();
        assert!(message.contains(words), "{text}: {message}");
    }
}
