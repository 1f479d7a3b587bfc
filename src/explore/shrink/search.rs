//! Runs a scenario with several seeds at once, and cuts short the runs that are of no use.

use std::convert::Infallible;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::mpsc::{self, RecvTimeoutError};

use std::thread;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::engine::{Check, Command, ThreadHandle};
use crate::report::{Outcome, Report};
use crate::run::{self, ROUND, RunError};
use crate::scenario::Scenario;

/// A run that came to its end.
#[derive(Debug)]
pub(crate) struct Run {
    pub seed: u64,
    pub report: Report,
}

impl Run {
    /// How many requests it made: a measure of its size that is the same on every machine.
    pub fn requests(&self) -> u64 {
        let mut checks = self.report.checks.iter();
        let answered = checks.find(|check| check.name == Check::ALL_ANSWERED);
        answered.map_or(0, |check| check.judged)
    }
}

/// How long a run may be.
#[derive(Debug, Clone, Copy)]
pub(super) struct Allowance {
    requests: u64,
    /// A limit on wall time. This is only a backstop, for runs that are long without making
    /// requests.
    wall: Duration,
}

impl Allowance {
    pub const ENDLESS: Self = Self {
        requests: u64::MAX,
        wall: Duration::MAX,
    };

    /// Somewhat more than `run` took, since a simpler scenario may lose fewer visits.
    pub fn near(run: &Run) -> Self {
        Self {
            requests: run.requests().saturating_mul(2).saturating_add(100),
            wall: Duration::from_secs_f64(2.0 + 20.0 * run.report.host.wall),
        }
    }

    pub fn covers(self, run: &Run) -> bool {
        run.report.outcome != Outcome::Interrupted && run.requests() <= self.requests
    }
}

/// The run that one thread is at: its index in the search, its handle, and when it began.
type ThreadSlot = Mutex<Option<(u64, ThreadHandle, Instant)>>;

/// Consecutive seeds. The lowest whose run is wanted, too long or impossible decides the search,
/// whichever ends first.
pub(super) struct SeedSearch<'a> {
    scenario: &'a Scenario,
    first_seed: u64,
    pub allowance: Allowance,
    wanted: &'a (dyn Fn(&Report) -> bool + Sync),
    next: AtomicU64,
    /// Runs from this index on can no longer decide.
    end: AtomicU64,
    decision: Mutex<Option<Result<Run, RunError>>>,
}

impl<'a> SeedSearch<'a> {
    pub fn new(
        scenario: &'a Scenario,
        first_seed: u64,
        seeds: u64,
        allowance: Allowance,
        wanted: &'a (dyn Fn(&Report) -> bool + Sync),
    ) -> Self {
        Self {
            scenario,
            first_seed,
            allowance,
            wanted,
            next: 0.into(),
            end: seeds.into(),
            decision: None.into(),
        }
    }

    /// Runs the seeds on threads of their own, until one decides or `poll` fails.
    ///
    /// Gives how many runs it took, and the one that decided. Later ones depend on the threads, and
    /// are not counted.
    pub fn run<E: From<RunError>>(
        &self,
        threads: usize,
        mut poll: impl FnMut() -> Result<(), E>,
    ) -> Result<(u64, Option<Result<Run, RunError>>), E> {
        let slots = (0..self.end.load(SeqCst)).take(threads);
        let slots: Vec<ThreadSlot> = slots.map(|_| ThreadSlot::default()).collect();
        // Nothing is sent: the channel closes when the last thread ends.
        let (working, done) = mpsc::channel::<Infallible>();
        thread::scope(|scope| {
            let spawned = slots.iter().try_for_each(|slot| {
                let working = working.clone();
                let work = move || {
                    self.work(slot);
                    drop(working);
                };
                thread::Builder::new().spawn_scoped(scope, work).map(drop)
            });
            drop(working);
            let mut outcome = spawned.map_err(|error| E::from(error.into()));
            while done.recv_timeout(ROUND) == Err(RecvTimeoutError::Timeout) {
                outcome = outcome.and_then(|()| poll());
                if outcome.is_err() {
                    self.end.store(0, SeqCst);
                }
                slots.iter().for_each(|slot| self.supervise(slot));
            }
            outcome
        })?;
        let decision = self.decision.lock().take();
        let runs = self.end.load(SeqCst) + u64::from(decision.is_some());
        Ok((runs, decision))
    }

    fn work(&self, slot: &ThreadSlot) {
        loop {
            let index = self.next.fetch_add(1, SeqCst);
            if index >= self.end.load(SeqCst) {
                return;
            }
            let seed = self.first_seed.wrapping_add(index);
            let handle = ThreadHandle::alone();
            *slot.lock() = Some((index, handle.clone(), Instant::now()));
            let run =
                run::simulate(self.scenario, seed, &handle).map(|report| Run { seed, report });
            let decides = |run: &Run| !self.allowance.covers(run) || (self.wanted)(&run.report);
            if run.as_ref().map_or(true, decides) {
                let mut decision = self.decision.lock();
                if index < self.end.fetch_min(index, SeqCst) {
                    *decision = Some(run);
                }
            }
        }
    }

    /// Halts a thread's run if it cannot decide the search, or has used up its allowance.
    fn supervise(&self, slot: &ThreadSlot) {
        let Some((index, handle, began)) = &*slot.lock() else {
            return;
        };
        let is_useless = *index >= self.end.load(SeqCst)
            || handle.snapshots.read().requests > self.allowance.requests
            || began.elapsed() > self.allowance.wall;
        if is_useless {
            handle.signal.send(Command::Halt);
        } else {
            handle.ask_for_snapshot();
        }
    }
}
