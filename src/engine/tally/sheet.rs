//! All that a part tallied, in a form that merges and can be sent.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use serde::{Deserialize, Serialize};

use super::measure::{Measure, scale};
use super::series::Series;
use super::{Check, Distribution, EXAMPLES};
use crate::value::{Bin, Metric, Nanos, Note};

/// One of the slowest requests.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Slow {
    pub task: String,
    pub request: u64,
    pub due: Nanos,
    pub latency: Nanos,
}

/// Games count in plain fields while they run, and write them here by name at the end. Writing a
/// name twice merges the two.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Sheet {
    /// When the last client ended.
    pub elapsed: Nanos,
    pub checks: Vec<Check>,
    pub slowest: Vec<Slow>,
    pub series: Series,
    pub notes: Vec<Note>,
    measures: BTreeMap<String, Measure>,
}

impl Sheet {
    /// Writes metrics whose names begin with `prefix` and a dot.
    pub fn under<'a>(&'a mut self, prefix: &'a str) -> Page<'a> {
        Page {
            sheet: self,
            prefix,
        }
    }

    pub fn check(&mut self, check: Check) {
        match self.checks.iter_mut().find(|it| it.name == check.name) {
            Some(it) => it.merge(check),
            None => self.checks.push(check),
        }
    }

    pub fn merge(&mut self, other: Self) {
        self.elapsed = self.elapsed.max(other.elapsed);
        other.checks.into_iter().for_each(|check| self.check(check));
        other
            .measures
            .into_iter()
            .for_each(|(name, measure)| self.add(name, measure));
        self.add_slowest(other.slowest);
        self.series.merge(other.series);
        self.notes.extend(other.notes);
    }

    /// Every metric, for a run that measured from `measure_from` to its end.
    pub fn metrics(&self, measure_from: Nanos) -> BTreeMap<String, Option<Metric>> {
        let window = self.elapsed.saturating_sub(measure_from);
        self.measures
            .iter()
            .flat_map(|(name, measure)| measure.metrics(name, window))
            .collect()
    }

    /// The shape of every distribution that has samples.
    pub fn histograms(&self) -> BTreeMap<String, Vec<Bin>> {
        let histogram = |(name, measure): (&String, &Measure)| match measure {
            Measure::Spread(it) if it.count() > 0 => Some((name.clone(), it.bins(scale(name)))),
            _ => None,
        };
        self.measures.iter().filter_map(histogram).collect()
    }

    /// How often the named check failed.
    #[cfg(test)]
    pub fn violations(&self, check: &str) -> u64 {
        self.checks
            .iter()
            .find(|it| it.name == check)
            .expect("a known check")
            .violations
    }

    /// The checks that failed, and how often.
    #[cfg(test)]
    pub fn failures(&self) -> Vec<(&str, u64)> {
        let failed = self.checks.iter().filter(|it| it.violations > 0);
        failed.map(|it| (&*it.name, it.violations)).collect()
    }

    pub(super) fn add_slowest(&mut self, more: impl IntoIterator<Item = Slow>) {
        self.slowest.extend(more);
        self.slowest
            .sort_by_key(|slow| std::cmp::Reverse(slow.latency));
        self.slowest.truncate(EXAMPLES);
    }

    fn add(&mut self, name: String, measure: Measure) {
        match self.measures.entry(name) {
            Entry::Occupied(mut entry) => entry.get_mut().merge(measure),
            Entry::Vacant(entry) => drop(entry.insert(measure)),
        }
    }
}

/// The part of a [`Sheet`] under one prefix.
pub(crate) struct Page<'a> {
    sheet: &'a mut Sheet,
    prefix: &'a str,
}

impl Page<'_> {
    pub fn count(&mut self, name: &str, count: u64) {
        self.add(name, Measure::Count(count));
    }

    /// A number of which the largest is kept.
    pub fn peak(&mut self, name: &str, value: u64) {
        self.add(name, Measure::Peak(value));
    }

    /// A time of which the longest is kept.
    pub fn seconds(&mut self, name: &str, time: Nanos) {
        self.add(name, Measure::Seconds(time));
    }

    /// A share or a mean. It has no value while `whole` is zero.
    pub fn ratio(&mut self, name: &str, part: u64, whole: u64) {
        self.add(name, Measure::Ratio { part, whole });
    }

    /// A count for each second of `span`, or else of the time that the run measured.
    pub fn per_second(&mut self, name: &str, count: u64, span: Option<Nanos>) {
        self.add(name, Measure::PerSecond { count, span });
    }

    /// Gives `NAME.mean`, `NAME.sd`, `NAME.min`, the percentiles and `NAME.max`.
    pub fn spread(&mut self, name: &str, samples: Distribution) {
        self.add(name, Measure::Spread(samples));
    }

    pub(in crate::engine) fn time_average(&mut self, name: &str, integral: u128, actors: u64) {
        self.add(name, Measure::TimeAverage { integral, actors });
    }

    fn add(&mut self, name: &str, measure: Measure) {
        self.sheet.add(format!("{}.{name}", self.prefix), measure);
    }
}
