//! The keys of a scenario file that belong to no model.

use std::collections::BTreeMap;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::Program;
use super::log::log_filter;
use super::thresholds::Thresholds;
use crate::engine::{FaultConfig, Measurement, Network, RunConfig, check_name};
use crate::value::{ClockKind, KeyPath, NEVER, Problem, Seed, Time, Window, schema};

/// The version of the file format.
const VERSION: u64 = 1;
/// Each one costs every request a little, and has every metric again.
const MAX_WINDOWS: usize = 32;

/// Actors, the crowds that use them, and what must hold.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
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
    #[schemars(extend("maxProperties" = MAX_WINDOWS))]
    pub windows: BTreeMap<String, Window>,
    /// What to log, such as "info" or "debug". `RUST_LOG` and flags override it.
    pub log: Option<String>,
    /// Multiplies every crowd's rate, stages and fixed count.
    #[schemars(range(min = 0.000_001, max = 1_000_000))]
    pub load: Option<f64>,
    /// The zones that each service's replicas are dealt out over, in turn.
    #[schemars(length(max = 1_000))]
    pub zones: Vec<String>,
    pub network: Network,
    /// What goes wrong with the actors, and when.
    pub faults: Vec<FaultConfig>,
    pub thresholds: Thresholds,
    /// Designs by name, for --variant and `compare`. Each holds keys as --set takes them.
    #[schemars(with = "BTreeMap<String, BTreeMap<String, serde_json::Value>>")]
    variants: BTreeMap<String, BTreeMap<String, IgnoredAny>>,
}

impl Spec {
    pub fn run_config(&self) -> RunConfig {
        RunConfig {
            clock: self.clock,
            duration: self.duration.map(|time| time.0),
            load: self.load,
            zones: self.zones.clone(),
            network: self.network.clone(),
            faults: self.faults.iter().cloned().map(Arc::new).collect(),
        }
    }

    pub(super) fn check(&self, program: &Program) -> Result<(), Problem> {
        let root = KeyPath::root();
        if let Some(version) = self.version.filter(|&version| version != VERSION) {
            let why = format!("this parlor cannot read version {version}");
            let help = format!("it reads version {VERSION}; a newer file needs a newer parlor");
            return Err(Problem::new(root.key("version"), why).help(help));
        }
        if let Some(log) = &self.log {
            log_filter(log, program).map_err(|error| error.at(root.key("log")))?;
        }
        if self.duration == Some(Time(0)) {
            let why = "nothing can start in a duration of zero";
            return Err(Problem::new(root.key("duration"), why)
                .help("give a time such as \"30s\", or leave the key out"));
        }
        self.check_windows(&root)
    }

    /// The scenario's windows, with nothing yet to compare samples with.
    pub(super) fn measurement(&self) -> Measurement {
        let measured = Window {
            from: self.measure_from.0,
            until: self.measure_until.map_or(NEVER, |time| time.0),
        };
        let named = self
            .windows
            .iter()
            .map(|(name, &window)| (name.as_str(), window));
        Measurement::new(measured, named)
    }

    fn check_windows(&self, root: &KeyPath) -> Result<(), Problem> {
        let empty = |at, help| Err(Problem::new(at, "nothing would be measured").help(help));
        let from = self.measure_from;
        if let Some(duration) = self.duration.filter(|&duration| from >= duration) {
            let help = format!("give a time before the duration, {duration}");
            return empty(root.key("measure_from"), help);
        }
        if self.measure_until.is_some_and(|until| until <= from) {
            let help = format!("give a time after `measure_from`, {from}");
            return empty(root.key("measure_until"), help);
        }
        let at = root.key("windows");
        if self.windows.len() > MAX_WINDOWS {
            let message = format!("a scenario has at most {MAX_WINDOWS} windows");
            return Err(Problem::new(at, message).at_key());
        }
        let mut names = self.windows.keys();
        names.try_for_each(|name| check_name(at.key(name), name).map_err(Problem::at_key))
    }

    /// A window past the duration is no error, so that a run can be shortened for a try.
    pub(super) fn window_warnings(&self) -> impl Iterator<Item = String> {
        self.windows.iter().filter_map(|(name, window)| {
            let duration = self.duration.filter(|duration| window.from >= duration.0)?;
            let warning = format!("nothing starts in it, as `duration` is {duration}");
            Some(format!("windows.{name}: {warning}"))
        })
    }
}
