//! What a server does next, and when.
//!
//! Events keep their own times. On the real clock the task may wake late and find several due; it
//! then catches up in order, so that short services do not stretch to the timer's precision.

use super::{Server, Service};
use crate::engine::Actor;
use crate::value::{NEVER, Nanos};

impl<A: Actor> Server<A> {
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
        let mut next = self.faults.next();
        if let (Some(requests), Some(replies)) = (&self.in_flight, &self.outbox.in_flight) {
            next = next.min(requests.next()).min(replies.next());
        }
        if self.faults.is_running() {
            let service = self.next_service_event();
            next = next.min(service).min(self.actor.timer(service != NEVER));
        }
        next
    }

    /// When the first request in the mailbox ends its service, or else can begin it.
    #[inline(always)]
    fn next_service_event(&self) -> Nanos {
        match (&self.service, self.mailbox.first()) {
            (Some(service), _) => service.ends,
            (None, Some(first)) => first.arrived.max(self.since),
            (None, None) => NEVER,
        }
    }

    /// Handles an event that is due at `at`: of several, the first in this order.
    #[inline(always)]
    fn step(&mut self, at: Nanos) {
        let is_service = self.faults.is_running() && self.next_service_event() == at;
        if self.faults.next() == at {
            return self.apply_fault();
        } else if is_service && self.service.is_none() {
            return self.begin_service(at);
        }
        self.thread.timer_fired(at);
        if is_service {
            self.end_service(at);
        } else if self.in_flight.as_ref().is_some_and(|it| it.next() == at) {
            self.land_request(at);
        } else if (self.outbox.in_flight.as_ref()).is_some_and(|it| it.next() == at) {
            self.outbox.land();
        } else {
            self.fire_timer(at);
        }
    }

    #[inline(never)]
    fn fire_timer(&mut self, at: Nanos) {
        if self.thread.is_observed() {
            self.show_background(at, false);
        }
        (self.outbox).with_context::<false>(&self.thread.setup.names, |it| self.actor.on_timer(it));
    }

    #[inline]
    fn begin_service(&mut self, began: Nanos) {
        let drawn = self.config.service.draw(&mut self.service_times);
        let takes = self.faults.stretch(drawn);
        let ends = began.saturating_add(takes).min(NEVER - 1);
        self.service = Some(Service { began, takes, ends });
    }

    #[inline(never)]
    fn end_service(&mut self, at: Nanos) {
        self.meter_service(at);
        if let Some(Service { began, takes, ends }) = self.service.take()
            && let Some(envelope) = &self.mailbox.take()
        {
            if self.thread.is_observed() {
                self.show_service(envelope, began, ends);
            }
            self.since = ends;
            self.work.served(began, ends, 1);
            self.handle::<false>(envelope, takes);
            self.mailbox.refill(self.outbox.now);
            self.meter_mailbox(ends);
        }
    }
}
