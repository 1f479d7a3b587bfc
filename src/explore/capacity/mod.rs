//! Finds the value of a key at which a scenario stops passing. Each value that is tried is a sweep.

mod cheapest;
mod descent;
mod range;
mod rule;
mod search;

use self::search::LimitSearch;
use super::sweep::{Sweep, SweepPlan, Variation};
use crate::report::{
    CapacityReport, CapacityRow, LimitingService, Outcome, SweepReport, TriedValue,
};
use crate::run::{self, Options};
use crate::scenario::{Document, ScenarioError};
use crate::value::{Bound, Unit};

pub(crate) use cheapest::Cheapest;
pub(crate) use range::SearchRange;
pub(crate) use rule::PassRule;

/// The searches of all rows, one after another.
pub(crate) struct Capacity {
    /// A sweep of each row with both ends of the range. It is never run.
    pub ends: Sweep,
    pub rule: PassRule,
    range: SearchRange,
    precision: f64,
    /// The search of the last row.
    search: LimitSearch,
    report: CapacityReport,
}

impl Capacity {
    /// A value of `key` holds if the share `pass` of the seeds do. The plan's own variations give the rows.
    pub fn new(
        template: Document,
        mut plan: SweepPlan,
        (key, mut range): (&str, SearchRange),
        pass: f64,
        precision: f64,
    ) -> Result<Self, ScenarioError> {
        let values = [range.low, range.high].map(|end| range.text(end)).into();
        plan.variations.push(Variation {
            key: key.to_owned(),
            values,
        });
        let rule = PassRule::for_plan(&mut plan, pass);
        let ends = Sweep::new(template, plan)?;
        // The ends `0..1` do not tell a count from a chance. Only the key knows what it takes.
        if let Some(fraction) = range.fraction_within() {
            let mut values = [&ends.plan.changes[..], &ends.combinations[0].vary].concat();
            values.pop();
            values.push((key.to_owned(), range.text(fraction)));
            range.is_whole = ends.template.fill(&values).is_err();
        }
        let report = CapacityReport {
            scenario: ends.name().to_owned(),
            key: key.to_owned(),
            unit: range.unit,
            seeds: ends.plan.seeds.clone(),
            needed: rule.needed,
            complete: false,
            rows: Vec::new(),
        };
        let search = LimitSearch::new(range.clone(), precision, true);
        Ok(Self {
            ends,
            rule,
            range,
            precision,
            search,
            report,
        })
    }

    /// The next value to try, as text, with its runs. `None` once all searches are over.
    pub fn next_sweep(&mut self) -> Result<Option<(String, Sweep)>, ScenarioError> {
        if (self.report.rows.is_empty() || self.search.next().is_none()) && !self.begin_row() {
            self.report.complete = true;
            return Ok(None);
        }
        let (value, row) = self
            .search
            .next()
            .zip(self.report.rows.last())
            .expect("a row has a value to try");
        let text = self.range.text(value);
        let vary = [&row.vary[..], &[(self.report.key.clone(), text.clone())]].concat();
        Ok(Some((text, self.ends.narrowed_to(vary)?)))
    }

    /// Takes the runs of the last sweep, and tells whether they were enough for a verdict.
    pub fn record(&mut self, mut sweep: SweepReport) -> bool {
        let verdict = self.rule.judge(&sweep);
        let value = self.search.next();
        let (Some(holds), Some(value), Some(runs)) = (verdict, value, sweep.rows.pop()) else {
            return false;
        };
        self.search.record(value, holds);
        let index = self.report.rows.len() - 1;
        let probes = &mut self.report.rows[index].probes;
        let probe = TriedValue {
            value,
            text: self.range.text(value),
            holds,
            runs,
        };
        probes.insert(probes.partition_point(|tried| tried.value < value), probe);
        self.locate_limit(index);
        true
    }

    /// The number of the row under way, from 1, and how many there are.
    pub fn progress(&self) -> (usize, usize) {
        (self.report.rows.len(), self.ends.combinations.len() / 2)
    }

    /// Replays one failing run of each row with all its metrics, since the search's own runs count too few
    /// to show a bottleneck. A run on the real clock cannot be replayed.
    pub fn find_bottlenecks(&mut self, options: &Options) -> Result<(), ScenarioError> {
        if !self.report.complete || self.ends.is_real() {
            return Ok(());
        }
        for row in &mut self.report.rows {
            let Some((runs, seed)) = row
                .fails()
                .and_then(|tried| Some((&tried.runs, tried.runs.first_failure?)))
            else {
                continue;
            };
            let sweep = self.ends.narrowed_to(runs.vary.clone())?;
            let scenario = sweep.combinations[0]
                .scenario
                .load()
                .with_seed(seed)
                .with_all_metrics();
            let report = run::execute(&scenario, options).ok();
            row.bottleneck = report
                .filter(|report| report.outcome != Outcome::Interrupted)
                .as_ref()
                .and_then(LimitingService::of);
        }
        Ok(())
    }

    /// The report of the values that were decided so far.
    pub fn finish(self) -> (CapacityReport, Sweep) {
        (self.report, self.ends)
    }

    /// Tells whether there was another.
    fn begin_row(&mut self) -> bool {
        let Some(low) = self.ends.combinations.get(2 * self.report.rows.len()) else {
            return false;
        };
        self.search = LimitSearch::new(self.range.clone(), self.precision, self.is_load());
        let thresholds = low.scenario.thresholds.iter();
        self.report.rows.push(CapacityRow {
            vary: low.vary[..low.vary.len() - 1].to_vec(),
            thresholds: thresholds
                .map(|threshold| (threshold.metric.clone(), threshold.bound.clone()))
                .collect(),
            unknown_limits: low.scenario.unknown_limits.clone(),
            ..CapacityRow::default()
        });
        true
    }

    /// Whether the key looks like one that is harder to bear the higher it is.
    fn is_load(&self) -> bool {
        matches!(self.range.unit, Unit::PerSecond | Unit::Share)
            || self.report.key == "load"
            || self.report.key.ends_with(".count")
    }

    fn locate_limit(&mut self, index: usize) {
        let thresholds = &self.ends.combinations[2 * index].scenario.thresholds;
        let is_load = self.is_load();
        let row = &mut self.report.rows[index];
        let place = |value| row.probes.iter().position(|tried| tried.value == value);
        if let Some(bracket) = self.search.bracket() {
            row.last_holding = place(bracket.holds);
            row.first_failing = place(bracket.fails);
            row.is_maximum = bracket.holds < bracket.fails;
            return;
        }
        // The limit lies past the range, and the thresholds tell past which end.
        let (low, high) = (&row.probes[0], &row.probes[row.probes.len() - 1]);
        let mut leanings = thresholds
            .iter()
            .filter_map(|threshold| is_harder(&threshold.metric, &threshold.bound, [low, high]));
        row.is_maximum = leanings.next().unwrap_or(is_load);
        let end = if row.is_maximum == low.holds {
            row.probes.len() - 1
        } else {
            0
        };
        row.last_holding = low.holds.then_some(end);
        row.first_failing = (!low.holds).then_some(end);
    }
}

/// Whether the second probe's metric is further toward breaking its bound, if the two differ.
fn is_harder(metric: &str, bound: &Bound, probes: [&TriedValue; 2]) -> Option<bool> {
    let [one, other] = probes.map(|probe| probe.runs.metric(metric)?.mean);
    let (one, other) = one.zip(other).filter(|(one, other)| one != other)?;
    let holds_at_extremes = [f64::MIN, f64::MAX].map(|extreme| bound.holds(extreme));
    Some(match holds_at_extremes {
        [true, _] => other > one,
        [_, true] => other < one,
        _ => (other - bound.limit()).abs() > (one - bound.limit()).abs(),
    })
}
