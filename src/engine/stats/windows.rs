//! The one rule for the time that a metric covers.
//!
//! A metric covers a window: the measured one, or one that the scenario names.
//!
//! - A thing that is counted belongs to the windows in which it began: a request, a visit or an
//!   arrival when it was due, a service or a game when it started. So does its outcome.
//! - A rate or a mean over time covers the window up to the end of its actor's load: `duration`, or
//!   the end of the arrivals that reach it. See `Activity`. So a request that is
//!   still under way then keeps its latency and its outcome, but stretches nobody's span.

use std::collections::{BTreeMap, BTreeSet};
use std::iter::once;

use serde::{Deserialize, Serialize};

use super::Samples;
use crate::value::{Nanos, Window};

/// A window's place in [`Measurement::windows`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct WindowId(usize);

impl WindowId {
    pub const MEASURED: Self = Self(0);
}

/// What a run measures, and how exactly.
#[derive(Debug, Clone)]
pub(crate) struct Measurement {
    /// Each with what the names of its metrics begin with. The measured one comes first.
    windows: Vec<(String, Window)>,
    /// By the full name of a distribution: the values that its samples are compared with exactly.
    limits: BTreeMap<String, BTreeSet<u64>>,
    /// By the name of the metric.
    pub(super) within: BTreeMap<String, Within>,
    /// The names of the replicas that have metrics of their own.
    pub replicas: BTreeSet<String>,
}

/// A metric for the share of some requests that were answered within a time.
#[derive(Debug, Clone)]
pub(super) struct Within {
    /// What the names of those requests' metrics begin with.
    pub requests: String,
    pub time: Nanos,
    /// The crowds whose visits lead to the requests. Their dropped arrivals count as unanswered.
    pub crowds: Vec<String>,
}

impl Default for Measurement {
    fn default() -> Self {
        Self::new(Window::ALL, [])
    }
}

impl Measurement {
    pub fn new<'a>(measured: Window, named: impl IntoIterator<Item = (&'a str, Window)>) -> Self {
        let named = named.into_iter();
        let named = named.map(|(name, window)| (format!("windows.{name}."), window));
        Self {
            windows: once((String::new(), measured)).chain(named).collect(),
            limits: BTreeMap::new(),
            within: BTreeMap::new(),
            replicas: BTreeSet::new(),
        }
    }

    /// Has the distribution with this full name tell exactly how its samples compare with `limit`.
    pub fn compare(&mut self, distribution: &str, limit: u64) {
        let limits = self.limits.entry(distribution.to_owned()).or_default();
        limits.insert(limit);
    }

    /// Adds a metric: the share of the requests under `prefix` that were answered within `time`.
    /// They come from the visits of these `crowds`.
    pub fn add_within(&mut self, metric: &str, prefix: &str, time: Nanos, crowds: Vec<String>) {
        self.compare(&format!("{prefix}.latency"), time);
        let within = Within {
            requests: prefix.to_owned(),
            time,
            crowds,
        };
        self.within.insert(metric.to_owned(), within);
    }

    /// From `measure_from` to `measure_until`.
    pub fn measured(&self) -> Window {
        self.window(WindowId::MEASURED)
    }

    pub fn windows(&self) -> impl Iterator<Item = WindowId> + use<> {
        (0..self.windows.len()).map(WindowId)
    }

    pub(super) fn window(&self, id: WindowId) -> Window {
        self.windows[id.0].1
    }

    /// What the names of a window's metrics begin with.
    pub(super) fn prefix(&self, id: WindowId) -> &str {
        &self.windows[id.0].0
    }

    /// A metric's window, and its name within that.
    pub fn split<'a>(&self, metric: &'a str) -> (WindowId, &'a str) {
        let mut named = self.windows().skip(1);
        let found = named.find_map(|id| Some((id, metric.strip_prefix(self.prefix(id))?)));
        found.unwrap_or((WindowId::MEASURED, metric))
    }

    /// The values that the distribution `SCOPE.NAME` of one window is compared with, in order.
    pub fn limits(
        &self,
        id: WindowId,
        scope: &str,
        name: &str,
    ) -> impl Iterator<Item = u64> + use<'_> {
        let full_name =
            (!self.limits.is_empty()).then(|| format!("{}{scope}.{name}", self.prefix(id)));
        let limits = full_name.and_then(|name| self.limits.get(&name));
        limits.into_iter().flatten().copied()
    }

    /// A recorder for that distribution.
    pub fn samples(&self, id: WindowId, scope: &str, name: &str) -> Samples {
        Samples::comparing(self.limits(id, scope, name))
    }
}

/// One `T` for each window.
#[derive(Debug, Clone)]
pub(crate) struct Windowed<T> {
    measured: (Window, T),
    named: Box<[(Window, T)]>,
}

impl<T> Windowed<T> {
    pub fn new(measurement: &Measurement, new: impl Fn(WindowId) -> T) -> Self {
        let new = |id| (measurement.window(id), new(id));
        Self {
            measured: new(WindowId::MEASURED),
            named: measurement.windows().skip(1).map(new).collect(),
        }
    }

    /// Counts something in the windows in which it began.
    #[inline(always)]
    pub fn count(&mut self, began: Nanos, count: impl Fn(&mut T)) {
        self.each(|window, stats| {
            if window.contains(began) {
                count(stats);
            }
        });
    }

    #[inline(always)]
    pub fn each(&mut self, update: impl Fn(Window, &mut T)) {
        update(self.measured.0, &mut self.measured.1);
        for (window, stats) in &mut self.named {
            update(*window, stats);
        }
    }

    pub fn measured(&self) -> &(Window, T) {
        &self.measured
    }

    pub fn iter(&self) -> impl Iterator<Item = (WindowId, Window, &T)> {
        let all = once(&self.measured).chain(&self.named).enumerate();
        all.map(|(id, (window, stats))| (WindowId(id), *window, stats))
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = (WindowId, &mut T)> {
        let all = once(&mut self.measured).chain(&mut self.named);
        all.enumerate()
            .map(|(id, (_, stats))| (WindowId(id), stats))
    }
}
