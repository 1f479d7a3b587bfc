//! Watches running parts from outside. Busy tasks never yield to a watcher on their own thread.

use std::time::Duration;

use super::Every;
use crate::engine::{Order, Place, Pulse};
use crate::scenario::Scenario;

/// How often the parts are looked at. A run can allocate some 50 MB in this time.
pub(crate) const ROUND: Duration = Duration::from_millis(20);
const PROGRESS_EVERY: Duration = Duration::from_millis(200);

/// How far a run has come.
#[derive(Debug, Clone)]
pub(crate) struct Progress {
    pub pulse: Pulse,
    /// From 0 to 1, if the scenario tells how much there is to do.
    pub done: Option<f64>,
}

impl Progress {
    pub fn new(scenario: &Scenario, pulse: Pulse) -> Self {
        let spec = scenario.spec();
        let by_time = spec
            .expected_time()
            .map(|time| pulse.now as f64 / time as f64);
        let by_work = spec
            .expected_requests()
            .map(|requests| pulse.requests as f64 / requests);
        Self {
            pulse,
            done: by_time
                .into_iter()
                .chain(by_work)
                .reduce(f64::max)
                .map(|done| done.min(1.0)),
        }
    }
}

/// Looks at the parts of one run, round after round.
pub(crate) struct Watch<'a> {
    places: &'a [Place],
    /// Which nap each part was in last round, if all were asleep with nothing to wait for.
    naps: Option<Vec<u64>>,
    reports: Every,
    /// Whether the parts were asked for their pulse last round.
    has_asked: bool,
}

impl<'a> Watch<'a> {
    pub fn new(places: &'a [Place]) -> Self {
        Self {
            places,
            naps: None,
            reports: Every::new(PROGRESS_EVERY),
            has_asked: false,
        }
    }

    pub fn order(&self, order: Order) {
        self.places.iter().for_each(|place| place.bell.give(order));
    }

    /// Whether the parts have been told to end.
    pub(super) fn is_finishing(&self) -> bool {
        self.places
            .iter()
            .all(|place| place.bell.order() > Order::Run)
    }

    /// Whether every part has slept since the last call, with no timer and no message to wake it.
    pub(super) fn is_stalled(&mut self) -> bool {
        let naps: Option<Vec<_>> = self
            .places
            .iter()
            .map(|place| place.bell.endless_nap())
            .collect();
        let before = std::mem::replace(&mut self.naps, naps);
        before.is_some() && before == self.naps
    }

    /// The parts' merged pulse, in the round after each time that it is due. They need that long.
    pub fn pulse(&mut self) -> Option<Pulse> {
        if std::mem::take(&mut self.has_asked) {
            let pulses = self.places.iter().map(|place| place.gauge.read());
            return pulses.reduce(Pulse::merge);
        }
        self.has_asked = self.reports.is_due();
        if self.has_asked {
            self.places.iter().for_each(Place::ask_for_pulse);
        }
        None
    }
}
