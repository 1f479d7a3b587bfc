//! A scenario as a bare tree, to be changed freely and written out afresh.

use std::collections::BTreeSet;
use std::fmt::{self, Display};
use std::ops::Range;

use serde::Serialize;
use serde_json::{Map, Value, json};
use toml_edit::{Key, ser::ValueSerializer};

use super::{Program, Scenario, ScenarioError};
use crate::engine::{DEFAULT_ACTOR, zone_of};
use crate::value::decode::Words;
use crate::value::unquoted;

/// Keys that do not change what happens in a virtual run, or that a draft keeps apart.
const SET_ASIDE: [&str; 8] = [
    "version",
    "name",
    "description",
    "log",
    "clock",
    "seed",
    "thresholds",
    "variants",
];

/// Keys that say what their table is, and so are written before the others.
const LEADING: [&str; 3] = ["name", "call", "send"];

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
    pub program: &'static Program,
    tree: Value,
    /// A metric and its bound.
    threshold: Option<(String, String)>,
    /// The top-level lists whose entries are crowds that make visits.
    visitor_lists: BTreeSet<&'static str>,
}

impl Draft {
    /// Has `threshold`, a metric and its bound, in place of the scenario's own.
    pub fn new(scenario: &Scenario, threshold: Option<(String, String)>) -> Self {
        let mut top: Map<String, Value> =
            toml_edit::de::from_str(scenario.text()).expect("a scenario is a TOML table");
        let program = scenario.program();
        top.retain(|key, _| !SET_ASIDE.contains(&key.as_str()));
        for (key, value) in &mut top {
            if program.lists().any(|list| list == key) && value.is_object() {
                *value = json!([value.take()]);
            }
        }
        let visitors = scenario.topology().visitors.iter();
        Self {
            program,
            tree: top.into(),
            threshold,
            visitor_lists: visitors.map(|crowd| crowd.origin.key).collect(),
        }
    }

    /// The scenario that it stands for.
    pub fn parse(&self) -> Result<Scenario, ScenarioError> {
        Scenario::parse(self.program, &self.to_string())
    }

    /// The entries of a top-level list, such as `buyers`, with their places.
    pub fn entries(&self, list: &str) -> impl Iterator<Item = (String, &Value)> {
        let entries = self.tree[list].as_array().into_iter().flatten();
        (entries.enumerate()).map(move |(index, entry)| (format!("/{list}/{index}"), entry))
    }

    /// The crowds that make visits, with their places.
    pub fn visitors(&self) -> impl Iterator<Item = (String, &Value)> {
        self.visitor_lists
            .iter()
            .flat_map(|list| self.entries(list))
    }

    /// Every key at any depth, level by level from the top.
    pub fn keys(&self) -> Vec<Field<'_>> {
        let mut fields = Vec::new();
        collect_keys("", &self.tree, &mut fields);
        fields.sort_by_key(|field| field.place.matches('/').count());
        fields
    }

    /// This draft with some changes, less the calls and faults whose actors are then gone.
    pub fn with(&self, changes: &[Change]) -> Self {
        let mut draft = self.clone();
        for change in changes {
            draft.apply(change);
        }
        draft.drop_dangling();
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
                table.insert(key, value.clone());
            }
            Change::Unset(place) => {
                let (table, key) = self.table_of(place)?;
                table.shift_remove(&key);
            }
            Change::Cut(place, entries) => {
                let list = self.tree.pointer_mut(place)?.as_array_mut()?;
                list.drain(entries.clone());
            }
        }
        Some(())
    }

    fn table_of(&mut self, place: &str) -> Option<(&mut Map<String, Value>, String)> {
        let (table, key) = place.rsplit_once('/')?;
        let key = key.replace("~1", "/").replace("~0", "~");
        Some((self.tree.pointer_mut(table)?.as_object_mut()?, key))
    }

    /// Drops the tables that refer to an entry that is gone.
    fn drop_dangling(&mut self) {
        for hints in self.program.shrink_hints() {
            for &(key, list) in hints.references {
                let names = BTreeSet::from_iter(names(&self.tree[list]));
                let dangles = |entry: &Value| {
                    entry[key].as_str().is_some_and(|name| {
                        !names.contains(name) && !names.contains(&unquoted(name))
                    })
                };
                drop_entries(&mut self.tree, &dangles, hints.quorums);
            }
        }
    }

    /// Moves the faults of a shard that is gone to the first, and drops those of other lost actors
    /// and of lost peers.
    fn retarget_faults(&mut self) {
        let Some(Value::Array(faults)) = self.tree.get_mut("faults").map(Value::take) else {
            return;
        };
        self.tree["faults"] = json!([]);
        let without_faults = Self {
            threshold: None,
            ..self.clone()
        };
        // A draft that is not valid even so will never be run.
        let Ok(scenario) = without_faults.parse() else {
            self.tree["faults"] = faults.into();
            return;
        };
        let actors = Vec::from_iter(scenario.topology().actors());
        let groups = Vec::from_iter(scenario.topology().groups());
        let has_zone = |name: &str| {
            zone_of(name)
                .is_some_and(|zone| scenario.topology().zones.iter().any(|known| known == zone))
        };
        let has = |name: &str| {
            has_zone(name) || actors.iter().any(|group| group.has_actor(&unquoted(name)))
        };
        let remaining = |target: &str| {
            let first = target
                .rsplit_once('.')
                .map(|(group, _)| format!("{group}.0"));
            [target.to_owned()]
                .into_iter()
                .chain(first)
                .find(|name| has(name))
        };
        let retarget = |mut fault: Value| {
            match &fault["target"] {
                Value::Array(targets) => {
                    let targets = Vec::from_iter(
                        targets
                            .iter()
                            .filter_map(|target| remaining(target.as_str()?)),
                    );
                    fault["target"] = Some(targets).filter(|targets| !targets.is_empty())?.into();
                }
                Value::String(target) => fault["target"] = remaining(target)?.into(),
                _ => drop(remaining(DEFAULT_ACTOR)?),
            }
            let peer = fault["peer"].as_str();
            let is_there = |name| {
                has_zone(name) || groups.iter().any(|group| group.has_actor(&unquoted(name)))
            };
            peer.is_none_or(is_there).then_some(fault)
        };
        self.tree["faults"] = faults.into_iter().filter_map(retarget).collect();
    }
}

/// The names of a list's entries, and as `OUTER.INNER` those of the entries in their own lists.
fn names(list: &Value) -> Vec<String> {
    let mut found = Vec::new();
    for entry in list.as_array().into_iter().flatten() {
        if let (Some(name), Some(table)) = (entry["name"].as_str(), entry.as_object()) {
            found.extend(
                table
                    .values()
                    .flat_map(names)
                    .map(|inner| format!("{name}.{inner}")),
            );
            found.push(name.to_owned());
        }
    }
    found
}

/// Drops entries from lists at any depth, but not from a quorum, which would lose its spares.
fn drop_entries(item: &mut Value, is_dropped: &impl Fn(&Value) -> bool, quorums: Words) {
    match item {
        Value::Array(list) => {
            list.retain(|entry| !is_dropped(entry));
            list.iter_mut()
                .for_each(|entry| drop_entries(entry, is_dropped, quorums));
        }
        Value::Object(table) if !quorums.iter().any(|&key| table.contains_key(key)) => {
            table
                .values_mut()
                .for_each(|value| drop_entries(value, is_dropped, quorums));
        }
        _ => {}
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

impl Field<'_> {
    /// The top-level key that it is, or lies under.
    pub fn top_key(&self) -> &str {
        self.place.split('/').nth(1).unwrap_or_default()
    }
}

fn collect_keys<'a>(place: &str, item: &'a Value, fields: &mut Vec<Field<'a>>) {
    for (index, entry) in item.as_array().into_iter().flatten().enumerate() {
        collect_keys(&format!("{place}/{index}"), entry, fields);
    }
    for (key, value) in item.as_object().into_iter().flatten() {
        let place = format!("{place}/{}", key.replace('~', "~0").replace('/', "~1"));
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
        let tables = self.program.keys().map(|(key, _)| key);
        let has_header = |key: &&str| self.tree[key].is_object() || self.tree[key].is_array();
        let tables = Vec::from_iter(tables.chain(["network", "faults"]).filter(has_header));
        write_keys(f, &self.tree, &tables)?;
        for name in tables {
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
            let parts = Vec::from_iter(metric.split('.').map(|part| Key::new(part).to_string()));
            let bound = toml_edit::Value::from(bound);
            writeln!(f, "\n[thresholds]\n{} = {bound}", parts.join("."))?;
        }
        Ok(())
    }
}

fn write_keys(f: &mut fmt::Formatter<'_>, table: &Value, except: &[&str]) -> fmt::Result {
    for (key, value) in ordered(table).filter(|(key, _)| !except.contains(key)) {
        let key = Key::new(key);
        match value.as_array() {
            Some(list) if list.len() > 1 && list.iter().all(Value::is_object) => {
                writeln!(f, "{key} = [")?;
                list.iter()
                    .try_for_each(|table| writeln!(f, "  {},", inline(table)))?;
                writeln!(f, "]")?;
            }
            _ => writeln!(f, "{key} = {}", inline(value))?,
        }
    }
    Ok(())
}

fn ordered(table: &Value) -> impl Iterator<Item = (&str, &Value)> {
    let keys = table.as_object().into_iter().flatten();
    let keys = keys.map(|(key, value)| (key.as_str(), value));
    let (leading, others): (Vec<_>, Vec<_>) = keys.partition(|(key, _)| LEADING.contains(key));
    leading.into_iter().chain(others)
}

fn inline(value: &Value) -> toml_edit::Value {
    match value {
        Value::Array(list) => list.iter().map(inline).collect(),
        Value::Object(_) => ordered(value)
            .map(|(key, value)| (key, inline(value)))
            .collect(),
        _ => (value.serialize(ValueSerializer::new())).expect("it was read from TOML"),
    }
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
    fn calls_go_with_their_service_or_endpoint() {
        let before = draft(
            "services = [
                { steps = [{ call = 'b' }, { optional = true, call = 'c' }, { call = 'c.x' }, { work = '1ms' }], name = 'a' },
                { name = 'b' },
                { name = 'c', endpoints = [{ name = 'x' }] },
            ]
            clients = [{ name = 'p', call = 'b' }, { name = 'q', call = 'a' }]",
        );
        let changes = [
            Change::Unset("/services/2/endpoints".into()),
            Change::Cut("/services".into(), 1..2),
        ];
        let after = r#"
[[services]]
name = "a"
steps = [
  { call = "c", optional = true },
  { work = "1ms" },
]

[[services]]
name = "c"

[[clients]]
name = "q"
call = "a"
"#;
        assert_eq!(before.with(&changes).to_string(), after);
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
