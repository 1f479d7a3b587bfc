//! A scenario file as typed data, and the rules that span its tables.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::Deserialize;

use super::thresholds::Thresholds;
use crate::engine::{
    Check, Fault, Game, Group, MAX_TASKS, Measurement, Network, RunConfig, Stats, check_name,
};
use crate::models::bingo::{self, HallConfig};
use crate::models::lock::{self, BuyersConfig, FirmConfig, Market};
use crate::models::mastermind::{self, TableConfig};
use crate::value::{ClockKind, KeyPath, Nanos, Problem, Seed, Time, Window, schema};

/// The version of the file format.
const VERSION: u64 = 1;

/// Actors, the crowds that use them, and what must hold.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
#[schemars(title = "parlor scenario")]
pub(crate) struct Spec {
    /// The version of the file format: 1.
    #[schemars(range(min = VERSION, max = VERSION))]
    pub version: Option<u64>,
    /// The scenario's name in reports. The default is the file's stem.
    pub name: Option<String>,
    /// One line on what the scenario is for.
    pub description: String,
    /// Decides every random draw. The default is drawn, and printed.
    pub seed: Option<Seed>,
    pub clock: ClockKind,
    /// No visit or game starts at or after this time; those under way finish.
    #[schemars(transform = schema::not_zero)]
    pub duration: Option<Time>,
    /// Metrics count only what was due from then on. Checks see everything.
    pub measure_from: Time,
    /// Metrics count only what was due before then.
    pub measure_until: Option<Time>,
    /// More spans by name, such as sale = "150s..160s". Each has all metrics, under `windows.NAME`.
    #[schemars(extend("maxProperties" = super::windows::MAX_WINDOWS))]
    pub windows: BTreeMap<String, Window>,
    /// What to log, such as "info" or "debug". `RUST_LOG` and flags override it.
    pub log: Option<String>,
    pub firm: FirmConfig,
    /// The crowds of lock owners.
    pub buyers: Vec<BuyersConfig>,
    /// The Bingo halls.
    pub bingo: Vec<HallConfig>,
    /// The MasterMind tables.
    pub mastermind: Vec<TableConfig>,
    pub network: Network,
    /// What goes wrong with the actors, and when.
    pub faults: Vec<Fault>,
    pub thresholds: Thresholds,
}

impl Spec {
    /// Every hall and table with its place in the file. A new game needs a field above, its checks
    /// in [`checks`](Self::checks), and a `.chain(listed("key", &self.key))` here.
    pub fn games(&self) -> impl Iterator<Item = (KeyPath, &dyn Game)> {
        listed("bingo", &self.bingo).chain(listed("mastermind", &self.mastermind))
    }

    pub fn run_config(&self) -> RunConfig {
        RunConfig {
            clock: self.clock,
            duration: self.duration.map(|time| time.0),
            network: self.network,
            faults: self.faults.clone(),
        }
    }

    /// Whether the firm takes part, which it does only if it has buyers.
    pub fn has_market(&self) -> bool {
        !self.buyers.is_empty()
    }

    /// About how long the run lasts in its own time, where the file tells.
    pub fn expected_time(&self) -> Option<Nanos> {
        let stages = self
            .buyers
            .iter()
            .filter_map(BuyersConfig::expected_time)
            .max();
        self.duration
            .map(|time| time.0)
            .or(stages)
            .filter(|&time| time > 0)
    }

    /// About how many requests the run makes, where the file tells.
    pub fn expected_requests(&self) -> Option<f64> {
        let requests: Option<f64> = self
            .buyers
            .iter()
            .map(BuyersConfig::expected_requests)
            .sum();
        requests.filter(|&requests| requests > 0.0 && self.games().next().is_none())
    }

    /// Every family of tasks in a run.
    pub fn groups(&self) -> impl Iterator<Item = Group> {
        self.actors()
            .chain(self.buyers.iter().map(BuyersConfig::group))
    }

    /// The checks that every report lists, each with whether this scenario has its game.
    pub fn checks(&self) -> impl Iterator<Item = (&'static str, bool)> {
        let games = [
            (lock::CHECKS, self.has_market()),
            (bingo::CHECKS, !self.bingo.is_empty()),
            (mastermind::CHECKS, !self.mastermind.is_empty()),
            (&[Check::ALL_ANSWERED], true),
        ];
        (games.into_iter()).flat_map(|(names, has)| names.iter().map(move |&name| (name, has)))
    }

    /// What is valid, but not likely to be meant.
    pub fn warnings(&self) -> impl Iterator<Item = String> {
        let cut_stages = self.buyers.iter().filter_map(|crowd| {
            let (ends, duration) = (Time(crowd.expected_time()?), self.duration?);
            (ends > duration).then(|| {
                let group = crowd.group().name;
                format!(
                    "{group}: its stages last until {ends}, but `duration` ends them at {duration}"
                )
            })
        });
        cut_stages.chain(self.window_warnings())
    }

    /// The name of every crowd, which its metrics begin with.
    pub fn crowds(&self) -> impl Iterator<Item = String> {
        let buyers = self.buyers.iter().map(BuyersConfig::group);
        (buyers.chain(self.games().map(|(_, game)| game.group()))).map(|group| group.name)
    }

    /// A sheet with every check and metric of this scenario, and nothing counted.
    pub fn blank_stats(&self, measurement: &Measurement) -> Stats {
        let mut stats = Stats::default();
        for (name, _) in self.checks() {
            stats.check(Check::new(name));
        }
        if self.has_market() {
            Market::declare(&self.buyers, measurement, &mut stats);
        }
        self.games()
            .for_each(|(_, game)| game.declare(measurement, &mut stats));
        stats
    }

    pub(super) fn check(&self) -> Result<(), Problem> {
        let (root, run) = (KeyPath::root(), self.run_config());
        self.check_top(&root)?;
        self.check_windows(&root)?;
        self.check_names(&root)?;
        self.firm.check(&root.key("firm"))?;
        run.check(&root, &self.actors().collect::<Vec<_>>())?;
        let mut tasks = 0_u64;
        let mut admit = |at: KeyPath, more: u64| {
            tasks = tasks.saturating_add(more);
            if tasks > MAX_TASKS {
                return Err(Problem::new(
                    at,
                    "with this crowd, more than 20 million tasks would be alive at once",
                ));
            }
            Ok(())
        };
        for (index, buyers) in self.buyers.iter().enumerate() {
            let at = root.key("buyers").index(index);
            buyers.check(&at, &self.firm, &run)?;
            admit(at, buyers.live_tasks())?;
        }
        for (at, game) in self.games() {
            game.check(&at, &run)?;
            admit(at, game.group().members)?;
        }
        HallConfig::check_cards(&self.bingo, &root.key("bingo"))
    }

    /// The roles that have actors.
    fn actors(&self) -> impl Iterator<Item = Group> {
        let firm = self.has_market().then(|| self.firm.group());
        firm.into_iter()
            .chain(self.games().map(|(_, game)| game.group()))
    }

    fn check_top(&self, root: &KeyPath) -> Result<(), Problem> {
        if let Some(version) = self.version.filter(|&version| version != VERSION) {
            return Err(Problem::new(
                root.key("version"),
                format!("this parlor cannot read version {version}"),
            )
            .help(format!(
                "it reads version {VERSION}; a newer file needs a newer parlor"
            )));
        }
        if let Some(log) = &self.log {
            super::log_filter(log).map_err(|error| error.at(root.key("log")))?;
        }
        match self.duration {
            Some(Time(0)) => Err(Problem::new(root.key("duration"), "nothing can start in a duration of zero")
                .help("give a time such as \"30s\", or leave the key out")),
            _ if self.groups().next().is_none() => Err(Problem::new(root.clone(), "this scenario has no crowd")
                .help("add `[[buyers]]`, `[[bingo]]` or `[[mastermind]]`; `parlor example` lists some to start from")),
            _ => Ok(()),
        }
    }

    /// Crowds of one kind need names of their own.
    fn check_names(&self, root: &KeyPath) -> Result<(), Problem> {
        let buyers = self.buyers.iter().enumerate();
        let buyers =
            buyers.map(|(index, it)| (root.key("buyers").index(index), it.name.as_deref()));
        let crowds: Vec<_> = buyers
            .chain(self.games().map(|(at, game)| (at, game.given_name())))
            .collect();
        let mut taken = BTreeSet::new();
        for (at, name) in &crowds {
            let kind = at.last_key();
            let Some(name) = name else {
                if crowds
                    .iter()
                    .any(|(other, _)| other != at && other.last_key() == kind)
                {
                    return Err(Problem::new(
                        at.clone(),
                        "this crowd needs a name, since there are several of its kind",
                    )
                    .help("add one, such as `name = \"regulars\"`"));
                }
                continue;
            };
            check_name(at.key("name"), name)?;
            if !taken.insert((kind, name)) {
                return Err(Problem::new(
                    at.key("name"),
                    "another crowd of this kind has this name",
                )
                .help("metrics and logs go by name, so each needs its own"));
            }
        }
        Ok(())
    }
}

/// The tables of the list `key`, as games.
fn listed<'a, G: Game>(
    key: &str,
    games: &'a [G],
) -> impl Iterator<Item = (KeyPath, &'a dyn Game)> + use<'a, G> {
    let list = KeyPath::root().key(key);
    games
        .iter()
        .enumerate()
        .map(move |(index, game)| (list.index(index), game as &dyn Game))
}
