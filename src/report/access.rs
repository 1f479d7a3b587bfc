//! What other programs can ask of a report.

use std::fmt::Display;

use serde_json::{Value, json};

use super::calls::is_actor;
use super::layout::stem;
use super::own_metrics::is_own;
use super::{CheckResult, Outcome, Report, Status, ThresholdResult, Warning, WarningKind};
use crate::value::Metric;

impl CheckResult {
    /// The name of a sweep's failure that two runs of one seed differ.
    pub(crate) const DETERMINISTIC: &str = "deterministic";
    /// Among the failures of many runs, it follows the name of a check that could not be decided.
    pub(crate) const UNDECIDED: &str = " (undecided)";
}

impl ThresholdResult {
    /// The threshold's metric, followed by its bound.
    pub(crate) fn name(&self) -> String {
        format!("{} {}", self.metric, self.bound)
    }
}

impl Report {
    /// The version of the JSON report.
    pub(crate) const VERSION: u32 = 2;
    /// Why a run that reaches the limit of a run's length has no report.
    pub(crate) const TOO_LONG: &str = "the run would last more than 500 years, the limit";

    /// Whether the run finished, and every check and threshold held.
    pub fn passed(&self) -> bool {
        self.outcome == Outcome::Passed
    }

    /// The value of a metric, by the name that a threshold would use. Times are in seconds.
    ///
    /// Returns `None` if the scenario has no such metric, or the metric has no samples.
    pub fn metric(&self, name: &str) -> Option<f64> {
        self.metrics.get(name).copied().flatten().map(Metric::get)
    }

    /// The result of each check that the scenario's models have.
    ///
    /// ```
    /// use parlor::Status;
    ///
    /// let report = parlor::run(&"services = [{ name = 'api' }]\nclients = [{ call = 'api' }]".parse()?)?;
    /// assert!(report.checks().all(|check| check.violations == 0));
    /// assert_eq!(report.check("all-answered").map(|check| check.status), Some(Status::Passed));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn checks(&self) -> impl Iterator<Item = &CheckResult> {
        self.checks.iter().filter(|check| !check.is_absent)
    }

    /// The result of the check with this name, if the scenario has it.
    pub fn check(&self, name: &str) -> Option<&CheckResult> {
        self.checks().find(|check| check.name == name)
    }

    /// The whole report, as `parlor run --json` writes it.
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("a report's maps have text keys")
    }

    /// The names of the metrics that are neither of a named window nor a user's own.
    pub(crate) fn measured_metrics(&self) -> impl Iterator<Item = &str> {
        let names = self.metrics.keys().map(String::as_str);
        names.filter(|name| !name.starts_with("windows.") && !is_own(name))
    }

    /// A sort key that orders names for display. Names under an actor that has a top-level table of
    /// the scenario to itself come first. Other names are ordered by their words.
    pub(super) fn rank<'a>(&self, name: &'a str) -> (bool, Vec<&'a str>) {
        let words = Vec::from_iter(name.split('.'));
        let has_own_table = self.metrics.contains_key(&format!("{}.requests", words[0]));
        (!has_own_table, words)
    }

    /// The requests that all actors together served in a second.
    pub(crate) fn throughput(&self) -> f64 {
        let scopes = self
            .measured_metrics()
            .filter_map(|name| stem(name, "throughput"));
        let actors = scopes.filter(|scope| is_actor(scope, |name| self.metrics.contains_key(name)));
        actors.map(|actor| self.amount(actor, "throughput")).sum()
    }

    /// Marks the report as partial, if there is any reason to.
    pub(crate) fn cut_short(mut self, reasons: impl IntoIterator<Item: Display>) -> Self {
        for reason in reasons {
            self.outcome = Outcome::Interrupted;
            let message = format!("{reason}: this report is partial");
            self.warnings
                .push(Warning::new(WarningKind::Partial, message));
        }
        self
    }

    /// The checks that failed or are undecided by name, then the thresholds with their bounds.
    pub(crate) fn failures(&self) -> impl Iterator<Item = String> {
        let checks = self
            .checks_with(Status::Failed)
            .map(|check| check.name.clone());
        let undecided = self.checks_with(Status::Undecided);
        let undecided = undecided.map(|check| format!("{}{}", check.name, CheckResult::UNDECIDED));
        let thresholds = self.thresholds_with(Status::Failed);
        checks
            .chain(undecided)
            .chain(thresholds.map(ThresholdResult::name))
    }

    pub(crate) fn checks_with(&self, status: Status) -> impl Iterator<Item = &CheckResult> {
        self.checks
            .iter()
            .filter(move |check| check.status == status)
    }

    pub(crate) fn thresholds_with(&self, status: Status) -> impl Iterator<Item = &ThresholdResult> {
        self.thresholds
            .iter()
            .filter(move |threshold| threshold.status == status)
    }

    /// The report as one line of a sweep's JSON. The line has no `host`, so that it is the same
    /// wherever the run was made.
    pub(crate) fn to_sweep_line(&self, vary: &[(String, String)]) -> String {
        let Ok(Value::Object(mut fields)) = serde_json::to_value(self) else {
            unreachable!("a report is an object with text keys");
        };
        fields.retain(|key, _| !matches!(&**key, "host" | "actors" | "calls"));
        fields.insert("vary".to_owned(), vary_object(vary));
        Value::Object(fields).to_string()
    }

    /// The line of a run that reached the limit of a run's length, and so has no report.
    pub(crate) fn endless_sweep_line(
        scenario: &str,
        seed: u64,
        vary: &[(String, String)],
    ) -> String {
        let line = json!({
            "version": Self::VERSION,
            "scenario": scenario,
            "seed": seed.to_string(),
            "outcome": Outcome::Failed,
            "warnings": [Warning::new(WarningKind::TooLong, Self::TOO_LONG)],
            "vary": vary_object(vary),
        });
        line.to_string()
    }
}

/// A number or a truth value stays one; anything else is text, as it was typed.
pub(super) fn vary_object(vary: &[(String, String)]) -> Value {
    let typed = |text: &str| match text.parse() {
        Ok(value @ (Value::Number(_) | Value::Bool(_))) => value,
        _ => text.into(),
    };
    vary.iter()
        .map(|(key, text)| (key.clone(), typed(text)))
        .collect()
}
