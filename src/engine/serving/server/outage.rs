//! What a fault does to a server when it begins or ends.

use super::Server;
use crate::engine::{Actor, Context, Event, Failure, FaultKind, note};
use crate::value::{NEVER, Nanos};

impl<A: Actor> Server<A> {
    #[cold]
    pub(super) fn meet_fault(&mut self) {
        let (was_running, was_down) = (self.faults.is_running(), self.faults.has(FaultKind::Crash));
        let Some(edge) = self.faults.advance() else {
            return;
        };
        match edge.lasts {
            Some(lasts) => {
                let kind = edge.kind;
                note!(warn, self.context, lasts, "{kind} begins");
                self.show(edge.at, Event::Fault { kind, lasts });
            }
            None => note!(warn, self.context, "{} ends", edge.kind),
        }
        if was_running && !self.faults.is_running() {
            self.meter_service(edge.at);
        }
        self.context.partitioned = self.faults.has(FaultKind::Partition);
        match (was_down, self.faults.has(FaultKind::Crash)) {
            (false, true) => self.crash(edge.at),
            (true, false) => self.actor.restart(&mut self.context),
            _ => {}
        }

        let running = self.faults.is_running();
        let attended = running || self.service.is_some();
        self.mailbox.set_attended(attended, self.context.now);
        self.meter_mailbox(edge.at);
        if running != was_running {
            if running && let Some(service) = &mut self.service {
                service.ends = service
                    .ends
                    .saturating_add(edge.at.saturating_sub(self.since))
                    .min(NEVER - 1);
            }
            self.since = edge.at;
            self.answer_questions();
        }
    }

    fn crash(&mut self, at: Nanos) {
        let now = self.context.now;
        let mut began = self.service.take().map(|service| service.began);
        while let Some(envelope) = self.mailbox.evict(now).or_else(|| self.questions.pop(now)) {
            self.show_dropped(&envelope, began.take(), at);
            self.refuse(&envelope, Failure::Crashed);
        }
        self.show_background(at, true);
        self.actor.crash(&mut self.context);
        if let Some(dedupe) = &mut self.context.dedupe {
            dedupe.crash(|request, answer| self.actor.remembers(request, answer));
        }
    }
}
