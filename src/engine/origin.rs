//! The table of a scenario file that an actor or a crowd comes from.

use crate::engine::CrowdConfig;
use crate::value::KeyPath;

/// A table of the file. It gives the name that tasks and metrics go by, and places mistakes.
#[derive(Debug, Clone)]
pub(crate) struct Origin {
    pub name: String,
    /// The top-level key.
    pub key: &'static str,
    /// For an entry of a list: its index, and its `name` key.
    pub entry: Option<(usize, Option<String>)>,
}

impl Origin {
    /// The table `[KEY]`, named `KEY`.
    pub fn table(key: &'static str) -> Self {
        Self {
            name: key.to_owned(),
            key,
            entry: None,
        }
    }

    /// An entry of the list `[[KEY]]`, named `KEY.NAME`.
    pub fn entry(key: &'static str, index: usize, crowd: &CrowdConfig) -> Self {
        Self::named(key, index, crowd.name.as_deref())
    }

    /// Any entry of `[[KEY]]` that has a `name` key, named `KEY.NAME`.
    pub fn named(key: &'static str, index: usize, name: Option<&str>) -> Self {
        Self {
            name: format!("{key}.{}", name.unwrap_or("main")),
            key,
            entry: Some((index, name.map(str::to_owned))),
        }
    }

    /// An entry that picks what a model has named, with a `name` key or without one.
    pub fn picking(key: &'static str, (index, given): (usize, Option<&str>), name: &str) -> Self {
        Self {
            name: format!("{key}.{name}"),
            ..Self::named(key, index, given)
        }
    }

    /// The entry's name without the key of its list.
    pub fn short_name(&self) -> &str {
        self.name.split_once('.').map_or(&self.name, |(_, own)| own)
    }

    pub fn path(&self) -> KeyPath {
        let table = KeyPath::root().key(self.key);
        match self.entry {
            Some((index, _)) => table.index(index),
            None => table,
        }
    }
}
