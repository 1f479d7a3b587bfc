//! `[variants.NAME]`: keys that are set together, under a name.

use std::sync::OnceLock;

use toml_edit::{Item, Table, TableLike};

use crate::value::decode::choices;
use crate::value::{KeyPath, Problem, VARIANT, ValueError};

const TABLE: &str = "variants";

/// One key of a variant, as `--set` would take it.
pub(super) struct VariantKey {
    pub key: String,
    pub value: String,
    pub place: KeyPath,
}

/// A file's variants, apart from its other keys.
#[derive(Debug, Clone)]
pub(super) struct Variants {
    /// A tree whose only key is `variants`, so that paths in it are those of the file.
    root: Item,
    checked: OnceLock<Result<(), Problem>>,
}

impl Variants {
    /// Takes them out of a file's tree.
    pub fn take_from(file: &mut Item) -> Self {
        let entry = file.as_table_mut().and_then(|top| top.remove_entry(TABLE));
        Self {
            root: Item::Table(Table::from_iter(entry)),
            checked: OnceLock::new(),
        }
    }

    pub fn root_mut(&mut self) -> &mut Item {
        self.checked.take();
        &mut self.root
    }

    /// What `check` says of the tree. It is called only once, unless the tree is edited.
    pub fn check_once(
        &self,
        check: impl FnOnce(&Item) -> Result<(), Problem>,
    ) -> Result<(), Problem> {
        self.checked.get_or_init(|| check(&self.root)).clone()
    }

    fn table(&self) -> Option<&dyn TableLike> {
        self.root.get(TABLE).and_then(Item::as_table_like)
    }

    /// In the order of the file.
    pub fn names(&self) -> Vec<&str> {
        (self.table().into_iter().flat_map(TableLike::iter))
            .map(|(name, _)| name)
            .collect()
    }

    /// Refuses a name that no variant has.
    pub fn check_known(&self, name: &str) -> Result<(), ValueError> {
        if self.table().is_some_and(|table| table.contains_key(name)) {
            return Ok(());
        }
        let help = match &self.names()[..] {
            [] => format!("add a table such as [{TABLE}.{name}], with keys as --set takes them"),
            names => choices(name, names, "variants"),
        };
        Err(ValueError::new(
            format!("this scenario has no variant `{name}`"),
            help,
        ))
    }

    /// Returns the keys of the variant `name`, which must exist.
    pub fn keys(&self, name: &str) -> Result<Vec<VariantKey>, Problem> {
        let at = KeyPath::root().key(TABLE).key(name);
        let Some(table) = self.root[TABLE][name].as_table_like() else {
            return Err(Problem::new(at, "a variant is a table of keys"));
        };
        let mut keys = Vec::new();
        collect(table, "", &at, &mut keys);
        match keys.iter().find(|set| is_about_variants(&set.key)) {
            Some(set) => {
                Err(Problem::new(set.place.clone(), "a variant cannot name another").at_key())
            }
            None => Ok(keys),
        }
    }
}

/// Dotted keys and headers lead to a value. A table in braces is one, and replaces what was there.
fn collect(table: &dyn TableLike, prefix: &str, at: &KeyPath, keys: &mut Vec<VariantKey>) {
    for (part, item) in table.iter() {
        let key = [prefix, part].concat();
        let place = at.key(part);
        match (item.as_table_like(), item.clone().into_value()) {
            (Some(inner), _) if item.is_table() || inner.is_dotted() => {
                collect(inner, &format!("{key}."), &place, keys);
            }
            (_, value) => keys.extend(value.ok().map(|value| VariantKey {
                key,
                value: value.decorated("", "").to_string(),
                place,
            })),
        }
    }
}

/// However its first part is quoted or spaced.
pub(super) fn is_about_variants(key: &str) -> bool {
    let first = key.split('.').next().unwrap_or_default();
    matches!(first.trim().trim_matches(['"', '\'']), TABLE | VARIANT)
}
