//! What the tasks of one part share.

use std::cell::{Cell, RefCell};
use std::hash::Hash;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use tracing::level_filters::LevelFilter;

use super::hash::Digest;
use super::lane::Lane;
use super::pulse::{Gauge, Pulse};
use super::tally::Meters;
use super::time::Clock;
use super::{
    Bell, Check, Fault, Observer, Order, Plan, RoleId, Roster, Sight, Stopwatch, Stream, TaskId,
    Violation, stream,
};
use crate::value::{NEVER, Nanos};

/// What every part of a run knows before it starts.
#[derive(Debug)]
pub(crate) struct Setting {
    pub seed: u64,
    pub plan: Plan,
    pub roster: Arc<Roster>,
    /// Whether to keep time series, which a sweep has no use for.
    pub series: bool,
    pub observer: Option<Arc<dyn Observer>>,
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
    /// Those that never will.
    pub(super) unanswered: RefCell<Check>,
    pub(super) digest: Cell<Digest>,
    /// Those of the exchange whose requests are metered, if there is one.
    pub(super) meters: RefCell<Meters>,
    /// How many tasks the run still waits for.
    pub(super) awaited: Cell<u64>,
    /// When the last of them ended.
    pub(super) last_exit: Cell<Nanos>,
    pub(super) closing_time: Nanos,
    /// When metrics begin to count.
    measure_from: Nanos,
    /// When they stop.
    pub(super) end: Cell<Nanos>,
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
            measure_from: setting.plan.measure_from,
            clock: Clock::new(place.stopwatch.clone(), Arc::clone(&place.bell)),
            lane,
            setting,
            place,
            ended: Cell::new(0),
            unanswered: RefCell::new(Check::new(Check::ALL_ANSWERED)),
            digest: Cell::default(),
            meters: RefCell::default(),
            awaited: Cell::new(0),
            last_exit: Cell::new(0),
            end: Cell::new(NEVER),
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

    /// Whether metrics count what was due at `time`.
    #[inline]
    pub fn measures(&self, time: Nanos) -> bool {
        self.is_measuring(time) && time <= self.end.get()
    }

    /// Whether the warm-up is over at `time`.
    #[inline]
    pub(super) fn is_measuring(&self, time: Nanos) -> bool {
        self.measure_from <= time
    }

    /// How much of the stretch from `from` to `to` metrics count.
    #[inline]
    pub(super) fn measured(&self, from: Nanos, to: Nanos) -> Nanos {
        to.min(self.end.get())
            .saturating_sub(from.max(self.measure_from))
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
        Pulse {
            now: self.clock.now(),
            requests: self.ended.get(),
            latency: self.meters.borrow_mut().recent_latency(),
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
