//! The driver for virtual time: a loop that takes the next event, however far off that is.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use crate::engine::time::Pacer;
use crate::engine::{Ending, Engine};
use crate::value::{NEVER, Nanos};

/// How long a paced clock sleeps before it looks at the time again.
const PACE_STEP: Duration = Duration::from_millis(2);

pub(super) struct VirtualClock<'a> {
    engine: &'a Engine,
    /// Time does not pass this.
    horizon: Nanos,
    /// Nor this, for now. It is the horizon, unless the pacer holds the clock back.
    limit: Nanos,
    pacer: Option<Pacer>,
}

/// Why the loop has stopped.
enum LoopEnd {
    ClientsDone,
    /// No event is left before the horizon.
    OutOfEvents,
    Forced(Ending),
}

impl<'a> VirtualClock<'a> {
    pub fn new(engine: &'a Engine, horizon: Nanos) -> Self {
        Self {
            engine,
            horizon,
            limit: horizon,
            pacer: None,
        }
    }

    /// Holds it to the run's pace, if that has one.
    pub fn paced(mut self) -> Self {
        self.pacer = self.engine.setup.pace.clone().map(Pacer::new);
        self.update_limit();
        self
    }

    /// Adds the clients, and runs until they have all ended.
    pub fn run_clients(mut self) -> Result<(), Ending> {
        self.engine.populate();
        match self.run(true) {
            LoopEnd::ClientsDone => Ok(()),
            LoopEnd::Forced(ending) => Err(ending),
            LoopEnd::OutOfEvents if self.engine.core().next_time() == NEVER => Err(Ending::Stalled),
            LoopEnd::OutOfEvents => Err(Ending::TooLong),
        }
    }

    /// Runs all that is left before the horizon.
    pub fn run_out(mut self) -> Result<(), Ending> {
        match self.run(false) {
            LoopEnd::Forced(ending) => Err(ending),
            LoopEnd::ClientsDone | LoopEnd::OutOfEvents => Ok(()),
        }
    }

    fn run(&mut self, stops_with_clients: bool) -> LoopEnd {
        let engine = self.engine;
        if let Some(ending) = engine.forced_ending() {
            return LoopEnd::Forced(ending);
        }
        catch_unwind(AssertUnwindSafe(|| self.run_events(stops_with_clients))).unwrap_or_else(
            |_| {
                engine.blame_panic();
                LoopEnd::Forced(Ending::Panicked)
            },
        )
    }

    fn run_events(&mut self, stops_with_clients: bool) -> LoopEnd {
        let engine = self.engine;
        let signal = &*self.engine.handle.signal;
        loop {
            if signal.take() {
                self.update_limit();
                engine.answer_signal(self.shown_time());
                if let Some(ending) = engine.forced_ending() {
                    return LoopEnd::Forced(ending);
                }
            }
            let mut core = engine.core();
            if stops_with_clients && core.are_clients_done() {
                return LoopEnd::ClientsDone;
            }
            let Some(event) = core.next_event(self.limit) else {
                if core.next_time() > self.horizon {
                    return LoopEnd::OutOfEvents;
                }
                drop(core);
                self.wait_for_pace();
                continue;
            };
            let turn = core.step(event);
            drop(core);
            if let Some(turn) = turn {
                engine.take_turn(turn);
            }
        }
    }

    fn wait_for_pace(&mut self) {
        self.update_limit();
        if self.engine.core().next_time() > self.limit {
            self.engine.handle.signal.sleep(Some(PACE_STEP));
        }
    }

    /// Lets time go as far as its pace allows by now.
    fn update_limit(&mut self) {
        if let Some(pacer) = &mut self.pacer {
            let core = self.engine.core();
            // Until the next event, time passes though the clock does not show it.
            pacer.cap_lead(core.next_time());
            self.limit = pacer.allow(core.now()).min(self.horizon);
        }
    }

    /// The time for a display. A paced clock's goes on between two events.
    fn shown_time(&self) -> Nanos {
        let core = self.engine.core();
        let is_held_back = self.limit < self.horizon && self.limit < core.next_time();
        if is_held_back {
            self.limit.max(core.now())
        } else {
            core.now()
        }
    }
}
