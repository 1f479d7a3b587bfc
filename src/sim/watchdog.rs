//! Tells when a run that is still busy will never get anywhere.

use std::cell::Cell;

use super::waits::Waits;
use crate::engine::Engine;
use crate::value::{Nanos, SECOND};

/// The most events at one instant, or while no client moves.
const MOST_EVENTS: u64 = 1_000_000;
/// How many more there may be at one instant for each visit under way.
const EVENTS_OF_A_VISIT: u64 = 100;
/// The default of `max_events`.
const MOST_EVENTS_WITHOUT_END: u64 = 10_000_000;
/// On the real clock, that many heartbeats could take days.
const LONGEST_REAL_WAIT: Nanos = 60 * SECOND;

pub(super) enum Alarm {
    /// Time stands still, after this many events.
    Livelock(u64),
    /// Actors keep busy, but the clients that wait have no timer and get no reply.
    Stall,
    /// Time passes, but no visit has ended in this many events.
    Endless(u64),
}

/// Events so far, and the time, when something last happened.
type Mark = Cell<(u64, Nanos)>;

#[derive(Default)]
pub(super) struct Watchdog {
    max_events: u64,
    events: Cell<u64>,
    /// The events so far when a visit last ended.
    last_visit_ended: Cell<u64>,
    /// When time last moved, or a visit ended.
    moved: Mark,
    /// When a client last ran.
    client_ran: Mark,
}

impl Watchdog {
    /// On the real clock the user sees time pass, and can stop the run.
    pub fn new(max_events: Option<u64>, is_real: bool) -> Self {
        let max_events = if is_real {
            u64::MAX
        } else {
            max_events.unwrap_or(MOST_EVENTS_WITHOUT_END)
        };
        Self {
            max_events,
            ..Self::default()
        }
    }

    pub fn visit_ended(&self, now: Nanos) {
        self.last_visit_ended.set(self.events.get());
        self.moved.set((self.events.get(), now));
    }

    /// Counts an event.
    #[inline]
    pub fn count(
        &self,
        engine: &Engine,
        now: Nanos,
        is_client: bool,
        waits: &Waits,
    ) -> Result<(), Alarm> {
        let events = self.events.get() + 1;
        self.events.set(events);
        if now > self.moved.get().1 {
            self.moved.set((events, now));
        }
        if is_client {
            self.client_ran.set((events, now));
        }
        if events - self.last_visit_ended.get() > self.max_events {
            return Err(Alarm::Endless(self.max_events));
        }
        let (before, since) = self.client_ran.get();
        let is_long = events - before > MOST_EVENTS
            || engine.is_real() && now.saturating_sub(since) > LONGEST_REAL_WAIT;
        if is_long || events - self.moved.get().0 > MOST_EVENTS {
            return self.examine(engine, is_long, waits);
        }
        Ok(())
    }

    #[cold]
    fn examine(&self, engine: &Engine, is_long: bool, waits: &Waits) -> Result<(), Alarm> {
        let visits = waits.visits.borrow().len();
        let at_this_instant = self.events.get() - self.moved.get().0;
        if at_this_instant > MOST_EVENTS + EVENTS_OF_A_VISIT * visits as u64 {
            return Err(Alarm::Livelock(at_this_instant));
        }
        // Within one long instant, the rule above decides.
        if is_long && at_this_instant < MOST_EVENTS / 2 {
            return self.check_clients_can_go_on(engine, waits);
        }
        Ok(())
    }

    /// For a thread that may have no events, while actors on others keep busy.
    pub fn check_quiet_thread(&self, engine: &Engine, waits: &Waits) -> Result<(), Alarm> {
        let quiet = engine
            .core()
            .clock()
            .saturating_sub(self.client_ran.get().1);
        if quiet > LONGEST_REAL_WAIT {
            return self.check_clients_can_go_on(engine, waits);
        }
        Ok(())
    }

    /// No client has run for long. That is a stall, unless a timer or the end of a fault may yet free one.
    fn check_clients_can_go_on(&self, engine: &Engine, waits: &Waits) -> Result<(), Alarm> {
        let core = engine.core();
        let can_go_on = waits.visits.borrow().is_empty()
            || Some(self.client_ran.get().1) < core.faults_horizon()
            || core.do_visits_have_timers();
        self.client_ran.set((self.events.get(), core.clock()));
        if can_go_on { Ok(()) } else { Err(Alarm::Stall) }
    }
}
