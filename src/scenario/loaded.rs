//! A scenario that has been read and found sound.

use std::collections::BTreeSet;
use std::str::FromStr;
use std::sync::Arc;

use toml_edit::Item;

use super::metrics::Catalog;
use super::spec::Spec;
use super::thresholds::Threshold;
use super::{Document, Program, ScenarioError};
use crate::engine::{DEFAULT_ACTOR, Measurement, RecordedArrivals, Stats, Topology};
use crate::report::{Warning, WarningKind};
use crate::sim::{System, top_keys};
use crate::value::decode::{Words, decode};
use crate::value::{ClockKind, KeyPath, Problem, Seed, Units};

/// A valid scenario, ready to [`run`](crate::run).
///
/// ```
/// use parlor::Scenario;
///
/// let mut scenario: Scenario = "[[buyers]]\ncount = 10".parse()?;
/// scenario.set("firm.service", "exp(2ms)")?;
///
/// let error = scenario.set("buyers.main.think", "5").unwrap_err();
/// assert!(error.to_string().contains("unit"));
/// # Ok::<(), parlor::ScenarioError>(())
/// ```
#[derive(Debug, Clone)]
pub struct Scenario {
    document: Document,
    pub(crate) spec: Spec,
    pub(crate) system: Arc<System>,
    pub(crate) thresholds: Vec<Threshold>,
    pub(crate) measurement: Arc<Measurement>,
    pub(crate) units: Arc<Units>,
    /// If given, a report has no other metrics, and nothing that only a person would read.
    pub(crate) selection: Option<Arc<MetricSelection>>,
    /// Whether a run is given up once its backlog is hopeless.
    pub(crate) stops_at_overload: bool,
    pub(crate) recorded_arrivals: Option<RecordedArrivals>,
}

/// The metrics that will be read of a scenario's runs.
#[derive(Debug)]
pub(crate) struct MetricSelection {
    /// The selected metrics' scopes and all checks, with nothing counted.
    pub blank: Stats,
    pub has_recovery: bool,
}

impl Scenario {
    /// Overrides one key, as `--set KEY=VALUE` does. The value is TOML, or else a string.
    ///
    /// # Errors
    ///
    /// If the scenario would not be valid afterward. It is then left as it was.
    pub fn set(&mut self, key: &str, value: &str) -> Result<(), ScenarioError> {
        *self = self.with(&[(key.to_owned(), value.to_owned())])?;
        Ok(())
    }

    /// This scenario with some keys overridden. Only the end result must be valid.
    pub(crate) fn with(&self, overrides: &[(String, String)]) -> Result<Self, ScenarioError> {
        self.document.fill(overrides)
    }

    /// Reads a scenario that has no file.
    pub(crate) fn parse(program: &'static Program, text: &str) -> Result<Self, ScenarioError> {
        Self::build(Document::parse(program, text, "scenario")?)
    }

    pub(super) fn build(document: Document) -> Result<Self, ScenarioError> {
        let program = document.program();
        let spec: Spec = document.read(|root| decode(root, file_keys(program)))?;
        document.check_variants(|root| decode::<Spec>(root, file_keys(program)).map(drop))?;
        let system = Arc::new(document.read(|root| read_models(program, root, &spec))?);
        let mut catalog = Catalog::new(program, &system, spec.faults.len(), spec.measurement());
        let thresholds = spec.thresholds.resolve(&mut catalog);
        let thresholds = thresholds.map_err(|problem| document.explain(problem))?;
        Ok(Self {
            document,
            spec,
            system,
            thresholds,
            measurement: Arc::new(catalog.measurement),
            units: Arc::new(catalog.units),
            selection: None,
            stops_at_overload: false,
            recorded_arrivals: None,
        })
    }

    pub(crate) fn program(&self) -> &'static Program {
        self.document.program()
    }

    pub(crate) fn name(&self) -> &str {
        let name = self.spec.name.as_deref();
        name.or(self.document.stem()).unwrap_or("scenario")
    }

    pub(crate) fn description(&self) -> &str {
        &self.spec.description
    }

    pub(crate) fn log(&self) -> Option<&str> {
        self.spec.log.as_deref()
    }

    /// The scenario's seed, or else one drawn afresh.
    pub(crate) fn seed(&self) -> u64 {
        self.spec.seed.map_or_else(rand::random, |seed| seed.0)
    }

    pub(crate) fn clock(&self) -> ClockKind {
        self.spec.clock
    }

    pub(crate) fn is_virtual(&self) -> bool {
        self.clock() == ClockKind::Virtual
    }

    /// The file's text, with the overrides written in.
    pub(crate) fn text(&self) -> &str {
        self.document.text()
    }

    pub(crate) fn topology(&self) -> &Topology {
        self.system.topology()
    }

    /// What is valid, but not likely to be meant.
    pub(crate) fn warnings(&self) -> impl Iterator<Item = Warning> {
        let of_crowds = self.topology().warnings(self.spec.duration);
        of_crowds
            .chain(self.system.warnings())
            .chain(self.spec.window_warnings())
            .chain(self.topology().zone_warning(&self.spec.network))
            .chain(
                self.topology()
                    .fault_warnings(&self.spec.faults, self.spec.duration.map(|time| time.0)),
            )
            .map(|message| Warning::from_message(WarningKind::NoEffect, &message))
    }

    /// Returns a copy of the scenario with this seed. The text stays as it is.
    pub(crate) fn with_seed(&self, seed: u64) -> Self {
        let mut seeded = self.clone();
        seeded.spec.seed = Some(Seed(seed));
        seeded
    }

    /// The name of every metric that it has without being asked.
    pub(crate) fn metric_names(&self) -> BTreeSet<String> {
        self.catalog().metrics
    }

    /// Has runs report these metrics too. Gives an error for each name that they cannot.
    pub(crate) fn request_metrics(&mut self, names: &[String]) -> Vec<Result<(), ScenarioError>> {
        if names.is_empty() {
            return Vec::new();
        }
        let mut catalog = self.catalog();
        let outcomes = Vec::from_iter(names.iter().map(|name| Ok(catalog.request(name)?)));
        self.measurement = Arc::new(catalog.measurement);
        self.units = Arc::new(catalog.units);
        outcomes
    }

    /// Spares its runs the work of reporting more than these metrics, which must include those with
    /// thresholds. A user's own are kept, since they can show that a run does not repeat.
    pub(crate) fn select_metrics(&mut self, names: &[String]) {
        let wanted = names.iter().map(String::as_str).chain(["model.events"]);
        self.selection = Some(Arc::new(MetricSelection {
            blank: self
                .system
                .blank_stats(&self.measurement)
                .select(&self.measurement, wanted),
            has_recovery: names.iter().any(|name| name.starts_with("faults.")),
        }));
    }

    /// Undoes [`select_metrics`](Self::select_metrics).
    pub(crate) fn with_all_metrics(self) -> Self {
        Self {
            selection: None,
            ..self
        }
    }

    fn catalog(&self) -> Catalog {
        let faults = self.spec.faults.len();
        let mut catalog = Catalog::new(
            self.program(),
            &self.system,
            faults,
            (*self.measurement).clone(),
        );
        catalog.units = (*self.units).clone();
        catalog
    }

    /// Places a problem in the file.
    pub(crate) fn explain(&self, problem: Problem) -> ScenarioError {
        self.document.explain(problem)
    }
}

/// The top-level keys of a program's files.
fn file_keys(program: &'static Program) -> Words {
    program.top_keys.get_or_init(|| {
        let own = top_keys::<Spec>().into_iter().map(|(key, _)| &*key.leak());
        own.chain(program.keys().map(|(key, _)| key)).collect()
    })
}

/// Reads every model's keys, and checks the whole file.
fn read_models(program: &'static Program, root: &Item, spec: &Spec) -> Result<System, Problem> {
    let models = program
        .models
        .iter()
        .map(|model| (model.decode)(root, file_keys(program)));
    let models = models.collect::<Result<_, _>>()?;
    spec.check(program)?;
    let run = spec.run_config();
    let system = System::new(models, &run, &Arc::new(spec.measurement()))?;
    if system.topology().crowds().next().is_none() && system.topology().settle.is_none() {
        // The last of a model's lists has its crowds.
        let lists = program
            .models
            .iter()
            .filter_map(|model| model.keys.iter().rfind(|(_, is_list)| *is_list));
        let mut lists = Vec::from_iter(lists.map(|(key, _)| format!("`[[{key}]]`")));
        let last = lists.pop().unwrap_or_default();
        let others = lists.join(", ");
        let name = program.name;
        let help = format!("add {others} or {last}; `{name} example` lists some to start from");
        return Err(Problem::new(KeyPath::root(), "this scenario has no crowd").help(help));
    }
    if system
        .topology()
        .actors()
        .all(|group| group.name != DEFAULT_ACTOR)
    {
        require_targets(spec, system.topology())?;
    }
    system.topology().check(&run)?;
    Ok(system)
}

/// Refuses a fault that has the default target, in a scenario without that actor.
fn require_targets(spec: &Spec, topology: &Topology) -> Result<(), Problem> {
    let Some(index) = spec
        .faults
        .iter()
        .position(|fault| fault.target.names() == [DEFAULT_ACTOR])
    else {
        return Ok(());
    };
    let help = match topology.actors().next() {
        Some(group) => format!("name an actor, as in `target = \"{}\"`", group.name),
        None => "this model has no actor for it to hit".to_owned(),
    };
    let at = KeyPath::root().key("faults").index(index);
    Err(Problem::new(at, "this fault needs a `target`").help(help))
}

impl FromStr for Scenario {
    type Err = ScenarioError;

    fn from_str(text: &str) -> Result<Self, ScenarioError> {
        Self::parse(Program::built_in(), text)
    }
}
