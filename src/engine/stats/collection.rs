//! All that a thread counted, in a form that merges and can be sent.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::measure::Measure;
use super::series::Series;
use super::windows::Within;
use super::{
    Backlog, Check, Course, Distribution, EXAMPLES, Measurement, Outcomes, StatsScope, WindowId,
};
use crate::engine::FaultRecord;
use crate::value::{Bin, Metric, Nanos, Note, SlowRequest, Unit};

/// How a thread ended, from best to worst.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Ending {
    #[default]
    Finished,
    /// The run was told to stop.
    Halted,
    /// So many requests were waiting that it was given up. See `RunSetup::stops_at_overload`.
    Overloaded,
    /// Clients were waiting, and nothing was left to happen.
    Stalled,
    /// A task panicked, or a model ended the run for a mistake of its own.
    Panicked,
    /// Virtual time reached the longest a run may be.
    TooLong,
    /// The scenario has a mistake that only the model's code could show.
    Refused,
}

/// How one actor's requests went over the run.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct History {
    pub series: Series,
    /// Worst first.
    pub slowest: Vec<SlowRequest>,
    /// A cache's `hit_share`, a broker's `backlog` and an autoscaler's `replicas`. Only a run on one
    /// thread has any.
    pub courses: BTreeMap<String, Course>,
}

impl History {
    fn merge(&mut self, other: Self) {
        self.series.merge(other.series);
        self.courses.extend(other.courses);
        self.slowest.extend(other.slowest);
        self.slowest.sort_by(|a, b| b.latency.total_cmp(&a.latency));
        self.slowest.truncate(EXAMPLES);
    }
}

/// Models count in plain fields while they run, and write them here by name at the end. Writing a
/// name twice merges the two.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Stats {
    pub ending: Ending,
    /// A hash of every message in order. Only a run on one thread has a use for it.
    pub digest: u64,
    /// When the last client ended, or in virtual time when a user's actors had settled.
    pub elapsed: Nanos,
    pub checks: Vec<Check>,
    /// By the name of the actor.
    pub histories: BTreeMap<String, History>,
    /// By the name of a game's actor, or [`Outcomes::OF_VISITS`].
    pub outcomes: BTreeMap<String, Outcomes>,
    /// By the name of each actor that arrivals reach.
    pub backlogs: BTreeMap<String, Backlog>,
    /// How long after their time scheduled events happened, on the real clock.
    pub lateness: Distribution,
    /// Each time that a fault happened, earliest first.
    pub faults: Vec<FaultRecord>,
    /// How many more times there were.
    pub unlisted_faults: u64,
    /// The groups that faults may hit, and that have spent time which a slowdown would stretch.
    pub slowable_groups: BTreeSet<String>,
    /// With [`Ending::Refused`]: a group of actors whose call could wait forever, and the group that it called.
    pub endless_call: Option<[String; 2]>,
    pub notes: Vec<Note>,
    scopes: BTreeMap<(WindowId, String), StatsScope>,
}

impl Stats {
    /// The metrics of one window whose names begin with `scope` and a dot.
    pub fn under(&mut self, window: WindowId, scope: &str) -> &mut StatsScope {
        let key = (window, scope.to_owned());
        self.scopes.entry(key).or_default()
    }

    pub fn check(&mut self, check: Check) {
        match self
            .checks
            .iter_mut()
            .find(|known| known.name == check.name)
        {
            Some(known) => known.merge(check),
            None => self.checks.push(check),
        }
    }

    pub fn merge(&mut self, other: Self) {
        self.ending = self.ending.max(other.ending);
        self.digest ^= other.digest;
        self.elapsed = self.elapsed.max(other.elapsed);
        other.checks.into_iter().for_each(|check| self.check(check));
        for (key, scope) in other.scopes {
            self.scopes.entry(key).or_default().merge(scope);
        }
        for (actor, history) in other.histories {
            self.histories.entry(actor).or_default().merge(history);
        }
        for (name, outcomes) in other.outcomes {
            self.outcomes.entry(name).or_default().merge(outcomes);
        }
        for (actor, backlog) in other.backlogs {
            self.backlogs.entry(actor).or_default().merge(backlog);
        }
        self.lateness.merge(other.lateness);
        self.faults.extend(other.faults);
        self.unlisted_faults += other.unlisted_faults;
        self.slowable_groups.extend(other.slowable_groups);
        self.endless_call = self.endless_call.take().or(other.endless_call);
        self.notes.extend(other.notes);
    }

    /// The checks, and only the scopes that these metrics lie in, with those below them.
    pub fn select<'a>(
        &self,
        measurement: &Measurement,
        metrics: impl Iterator<Item = &'a str>,
    ) -> Self {
        let mut scopes = BTreeMap::new();
        for (window, metric) in metrics.map(|metric| measurement.split(metric)) {
            if let Some((scope, ..)) = self.scope_of(window, metric) {
                scopes.extend(
                    (self.subtree(window, scope)).map(|(key, scope)| (key.clone(), scope.clone())),
                );
            }
        }
        for within in measurement.within.values() {
            let (window, _) = measurement.split(&within.requests);
            let crowds = within.crowds.iter().map(|crowd| (window, crowd.clone()));
            scopes.extend(
                crowds.filter_map(|key| Some((key.clone(), self.scopes.get(&key)?.clone()))),
            );
        }
        Self {
            checks: self.checks.clone(),
            scopes,
            ..Self::default()
        }
    }

    /// Takes out the scopes that `selection` lacks.
    pub fn split_off_unselected(&mut self, selection: &Self) -> Self {
        let unselected = (self.scopes).extract_if(.., |key, _| !selection.scopes.contains_key(key));
        Self {
            scopes: unselected.collect(),
            ..Self::default()
        }
    }

    /// Puts back the scopes that were [split off](Self::split_off_unselected).
    pub fn rejoin(&mut self, mut unselected: Self) {
        self.scopes.append(&mut unselected.scopes);
    }

    /// The scope of this name in the measured window.
    pub fn measured_scope(&self, name: &str) -> Option<&StatsScope> {
        self.scopes.get(&(WindowId::MEASURED, name.to_owned()))
    }

    /// The scopes of the measured window, by name.
    pub fn measured(&self) -> impl Iterator<Item = (&str, &StatsScope)> {
        let scopes = self
            .scopes
            .iter()
            .take_while(|entry| entry.0.0 == WindowId::MEASURED);
        scopes.map(|((_, name), scope)| (name.as_str(), scope))
    }

    /// Every metric of every window.
    pub fn metrics(&self, measurement: &Measurement) -> BTreeMap<String, Option<Metric>> {
        let all = self.read(measurement);
        all.map(|(name, _, value)| (name, value)).collect()
    }

    /// Every metric of every window, each with its unit.
    pub fn read(
        &self,
        measurement: &Measurement,
    ) -> impl Iterator<Item = (String, Unit, Option<Metric>)> {
        let written = self.scopes.iter().flat_map(|((window, name), scope)| {
            let covered = measurement.window(*window).overlap(0, scope.end);
            let prefix = measurement.prefix(*window);
            scope.entries.iter().flat_map(move |entry| {
                let name = [prefix, name, ".", &entry.name].concat();
                let metrics = entry.measure.read(name, entry.unit, covered).into_iter();
                metrics.map(|(name, value)| (name, entry.unit, value))
            })
        });
        let within = measurement.within.iter().map(|(name, within)| {
            let share = self.within(measurement, within);
            (name.clone(), Unit::Share, share)
        });
        written.chain(within)
    }

    fn within(&self, measurement: &Measurement, within: &Within) -> Option<Metric> {
        let (window, scope) = measurement.split(&within.requests);
        let scope = self.scopes.get(&(window, scope.to_owned()))?;
        // Nobody wanted an answer to a call that was canceled.
        let wanted = scope.get("sent") - scope.get("canceled");
        let (Measure::Distribution(latency), sent @ 1..) =
            (&scope.entry("latency")?.measure, wanted)
        else {
            return None;
        };
        let in_time = latency.up_to(within.time) as f64 / sent as f64;
        Some(Metric::Real(
            in_time * self.admitted_share(window, &within.crowds),
        ))
    }

    /// The share of these crowds' visits that were not dropped. A dropped visit would have made as
    /// many requests as the others, and none of those was answered.
    pub fn admitted_share(&self, window: WindowId, crowds: &[String]) -> f64 {
        let mut started = 0;
        let mut dropped = 0;
        for crowd in crowds {
            if let Some(visits) = self.scopes.get(&(window, crowd.clone())) {
                started += visits.get("started");
                dropped += visits.get("dropped");
            }
        }
        if dropped == 0 {
            return 1.0;
        }
        started as f64 / (started + dropped) as f64
    }

    /// The scope of a metric, if it did nothing in that metric's window. A metric that tells how much
    /// it did is excused if its bound `wants_zero`.
    pub fn idle<'a>(
        &self,
        measurement: &Measurement,
        metric: &'a str,
        wants_zero: bool,
    ) -> Option<&'a str> {
        let (window, metric) = measurement.split(metric);
        let (scope, found, name) = self.scope_of(window, metric)?;
        let is_excused = wants_zero && found.entry(name).is_some_and(|entry| entry.is_work);
        (!is_excused && self.is_idle(window, scope)).then_some(scope)
    }

    /// Whether neither a scope nor any below it did anything in a window.
    pub fn is_idle(&self, window: WindowId, scope: &str) -> bool {
        !self
            .subtree(window, scope)
            .any(|(_, scope)| scope.has_worked())
    }

    /// A metric's scope, with the parts of its name before and after that.
    fn scope_of<'a>(
        &self,
        window: WindowId,
        metric: &'a str,
    ) -> Option<(&'a str, &StatsScope, &'a str)> {
        let mut scopes = metric.rmatch_indices('.').filter_map(|(dot, _)| {
            let found = self.scopes.get(&(window, metric[..dot].to_owned()))?;
            Some((&metric[..dot], found, &metric[dot + 1..]))
        });
        // An endpoint may bear the name of one of its service's metrics, such as `wait`.
        let holder = scopes
            .clone()
            .find(|(_, scope, name)| scope.has_metric(name));
        holder.or_else(|| scopes.next())
    }

    /// A scope and those below it.
    fn subtree(
        &self,
        window: WindowId,
        scope: &str,
    ) -> impl Iterator<Item = (&(WindowId, String), &StatsScope)> {
        // A slash is the character after a dot.
        let key = |end: &str| (window, [scope, end].concat());
        let below = self.scopes.range(key(".")..key("/"));
        self.scopes.get_key_value(&key("")).into_iter().chain(below)
    }

    /// The shape of every distribution that has samples in the measured window.
    pub fn histograms(&self) -> BTreeMap<String, Vec<Bin>> {
        let mut all = BTreeMap::new();
        for (name, scope) in self.measured() {
            for entry in scope
                .entries
                .iter()
                .filter(|entry| entry.measure.is_positive())
            {
                if let Measure::Distribution(samples) = &entry.measure {
                    let name = format!("{name}.{}", entry.name);
                    let bins = samples.histogram.bins(entry.unit.scale());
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
            .find(|known| known.name == check)
            .expect("a known check")
            .violations
    }

    /// The checks that failed, and how often.
    #[cfg(test)]
    pub fn failures(&self) -> Vec<(&str, u64)> {
        let failed = self.checks.iter().filter(|check| check.violations > 0);
        failed
            .map(|check| (&*check.name, check.violations))
            .collect()
    }
}
