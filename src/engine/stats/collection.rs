//! All that a thread counted, in a form that merges and can be sent.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::measure::{Measure, scale};
use super::series::Series;
use super::{Check, Distribution, EXAMPLES, Measurement, WindowId};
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
pub(crate) struct Stats {
    /// When the last client ended.
    pub elapsed: Nanos,
    pub checks: Vec<Check>,
    pub slowest: Vec<Slow>,
    pub series: Series,
    /// How long after their time scheduled events happened, on the real clock.
    pub lateness: Distribution,
    pub notes: Vec<Note>,
    subjects: BTreeMap<(WindowId, String), StatsScope>,
}

/// A subject that did nothing in a metric's window.
#[derive(Debug)]
pub(crate) struct Idle<'a> {
    pub subject: &'a str,
    /// Whether the metric is one of those that tell how much the subject did.
    pub is_about_work: bool,
}

impl Stats {
    /// The metrics of one window whose names begin with `subject` and a dot.
    pub fn under(&mut self, window: WindowId, subject: &str) -> &mut StatsScope {
        let key = (window, subject.to_owned());
        self.subjects.entry(key).or_default()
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
        for (key, subject) in other.subjects {
            self.subjects.entry(key).or_default().merge(subject);
        }
        self.add_slowest(other.slowest);
        self.series.merge(other.series);
        self.lateness.merge(other.lateness);
        self.notes.extend(other.notes);
    }

    /// Every metric of every window.
    pub fn metrics(&self, measurement: &Measurement) -> BTreeMap<String, Option<Metric>> {
        let mut all = Vec::new();
        for ((window, name), subject) in &self.subjects {
            let covered = measurement.window(*window).overlap(0, subject.end);
            let prefix = measurement.prefix(*window);
            for entry in &subject.entries {
                let name = [prefix, name, ".", &entry.name].concat();
                entry.measure.read(name, covered, &mut all);
            }
        }
        for (name, (prefix, time)) in &measurement.within {
            all.push((name.clone(), self.within(measurement, prefix, *time)));
        }
        all.into_iter().collect()
    }

    fn within(&self, measurement: &Measurement, prefix: &str, time: Nanos) -> Option<Metric> {
        let (window, subject) = measurement.split(prefix);
        let subject = self.subjects.get(&(window, subject.to_owned()))?;
        let (Measure::Distribution(latency), sent @ 1..) =
            (&subject.entry("latency")?.measure, subject.get("sent"))
        else {
            return None;
        };
        Some(Metric::Real(latency.up_to(time) as f64 / sent as f64))
    }

    /// The subject of a metric, if it did nothing in that metric's window.
    pub fn idle<'a>(&self, measurement: &Measurement, metric: &'a str) -> Option<Idle<'a>> {
        let (window, metric) = measurement.split(metric);
        let (subject, found, name) = metric.rmatch_indices('.').find_map(|(dot, _)| {
            let found = self.subjects.get(&(window, metric[..dot].to_owned()))?;
            Some((&metric[..dot], found, &metric[dot + 1..]))
        })?;
        self.is_idle(window, subject).then(|| Idle {
            subject,
            is_about_work: found.entry(name).is_some_and(|entry| entry.is_work),
        })
    }

    /// Whether neither a subject nor any below it did anything in a window.
    pub fn is_idle(&self, window: WindowId, subject: &str) -> bool {
        // A slash is the character after a dot.
        let key = |end: &str| (window, [subject, end].concat());
        let below = self.subjects.range(key(".")..key("/")).map(|(_, it)| it);
        let mut all = self.subjects.get(&key("")).into_iter().chain(below);
        !all.any(StatsScope::has_worked)
    }

    /// The shape of every distribution that has samples in the measured window.
    pub fn histograms(&self) -> BTreeMap<String, Vec<Bin>> {
        let mut all = BTreeMap::new();
        let subjects = self.subjects.iter();
        for ((_, name), subject) in subjects.take_while(|it| it.0.0 == WindowId::MEASURED) {
            for entry in subject.entries.iter().filter(|it| it.measure.is_positive()) {
                if let Measure::Distribution(samples) = &entry.measure {
                    let name = format!("{name}.{}", entry.name);
                    let bins = samples.histogram.bins(scale(&name));
                    all.insert(name, bins);
                }
            }
        }
        all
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
}

/// The metrics of one actor, crowd or kind of request, in one window.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct StatsScope {
    /// When an actor's activity ended.
    end: Nanos,
    entries: Vec<NamedMeasure>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct NamedMeasure {
    name: Cow<'static, str>,
    measure: Measure,
    is_work: bool,
}

impl StatsScope {
    pub fn count(&mut self, name: &'static str, count: u64) {
        self.add(name, Measure::Count(count));
    }

    /// A number of which the largest is kept.
    pub fn peak(&mut self, name: &'static str, value: u64) {
        self.add(name, Measure::Peak(value));
    }

    /// A time of which the longest is kept.
    pub fn seconds(&mut self, name: &'static str, time: Nanos) {
        self.add(name, Measure::Seconds(time));
    }

    /// A share or a mean. It has no value while `whole` is zero.
    pub fn ratio(&mut self, name: &'static str, part: u64, whole: u64) {
        self.add(name, Measure::Ratio { part, whole });
    }

    /// An amount for each second of `span`, or else of the time that the window covers.
    pub fn per_second(&mut self, name: &'static str, amount: f64, span: Option<Nanos>) {
        self.add(name, Measure::PerSecond { amount, span });
    }

    /// Gives `NAME.mean`, `NAME.sd`, `NAME.min`, the percentiles and `NAME.max`.
    pub fn spread(&mut self, name: &'static str, samples: Distribution) {
        self.add(name, Measure::Distribution(Box::new(samples)));
    }

    /// Names the metrics that tell how much the subject did. While all are zero it is idle, and
    /// only these may pass a threshold, by asking for nothing.
    pub fn mark_work(&mut self, names: &[&str]) {
        for entry in &mut self.entries {
            entry.is_work |= names.contains(&&*entry.name);
        }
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
        integral: u128,
        actors: u64,
    ) {
        self.add(name, Measure::TimeAverage { integral, actors });
    }

    /// Has rates and means cover the time up to `end`.
    pub(in crate::engine) fn last_until(&mut self, end: Nanos) {
        self.end = self.end.max(end);
    }

    fn entry(&self, name: &str) -> Option<&NamedMeasure> {
        self.entries.iter().find(|entry| entry.name == name)
    }

    fn has_worked(&self) -> bool {
        (self.entries.iter()).any(|entry| entry.is_work && entry.measure.is_positive())
    }

    fn add(&mut self, name: &'static str, measure: Measure) {
        self.merge_entry(NamedMeasure {
            name: name.into(),
            measure,
            is_work: false,
        });
    }

    fn merge(&mut self, other: Self) {
        self.last_until(other.end);
        (other.entries.into_iter()).for_each(|entry| self.merge_entry(entry));
    }

    fn merge_entry(&mut self, entry: NamedMeasure) {
        match self.entries.iter_mut().find(|it| it.name == entry.name) {
            Some(known) => {
                known.measure.merge(entry.measure);
                known.is_work |= entry.is_work;
            }
            None => self.entries.push(entry),
        }
    }
}
