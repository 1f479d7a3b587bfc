//! Puts what serde finds wrong into plain words.

use std::fmt;

use serde::de::{self, Expected, Unexpected};
use toml_edit::{Item, Value};

use crate::value::{KeyPath, Problem, Segment, ValueError, nearest};

pub(crate) type Words = &'static [&'static str];

/// An error while decoding. Serde raises it without a place, which the innermost value adds.
#[derive(Debug, thiserror::Error)]
pub(super) enum Mistake {
    #[error("{0}")]
    Placed(Problem),
    #[error("{0}")]
    Invalid(String),
    #[error("expected {0}")]
    Expected(String),
    #[error("unknown word `{0}`")]
    UnknownWord(String, Words),
    #[error("unknown key `{0}`")]
    UnknownKey(String, Words),
    #[error("this takes no value")]
    NeedlessValue,
}

impl Mistake {
    /// Words the mistake for `item` at `path`.
    pub fn place(self, item: &Item, path: &KeyPath) -> Problem {
        let problem = |message: &str| Problem::new(path.clone(), message);
        match self {
            Self::Placed(problem) => problem,
            Self::Invalid(text) => match text.rsplit_once(ValueError::HELP) {
                Some((cause, help)) => problem(cause).help(help),
                None => problem(&text),
            },
            Self::Expected(expected) => {
                let subject = subject(path);
                let found = found(item);
                Problem {
                    help: mismatch_help(&expected, item, path),
                    ..problem(&format!("{subject} must be {expected}, but is {found}"))
                }
            }
            Self::UnknownWord(word, known) => {
                let message = format!("{} cannot be `{word}`", subject(path));
                problem(&message).help(choices(&word, known, "choices"))
            }
            Self::UnknownKey(ref key, known) => problem(&self.to_string())
                .help(choices(key, known, "keys here"))
                .at_key(),
            Self::NeedlessValue => problem(&self.to_string()),
        }
    }
}

impl de::Error for Mistake {
    fn custom<T: fmt::Display>(message: T) -> Self {
        Self::Invalid(message.to_string())
    }

    fn invalid_type(_: Unexpected<'_>, expected: &dyn Expected) -> Self {
        Self::Expected(expected.to_string())
    }

    fn invalid_value(_: Unexpected<'_>, expected: &dyn Expected) -> Self {
        Self::Expected(expected.to_string())
    }

    fn invalid_length(_: usize, expected: &dyn Expected) -> Self {
        Self::Expected(expected.to_string())
    }

    fn unknown_variant(word: &str, known: Words) -> Self {
        Self::UnknownWord(word.to_owned(), known)
    }

    fn unknown_field(key: &str, known: Words) -> Self {
        Self::UnknownKey(key.to_owned(), known)
    }

    fn missing_field(key: &'static str) -> Self {
        let help = format!("add `{key} = ...` to this table");
        Self::custom(ValueError::quoting(key, "is required", help))
    }
}

/// Suggests the option nearest to `word`, or else lists them all as the `kind` they are.
pub(crate) fn choices(word: &str, options: &[&str], kind: &str) -> String {
    match nearest(word, options.iter().copied()) {
        Some(option) => format!("did you mean `{option}`?"),
        None => format!("the {kind} are {}", listed(options)),
    }
}

pub(super) fn listed(words: &[&str]) -> String {
    Vec::from_iter(words.iter().map(|word| format!("`{word}`"))).join(", ")
}

fn subject(path: &KeyPath) -> String {
    match (path.last_key(), path.segments().last()) {
        (Some(key), Some(Segment::Index(_))) => format!("an entry of `{key}`"),
        (Some(key), _) => format!("`{key}`"),
        (None, _) => "the scenario".to_owned(),
    }
}

fn found(item: &Item) -> String {
    match item {
        Item::Value(Value::String(text)) => format!("the text {:?}", text.value()),
        Item::Value(Value::Integer(number)) => number.value().to_string(),
        Item::Value(Value::Float(number)) => number.display_repr().into_owned(),
        Item::Value(Value::Boolean(truth)) => truth.value().to_string(),
        Item::Value(Value::Datetime(_)) => "a date or a time of day".to_owned(),
        Item::Value(Value::Array(list)) => format!("a list of {}", list.len()),
        Item::ArrayOfTables(_) => "a list of tables".to_owned(),
        _ => "a table".to_owned(),
    }
}

fn mismatch_help(expected: &str, item: &Item, path: &KeyPath) -> Option<String> {
    let key = path.last_key()?;
    let is_text_like_list = item
        .as_str()
        .is_some_and(|text| text.starts_with(['[', '{']));
    if item.is_array_of_tables() && expected == "a table" {
        Some(format!(
            "there is only one: write [{key}], with single brackets"
        ))
    } else if is_text_like_list {
        Some(r#"text in a list or table needs quotes; in a shell, write '["a", "b"]'"#.to_owned())
    } else if expected == "a list" {
        Some(format!("put the entries in brackets: `{key} = [...]`"))
    } else {
        None
    }
}
