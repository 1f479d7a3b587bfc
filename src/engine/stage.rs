//! What the tasks of one part share.

use std::cell::{Cell, RefCell};
use std::hash::Hash;
use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use tracing::level_filters::LevelFilter;

use super::hash::Digest;
use super::lane::Lane;
use super::pulse::{Gauge, Pulse};
use super::tally::Meters;
use super::time::Clock;
use super::{
    Bell, Check, Fault, Histogram, Measurement, Observer, Order, Plan, RoleId, Roster, Samples,
    Sight, Stopwatch, Stream, TaskId, Violation, stream,
};
use crate::value::Nanos;

/// What every part of a run knows before it starts.
#[derive(Debug)]
pub(crate) struct Setting {
    pub seed: u64,
    pub plan: Plan,
    pub measurement: Arc<Measurement>,
    pub roster: Arc<Roster>,
    /// Whether to keep time series, which a sweep has no use for.
    pub series: bool,
    pub observer: Option<Arc<dyn Observer>>,
    /// Whether memory may be reserved ahead of its use, which is free unless `ulimit` counts it.
    pub reserves: bool,
}

/// A fault with its times drawn.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Outage<'a> {
    pub fault: &'a Fault,
    pub at: Nanos,
    pub lasts: Nanos,
}

impl Setting {
    /// The faults as they fall under this seed. Removing one leaves unlike ones where they are.
    pub fn outages(&self) -> impl Iterator<Item = Outage<'_>> {
        let mut seen = FxHashMap::default();
        self.plan.faults.iter().map(move |fault| {
            let key = (fault.kind, &fault.target);
            let nth: &mut u64 = seen.entry(key).or_default();
            *nth += 1;
            let mut random = stream(self.seed, ("fault", key, *nth));
            Outage {
                fault,
                at: fault.at.draw(&mut random),
                lasts: fault.lasts.draw(&mut random),
            }
        })
    }
}

/// Which of a run's parts this is.
#[derive(Debug, Clone)]
pub(crate) struct Place {
    pub part: usize,
    pub parts: usize,
    /// `None` in virtual time.
    pub stopwatch: Option<Stopwatch>,
    pub bell: Arc<Bell>,
    pub gauge: Arc<Gauge>,
}

impl Place {
    pub fn new(part: usize, parts: usize, stopwatch: Option<Stopwatch>) -> Self {
        Self {
            part,
            parts,
            stopwatch,
            bell: Arc::default(),
            gauge: Arc::default(),
        }
    }

    /// Has the part leave a fresh pulse at its gauge soon.
    pub fn ask_for_pulse(&self) {
        self.gauge.ask();
        self.bell.ring();
    }

    /// The only part of a virtual run.
    pub fn alone() -> Self {
        Self::new(0, 1, None)
    }
}

/// One part of a run. Its tasks are on one thread, so nothing here needs a lock.
pub(crate) struct Stage {
    pub setting: Arc<Setting>,
    pub place: Place,
    pub(super) clock: Clock,
    pub(super) lane: Lane,
    /// How many requests have ended.
    pub(super) ended: Cell<u64>,
    /// How many of those have failed.
    pub(super) failed: Cell<u64>,
    /// Those that never will end.
    pub(super) unanswered: RefCell<Check>,
    pub(super) digest: Cell<Digest>,
    /// Those of each exchange.
    pub(super) meters: RefCell<Vec<Rc<Meters>>>,
    /// How long after their time scheduled events happened.
    pub(super) lateness: RefCell<Samples>,
    /// How many tasks the run still waits for.
    pub(super) awaited: Cell<u64>,
    /// When the last of them ended.
    pub(super) last_exit: Cell<Nanos>,
    pub(super) closing_time: Nanos,
    /// Whether an observer or the log wants to know of every message.
    watched: bool,
    pub(super) stalled: Cell<bool>,
    pub(super) panicked: Cell<bool>,
}

impl Stage {
    pub(super) fn new(setting: Arc<Setting>, place: Place, lane: Lane) -> Self {
        Self {
            watched: setting.observer.is_some() || LevelFilter::current() >= LevelFilter::DEBUG,
            closing_time: setting.plan.closing_time(),
            clock: Clock::new(place.stopwatch.clone(), Arc::clone(&place.bell)),
            lane,
            setting,
            place,
            ended: Cell::new(0),
            failed: Cell::new(0),
            lateness: RefCell::default(),
            unanswered: RefCell::new(Check::new(Check::ALL_ANSWERED)),
            digest: Cell::default(),
            meters: RefCell::default(),
            awaited: Cell::new(0),
            last_exit: Cell::new(0),
            stalled: Cell::new(false),
            panicked: Cell::new(false),
        }
    }

    pub fn now(&self) -> Nanos {
        self.clock.now()
    }

    pub fn role(&self, name: &str) -> RoleId {
        self.setting.roster.role(name)
    }

    /// A random stream that depends only on the seed, the task's name and `purpose`.
    pub fn stream(&self, task: TaskId, purpose: &str) -> Stream {
        stream(self.setting.seed, (self.setting.roster.key(task), purpose))
    }

    /// Whether the `index`th of several things that are dealt out among the parts is here.
    pub fn hosts(&self, index: usize) -> bool {
        index % self.place.parts == self.place.part
    }

    /// Whether the run is being cut short. A long loop that never waits must ask.
    pub fn is_halted(&self) -> bool {
        self.clock.bell().order() == Order::Halt
    }

    /// Notes that what was scheduled for `due` happens only now. Virtual time is never late.
    #[inline]
    pub fn timer_fired(&self, due: Nanos) {
        if self.place.stopwatch.is_some() {
            self.record_lateness(due);
        }
    }

    #[inline(never)]
    fn record_lateness(&self, due: Nanos) {
        if self.setting.measurement.measured().contains(due) {
            let lateness = self.clock.now().saturating_sub(due);
            self.lateness.borrow_mut().record(lateness);
        }
    }

    /// Adds a message to the digest. A real run does not repeat, so it has none.
    #[inline(always)]
    pub(super) fn digest(&self, message: impl Hash) {
        if self.place.stopwatch.is_none() {
            self.digest
                .set(self.digest.get().with((self.clock.now(), message)));
        }
    }

    /// Runs `tell`, which may log at `debug` and [`show`](Self::show), if anyone is watching.
    /// Otherwise it costs one branch.
    #[inline(always)]
    pub(super) fn aside(&self, tell: impl FnOnce()) {
        if self.watched {
            std::hint::cold_path();
            tell();
        }
    }

    #[inline]
    pub(super) fn is_watched(&self) -> bool {
        self.watched
    }

    /// Whether messages are neither digested nor watched.
    pub(super) fn is_unrecorded(&self) -> bool {
        self.place.stopwatch.is_some() && !self.watched
    }

    /// Tells the observer, if there is one, what `task` saw at the time `at`.
    pub(super) fn show(&self, task: TaskId, at: Nanos, sight: Sight<'_>) {
        if let Some(observer) = &self.setting.observer {
            observer.see(&self.setting.roster, task, at, sight);
        }
    }

    pub(super) fn pulse(&self) -> Pulse {
        let mut latency = Histogram::default();
        for meters in self.meters.borrow().iter() {
            latency.merge(meters.latency_so_far());
        }
        Pulse {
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
