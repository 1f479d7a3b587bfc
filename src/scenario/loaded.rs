//! A scenario that has been read and found sound.

use std::str::FromStr;
use std::sync::Arc;

use super::metrics::Catalog;
use super::spec::Spec;
use super::thresholds::Threshold;
use super::{Document, ScenarioError};
use crate::engine::Measurement;
use crate::value::{ClockKind, KeyPath, Problem, ValueError};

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
    stem: Option<String>,
    spec: Spec,
    thresholds: Vec<Threshold>,
    measurement: Arc<Measurement>,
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

    /// Reads a file's bytes. `origin` names it in errors, and `stem` is its default name.
    pub(crate) fn load(
        bytes: &[u8],
        origin: &str,
        stem: Option<&str>,
        overrides: &[(String, String)],
    ) -> Result<Self, ScenarioError> {
        Self::build(
            Document::from_bytes(bytes, origin)?,
            stem.map(str::to_owned),
            overrides,
        )
    }

    /// This scenario with some keys overridden. Only the end result must be valid.
    pub(crate) fn with(&self, overrides: &[(String, String)]) -> Result<Self, ScenarioError> {
        Self::build(self.document.clone(), self.stem.clone(), overrides)
    }

    pub(super) fn build(
        mut document: Document,
        stem: Option<String>,
        overrides: &[(String, String)],
    ) -> Result<Self, ScenarioError> {
        for (key, value) in overrides {
            document.set(key, value)?;
        }
        let spec: Spec = document.decode()?;
        let explain = |problem| document.explain(problem);
        spec.check().map_err(explain)?;
        let mut catalog = Catalog::new(&spec, spec.measurement());
        let at = KeyPath::root().key("thresholds");
        let thresholds = spec
            .thresholds
            .resolve(&at, &mut catalog)
            .map_err(explain)?;
        Ok(Self {
            document,
            stem,
            spec,
            thresholds,
            measurement: Arc::new(catalog.measurement),
        })
    }

    pub(crate) fn name(&self) -> &str {
        self.spec
            .name
            .as_deref()
            .or(self.stem.as_deref())
            .unwrap_or("scenario")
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

    /// The file's text, with the overrides written in.
    pub(crate) fn text(&self) -> &str {
        self.document.text()
    }

    pub(crate) fn spec(&self) -> &Spec {
        &self.spec
    }

    pub(crate) fn thresholds(&self) -> &[Threshold] {
        &self.thresholds
    }

    pub(crate) fn measurement(&self) -> &Arc<Measurement> {
        &self.measurement
    }

    /// Has runs report these metrics too, and refuses a name that they cannot.
    pub(crate) fn request_metrics(&mut self, names: &[String]) -> Result<(), ScenarioError> {
        if names.is_empty() {
            return Ok(());
        }
        let mut catalog = Catalog::new(&self.spec, Measurement::clone(&self.measurement));
        for name in names {
            let refuse = |it: ValueError| ScenarioError::new(&it.cause, Some(&it.help));
            catalog.request(name).map_err(refuse)?;
        }
        self.measurement = Arc::new(catalog.measurement);
        Ok(())
    }

    /// Places a problem in the file.
    pub(crate) fn explain(&self, problem: Problem) -> ScenarioError {
        self.document.explain(problem)
    }
}

impl FromStr for Scenario {
    type Err = ScenarioError;

    fn from_str(text: &str) -> Result<Self, ScenarioError> {
        Self::build(Document::parse(text, "scenario")?, None, &[])
    }
}
