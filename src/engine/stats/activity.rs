//! How long an actor's metrics last.

use std::cell::Cell;

use crate::value::{NEVER, Nanos};

/// How long an actor has clients. Its metrics end when the last of them does.
#[derive(Debug)]
pub(in crate::engine) struct Activity {
    crowds: Cell<u64>,
    end: Cell<Nanos>,
    /// Nothing that the actor does after this time counts.
    cutoff: Cell<Nanos>,
    /// Whether the actor has clients on other threads, which this one cannot see end.
    is_shared: bool,
    /// Whether its metrics last through the work that those clients left behind.
    drains: bool,
}

impl Activity {
    pub fn new(is_shared: bool, drains: bool) -> Self {
        Self {
            crowds: Cell::new(0),
            end: Cell::new(0),
            cutoff: Cell::new(NEVER),
            is_shared,
            drains,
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

    pub fn end(&self) -> Nanos {
        self.end.get()
    }
}
