//! Reads a TOML tree into configuration types, keeping track of the key path.
//!
//! This is the one place that accepts loose forms with a single meaning: a word in any case,
//! `"100"` for 100, and one table for a list of tables.
//!
//! A field that is renamed to begin with two dots, such as `..actor`, takes its keys from its own
//! struct's table. Serde's `flatten` would lose their places, and let unknown keys pass.

mod mistake;

use std::cell::RefCell;
use std::iter;
use std::rc::Rc;

use serde::de::value::{MapAccessDeserializer, MapDeserializer};
use serde::de::{self, DeserializeOwned, DeserializeSeed, Deserializer, IntoDeserializer, Visitor};
use toml_edit::{Item, Value};

use self::mistake::{Mistake, listed};
pub(crate) use self::mistake::{Words, choices};
use crate::value::{KeyPath, Problem, ValueError, whole_number};

type Result<T, E = Mistake> = std::result::Result<T, E>;

/// What the name of a flattened field begins with.
const FLATTENED: &str = "..";

/// Reads a document whose top level may have `top_keys` besides those of `T`.
pub(crate) fn decode<T: DeserializeOwned>(root: &Item, top_keys: Words) -> Result<T, Problem> {
    let node = Decoder {
        item: root,
        path: KeyPath::root(),
        top_keys,
        outer_keys: None,
    };
    T::deserialize(&node).map_err(|mistake| mistake.place(root, &node.path))
}

/// The keys that the structs of one table have between them.
type KnownKeys = Rc<RefCell<Vec<&'static str>>>;

/// An item and the way to it.
#[derive(Clone)]
struct Decoder<'a> {
    item: &'a Item,
    path: KeyPath,
    /// The keys of the top level, to recognize one that has slipped below a table's header.
    top_keys: Words,
    /// Set for a flattened field: those of the table that it shares.
    outer_keys: Option<KnownKeys>,
}

impl<'a> Decoder<'a> {
    fn child(&self, item: &'a Item, path: KeyPath) -> Self {
        Self {
            item,
            path,
            top_keys: self.top_keys,
            outer_keys: None,
        }
    }

    fn place(&self, mistake: Mistake) -> Mistake {
        Mistake::Placed(mistake.place(self.item, &self.path))
    }

    /// Blames this item's key.
    fn refuse_key(&self, message: &str, help: String) -> Mistake {
        Mistake::Placed(Problem::new(self.path.clone(), message).help(help).at_key())
    }

    fn unknown(&self, key: &str, known: &[&str]) -> Mistake {
        let help = if self.top_keys.contains(&key) && self.item.is_value() {
            format!("`{key}` is a top-level key: move it above the first [table]")
        } else {
            choices(key, known, "keys here")
        };
        self.refuse_key(&format!("unknown key `{key}`"), help)
    }

    fn read<'de, S: DeserializeSeed<'de>>(&self, seed: S) -> Result<S::Value> {
        seed.deserialize(self)
            .map_err(|mistake| self.place(mistake))
    }

    fn entries(&self) -> Option<Vec<(&'a str, Self)>> {
        let entry = |(key, item)| (key, self.child(item, self.path.key(key)));
        Some(self.item.as_table_like()?.iter().map(entry).collect())
    }

    fn elements(&self) -> Option<Vec<Self>> {
        let element =
            |index: usize| Some(self.child(self.item.get(index)?, self.path.index(index)));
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
            Some((key, node)) => Err(node.unknown(key, self.top_keys)),
            None => Ok(()),
        }
    }

    fn integer<T: TryFrom<i128>>(&self, min: i128, max: i128) -> Result<T> {
        let magnitude = |text: &str| whole_number(text, "").ok().map(i128::from);
        let parse = |text: &str| match text.trim().strip_prefix('-') {
            Some(digits) => Some(-magnitude(digits)?),
            None => magnitude(text),
        };
        let number = match self.item.as_value() {
            Some(Value::Integer(number)) => Some((*number.value()).into()),
            Some(Value::Float(number)) => parse(&number.display_repr()),
            Some(Value::String(text)) => parse(text.value()),
            _ => None,
        };
        let number = number.ok_or_else(|| expected("a whole number"))?;
        T::try_from(number).map_err(|_| {
            if number < min {
                expected(format!("at least {min}"))
            } else {
                expected(format!("at most {max}"))
            }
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
            Item::Value(Value::Integer(number)) => visitor.visit_i64(*number.value()),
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
        let number = number.filter(|number| number.is_finite());
        visitor.visit_f64(number.ok_or_else(|| expected("a number"))?)
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        let word = || self.item.as_str()?.to_ascii_lowercase().parse().ok();
        let truth = self.item.as_bool().or_else(word);
        visitor.visit_bool(truth.ok_or_else(|| expected("true or false"))?)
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

    /// Serde asks for this if a word that stands alone has a value, as in `{ buy = 1 }`.
    fn deserialize_unit<V: Visitor<'de>>(self, _: V) -> Result<V::Value> {
        Err(Mistake::NeedlessValue)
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
            None if self.item.is_table_like() => vec![self.child(self.item, self.path.index(0))],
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
        visitor.visit_map(Entries::new(entries.into_iter().map(Ok)))
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &str,
        keys: Words,
        visitor: V,
    ) -> Result<V::Value> {
        let entries = self.entries().ok_or_else(|| expected("a table"))?;
        let is_flattened = |key: &&str| key.starts_with(FLATTENED);
        let (flattened, own): (Vec<_>, Vec<_>) = keys.iter().copied().partition(is_flattened);
        let known = self.outer_keys.clone().unwrap_or_default();
        match self.top_keys {
            [_, ..] if self.path == KeyPath::root() => known.borrow_mut().extend(self.top_keys),
            _ => known.borrow_mut().extend(&own),
        }
        let flattened = flattened.into_iter().map(|name| {
            let mut node = self.clone();
            node.outer_keys = Some(Rc::clone(&known));
            Ok((name, node))
        });
        // Flattened fields come first, so by now `known` has their keys too.
        let rest = entries.into_iter().filter_map(|(key, node)| {
            if own.contains(&key) {
                return Some(Ok((key, node)));
            }
            let is_unknown = self.outer_keys.is_none() && !known.borrow().contains(&key);
            is_unknown.then(|| Err(node.unknown(key, &known.borrow())))
        });
        visitor.visit_map(Entries::new(flattened.chain(rest)))
    }

    /// An enum is one of its words, alone (`"buy"`) or with a value (`{ first = 7 }`).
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
                let help = format!("give `{extra}` an entry of its own: `{{ {extra} = ... }}`");
                return Err(value.refuse_key("this table takes only one key", help));
            }
            _ => return Err(expected(format!("one of {}", listed(words)))),
        };
        let plain = |word: &str| word.trim().to_ascii_lowercase().replace(['_', ' '], "-");
        let word = words.iter().find(|word| plain(word) == plain(written));
        let word = word.ok_or_else(|| Mistake::UnknownWord(written.to_owned(), words))?;
        let refuse = |why, help: String| de::Error::custom(ValueError::quoting(word, why, help));
        let Some(value) = value else {
            // The word is known, so only a missing value can be wrong with it.
            let alone = visitor.visit_enum(word.into_deserializer());
            return alone.map_err(|_: Mistake| {
                refuse("needs a value", format!("write `{{ {word} = ... }}`"))
            });
        };
        let entry = MapDeserializer::new(iter::once((*word, &value)));
        let choice = visitor.visit_enum(MapAccessDeserializer::new(entry));
        choice.map_err(|mistake| match mistake {
            Mistake::NeedlessValue => refuse("takes no value", format!("write \"{word}\"")),
            mistake => value.place(mistake),
        })
    }

    serde::forward_to_deserialize_any! {
        i8 i16 f32 char bytes byte_buf unit_struct tuple_struct identifier ignored_any
    }
}

impl IntoDeserializer<'_, Mistake> for &Decoder<'_> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

/// Serde's own `SeqDeserializer` would not place a mistake at its element.
struct Elements<'a>(std::vec::IntoIter<Decoder<'a>>);

impl<'de> de::SeqAccess<'de> for Elements<'_> {
    type Error = Mistake;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        self.0.next().map(|node| node.read(seed)).transpose()
    }
}

struct Entries<'a, I> {
    rest: I,
    value: Option<Decoder<'a>>,
}

impl<I> Entries<'_, I> {
    fn new(rest: I) -> Self {
        Self { rest, value: None }
    }
}

impl<'de, 'a, I> de::MapAccess<'de> for Entries<'a, I>
where
    I: Iterator<Item = Result<(&'a str, Decoder<'a>)>>,
{
    type Error = Mistake;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        let Some((key, node)) = self.rest.next().transpose()? else {
            return Ok(None);
        };
        let node = self.value.insert(node);
        seed.deserialize(key.into_deserializer())
            .map(Some)
            .map_err(|mistake| node.place(mistake))
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value> {
        let value = self.value.take();
        value.expect("a key comes before its value").read(seed)
    }
}
