//! Watches running parts from outside. Busy tasks never yield to a watcher on their own thread.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use super::Every;
use super::memory::Memory;
use crate::engine::{Order, Place, Pulse};
use crate::scenario::Scenario;
use crate::value::Size;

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

/// What may cut work short.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Limits<'a> {
    /// Set from elsewhere, as by Ctrl-C.
    pub interrupt: Option<&'a AtomicBool>,
    /// The most bytes of resident memory.
    pub max_memory: Option<u64>,
}

impl Limits<'_> {
    pub fn is_interrupted(&self) -> bool {
        self.interrupt
            .is_some_and(|flag| flag.load(Ordering::SeqCst))
    }
}

/// Why work was cut short.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Cut {
    #[error("interrupted")]
    Interrupt,
    #[error("stopped at the memory limit of {}; see --max-memory", Size(*.0))]
    Memory(u64),
}

/// Enforces [`Limits`].
#[derive(Debug)]
pub(crate) struct Guard<'a> {
    limits: Limits<'a>,
    memory: Memory,
    cut: Option<Cut>,
}

impl<'a> Guard<'a> {
    pub fn new(limits: Limits<'a>) -> Self {
        Self {
            limits,
            memory: Memory::new(),
            cut: None,
        }
    }

    /// Looks afresh at whether work must stop.
    pub fn check(&mut self) -> Option<Cut> {
        let peak = self.memory.peak();
        let full = self
            .limits
            .max_memory
            .filter(|&limit| peak > Some(limit))
            .map(Cut::Memory);
        let interrupted = self.limits.is_interrupted();
        self.cut = self.cut.or(interrupted.then_some(Cut::Interrupt)).or(full);
        self.cut
    }

    /// What the last [`check`](Self::check) found.
    pub fn cut(&self) -> Option<Cut> {
        self.cut
    }

    pub fn peak_memory(&mut self) -> Option<u64> {
        self.memory.peak()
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
