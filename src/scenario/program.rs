//! What a scenario is written for: `parlor` with its built-in models, or a user's own model.

use std::fmt;
use std::sync::{LazyLock, OnceLock};

use crate::models;
use crate::report::layout::Layout;
use crate::sim::{ModelType, ShrinkHints};

macro_rules! scenarios {
    ($($name:literal),* $(,)?) => {
        &[$(($name, include_str!(concat!("../../scenarios/", $name, ".toml")))),*]
    };
}

/// The files in `scenarios/`, in the order a newcomer should read them.
const SCENARIOS: Scenarios = scenarios![
    "town",
    "lock",
    "bingo",
    "mastermind",
    "rush-hour",
    "million-buyers",
    "retry-storm",
    "retry-storm-cured",
    "lost-sales",
    "double-sale",
    "chaos",
    "shop",
    "retry-layers",
    "retry-layers-cured",
    "slow-dependency",
    "slow-dependency-cured",
    "fan-out",
    "fan-out-cured",
    "retry-policies",
    "black-friday",
    "cold-cache",
    "cold-cache-cured",
    "late-autoscaler",
    "late-autoscaler-cured",
];

/// The name and text of each scenario that is built into a program.
type Scenarios = &'static [(&'static str, &'static str)];

/// Some models, under the name of the command that runs them.
pub(crate) struct Program {
    pub name: &'static str,
    /// Reports show their checks and tables in this order.
    pub models: Vec<ModelType>,
    pub scenarios: Scenarios,
    /// A user's program has none of the games' commands, and no default target for faults. Its
    /// logs come from any crate that the model calls.
    pub is_custom: bool,
    pub wording: Wording,
    /// All that its files may have, once one has been read.
    pub(super) top_keys: OnceLock<Vec<&'static str>>,
}

/// What hints show as examples, so that they fit the program's files.
pub(crate) struct Wording {
    pub table: &'static str,
    pub list: &'static str,
    pub keys: [&'static str; 2],
    /// The start of the metrics that have a latency.
    pub requests: &'static str,
    pub log_target: &'static str,
}

impl Program {
    /// `parlor` itself.
    pub fn built_in() -> &'static Self {
        static PARLOR: LazyLock<Program> = LazyLock::new(|| Program {
            name: "parlor",
            models: models::all(),
            scenarios: SCENARIOS,
            is_custom: false,
            wording: Wording {
                table: "firm",
                list: "buyers",
                keys: ["firm.shards", "buyers.main.count"],
                requests: "firm.buy",
                log_target: "parlor::bingo",
            },
            top_keys: OnceLock::new(),
        });
        &PARLOR
    }

    /// Creates the program for a user's model.
    pub fn custom(name: &'static str, model: ModelType, scenarios: Scenarios) -> Self {
        Self {
            name,
            models: vec![model],
            scenarios,
            is_custom: true,
            wording: Wording {
                table: "network",
                list: "faults",
                keys: ["network.delay", "clients.NAME.count"],
                requests: "clients.NAME",
                log_target: "my_crate",
            },
            top_keys: OnceLock::new(),
        }
    }

    /// The top-level keys of all its models, each with whether it is a list of tables.
    pub fn keys(&self) -> impl Iterator<Item = (&str, bool)> {
        let keys = self.models.iter().flat_map(|model| &model.keys);
        keys.map(|(key, is_list)| (key.as_str(), *is_list))
    }

    /// The top-level lists of tables. A file that has none of a kind cannot show that it is a list.
    pub fn lists(&self) -> impl Iterator<Item = &str> {
        let lists = self.keys().filter(|(_, is_list)| *is_list);
        lists.map(|(key, _)| key).chain(["faults"])
    }

    /// How the metrics of each model are shown.
    pub fn layouts(&self) -> Vec<&'static Layout> {
        self.models.iter().map(|model| &model.info.layout).collect()
    }

    pub fn shrink_hints(&self) -> impl Iterator<Item = &'static ShrinkHints> {
        self.models.iter().map(|model| &model.info.shrink)
    }
}

impl fmt::Debug for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}

/// A program is built once, so it is equal only to itself.
impl PartialEq for Program {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}
