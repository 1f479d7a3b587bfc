//! A scenario as a bare tree, to be changed freely and written out afresh.

use std::fmt::{self, Display};
use std::ops::Range;

use serde::Serialize;
use serde_json::{Map, Value, json};
use toml_edit::{Key, ser::ValueSerializer};

use super::Scenario;
use super::edit::LISTS;

/// Keys that do not change what happens in a virtual run, or that a draft keeps apart.
const SET_ASIDE: [&str; 7] = [
    "version",
    "name",
    "description",
    "log",
    "clock",
    "seed",
    "thresholds",
];
/// The tables, in the order in which they are written.
const TABLES: [&str; 6] = ["firm", "buyers", "bingo", "mastermind", "network", "faults"];

/// One change to a [`Draft`]. Places are JSON pointers, such as `/buyers/0/count`.
#[derive(Debug, Clone)]
pub(crate) enum Change {
    /// Gives a table's key a value.
    Set(String, Value),
    /// Takes a key out of its table.
    Unset(String),
    /// Takes some entries out of a list.
    Cut(String, Range<usize>),
}

/// What decides a virtual run besides its seed, without comments or layout. It need not be valid.
/// It displays as TOML.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Draft {
    tree: Value,
    /// A metric and its bound.
    threshold: Option<(String, String)>,
}

impl Draft {
    /// Has `threshold`, a metric and its bound, in place of the scenario's own.
    pub fn new(scenario: &Scenario, threshold: Option<(String, String)>) -> Self {
        let mut top: Map<String, Value> =
            toml_edit::de::from_str(scenario.text()).expect("a scenario is a TOML table");
        top.retain(|key, _| !SET_ASIDE.contains(&key.as_str()));
        for (key, value) in &mut top {
            if LISTS.contains(&key.as_str()) && value.is_object() {
                *value = json!([value.take()]);
            }
        }
        let tree = top.into();
        Self { tree, threshold }
    }

    /// The entries of a top-level list, such as `buyers`, with their places.
    pub fn entries(&self, list: &str) -> impl Iterator<Item = (String, &Value)> {
        let entries = self.tree[list].as_array().into_iter().flatten();
        (entries.enumerate()).map(move |(index, entry)| (format!("/{list}/{index}"), entry))
    }

    /// Every key at any depth, level by level from the top.
    pub fn keys(&self) -> Vec<Field<'_>> {
        let mut fields = Vec::new();
        collect_keys("", &self.tree, &mut fields);
        fields.sort_by_key(|field| field.place.matches('/').count());
        fields
    }

    /// This draft with some changes, less the faults whose actors are then gone.
    pub fn with(&self, changes: &[Change]) -> Self {
        let mut draft = self.clone();
        for change in changes {
            draft.apply(change);
        }
        draft.retarget_faults();
        if let Value::Object(top) = &mut draft.tree {
            top.retain(|_, value| *value != json!([]) && *value != json!({}));
        }
        draft
    }

    /// `None` if there is no such place.
    fn apply(&mut self, change: &Change) -> Option<()> {
        match change {
            Change::Set(place, value) => {
                let (table, key) = self.table_of(place)?;
                table.insert(key.to_owned(), value.clone());
            }
            Change::Unset(place) => {
                let (table, key) = self.table_of(place)?;
                table.shift_remove(key);
            }
            Change::Cut(place, entries) => {
                let list = self.tree.pointer_mut(place)?.as_array_mut()?;
                list.drain(entries.clone());
            }
        }
        Some(())
    }

    fn table_of<'k>(&mut self, place: &'k str) -> Option<(&mut Map<String, Value>, &'k str)> {
        let (table, key) = place.rsplit_once('/')?;
        Some((self.tree.pointer_mut(table)?.as_object_mut()?, key))
    }

    /// Moves the faults of a shard that is gone to the first, and drops those of other lost actors.
    fn retarget_faults(&mut self) {
        let Some(Value::Array(mut faults)) = self.tree.get_mut("faults").map(Value::take) else {
            return;
        };
        let shards = self.tree["firm"]["shards"].as_u64().unwrap_or(1);
        faults.retain_mut(|fault| {
            let target = fault["target"].as_str().unwrap_or("firm");
            let (kind, name) = target.split_once('.').unwrap_or((target, ""));
            if kind != "firm" {
                let mut crowds = self.entries(kind);
                return crowds.any(|(_, crowd)| crowd["name"].as_str().unwrap_or("main") == name);
            }
            if name.parse().is_ok_and(|shard: u64| shard >= shards) {
                fault["target"] = "firm.0".into();
            }
            self.entries("buyers").next().is_some()
        });
        self.tree["faults"] = faults.into();
    }
}

/// A key of a [`Draft`].
#[derive(Debug)]
pub(crate) struct Field<'a> {
    pub place: String,
    pub key: &'a str,
    pub value: &'a Value,
    /// The table that holds it.
    pub table: &'a Value,
}

fn collect_keys<'a>(place: &str, item: &'a Value, fields: &mut Vec<Field<'a>>) {
    for (index, entry) in item.as_array().into_iter().flatten().enumerate() {
        collect_keys(&format!("{place}/{index}"), entry, fields);
    }
    for (key, value) in item.as_object().into_iter().flatten() {
        let place = format!("{place}/{key}");
        collect_keys(&place, value, fields);
        fields.push(Field {
            place,
            key,
            value,
            table: item,
        });
    }
}

impl Display for Draft {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_keys(f, &self.tree, &TABLES)?;
        for name in TABLES {
            if self.tree[name].is_object() {
                writeln!(f, "\n[{name}]")?;
                write_keys(f, &self.tree[name], &[])?;
            }
            for (_, entry) in self.entries(name) {
                writeln!(f, "\n[[{name}]]")?;
                write_keys(f, entry, &[])?;
            }
        }
        if let Some((metric, bound)) = &self.threshold {
            let parts: Vec<_> = metric
                .split('.')
                .map(|it| Key::new(it).to_string())
                .collect();
            let bound = toml_edit::Value::from(bound);
            writeln!(f, "\n[thresholds]\n{} = {bound}", parts.join("."))?;
        }
        Ok(())
    }
}

fn write_keys(f: &mut fmt::Formatter<'_>, table: &Value, except: &[&str]) -> fmt::Result {
    for (key, value) in table.as_object().into_iter().flatten() {
        if !except.contains(&key.as_str()) {
            let value = value.serialize(ValueSerializer::new());
            writeln!(f, "{key} = {}", value.expect("it was read from TOML"))?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn draft(text: &str) -> Draft {
        Draft::new(&text.parse().unwrap(), None)
    }

    #[test]
    fn any_layout_is_written_plainly() {
        let text = "description = 'old' # Stale.
            buyers = { steps = ['buy', {wait='1s'}] }
            firm.shards = 2
            duration = '1s'";
        let plain = "duration = \"1s\"\n\n[firm]\nshards = 2\n\n\
            [[buyers]]\nsteps = [\"buy\", { wait = \"1s\" }]\n";
        assert_eq!(draft(text).to_string(), plain);
    }

    #[test]
    fn faults_follow_their_actors() {
        let before = draft(
            "firm.shards = 4
            buyers = [{}]
            bingo = [{ players = 2 }]
            faults = [
                { kind = 'pause', target = 'bingo.main', at = '1s', for = '1s' },
                { kind = 'crash', target = 'firm.3', at = '1s', for = '1s' },
            ]",
        );
        let changes = [
            Change::Cut("/bingo".into(), 0..1),
            Change::Unset("/firm/shards".into()),
        ];
        let after = "buyers = [{}]
            faults = [{ kind = 'crash', target = 'firm.0', at = '1s', for = '1s' }]";
        assert_eq!(before.with(&changes), draft(after));
    }
}
