//! What a fault does to a server when it begins or ends.

use super::Server;
use crate::engine::serving::pool::{Service, Work};
use crate::engine::{Behavior, Event, Failure, FaultKind, note};
use crate::value::Nanos;

impl<A: Behavior> Server<A> {
    #[cold]
    pub(super) fn apply_fault(&mut self) {
        let (was_running, was_down) = (self.faults.is_running(), self.faults.has(FaultKind::Crash));
        let Some(edge) = self.faults.advance() else {
            return;
        };
        match edge.lasts {
            Some(lasts) => {
                let kind = edge.kind;
                note!(warn, self.outbox, lasts, "{kind} begins");
                self.show(edge.at, Event::Fault { kind, lasts });
            }
            None => note!(warn, self.outbox, "{} ends", edge.kind),
        }

        self.outbox.partitioned = self.faults.has(FaultKind::Partition);
        if !was_down && self.faults.has(FaultKind::Crash) {
            self.crash(edge.at);
        }

        let running = self.faults.is_running();
        // No service begins here, since more faults may be due at this instant.
        let taken = self.count_workers();
        self.work.set_workers(edge.at, taken);
        self.meter_mailbox(edge.at);
        if running != was_running {
            if running {
                self.pool.postpone(edge.at.saturating_sub(self.switched));
            }
            (self.switched, self.freed) = (edge.at, self.freed.max(edge.at));
        }
        if !self.is_started {
            self.start(edge.at);
        }
        self.answer_long_polls();
    }

    /// Starts the actor, unless it is stopped or another fault is due at the same time.
    #[cold]
    pub(super) fn start(&mut self, at: Nanos) {
        if self.faults.is_running() && self.faults.next() > at {
            self.is_started = true;
            self.act_as_of(at);
            self.actor.start();
            if let Some(dedupe) = &mut self.outbox.dedupe {
                dedupe.crash(|request, answer| self.actor.remembers(request, answer));
            }
            self.take_effects::<false>();
        }
        self.next = self.next_event();
    }

    fn crash(&mut self, at: Nanos) {
        let now = self.outbox.now;
        while let Some(Service { work, began, .. }) = self.pool.end() {
            if let Work::Request(envelope) = work {
                self.show_span(&envelope, Some(began), at, true);
                self.refuse(&envelope, Failure::Crashed);
            }
        }
        while let Some(envelope) = self.mailbox.evict(now).or_else(|| self.long_polls.pop(now)) {
            self.show_span(&envelope, None, at, true);
            self.refuse(&envelope, Failure::Crashed);
        }
        // Every request that the actor holds fails, as its responder is dropped or used.
        self.effects.identity.is_crashing.set(true);
        if let Some(handlers) = &mut self.handlers {
            handlers.crash();
        }
        self.steps.clear();
        self.act_as_of(at);
        self.actor.crash(at);
        self.effects.drop_new_jobs();
        self.effects.identity.is_crashing.set(false);
        self.is_started = false;
        (self.effects).take_replies(|responder, _| {
            self.outbox.reply::<false>(responder, Err(Failure::Crashed))
        });
    }
}
