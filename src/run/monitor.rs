//! Watches running threads from outside. Busy tasks never yield to a monitor on their own thread.

use std::time::Duration;

use super::Every;
use crate::engine::{Command, Signal, Snapshot, ThreadHandle};
use crate::scenario::Scenario;

/// How often the threads are looked at. A run can allocate some 50 MB in this time.
pub(crate) const ROUND: Duration = Duration::from_millis(20);
const PROGRESS_EVERY: Duration = Duration::from_millis(200);

/// How far a run has come.
#[derive(Debug, Clone)]
pub(crate) struct Progress {
    pub snapshot: Snapshot,
    /// From 0 to 1, if the scenario tells how much there is to do.
    pub done: Option<f64>,
    /// Whether the run is over. Its snapshot then has only the time and the stats.
    pub is_last: bool,
}

impl Progress {
    pub fn new(scenario: &Scenario, snapshot: Snapshot) -> Self {
        let topology = scenario.topology();
        let duration = scenario.spec.duration;
        let time = duration.map(|time| time.0).or(topology.expected_time());
        let by_time = time
            .filter(|&time| time > 0)
            .map(|time| snapshot.now as f64 / time as f64);
        let by_work = (topology.expected_requests()).map(|all| snapshot.requests as f64 / all);
        let done = by_time.into_iter().chain(by_work).reduce(f64::max);
        let done = done.map(|done| done.min(1.0));
        Self {
            snapshot,
            done,
            is_last: false,
        }
    }
}

/// Looks at the threads of one run, round after round.
pub(crate) struct Monitor<'a> {
    handles: &'a [ThreadHandle],
    /// Which sleep each thread was in last round, if all were asleep with nothing to wait for.
    sleeps: Option<Vec<u64>>,
    reports: Every,
    nudges: Every,
    /// Whether the threads were asked for their snapshot last round.
    has_asked: bool,
}

impl<'a> Monitor<'a> {
    pub fn new(handles: &'a [ThreadHandle]) -> Self {
        Self {
            handles,
            sleeps: None,
            reports: Every::new(PROGRESS_EVERY),
            nudges: Every::after(Duration::from_secs(1)),
            has_asked: false,
        }
    }

    fn signals(&self) -> impl Iterator<Item = &Signal> {
        self.handles.iter().map(|handle| &*handle.signal)
    }

    pub fn command(&self, command: Command) {
        self.signals().for_each(|signal| signal.send(command));
    }

    /// Wakes each of several threads now and then. One may wait in vain while the others keep busy.
    pub(super) fn nudge(&mut self) {
        if self.handles.len() > 1 && self.nudges.is_due() {
            self.signals().for_each(Signal::notify);
        }
    }

    /// Whether the threads have been told to end.
    pub(super) fn is_finishing(&self) -> bool {
        self.signals().all(|signal| signal.command() > Command::Run)
    }

    /// Whether every thread has slept since the last call, with no timer and no message to wake it.
    pub fn is_stalled(&mut self) -> bool {
        let sleeps = self.signals().map(Signal::endless_sleep).collect();
        let before = std::mem::replace(&mut self.sleeps, sleeps);
        before.is_some() && before == self.sleeps
    }

    /// The threads' merged snapshot, in the round after each time that it is due. They need that long.
    pub fn snapshot(&mut self) -> Option<Snapshot> {
        if std::mem::take(&mut self.has_asked) {
            let snapshots = self.handles.iter().map(|handle| handle.snapshots.read());
            return snapshots.reduce(Snapshot::merge);
        }
        self.has_asked = self.reports.is_due();
        if self.has_asked {
            self.handles.iter().for_each(ThreadHandle::ask_for_snapshot);
        }
        None
    }
}
