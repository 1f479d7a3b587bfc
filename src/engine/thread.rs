//! What the tasks of one thread share.

use std::cell::{Cell, RefCell};
use std::hash::Hash;
use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use tracing::level_filters::LevelFilter;

use super::hash::Digest;
use super::snapshot::{Snapshot, SnapshotSlot};
use super::spawner::ActorSpawner;
use super::stats::RequestMeter;
use super::time::Clock;
use super::{
    Check, Command, Event, Fault, GroupId, Histogram, Measurement, Names, Observer, RandomStream,
    RunConfig, Samples, Signal, Stopwatch, TaskId, Violation, stream,
};
use crate::value::Nanos;

/// What every thread of a run knows before it starts.
#[derive(Debug)]
pub(crate) struct RunSetup {
    pub seed: u64,
    pub config: RunConfig,
    pub measurement: Arc<Measurement>,
    pub names: Arc<Names>,
    /// Whether to keep time series, which a sweep has no use for.
    pub series: bool,
    pub observer: Option<Arc<dyn Observer>>,
    /// Whether memory may be reserved ahead of its use, which is free unless `ulimit` counts it.
    pub reserves: bool,
}

/// A fault with its times drawn.
#[derive(Debug, Clone, Copy)]
pub(crate) struct ScheduledFault<'a> {
    pub fault: &'a Fault,
    pub at: Nanos,
    pub lasts: Nanos,
}

impl RunSetup {
    /// The faults as they fall under this seed. Removing one leaves unlike ones where they are.
    pub fn scheduled_faults(&self) -> impl Iterator<Item = ScheduledFault<'_>> {
        let mut seen = FxHashMap::default();
        self.config.faults.iter().map(move |fault| {
            let key = (fault.kind, &fault.target);
            let nth: &mut u64 = seen.entry(key).or_default();
            *nth += 1;
            let mut random = stream(self.seed, ("fault", key, *nth));
            ScheduledFault {
                fault,
                at: fault.at.draw(&mut random),
                lasts: fault.lasts.draw(&mut random),
            }
        })
    }
}

/// Which of a run's threads this is.
#[derive(Debug, Clone)]
pub(crate) struct ThreadHandle {
    pub index: usize,
    pub threads: usize,
    /// `None` in virtual time.
    pub stopwatch: Option<Stopwatch>,
    pub signal: Arc<Signal>,
    pub snapshots: Arc<SnapshotSlot>,
}

impl ThreadHandle {
    pub fn new(index: usize, threads: usize, stopwatch: Option<Stopwatch>) -> Self {
        Self {
            index,
            threads,
            stopwatch,
            signal: Arc::default(),
            snapshots: Arc::default(),
        }
    }

    /// Has the thread leave a fresh snapshot at its gauge soon.
    pub fn ask_for_snapshot(&self) {
        self.snapshots.ask();
        self.signal.notify();
    }

    /// The only thread of a virtual run.
    pub fn alone() -> Self {
        Self::new(0, 1, None)
    }
}

/// One thread of a run. Its tasks are on one thread, so nothing here needs a lock.
pub(crate) struct ThreadState {
    pub setup: Arc<RunSetup>,
    pub handle: ThreadHandle,
    pub(super) clock: Clock,
    pub(super) spawner: ActorSpawner,
    /// How many requests have ended.
    pub(super) ended: Cell<u64>,
    /// How many of those have failed.
    pub(super) failed: Cell<u64>,
    /// Those that never will end.
    pub(super) unanswered: RefCell<Check>,
    pub(super) digest: Cell<Digest>,
    /// Those of each router.
    pub(super) meter: RefCell<Vec<Rc<RequestMeter>>>,
    /// How long after their time scheduled events happened.
    pub(super) lateness: RefCell<Samples>,
    /// How many tasks the run still waits for.
    pub(super) awaited: Cell<u64>,
    /// When the last of them ended.
    pub(super) last_exit: Cell<Nanos>,
    pub(super) closing_time: Nanos,
    /// Whether an observer or the log wants to know of every message.
    observed: bool,
    pub(super) stalled: Cell<bool>,
    pub(super) panicked: Cell<bool>,
}

impl ThreadState {
    pub(super) fn new(setup: Arc<RunSetup>, handle: ThreadHandle, spawner: ActorSpawner) -> Self {
        Self {
            observed: setup.observer.is_some() || LevelFilter::current() >= LevelFilter::DEBUG,
            closing_time: setup.config.closing_time(),
            clock: Clock::new(handle.stopwatch.clone(), Arc::clone(&handle.signal)),
            spawner,
            setup,
            handle,
            ended: Cell::new(0),
            failed: Cell::new(0),
            lateness: RefCell::default(),
            unanswered: RefCell::new(Check::new(Check::ALL_ANSWERED)),
            digest: Cell::default(),
            meter: RefCell::default(),
            awaited: Cell::new(0),
            last_exit: Cell::new(0),
            stalled: Cell::new(false),
            panicked: Cell::new(false),
        }
    }

    pub fn now(&self) -> Nanos {
        self.clock.now()
    }

    pub fn group(&self, name: &str) -> GroupId {
        self.setup.names.group(name)
    }

    /// A random stream that depends only on the seed, the task's name and `purpose`.
    pub fn stream(&self, task: TaskId, purpose: &str) -> RandomStream {
        stream(self.setup.seed, (self.setup.names.key(task), purpose))
    }

    /// Whether the `index`th of several things that are dealt out among the threads is here.
    pub fn hosts(&self, index: usize) -> bool {
        index % self.handle.threads == self.handle.index
    }

    /// Whether the run is being cut short. A long loop that never waits must ask.
    pub fn is_halted(&self) -> bool {
        self.clock.signal().command() == Command::Halt
    }

    /// Notes that what was scheduled for `due` happens only now. Virtual time is never late.
    #[inline]
    pub fn timer_fired(&self, due: Nanos) {
        if self.handle.stopwatch.is_some() {
            self.record_lateness(due);
        }
    }

    #[inline(never)]
    fn record_lateness(&self, due: Nanos) {
        if self.setup.measurement.measured().contains(due) {
            let lateness = self.clock.now().saturating_sub(due);
            self.lateness.borrow_mut().record(lateness);
        }
    }

    /// Adds a message to the digest. A real run does not repeat, so it has none.
    #[inline(always)]
    pub(super) fn digest(&self, message: impl Hash) {
        if self.handle.stopwatch.is_none() {
            self.digest
                .set(self.digest.get().with((self.clock.now(), message)));
        }
    }

    /// Runs `tell`, which may log at `debug` and [`show`](Self::show), if anyone is watching.
    /// Otherwise it costs one branch.
    #[inline(always)]
    pub(super) fn if_observed(&self, tell: impl FnOnce()) {
        if self.observed {
            std::hint::cold_path();
            tell();
        }
    }

    #[inline]
    pub(super) fn is_observed(&self) -> bool {
        self.observed
    }

    /// Whether messages are neither digested nor watched.
    pub(super) fn is_unrecorded(&self) -> bool {
        self.handle.stopwatch.is_some() && !self.observed
    }

    /// Tells the observer, if there is one, what `task` saw at the time `at`.
    pub(super) fn show(&self, task: TaskId, at: Nanos, event: Event<'_>) {
        if let Some(observer) = &self.setup.observer {
            observer.see(&self.setup.names, task, at, event);
        }
    }

    pub(super) fn snapshot(&self) -> Snapshot {
        let mut latency = Histogram::default();
        for meter in self.meter.borrow().iter() {
            latency.merge(meter.latency_so_far());
        }
        Snapshot {
            now: self.clock.now(),
            requests: self.ended.get(),
            failed: self.failed.get(),
            latency,
        }
    }

    pub(super) fn task_began(&self) {
        self.awaited.update(|count| count + 1);
    }

    pub(super) fn task_ended(&self) {
        self.awaited.update(|count| count - 1);
        if self.awaited.get() == 0 {
            self.last_exit.set(self.clock.now());
            self.clock.wake_listeners();
        }
    }

    pub(super) fn task_panicked(&self, violation: Violation) {
        self.unanswered.borrow_mut().fail(violation);
        self.panicked.set(true);
        self.clock.wake_listeners();
    }
}
