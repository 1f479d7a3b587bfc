//! What a search for a limit found, as data.

use std::ops::Range;

use serde_json::{Value, json};

use super::access::vary_object;
use super::human::listed;
use super::verdict::{Conclusion, VerdictKind};
use super::{
    LimitingService, QuotedGroup, Report, SummaryWarning, SweepRow, Warning, WarningKind, label,
};
use crate::value::{Bound, Metric, Unit};

/// The report holds nothing about the machine, so in virtual time it is the same wherever the runs were made.
#[derive(Debug)]
pub(crate) struct CapacityReport {
    pub scenario: String,
    /// The key whose values were searched, and their unit.
    pub key: String,
    pub unit: Unit,
    pub seeds: Range<u64>,
    /// How many of the seeds must pass.
    pub needed: u64,
    /// Whether every search came to its end.
    pub complete: bool,
    pub rows: Vec<CapacityRow>,
}

/// The search under one combination of the other varied values.
#[derive(Debug, Default)]
pub(crate) struct CapacityRow {
    pub vary: Vec<(String, String)>,
    /// From the lowest value to the highest.
    pub probes: Vec<TriedValue>,
    /// The places among those of the last value that holds, and of the first that fails.
    pub last_holding: Option<usize>,
    pub first_failing: Option<usize>,
    /// Whether higher values are the harder ones.
    pub is_maximum: bool,
    /// Each threshold's metric and bound.
    pub thresholds: Vec<(String, Bound)>,
    /// The services that could take any load, only because their limits are not known.
    pub unknown_limits: Vec<String>,
    /// The bottleneck in the first run that failed, at the first value that fails.
    pub bottleneck: Option<LimitingService>,
}

/// The runs with one value, up to the one that decided it.
#[derive(Debug)]
pub(crate) struct TriedValue {
    pub value: f64,
    /// The value as a scenario would write it.
    pub text: String,
    pub holds: bool,
    pub runs: SweepRow,
}

impl CapacityRow {
    pub fn holds(&self) -> Option<&TriedValue> {
        (self.last_holding.filter(|_| !self.is_undecided())).map(|place| &self.probes[place])
    }

    /// Whether no value failed, where that may only be for lack of a limit that the real system has.
    fn is_undecided(&self) -> bool {
        self.last_holding.is_some()
            && self.first_failing.is_none()
            && !self.unknown_limits.is_empty()
    }

    pub fn fails(&self) -> Option<&TriedValue> {
        self.first_failing.map(|place| &self.probes[place])
    }

    /// What failed at the first value that does, the most frequent first.
    pub(super) fn gives_way(&self) -> Vec<&str> {
        self.fails()
            .map(|tried| tried.runs.failures())
            .unwrap_or_default()
    }

    /// The values that went against the limit: those that fail before it, or hold beyond it.
    pub(super) fn exceptions(&self) -> impl Iterator<Item = &TriedValue> {
        let should_hold = move |probe: &TriedValue, limit: &TriedValue| {
            probe.value == limit.value || (probe.value < limit.value) == self.is_maximum
        };
        let is_odd = move |probe: &&TriedValue| {
            self.holds()
                .is_some_and(|limit| probe.holds != should_hold(probe, limit))
        };
        self.probes.iter().filter(is_odd)
    }

    /// The values that were tried, by their distance from the limit.
    fn nearest_first(&self) -> Vec<&TriedValue> {
        let limit = self
            .holds()
            .or(self.fails())
            .map_or(0.0, |tried| tried.value);
        let distance = |tried: &TriedValue| (tried.value - limit).abs();
        let mut tried = Vec::from_iter(&self.probes);
        tried.sort_by(|one, other| distance(one).total_cmp(&distance(other)));
        tried
    }

    /// What to say after the key's name.
    pub(super) fn answer(&self) -> String {
        let way = if self.is_maximum { "up" } else { "down" };
        match (self.holds(), self.fails()) {
            (Some(holds), Some(fails)) => {
                format!("holds {way} to {}, and fails at {}", holds.text, fails.text)
            }
            (Some(holds), None) => format!(
                "holds {way} to {}, and no value that was tried fails",
                holds.text
            ),
            (None, _) if self.is_undecided() => format!(
                "fails at no value that was tried, but the limit is unknown for {}",
                listed(&self.unknown_limits)
            ),
            (None, _) => "holds at no value that was tried".to_owned(),
        }
    }
}

impl SummaryWarning {
    /// For a search that made this many runs, if it goes by any such services.
    pub(super) fn unknown_limits(services: &[String], runs: u64) -> Option<Self> {
        let message = format!(
            "the limit is unknown for {}, so the real system may give way sooner; set their `workers` or `cores`",
            listed(services)
        );
        (!services.is_empty()).then(|| Self {
            warning: Warning::new(WarningKind::UnknownLimit, message),
            runs,
            labels: Vec::new(),
        })
    }

    /// For a search that made this many runs.
    pub(super) fn no_thresholds(runs: u64) -> Self {
        let message = "the scenario has no thresholds, so only a check or an overload can fail";
        Self {
            warning: Warning::new(WarningKind::NoThresholds, message),
            runs,
            labels: Vec::new(),
        }
    }
}

impl CapacityReport {
    /// Whether some value holds, in any row.
    fn has_answer(&self) -> bool {
        self.rows.iter().any(|row| row.holds().is_some())
    }

    pub fn verdict(&self) -> Conclusion {
        let kind = match (self.complete, self.has_answer()) {
            (false, _) => VerdictKind::Interrupted,
            (true, true) => VerdictKind::Passed,
            (true, false) if self.rows.iter().any(CapacityRow::is_undecided) => {
                VerdictKind::Undecided
            }
            (true, false) => VerdictKind::Failed,
        };
        let answered = self.rows.iter().filter(|row| row.holds().is_some()).count();
        let grounds = match &self.rows[..] {
            [row] if row.vary.is_empty() => format!("{} {}", self.key, row.answer()),
            rows => format!(
                "some value of {} holds in {answered} of {} rows",
                self.key,
                rows.len()
            ),
        };
        let lead = if self.complete { "" } else { "so far, " };
        Conclusion {
            kind,
            grounds: format!("{lead}{grounds}"),
        }
    }

    pub(super) fn warnings(&self) -> Vec<SummaryWarning> {
        // A warning quotes the value nearest to the limit, since far past it anything goes wrong.
        let tried = self.rows.iter().flat_map(CapacityRow::nearest_first);
        let tallies = tried.map(|tried| (label(&tried.runs.vary), &tried.runs.warnings));
        let of_runs = SummaryWarning::gather(tallies, QuotedGroup::First);
        let of_search = self
            .lack_of_thresholds()
            .into_iter()
            .chain(self.lack_of_limits())
            .chain(self.lack_of_monotony());
        of_search.chain(of_runs).collect()
    }

    fn lack_of_thresholds(&self) -> Option<SummaryWarning> {
        let tried = self.rows.iter().flat_map(|row| &row.probes);
        let has_none = self.rows.iter().all(|row| row.thresholds.is_empty());
        has_none.then(|| SummaryWarning::no_thresholds(tried.map(|tried| tried.runs.seeds).sum()))
    }

    fn lack_of_limits(&self) -> Option<SummaryWarning> {
        let row = self
            .rows
            .iter()
            .find(|row| !row.unknown_limits.is_empty())?;
        let runs = row.probes.iter().map(|tried| tried.runs.seeds).sum();
        SummaryWarning::unknown_limits(&row.unknown_limits, runs)
    }

    fn lack_of_monotony(&self) -> Option<SummaryWarning> {
        let mut findings = Vec::new();
        let mut labels = Vec::new();
        let mut runs = 0;
        for row in &self.rows {
            for tried in row.exceptions() {
                let verb = if tried.holds { "holds" } else { "fails" };
                findings.push(match &row.vary[..] {
                    [] => format!("{} {verb}", tried.text),
                    vary => format!("{} {verb} with {}", tried.text, label(vary)),
                });
                labels.push(label(&tried.runs.vary));
                runs += tried.runs.seeds;
            }
        }
        let message = format!(
            "results are not monotonic: {}. Near the limit that is noise, which more --seeds or a \
             longer `duration` lessen",
            findings.join(", ")
        );
        (runs > 0).then(|| SummaryWarning {
            warning: Warning::new(WarningKind::NotMonotonic, message),
            runs,
            labels,
        })
    }

    pub fn to_json(&self) -> String {
        let number = |probe: &TriedValue| match probe.value {
            whole if self.unit == Unit::Number && whole.fract() == 0.0 => {
                Metric::Count(whole as u64)
            }
            value => Metric::Real(value),
        };
        let probe = |tried: &TriedValue| {
            let means =
                (tried.runs.metrics.iter()).map(|metric| (metric.name.clone(), json!(metric.mean)));
            json!({
                "value": number(tried),
                "holds": tried.holds,
                "runs": tried.runs.seeds,
                "passed": tried.runs.passed,
                "metrics": Value::from_iter(means),
            })
        };
        let results = self.rows.iter().map(|row| {
            json!({
                "vary": vary_object(&row.vary),
                "holds": row.holds().map(number),
                "fails": row.fails().map(number),
                "gives_way": row.gives_way(),
                "bottleneck": row.bottleneck,
                "monotonic": row.exceptions().next().is_none(),
                "tried": Vec::from_iter(row.probes.iter().map(probe)),
            })
        });
        let report = json!({
            "version": Report::VERSION,
            "scenario": self.scenario,
            "key": self.key,
            "outcome": self.verdict().kind,
            "results": Vec::from_iter(results),
            "warnings": self.warnings(),
        });
        format!("{report:#}\n")
    }
}
