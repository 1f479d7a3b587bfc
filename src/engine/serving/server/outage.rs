//! What a fault does to a server when it begins or ends.

use super::Server;
use crate::engine::jobs::Handlers;
use crate::engine::serving::pool::{Service, Work};
use crate::engine::{Actor, Event, Failure, FaultKind, note};
use crate::value::Nanos;

impl<A: Actor> Server<A> {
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
            self.answer_questions();
        }
    }

    fn crash(&mut self, at: Nanos) {
        let now = self.outbox.now;
        while let Some(Service { work, began, .. }) = self.pool.end() {
            if let Work::Request(envelope) = work {
                self.show_span(&envelope, Some(began), at, true);
                self.refuse(&envelope, Failure::Crashed);
            }
        }
        while let Some(envelope) = self.mailbox.evict(now).or_else(|| self.questions.pop(now)) {
            self.show_span(&envelope, None, at, true);
            self.refuse(&envelope, Failure::Crashed);
        }
        for responder in self
            .handlers
            .as_mut()
            .map(Handlers::crash)
            .into_iter()
            .flatten()
        {
            self.outbox.reply::<false>(responder, Err(Failure::Crashed));
        }
        self.steps.clear();
        self.show_background(at, true);
        self.act(A::crash);
        for (responder, reply) in self
            .handlers
            .as_mut()
            .map(Handlers::crashed)
            .into_iter()
            .flatten()
        {
            self.outbox.reply::<false>(responder, reply);
        }
        if let Some(dedupe) = &mut self.outbox.dedupe {
            dedupe.crash(|request, answer| self.actor.remembers(request, answer));
        }
    }
}
