//! The warnings of many runs: each one once, with the number of runs that had it.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::fmt::{self, Display};

use serde::{Deserialize, Serialize};

use super::human::{Count, Counted, listed};
use super::{Warning, WarningKind};

/// A warning of one run.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct RunWarning {
    pub warning: Warning,
    /// Among runs with the same warning, the summary quotes the first with the highest severity.
    pub severity: f64,
}

impl From<Warning> for RunWarning {
    fn from(warning: Warning) -> Self {
        Self {
            warning,
            severity: 0.0,
        }
    }
}

/// The warnings of one group of runs: a sweep's combination, a value that a search tried, or a side.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct WarningTally {
    runs: u64,
    warnings: BTreeMap<(WarningKind, Option<String>), TalliedWarning>,
}

#[derive(Debug, Clone, PartialEq)]
struct TalliedWarning {
    runs: u64,
    /// The sum of its severity over those runs.
    severity: f64,
    worst: RunWarning,
    /// The seed of the worst run, unless a stored report does not tell it.
    seed: Option<u64>,
}

impl WarningTally {
    /// Counts one run, with or without warnings.
    pub fn record(&mut self, seed: Option<u64>, warnings: &[RunWarning]) {
        self.runs += 1;
        let mut worst_of_run = BTreeMap::new();
        for found in warnings {
            let key = (found.warning.kind, found.warning.subject.clone());
            let worst = worst_of_run.entry(key).or_insert(found);
            if found.severity > worst.severity {
                *worst = found;
            }
        }
        for (key, found) in worst_of_run {
            let tallied = self.warnings.entry(key).or_insert_with(|| TalliedWarning {
                runs: 0,
                severity: 0.0,
                worst: found.clone(),
                seed,
            });
            tallied.runs += 1;
            tallied.severity += found.severity;
            if found.severity > tallied.worst.severity {
                tallied.worst = found.clone();
                tallied.seed = seed;
            }
        }
    }

    /// How many of the runs had this warning.
    pub fn runs_with(&self, kind: WarningKind, subject: &str) -> u64 {
        self.find(kind, subject).map_or(0, |tallied| tallied.runs)
    }

    /// The mean severity of a warning over all runs, of which those without it count as zero.
    pub fn mean_severity(&self, kind: WarningKind, subject: &str) -> f64 {
        self.find(kind, subject)
            .map_or(0.0, |tallied| tallied.severity / self.runs as f64)
    }

    fn find(&self, kind: WarningKind, subject: &str) -> Option<&TalliedWarning> {
        self.warnings.get(&(kind, Some(subject.to_owned())))
    }

    pub fn has(&self, is_wanted: impl Fn(WarningKind) -> bool) -> bool {
        self.warnings.keys().any(|key| is_wanted(key.0))
    }
}

/// Which of the groups that have a warning supplies its figures.
#[derive(Debug, Clone, Copy)]
pub(crate) enum QuotedGroup {
    Worst,
    First,
}

/// A warning as the summary of many runs has it.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub(crate) struct SummaryWarning {
    #[serde(flatten)]
    pub warning: Warning,
    /// How many runs it concerns.
    pub runs: u64,
    /// The labels of the groups that those runs belong to.
    pub labels: Vec<String>,
}

/// A group that has a certain warning.
struct WarnedGroup<'a> {
    label: &'a str,
    runs: u64,
    tallied: &'a TalliedWarning,
}

impl SummaryWarning {
    /// Each warning of any of these groups, once. A group that needs no label has an empty one.
    pub fn gather<'a>(
        groups: impl Iterator<Item = (String, &'a WarningTally)>,
        quoted: QuotedGroup,
    ) -> Vec<Self> {
        let groups = Vec::from_iter(groups);
        let mut by_warning = BTreeMap::<_, Vec<_>>::new();
        for (label, tally) in &groups {
            for (key, tallied) in &tally.warnings {
                by_warning.entry(key).or_default().push(WarnedGroup {
                    label,
                    runs: tally.runs,
                    tallied,
                });
            }
        }
        let warnings = by_warning.values();
        warnings.map(|groups| Self::of(groups, quoted)).collect()
    }

    /// There is one group at least.
    fn of(groups: &[WarnedGroup], quoted: QuotedGroup) -> Self {
        let worst_first = |one: &&WarnedGroup, other: &&WarnedGroup| match quoted {
            QuotedGroup::Worst => {
                (other.tallied.worst.severity).total_cmp(&one.tallied.worst.severity)
            }
            QuotedGroup::First => Ordering::Equal,
        };
        let example = groups.iter().min_by(worst_first).unwrap_or(&groups[0]);
        let runs = groups.iter().map(|group| group.tallied.runs).sum();
        let all_runs = groups.iter().map(|group| group.runs).sum();
        let mut labels = Vec::from_iter(groups.iter().map(|group| group.label.to_owned()));
        labels.retain(|label| !label.is_empty());

        let mut extent = format!("in {} of {}", Count(runs), Counted(all_runs, "run"));
        if !labels.is_empty() {
            extent += &format!(" of {}", listed(&labels));
        }
        if let Some(seed) = example.tallied.seed {
            let lead = if runs > 1 { "such as" } else { "with" };
            extent += &format!(", {lead} seed {seed}");
            if labels.len() > 1 {
                extent += &format!(" of {}", example.label);
            }
        }
        let mut warning = example.tallied.worst.warning.clone();
        warning.message = format!("{extent}: {}", warning.message);
        Self {
            warning,
            runs,
            labels,
        }
    }
}

impl Display for SummaryWarning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.warning.fmt(f)
    }
}
