//! The metrics whose names begin alike.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::Distribution;
use super::measure::Measure;
use crate::value::{Nanos, Unit};

/// The metrics of one actor, crowd or kind of request, in one window.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct StatsScope {
    /// When an actor's load ended.
    pub(super) end: Nanos,
    pub(super) entries: Vec<NamedMeasure>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct NamedMeasure {
    pub name: Cow<'static, str>,
    pub unit: Unit,
    pub measure: Measure,
    pub is_work: bool,
}

impl StatsScope {
    pub fn count(&mut self, name: &'static str, count: u64) {
        self.add(name, Unit::Number, Measure::Count(count));
    }

    /// A number of which the largest is kept.
    pub fn peak(&mut self, name: &'static str, value: u64) {
        self.add(name, Unit::Number, Measure::Peak(value));
    }

    /// A time of which the longest is kept.
    pub fn seconds(&mut self, name: &'static str, time: Nanos) {
        self.add(name, Unit::Seconds, Measure::Peak(time));
    }

    /// A share or a mean. It has no value while `whole` is zero.
    pub fn ratio(&mut self, name: &'static str, unit: Unit, part: u64, whole: u64) {
        self.add(name, unit, Measure::Ratio { part, whole });
    }

    /// An amount for each second of `span`, or else of the time that the window covers.
    pub fn per_second(&mut self, name: &'static str, amount: f64, span: Option<Nanos>) {
        self.add(name, Unit::PerSecond, Measure::PerSecond { amount, span });
    }

    /// Gives `NAME.mean`, `NAME.sd`, `NAME.min`, the percentiles and `NAME.max`. Samples of
    /// times are in nanoseconds.
    pub fn distribution(&mut self, name: &'static str, unit: Unit, samples: Distribution) {
        self.add(name, unit, Measure::Distribution(Box::new(samples)));
    }

    /// Names the metrics that tell how much the scope did. While all are zero it is idle, and
    /// only these may pass a threshold, by asking for nothing.
    pub fn mark_work(&mut self, names: &[&str]) {
        for entry in &mut self.entries {
            entry.is_work |= names.contains(&&*entry.name);
        }
    }

    /// Each count, with its name.
    pub fn counts(&self) -> impl Iterator<Item = (&str, u64)> {
        self.entries.iter().filter_map(|entry| match entry.measure {
            Measure::Count(count) => Some((&*entry.name, count)),
            _ => None,
        })
    }

    /// Each distribution of times, with its name.
    pub fn times(&self) -> impl Iterator<Item = (&str, &Distribution)> {
        self.entries
            .iter()
            .filter_map(|entry| match &entry.measure {
                Measure::Distribution(samples) if entry.unit == Unit::Seconds => {
                    Some((&*entry.name, &**samples))
                }
                _ => None,
            })
    }

    /// A count that was written before.
    pub fn get(&self, name: &str) -> u64 {
        match self.entry(name).map(|entry| &entry.measure) {
            Some(&Measure::Count(count)) => count,
            _ => 0,
        }
    }

    pub(in crate::engine) fn time_average(
        &mut self,
        name: &'static str,
        unit: Unit,
        integral: u128,
        actors: f64,
    ) {
        self.add(name, unit, Measure::TimeAverage(integral, actors));
    }

    /// The mean over time of a level that a whole group has once, such as its backlog.
    pub(in crate::engine) fn mean_level(&mut self, name: &'static str, integral: u128) {
        self.add(name, Unit::Number, Measure::HighestAverage(integral, 1.0));
    }

    /// A busy share of which the highest is kept: `busy` time, of this many workers or cores.
    pub(in crate::engine) fn highest_share(&mut self, name: &'static str, busy: u128, units: f64) {
        self.add(name, Unit::Share, Measure::HighestAverage(busy, units));
    }

    /// Has rates and means cover the time up to `end`.
    pub(in crate::engine) fn last_until(&mut self, end: Nanos) {
        self.end = self.end.max(end);
    }

    pub(super) fn entry(&self, name: &str) -> Option<&NamedMeasure> {
        self.entries.iter().find(|entry| entry.name == name)
    }

    /// Whether it has an entry of this name, or a distribution of which this is a figure.
    pub(super) fn has_metric(&self, name: &str) -> bool {
        let distribution = name
            .rsplit_once('.')
            .and_then(|(distribution, _)| self.entry(distribution));
        self.entry(name).or(distribution).is_some()
    }

    pub(super) fn has_worked(&self) -> bool {
        (self.entries.iter()).any(|entry| entry.is_work && entry.measure.is_positive())
    }

    fn add(&mut self, name: &'static str, unit: Unit, measure: Measure) {
        self.merge_entry(NamedMeasure {
            name: name.into(),
            unit,
            measure,
            is_work: false,
        });
    }

    pub(super) fn merge(&mut self, other: Self) {
        self.last_until(other.end);
        (other.entries.into_iter()).for_each(|entry| self.merge_entry(entry));
    }

    fn merge_entry(&mut self, entry: NamedMeasure) {
        match self
            .entries
            .iter_mut()
            .find(|known| known.name == entry.name)
        {
            Some(known) => {
                known.measure.merge(entry.measure);
                known.is_work |= entry.is_work;
            }
            None => self.entries.push(entry),
        }
    }
}
