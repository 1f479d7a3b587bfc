//! Reads a TOML tree into configuration types, keeping track of the key path.
//!
//! This is the one place that accepts loose forms with a single meaning: a word in any case,
//! `"100"` for 100, and one table for a list of tables.

mod mistake;

use std::marker::PhantomData;

use serde::de::{self, DeserializeOwned, DeserializeSeed, Deserializer, IntoDeserializer, Visitor};
use toml_edit::{Item, Value};

pub(crate) use self::mistake::choices;
use self::mistake::{Mistake, Words, listed};
use crate::value::{KeyPath, Problem, ValueError, whole_number};

type Result<T, E = Mistake> = std::result::Result<T, E>;

pub(crate) fn decode<T: DeserializeOwned>(root: &Item) -> Result<T, Problem> {
    let node = Decoder {
        item: root,
        path: KeyPath::root(),
        top_keys: &[],
    };
    PhantomData
        .deserialize(&node)
        .map_err(|mistake| mistake.place(root, &node.path, &[]))
}

/// An item and the way to it.
#[derive(Clone)]
struct Decoder<'a> {
    item: &'a Item,
    path: KeyPath,
    /// The keys of the top level, to recognize one that has slipped below a table's header.
    top_keys: Words,
}

impl<'a> Decoder<'a> {
    fn place(&self, mistake: Mistake) -> Mistake {
        Mistake::Placed(mistake.place(self.item, &self.path, self.top_keys))
    }

    fn read<'de, S: DeserializeSeed<'de>>(&self, seed: S) -> Result<S::Value> {
        seed.deserialize(self)
            .map_err(|mistake| self.place(mistake))
    }

    fn entries(&self) -> Option<Vec<(&'a str, Self)>> {
        let entry = |(key, item)| {
            (
                key,
                Self {
                    item,
                    path: self.path.key(key),
                    ..*self
                },
            )
        };
        Some(self.item.as_table_like()?.iter().map(entry).collect())
    }

    fn elements(&self) -> Option<Vec<Self>> {
        let element = |index: usize| {
            Some(Self {
                item: self.item.get(index)?,
                path: self.path.index(index),
                ..*self
            })
        };
        let is_list = self.item.is_array() || self.item.is_array_of_tables();
        is_list.then(|| (0..).map_while(element).collect())
    }

    /// A table that takes any key, as `[thresholds]` does, would misread one of the top level.
    fn refuse_top_keys(&self) -> Result<()> {
        let slipped = |(key, node): &(&str, Self)| {
            self.path.segments().len() == 1
                && self.top_keys.contains(key)
                && !node.item.is_table_like()
        };
        match self.entries().into_iter().flatten().find(slipped) {
            Some((key, node)) => {
                Err(node.place(Mistake::UnknownKey(key.to_owned(), self.top_keys)))
            }
            None => Ok(()),
        }
    }

    fn integer<T: TryFrom<i128>>(&self, min: i128, max: i128) -> Result<T> {
        let parse = |text: &str| match text.trim().strip_prefix('-') {
            Some(digits) => whole_number(digits, "")
                .ok()
                .map(|number| -i128::from(number)),
            None => whole_number(text, "").ok().map(i128::from),
        };
        let number = match self.item.as_value() {
            Some(Value::Integer(number)) => Some((*number.value()).into()),
            Some(Value::Float(number)) => parse(&number.display_repr()),
            Some(Value::String(text)) => parse(text.value()),
            _ => None,
        };
        let number = number.ok_or_else(|| expected("a whole number"))?;
        T::try_from(number).map_err(|_| {
            expected(if number < min {
                format!("at least {min}")
            } else {
                format!("at most {max}")
            })
        })
    }
}

fn expected(what: impl Into<String>) -> Mistake {
    Mistake::Expected(what.into())
}

macro_rules! integers {
    ($($deserialize:ident $visit:ident $type:ty,)*) => {$(
        fn $deserialize<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
            visitor.$visit(self.integer(<$type>::MIN as i128, <$type>::MAX as i128)?)
        }
    )*};
}

impl<'de> Deserializer<'de> for &Decoder<'_> {
    type Error = Mistake;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match self.item {
            Item::Value(Value::String(text)) => visitor.visit_str(text.value()),
            Item::Value(Value::Integer(number)) => match u64::try_from(*number.value()) {
                Ok(number) => visitor.visit_u64::<Mistake>(number),
                Err(_) => visitor.visit_i64(*number.value()),
            },
            Item::Value(Value::Float(number)) => visitor.visit_f64(*number.value()),
            Item::Value(Value::Boolean(truth)) => visitor.visit_bool(*truth.value()),
            item if item.is_table_like() => {
                self.refuse_top_keys()?;
                self.deserialize_map(visitor)
            }
            item if item.is_array() || item.is_array_of_tables() => self.deserialize_seq(visitor),
            _ => Err(expected((&visitor as &dyn de::Expected).to_string())),
        }
    }

    integers! {
        deserialize_u8 visit_u8 u8,
        deserialize_u16 visit_u16 u16,
        deserialize_u32 visit_u32 u32,
        deserialize_u64 visit_u64 u64,
        deserialize_i32 visit_i32 i32,
        deserialize_i64 visit_i64 i64,
    }

    fn deserialize_f64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        let number = match self.item.as_value() {
            Some(Value::Integer(number)) => Some(*number.value() as f64),
            Some(Value::String(text)) => text.value().trim().parse().ok(),
            _ => self.item.as_float(),
        };
        visitor.visit_f64(
            number
                .filter(|n| n.is_finite())
                .ok_or_else(|| expected("a number"))?,
        )
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        let word = || self.item.as_str()?.to_ascii_lowercase().parse().ok();
        visitor.visit_bool(
            self.item
                .as_bool()
                .or_else(word)
                .ok_or_else(|| expected("true or false"))?,
        )
    }

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match self.item.as_value() {
            Some(Value::String(text)) => visitor.visit_str(text.value()),
            // `--set name=7` arrives as a number.
            Some(Value::Integer(number)) => visitor.visit_str(&number.display_repr()),
            Some(Value::Float(number)) => visitor.visit_str(&number.display_repr()),
            _ => Err(expected("text in quotes")),
        }
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        self.deserialize_str(visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_some(self)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Result<V::Value> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        let elements = match self.elements() {
            Some(elements) => elements,
            None if self.item.is_table_like() => vec![Decoder {
                path: self.path.index(0),
                ..*self
            }],
            None => return Err(expected("a list")),
        };
        visitor.visit_seq(Elements(elements.into_iter()))
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, length: usize, visitor: V) -> Result<V::Value> {
        let elements = self.elements().filter(|elements| elements.len() == length);
        let elements = elements.ok_or_else(|| expected(format!("a list of {length}")))?;
        visitor.visit_seq(Elements(elements.into_iter()))
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        let entries = self.entries().ok_or_else(|| expected("a table"))?;
        visitor.visit_map(Entries {
            rest: entries.into_iter(),
            value: None,
        })
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &str,
        keys: Words,
        visitor: V,
    ) -> Result<V::Value> {
        let top_keys = if self.path == KeyPath::root() {
            keys
        } else {
            self.top_keys
        };
        Decoder {
            top_keys,
            ..self.clone()
        }
        .deserialize_map(visitor)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        words: Words,
        visitor: V,
    ) -> Result<V::Value> {
        let (written, value) = match (self.item.as_str(), self.entries().as_deref()) {
            (Some(word), _) => (word, None),
            (_, Some([(word, value)])) => (*word, Some(value.clone())),
            (_, Some([_, (extra, value), ..])) => {
                let problem = Problem::new(value.path.clone(), "this table takes only one key");
                let help = format!("give `{extra}` an entry of its own: `{{ {extra} = ... }}`");
                return Err(Mistake::Placed(problem.help(help).at_key()));
            }
            _ => return Err(expected(format!("one of {}", listed(words)))),
        };
        let plain = |word: &str| word.trim().to_ascii_lowercase().replace(['_', ' '], "-");
        let word = words.iter().find(|word| plain(word) == plain(written));
        let word = word.ok_or_else(|| Mistake::UnknownWord(written.to_owned(), words))?;
        visitor.visit_enum(Choice { word, value })
    }

    serde::forward_to_deserialize_any! {
        i8 i16 f32 char bytes byte_buf unit unit_struct tuple_struct identifier ignored_any
    }
}

struct Elements<'a>(std::vec::IntoIter<Decoder<'a>>);

impl<'de> de::SeqAccess<'de> for Elements<'_> {
    type Error = Mistake;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        self.0.next().map(|node| node.read(seed)).transpose()
    }
}

struct Entries<'a> {
    rest: std::vec::IntoIter<(&'a str, Decoder<'a>)>,
    value: Option<Decoder<'a>>,
}

impl<'de> de::MapAccess<'de> for Entries<'_> {
    type Error = Mistake;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        let Some((key, node)) = self.rest.next() else {
            return Ok(None);
        };
        let node = self.value.insert(node);
        seed.deserialize(key.into_deserializer())
            .map(Some)
            .map_err(|mistake| node.place(mistake))
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value> {
        self.value
            .take()
            .expect("serde asks for a key before its value")
            .read(seed)
    }
}

/// One of an enum's words, alone (`"buy"`) or with a value (`{ first = 7 }`).
struct Choice<'a> {
    word: &'static str,
    value: Option<Decoder<'a>>,
}

impl<'a> Choice<'a> {
    fn with_value<T>(self, read: impl FnOnce(&Decoder<'a>) -> Result<T>) -> Result<T> {
        let Self { word, value } = self;
        let node = value.ok_or_else(|| {
            invalid(
                format!("`{word}` needs a value"),
                format!("write `{{ {word} = ... }}`"),
            )
        })?;
        read(&node).map_err(|mistake| node.place(mistake))
    }
}

fn invalid(cause: String, help: String) -> Mistake {
    de::Error::custom(ValueError { cause, help })
}

impl<'de> de::EnumAccess<'de> for Choice<'_> {
    type Error = Mistake;
    type Variant = Self;

    fn variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<(S::Value, Self)> {
        seed.deserialize(self.word.into_deserializer())
            .map(|word| (word, self))
    }
}

impl<'de> de::VariantAccess<'de> for Choice<'_> {
    type Error = Mistake;

    fn unit_variant(self) -> Result<()> {
        let word = self.word;
        match self.value {
            None => Ok(()),
            Some(_) => Err(invalid(
                format!("`{word}` takes no value"),
                format!("write \"{word}\""),
            )),
        }
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value> {
        self.with_value(|node| seed.deserialize(node))
    }

    fn tuple_variant<V: Visitor<'de>>(self, length: usize, visitor: V) -> Result<V::Value> {
        self.with_value(|node| node.deserialize_tuple(length, visitor))
    }

    fn struct_variant<V: Visitor<'de>>(self, _: Words, visitor: V) -> Result<V::Value> {
        self.with_value(|node| node.deserialize_map(visitor))
    }
}
