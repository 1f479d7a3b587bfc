//! What a fault does to a server when it begins or ends.

use super::Server;
use crate::engine::{Actor, Event, Failure, FaultKind, note};
use crate::value::{NEVER, Nanos};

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
        if was_running && !self.faults.is_running() {
            self.meter_service(edge.at);
        }
        self.outbox.partitioned = self.faults.has(FaultKind::Partition);
        if !was_down && self.faults.has(FaultKind::Crash) {
            self.crash(edge.at);
        }

        let running = self.faults.is_running();
        let attended = running || self.service.is_some();
        self.mailbox.set_attended(attended, self.outbox.now);
        self.meter_mailbox(edge.at);
        if running != was_running {
            if running && let Some(service) = &mut self.service {
                let paused = edge.at.saturating_sub(self.since);
                service.ends = service.ends.saturating_add(paused).min(NEVER - 1);
            }
            self.since = edge.at;
            self.answer_questions();
        }
    }

    fn crash(&mut self, at: Nanos) {
        let now = self.outbox.now;
        let mut began = self.service.take().map(|service| service.began);
        while let Some(envelope) = self.mailbox.evict(now).or_else(|| self.questions.pop(now)) {
            self.show_span(&envelope, began.take(), at, true);
            self.refuse(&envelope, Failure::Crashed);
        }
        self.show_background(at, true);
        (self.outbox).with_context::<false>(&self.thread.setup.names, |it| self.actor.crash(it));
        if let Some(dedupe) = &mut self.outbox.dedupe {
            dedupe.crash(|request, answer| self.actor.remembers(request, answer));
        }
    }
}
