//! Tells when a run that is still busy will never get anywhere.

use std::cell::Cell;

use super::waits::Waits;
use crate::engine::{JobContext, ThreadState};
use crate::value::{Nanos, SECOND};

/// The most events at one instant, or while no client moves.
const MOST_EVENTS: u64 = 1_000_000;
/// How many more there may be at one instant for each visit under way.
const EVENTS_OF_A_VISIT: u64 = 100;
/// On the real clock, that many heartbeats could take days.
const LONGEST_REAL_WAIT: Nanos = 60 * SECOND;

pub(super) enum Alarm {
    /// Time stands still, after this many events.
    Livelock(u64),
    /// Actors keep busy, but the clients that wait have no timer and get no reply.
    Stall,
}

/// Events so far, and the time, when something last happened.
type Mark = Cell<(u64, Nanos)>;

#[derive(Default)]
pub(super) struct Watchdog {
    events: Cell<u64>,
    /// When time last moved, or a visit ended.
    moved: Mark,
    /// When a client last ran.
    client_ran: Mark,
}

impl Watchdog {
    pub fn visit_ended(&self, now: Nanos) {
        self.moved.set((self.events.get(), now));
    }

    /// Counts an event of this job.
    #[inline]
    pub fn count(&self, job: &JobContext, is_client: bool, waits: &Waits) -> Result<(), Alarm> {
        let (events, now) = (self.events.get() + 1, job.now());
        self.events.set(events);
        if now > self.moved.get().1 {
            self.moved.set((events, now));
        }
        if is_client {
            self.client_ran.set((events, now));
        }
        let (before, since) = self.client_ran.get();
        let is_real = job.thread().handle.stopwatch.is_some();
        let is_long = events - before > MOST_EVENTS
            || is_real && now.saturating_sub(since) > LONGEST_REAL_WAIT;
        if is_long || events - self.moved.get().0 > MOST_EVENTS {
            return self.examine(job, is_long, waits);
        }
        Ok(())
    }

    #[cold]
    fn examine(&self, job: &JobContext, is_long: bool, waits: &Waits) -> Result<(), Alarm> {
        let visits = waits.visits.borrow().len();
        let at_this_instant = self.events.get() - self.moved.get().0;
        if at_this_instant > MOST_EVENTS + EVENTS_OF_A_VISIT * visits as u64 {
            return Err(Alarm::Livelock(at_this_instant));
        }
        // Within one long instant, the rule above decides.
        match is_long && at_this_instant < MOST_EVENTS / 2 {
            true => self.look_for_hope(job.thread(), waits),
            false => Ok(()),
        }
    }

    /// For a thread that may have no events, while actors on others keep busy.
    pub fn look_in(&self, thread: &ThreadState, waits: &Waits) -> Result<(), Alarm> {
        match thread.now().saturating_sub(self.client_ran.get().1) > LONGEST_REAL_WAIT {
            true => self.look_for_hope(thread, waits),
            false => Ok(()),
        }
    }

    /// No client has run for long.
    fn look_for_hope(&self, thread: &ThreadState, waits: &Waits) -> Result<(), Alarm> {
        let visits = waits.visits.borrow();
        let has_hope = visits.is_empty()
            || self.client_ran.get().1 < thread.setup.faults_end()
            || visits.iter().any(|(_, client)| client.has_timers());
        self.client_ran.set((self.events.get(), thread.now()));
        if has_hope { Ok(()) } else { Err(Alarm::Stall) }
    }
}
