//! Applies `--set KEY=VALUE` to a TOML tree.

use std::mem;

use toml_edit::{Array, ArrayOfTables, InlineTable, Item, Key, Table, Value};

use super::entries::{UNNAMED, entries, name};
use super::{Program, metric_keys};
use crate::value::decode::choices;
use crate::value::{KeyPath, ValueError};

/// The table whose keys are metric names, dots and all.
const THRESHOLDS: &str = "thresholds";
const MAX_PARTS: usize = 16;

/// Sets a value, and returns the path of the outermost item that was replaced or created.
/// After an error, `root` may be half edited.
pub(super) fn set(
    program: &'static Program,
    root: &mut Item,
    key: &str,
    value: &str,
) -> Result<KeyPath, ValueError> {
    let mut parts = split(key, program)?;
    if parts.len() > 1 && parts[0] == THRESHOLDS {
        let metric = parts.split_off(1).join(".");
        let written = root
            .get(THRESHOLDS)
            .and_then(|thresholds| spelling(thresholds, &metric));
        parts.extend(written.unwrap_or_else(|| vec![metric]));
    }
    let value = match value.trim().parse() {
        Ok(Value::Datetime(_)) | Err(_) => Value::from(value),
        Ok(value) => value,
    };
    let mut first_changed = None;
    for parts in metric_keys::resolve(root, parts)? {
        let setter = Setter {
            program,
            value: value.clone(),
            path: KeyPath::root(),
            created: None,
        };
        first_changed.get_or_insert(setter.apply(root, &parts)?);
    }
    Ok(first_changed.expect("a key stands for one key at least"))
}

fn split(key: &str, program: &Program) -> Result<Vec<String>, ValueError> {
    let parts: Vec<String> = match Key::parse(key) {
        Ok(keys) => keys.iter().map(|key| key.get().to_owned()).collect(),
        // A name may have spaces or accents, which TOML would want quoted.
        Err(_) if !key.contains('"') => key.split('.').map(|part| part.trim().to_owned()).collect(),
        Err(_) => Vec::new(),
    };
    if !(1..=MAX_PARTS).contains(&parts.len()) || parts.iter().any(String::is_empty) {
        let [one, other] = program.wording.keys;
        let help = format!("write a key like `{one}` or `{other}`");
        return Err(ValueError::quoting(key, "is not a valid key", help));
    }
    Ok(parts)
}

/// The keys under which `table` holds the dotted name `metric`, however it is quoted.
fn spelling(table: &Item, metric: &str) -> Option<Vec<String>> {
    table.as_table_like()?.iter().find_map(|(key, child)| {
        let inner = match metric.strip_prefix(key)? {
            "" => Vec::new(),
            rest => spelling(child, rest.strip_prefix('.')?)?,
        };
        Some([vec![key.to_owned()], inner].concat())
    })
}

/// An override on its way down the tree.
struct Setter {
    program: &'static Program,
    value: Value,
    path: KeyPath,
    created: Option<KeyPath>,
}

impl Setter {
    fn apply(mut self, item: &mut Item, parts: &[String]) -> Result<KeyPath, ValueError> {
        let Some((part, rest)) = parts.split_first() else {
            // The old value's comment stays.
            if let Some(old) = item.as_value() {
                *self.value.decor_mut() = old.decor().clone();
            }
            *item = Item::Value(self.value);
            return Ok(self.created.unwrap_or(self.path));
        };
        let indexed = part == "0" && item.get(part).is_none() && self.path != KeyPath::root();
        if item.is_table_like() && (self.at_list() || indexed) {
            *item = list_of_one(mem::take(item));
        }
        if item.is_array() || item.is_array_of_tables() {
            return self.enter_list(item, parts);
        }
        let Some(table) = item.as_table_like_mut() else {
            let cause = format!("`{}` is one value, so it has no `{part}`", self.path);
            let help = format!("set `{}` itself", self.path);
            return Err(ValueError::new(cause, help));
        };
        self.path = self.path.key(part);
        if !table.contains_key(part) {
            self.created.get_or_insert_with(|| self.path.clone());
            table.insert(part, self.blank(rest.first()));
        }
        let (mut key, child) = table
            .get_key_value_mut(part)
            .expect("the key is there or was added");
        if rest.is_empty() && !child.is_value() {
            // A table's header has no space before an equals sign.
            key.leaf_decor_mut().clear();
        }
        self.apply(child, rest)
    }

    fn at_list(&self) -> bool {
        let mut lists = self.program.lists();
        lists.any(|list| self.path == KeyPath::root().key(list))
    }

    /// An empty item for the current path, of the kind that `next` can step into.
    fn blank(&self, next: Option<&String>) -> Item {
        if self.at_list() {
            Item::ArrayOfTables(ArrayOfTables::new())
        } else if next.is_some_and(|part| part.parse::<usize>().is_ok()) {
            Item::Value(Array::new().into())
        } else {
            let mut table = Table::new();
            table.set_implicit(true);
            Item::Table(table)
        }
    }

    /// Steps into the entry that the first of `parts` names or numbers.
    fn enter_list(mut self, list: &mut Item, parts: &[String]) -> Result<KeyPath, ValueError> {
        let names = Vec::from_iter(entries(list).map(name));
        let (part, rest) = (parts[0].as_str(), &parts[1..]);
        let named = Vec::from_iter((0..names.len()).filter(|&index| names[index] == Some(part)));
        let is_key = self.at_list() && rest.is_empty() && !self.value.is_inline_table();
        let (index, rest, by_name) = match (named.as_slice(), part.parse()) {
            (&[index], _) => (index, rest, true),
            (_, Ok(index)) if index <= names.len() => (index, rest, false),
            // `buyers.count` can only mean the one crowd there is.
            (_, Err(_)) if is_key && names.len() <= 1 => (0, parts, false),
            (_, Err(_)) if self.at_list() && names.is_empty() => (0, rest, true),
            _ => return Err(self.no_entry(part, &names)),
        };
        let is_new = index == names.len();
        self.path = self.path.index(index);
        if is_new {
            self.created.get_or_insert_with(|| self.path.clone());
            match list {
                Item::ArrayOfTables(tables) => tables.push(Table::new()),
                Item::Value(Value::Array(values)) => values.push(InlineTable::new()),
                _ => unreachable!("only lists are entered"),
            }
        }
        if rest.is_empty() && list.is_array_of_tables() && !self.value.is_inline_table() {
            let cause = format!("`{}` is a whole table", self.path);
            let help = format!("set one of its keys: `{}.KEY`", self.path);
            return Err(ValueError::new(cause, help));
        }
        let has_headers = list.is_array_of_tables();
        let entry = &mut list[index];
        let changed = self.apply(entry, rest)?;
        if has_headers {
            *entry = mem::take(entry)
                .into_table()
                .map_or_else(|item| item, Item::Table);
        }
        if by_name
            && part != UNNAMED
            && let Some(table) = entry.as_table_like_mut()
        {
            table.entry("name").or_insert(toml_edit::value(part));
        }
        Ok(changed)
    }

    fn no_entry(&self, part: &str, names: &[Option<&str>]) -> ValueError {
        let unique = |name: &&str| names.iter().filter(|other| **other == Some(name)).count() == 1;
        let usable = Vec::from_iter(names.iter().flatten().copied().take(20).filter(unique));
        let help = match names.len() {
            0 => "it is empty; index 0 adds an entry".to_owned(),
            _ if !usable.is_empty() && part.parse::<usize>().is_err() => {
                choices(part, &usable, "names")
            }
            count => format!(
                "use an index from 0 to {}, or {count} to add an entry",
                count - 1
            ),
        };
        ValueError::new(format!("`{}` has no entry `{part}`", self.path), help)
    }
}

/// A single table may stand for a list of one; this makes it that list.
fn list_of_one(table: Item) -> Item {
    match table {
        Item::Table(mut table) => {
            table.set_dotted(false);
            Item::ArrayOfTables(ArrayOfTables::from_iter([table]))
        }
        Item::Value(table) => Item::Value(Value::from_iter([table.decorated("", "")])),
        other => other,
    }
}
