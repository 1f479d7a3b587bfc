//! What a server does next, and when.
//!
//! Events keep their own times. On the real clock the task may wake late and find several due; it
//! then catches up in order, so that short services do not stretch to the timer's precision.

use super::Server;
use crate::engine::Behavior;
use crate::value::{NEVER, Nanos};

impl<A: Behavior> Server<A> {
    /// Handles every event up to `until`.
    #[inline(always)]
    pub(super) fn catch_up(&mut self, until: Nanos) {
        while self.next <= until {
            self.step(self.next);
            self.next = self.next_event();
        }
    }

    /// When the next event is due.
    #[inline(always)]
    pub(super) fn next_event(&self) -> Nanos {
        let mut next = self.faults.next().min(self.next_handler_event());
        if let (Some(requests), Some(replies)) = (&self.in_flight, &self.outbox.in_flight) {
            next = next.min(requests.next()).min(replies.next());
        }
        if self.faults.is_running() {
            let service = self.pool.next_end().min(self.next_beginning());
            // It may have waited for the end of a pause, or for the actor to be idle.
            let timer = self.actor.timer(|| self.is_busy()).max(self.freed);
            next = next.min(service).min(timer).min(self.next_rejection());
        }
        next
    }

    /// Whether any request waits, or has a worker.
    #[inline(always)]
    fn is_busy(&self) -> bool {
        self.free_workers < self.pool.size || self.next_beginning() != NEVER
    }

    /// When a free worker takes up what waits for one.
    #[inline(always)]
    pub(super) fn next_beginning(&self) -> Nanos {
        if self.free_workers == 0 {
            return NEVER;
        }
        let step = self.steps.front();
        let waiting = step
            .map(|step| step.asked)
            .or_else(|| self.mailbox.oldest());
        waiting.map_or(NEVER, |since| since.max(self.freed))
    }

    /// When the oldest request will have waited too long.
    #[inline(always)]
    fn next_rejection(&self) -> Nanos {
        let limit = |most: Nanos| Some(self.mailbox.oldest()?.saturating_add(most));
        (self.config.max_wait.and_then(|most| limit(most.0))).unwrap_or(NEVER)
    }

    #[inline(always)]
    pub(super) fn next_handler_event(&self) -> Nanos {
        match &self.handlers {
            Some(handlers) if self.faults.is_running() => match handlers.scheduler().has_ready() {
                true => self.outbox.now,
                false => handlers.scheduler().next_timer().max(self.switched),
            },
            _ => NEVER,
        }
    }

    /// Handles an event that is due at `at`: of several, the first in this order.
    #[inline(always)]
    fn step(&mut self, at: Nanos) {
        let is_running = self.faults.is_running();
        if self.faults.next() == at {
            self.apply_fault();
        } else if self.next_beginning() == at {
            self.employ_workers(at);
        } else if is_running && self.pool.next_end() == at {
            self.thread.timer_fired(at);
            self.end_service(at);
        } else if self.next_handler_event() <= at {
            self.run_handlers(at);
        } else if is_running && self.next_rejection() == at {
            self.reject_oldest(at);
        } else {
            self.thread.timer_fired(at);
            self.land_or_fire(at);
        }
    }

    #[inline(never)]
    fn land_or_fire(&mut self, at: Nanos) {
        if self.in_flight.as_ref().is_some_and(|it| it.next() == at) {
            self.land_request(at);
        } else if (self.outbox.in_flight.as_ref()).is_some_and(|it| it.next() == at) {
            self.outbox.land();
        } else {
            self.act_as_of(at);
            self.actor.on_timer(at, self.is_busy());
            self.take_effects::<false>();
        }
    }
}
