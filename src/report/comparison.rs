//! Designs side by side, as data.

use std::cmp::Reverse;
use std::fmt;
use std::ops::Range;

use serde_json::{Value, json};

use super::human::{Count, Counted, Quantity, listed};
use super::style::{BAD, DIM, GOOD, STRONG, WARN};
use super::table::Cell;
use super::verdict::{Conclusion, VerdictKind};
use super::{
    ChangeLimit, QuotedGroup, Report, Score, SummaryWarning, WarningTally, is_higher_better,
};
use crate::value::Unit;

#[derive(Debug)]
pub(crate) struct ComparisonReport {
    /// The seeds that scenarios were run with.
    pub seeds: Range<u64>,
    /// Whether every run was made.
    pub complete: bool,
    /// The first is the baseline.
    pub sides: Vec<ComparedSide>,
    pub metrics: Vec<ComparedMetric>,
    pub limits: Vec<LimitResult>,
}

#[derive(Debug, Default)]
pub(crate) struct ComparedSide {
    pub label: String,
    pub runs: u64,
    pub passed: u64,
    pub scores: Vec<Score>,
    /// The shell command that runs it, less a seed. A stored report has none.
    pub replay: Option<String>,
    pub warnings: WarningTally,
    /// Regressions are looked for only if there is a limit.
    pub regressions: Vec<Regression>,
}

/// Something that a side fails more of than the baseline does, or may fail far more of.
#[derive(Debug, serde::Serialize)]
pub(crate) struct Regression {
    /// What failed, as in `visits of clients.web`.
    pub name: String,
    /// The mean share that failed on each of the two.
    pub baseline: f64,
    pub side: f64,
    /// Broken if the rise is beyond noise, and otherwise undecided.
    #[serde(flatten)]
    pub status: LimitStatus,
}

impl fmt::Display for Regression {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [baseline, side] = [self.baseline, self.side].map(|share| Quantity(share, Unit::Share));
        let finding = format!(
            "fails {side} of the {}; the baseline fails {baseline}",
            self.name
        );
        f.write_str(&self.status.explain(finding))
    }
}

#[derive(Debug)]
pub(crate) struct ComparedMetric {
    pub name: String,
    pub unit: Unit,
    /// The estimate for each side.
    pub estimates: Vec<MeanEstimate>,
    /// `None` unless two sides can be held against each other.
    pub ranking: Option<Ranking>,
}

/// Which sides do best on one metric. Where neither direction is better, the lowest count as best.
#[derive(Debug)]
pub(crate) struct Ranking {
    /// The side with the best mean, and then those that cannot be told from it.
    pub best: Vec<usize>,
    /// The best of the sides that are clearly worse.
    pub next: Option<usize>,
    /// Why the best sides cannot be told apart, if there are several.
    pub tie: Tie,
}

/// From the most certain to the least.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Tie {
    Same,
    /// The means are near each other, and differ only by noise.
    Noise,
    /// The runs vary so much that even a large difference may be noise.
    TooFewRuns,
    SingleRun,
}

/// Why a side's mean looks better than the side is. Such a side is not ranked.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Caveat {
    /// The metric is a time, and far more requests fail than on another side, and so have none.
    HidesFailures,
    /// The metric is a recovery time, and some runs never recovered.
    NeverRecovered,
}

impl ComparedMetric {
    /// The one side that is clearly best, if there is one.
    pub(super) fn winner(&self) -> Option<usize> {
        is_higher_better(&self.name)?;
        match self.ranking.as_ref()?.best[..] {
            [side] => Some(side),
            _ => None,
        }
    }

    /// How a side differs from the baseline, in words and in a color.
    pub(super) fn finding(&self, side: usize) -> Cell {
        let estimate = &self.estimates[side];
        let difference = estimate.difference;
        let is_clear = matches!(difference, Difference::Higher | Difference::Lower);
        match (estimate.caveat, self.estimates[0].caveat) {
            (Some(Caveat::NeverRecovered), _) if estimate.runs == 0 => {
                Cell::new("never recovered", BAD)
            }
            (Some(Caveat::NeverRecovered), _) => Cell::new("some runs never recovered", BAD),
            (_, Some(Caveat::NeverRecovered)) if estimate.runs > 0 => {
                Cell::new("recovers, unlike the baseline", GOOD)
            }
            (Some(Caveat::HidesFailures), _) if difference != Difference::Higher => {
                Cell::new(format_args!("{difference}, but more fails"), WARN)
            }
            (_, Some(Caveat::HidesFailures)) if difference == Difference::Higher => {
                Cell::new("higher, but the baseline fails more", WARN)
            }
            _ if is_clear => match is_higher_better(&self.name)
                .map(|higher| higher == (difference == Difference::Higher))
            {
                Some(true) => Cell::new(format_args!("{difference}, better"), GOOD),
                Some(false) => Cell::new(format_args!("{difference}, worse"), BAD),
                None => Cell::new(difference, STRONG),
            },
            _ if matches!(
                difference,
                Difference::Same | Difference::Noise | Difference::Baseline
            ) =>
            {
                Cell::new(difference, DIM)
            }
            _ => Cell::new(difference, WARN),
        }
    }
}

/// One side's metric, and how it differs from the baseline's.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct MeanEstimate {
    pub mean: Option<f64>,
    /// How many runs have a value.
    pub runs: u64,
    /// The change of the mean, as a share of the baseline's.
    pub change: Option<f64>,
    /// The ends of its 95% interval.
    pub interval: Option<(f64, f64)>,
    pub difference: Difference,
    pub caveat: Option<Caveat>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Difference {
    /// This side is the baseline.
    Baseline,
    /// The side has no such metric.
    Missing,
    /// None of its runs has a value.
    NoSamples,
    /// The baseline has no such metric, or no value for it.
    NoBaseline,
    /// One of the two sides has a value in only one run, so the noise is unknown.
    SingleRun,
    /// Nothing differs, and nothing varies.
    Same,
    Noise,
    Higher,
    Lower,
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Baseline => "the baseline",
            Self::Missing => "missing on this side",
            Self::NoSamples => "no samples on this side",
            Self::NoBaseline => "missing in the baseline",
            Self::SingleRun => "no way to tell from a single run",
            Self::Same => "the same",
            Self::Noise => "within the noise",
            Self::Higher => "higher",
            Self::Lower => "lower",
        })
    }
}

/// One limit, held against one side.
#[derive(Debug)]
pub(crate) struct LimitResult {
    pub limit: ChangeLimit,
    /// Places in the report's lists.
    pub metric: usize,
    pub side: usize,
    pub status: LimitStatus,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize)]
#[serde(tag = "status", rename_all = "lowercase")]
pub(crate) enum LimitStatus {
    /// The whole interval is within the limit.
    Held,
    /// The whole interval is past the limit, or there is nothing to judge.
    Broken,
    /// The interval has the limit in it.
    Undecided {
        /// About how many seeds would settle it. `None` if no practical number would.
        seeds_needed: Option<u64>,
    },
}

impl LimitStatus {
    /// The grounds, and if they leave it undecided, what would settle it.
    fn explain(self, grounds: String) -> String {
        let Self::Undecided { seeds_needed } = self else {
            return grounds;
        };
        let remedy = match seeds_needed {
            Some(seeds) => format!("about {} seeds on each side would settle it", Count(seeds)),
            None => "it is too near the limit for more seeds to settle".to_owned(),
        };
        format!("undecided: {grounds}; {remedy}")
    }
}

impl MeanEstimate {
    pub(super) fn change_text(&self) -> Option<String> {
        let from_zero = self.mean > Some(0.0)
            && !matches!(
                self.difference,
                Difference::NoBaseline | Difference::Baseline
            );
        self.change
            .map(signed)
            .or(from_zero.then(|| "from 0".to_owned()))
    }

    pub(super) fn interval_text(&self) -> Option<String> {
        self.interval
            .map(|(low, high)| format!("{} to {}", signed(low), signed(high)))
    }
}

/// A change with its sign, such as `+12.5%`.
pub(super) fn signed(share: f64) -> String {
    match share {
        _ if share.abs() < 5e-6 => "0%".to_owned(),
        _ => format!(
            "{}{}",
            if share < 0.0 { '-' } else { '+' },
            Quantity(share.abs(), Unit::Share)
        ),
    }
}

impl ComparisonReport {
    /// A side's label without the tables that all labels begin with: `workers=4` for `services.db.workers=4`.
    pub(super) fn short_label(&self, side: usize) -> &str {
        let key = self.sides[0]
            .label
            .split_once('=')
            .map_or("", |(key, _)| key);
        let tables = &key[..key.rfind('.').map_or(0, |dot| dot + 1)];
        let is_shared =
            !key.contains(' ') && self.sides.iter().all(|side| side.label.starts_with(tables));
        &self.sides[side].label[if is_shared { tables.len() } else { 0 }..]
    }

    pub(super) fn warnings(&self) -> Vec<SummaryWarning> {
        let sides = self
            .sides
            .iter()
            .map(|side| (side.label.clone(), &side.warnings));
        SummaryWarning::gather(sides, QuotedGroup::Worst)
    }

    /// What a limit was judged by.
    pub(super) fn grounds(&self, limit: &LimitResult) -> String {
        let estimate = &self.metrics[limit.metric].estimates[limit.side];
        let change = match (estimate.change_text(), estimate.interval_text()) {
            (Some(change), Some(interval)) => format!("changed by {change} ({interval})"),
            (Some(change), None) if estimate.change.is_none() => format!("rose {change}"),
            (Some(change), None) => format!("changed by {change}, with no interval"),
            (None, _) => format!(
                "has no change to judge: {}",
                self.metrics[limit.metric].finding(limit.side).text
            ),
        };
        let mut grounds = change;
        let all = self.sides[limit.side].runs;
        if (1..all).contains(&estimate.runs) {
            grounds += &format!("; only {} of {all} runs have a value", estimate.runs);
        }
        limit.status.explain(grounds)
    }

    pub fn verdict(&self) -> Conclusion {
        let faults = self.faults();
        let (kind, grounds) = if !self.complete {
            (
                VerdictKind::Interrupted,
                "these figures are partial".to_owned(),
            )
        } else if self.limits.is_empty() {
            (VerdictKind::Compared, self.overview())
        } else if faults.is_empty() {
            let limits = Counted(self.limits.len() as u64, "limit");
            (VerdictKind::Passed, format!("{limits} held"))
        } else {
            (VerdictKind::Failed, faults.join("; "))
        };
        Conclusion { kind, grounds }
    }

    /// Each reason why the sides do not pass their limits.
    fn faults(&self) -> Vec<String> {
        let mut broken = 0;
        let mut undecided = 0;
        for limit in &self.limits {
            match limit.status {
                LimitStatus::Held => {}
                LimitStatus::Broken => broken += 1,
                LimitStatus::Undecided { .. } => undecided += 1,
            }
        }
        let mut faults = Vec::new();
        if broken > 0 {
            faults.push(format!("{} did not hold", Counted(broken, "limit")));
        }
        if undecided > 0 {
            faults.push(format!("{} stayed undecided", Counted(undecided, "limit")));
        }
        let is_worse = |side: &ComparedSide| {
            (side.regressions.iter()).any(|regression| regression.status == LimitStatus::Broken)
        };
        let worse = self.sides_that(is_worse);
        faults.extend(worse.map(|sides| format!("{sides} failed more than the baseline")));
        let doubtful = self.sides_that(|side| !side.regressions.is_empty() && !is_worse(side));
        faults.extend(doubtful.map(|sides| format!("{sides} may fail more than the baseline")));
        faults
    }

    /// What a comparison without a limit found: how many figures each side is best on.
    fn overview(&self) -> String {
        let wins = |side| {
            self.metrics
                .iter()
                .filter(|metric| metric.winner() == Some(side))
                .count()
        };
        let mut winners = Vec::from_iter((0..self.sides.len()).filter(|&side| wins(side) > 0));
        winners.sort_by_key(|&side| Reverse(wins(side)));
        let figures = Counted(self.metrics.len() as u64, "figure");
        let scores = winners.iter().enumerate().map(|(place, &side)| {
            match (place, &self.sides[side].label) {
                (0, label) => format!("{label} is best on {} of {figures}", wins(side)),
                (_, label) => format!("{label} on {}", wins(side)),
            }
        });
        let changes = match &Vec::from_iter(scores)[..] {
            [] => "no side is clearly best on any figure".to_owned(),
            scores => listed(scores),
        };
        match self.sides_that(|side| side.passed < side.runs) {
            Some(sides) => format!("{changes}; {sides} failed a check or threshold"),
            None => changes,
        }
    }

    /// Names the sides that are meant, if there are any.
    fn sides_that(&self, is_meant: impl Fn(&ComparedSide) -> bool) -> Option<String> {
        let sides = self.sides.iter().filter(|&side| is_meant(side));
        let labels = Vec::from_iter(sides.map(|side| &side.label));
        (!labels.is_empty()).then(|| listed(&labels))
    }

    pub fn to_json(&self) -> String {
        let metrics = self.metrics.iter().map(|metric| {
            let sides = self
                .sides
                .iter()
                .zip(&metric.estimates)
                .map(|(side, estimate)| {
                    json!({
                        "label": side.label,
                        "mean": estimate.mean,
                        "change": estimate.change,
                        "low": estimate.interval.map(|interval| interval.0),
                        "high": estimate.interval.map(|interval| interval.1),
                        "runs": estimate.runs,
                        "difference": estimate.difference,
                        "caveat": estimate.caveat,
                    })
                });
            (metric.name.clone(), Value::from_iter(sides))
        });
        let sides = self.sides.iter().map(|side| {
            json!({
                "label": side.label,
                "runs": side.runs,
                "passed": side.passed,
                "regressions": side.regressions,
            })
        });
        let limits = self.limits.iter().map(|result| {
            let mut fields = json!(result.status);
            fields["metric"] = json!(result.limit.metric);
            fields["limit"] = json!(result.limit.change);
            fields["label"] = json!(self.sides[result.side].label);
            fields["holds"] = json!(result.status == LimitStatus::Held);
            fields
        });
        let best = self.metrics.iter().filter_map(|metric| {
            is_higher_better(&metric.name)?;
            let ranking = metric
                .ranking
                .as_ref()
                .filter(|ranking| ranking.tie <= Tie::Noise)?;
            let labels = ranking
                .best
                .iter()
                .map(|&side| json!(self.sides[side].label));
            Some((metric.name.clone(), Value::from_iter(labels)))
        });
        let report = json!({
            "version": Report::VERSION,
            "outcome": self.verdict().kind,
            "sides": Value::from_iter(sides),
            "metrics": Value::from_iter(metrics),
            "best": Value::from_iter(best),
            "limits": Value::from_iter(limits),
            "warnings": self.warnings(),
        });
        format!("{report:#}\n")
    }
}
