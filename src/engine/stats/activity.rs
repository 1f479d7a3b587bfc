//! How long an actor is under load, and how long its requests are counted.

use std::cell::Cell;

use crate::value::{NEVER, Nanos};

/// An actor's two ends. Its rates and means over time stop with its [load](Self::load_end). Its
/// counts, latencies and timeline go on to the [end](Self::end) of the requests still under way.
#[derive(Debug)]
pub(in crate::engine) struct Activity {
    /// The crowds that still have members.
    crowds: Cell<u64>,
    end: Cell<Nanos>,
    /// Nothing that the actor does after this time counts.
    cutoff: Cell<Nanos>,
    /// Whether the actor has clients on other threads, which this one cannot see end.
    is_shared: bool,
    /// Whether its metrics last through the work that those clients left behind.
    drains: bool,
    /// The crowds that may still begin a visit, and when the last of the others stopped.
    loading_crowds: Cell<u64>,
    last_load: Cell<Nanos>,
    /// The crowds that are down to their stragglers. Their load ends before those do.
    fading_crowds: Cell<u64>,
    latest_load_end: Cell<Nanos>,
    load_end: Cell<Nanos>,
    has_open_load: Cell<bool>,
}

impl Activity {
    pub fn new(is_shared: bool, drains: bool) -> Self {
        Self {
            crowds: Cell::new(0),
            end: Cell::new(0),
            cutoff: Cell::new(NEVER),
            is_shared,
            drains,
            loading_crowds: Cell::new(0),
            last_load: Cell::new(0),
            fading_crowds: Cell::new(0),
            latest_load_end: Cell::new(NEVER),
            load_end: Cell::new(NEVER),
            has_open_load: Cell::new(false),
        }
    }

    pub(super) fn crowd_began(&self) {
        self.crowds.update(|count| count + 1);
    }

    pub(super) fn crowd_ended(&self, at: Nanos) {
        self.crowds.update(|count| count - 1);
        self.reach(at);
        if self.crowds.get() == 0 && !self.is_shared && !self.drains {
            self.cutoff.set(self.end.get());
        }
    }

    pub(super) fn is_shared(&self) -> bool {
        self.is_shared
    }

    pub(super) fn load_began(&self) {
        self.loading_crowds.update(|count| count + 1);
    }

    pub(super) fn open_load_began(&self) {
        self.has_open_load.set(true);
    }

    /// One crowd will begin no more visits. A fixed crowd may hand over all its work in one instant,
    /// as messages that need no reply, so without arrivals the load lasts as long as that work.
    pub(super) fn load_ended(&self, at: Nanos) {
        self.loading_crowds.update(|count| count - 1);
        self.load_lasts_until(at);
    }

    /// One crowd is down to its last members. Its load ends `at` this time, unless that is put off.
    pub(super) fn load_fades(&self, at: Nanos) {
        self.fading_crowds.update(|count| count + 1);
        self.load_ended(at);
    }

    /// A fading crowd's last member has left in time, so it had no stragglers after all.
    pub(super) fn load_faded(&self, at: Nanos) {
        self.fading_crowds.update(|count| count - 1);
        self.load_lasts_until(at);
    }

    pub(super) fn load_lasts_until(&self, at: Nanos) {
        self.last_load.update(|last| last.max(at));
        let is_bounded = self.has_open_load() || self.fading_crowds.get() > 0;
        let has_ended = self.loading_crowds.get() == 0 && is_bounded;
        let end = if has_ended {
            self.last_load.get()
        } else {
            NEVER
        };
        self.load_end.set(end.min(self.latest_load_end.get()));
    }

    pub fn end_load_by(&self, latest: Nanos) {
        self.latest_load_end.update(|end| end.min(latest));
        self.load_end.update(|end| end.min(latest));
    }

    /// When the load ends: at `duration`, or with the arrivals. It is `NEVER` until that is known.
    #[inline]
    pub fn load_end(&self) -> Nanos {
        self.load_end.get()
    }

    /// Whether requests keep coming however slow the actor is, so that its queue has no bound.
    pub fn has_open_load(&self) -> bool {
        self.has_open_load.get()
    }

    /// The clients of all threads have ended.
    pub fn run_ended(&self, at: Nanos) {
        if self.is_shared {
            self.cutoff.set(at);
        }
    }

    #[inline]
    pub fn cutoff(&self) -> Nanos {
        self.cutoff.get()
    }

    /// How far up to `time` metrics reach. They last until then, to cover all that was counted.
    #[inline]
    pub fn clip(&self, time: Nanos) -> Nanos {
        let time = time.min(self.cutoff());
        self.reach(time);
        time
    }

    #[inline]
    fn reach(&self, time: Nanos) {
        self.end.update(|end| end.max(time));
    }

    /// The time of the last thing that was counted.
    pub fn end(&self) -> Nanos {
        self.end.get()
    }
}
