//! A shorter way out than an outlet, for replies that nothing records, delays or remembers.

use crate::engine::line::Lines;
use crate::engine::message::Reply;
use crate::engine::time::Clock;
use crate::engine::{Actor, Desk, Exchange, Roster, TaskId, Ticket};
use crate::value::Nanos;

/// An actor's desk for one batch. It looks up once what an outlet does for every reply.
pub(super) struct Hatch<'a, A: Actor> {
    id: TaskId,
    now: Nanos,
    exchange: &'a Exchange<A>,
    lines: Lines<'a, A::Answer>,
    clock: &'a Clock,
    part: u16,
}

impl<'a, A: Actor> Hatch<'a, A> {
    #[inline(always)]
    pub fn new(id: TaskId, now: Nanos, exchange: &'a Exchange<A>) -> Self {
        Self {
            id,
            now,
            exchange,
            lines: exchange.switchboard.lines(),
            clock: &exchange.stage.clock,
            part: exchange.stage.place.part as u16,
        }
    }
}

impl<A: Actor> Desk<A::Answer> for Hatch<'_, A> {
    #[inline]
    fn now(&self) -> Nanos {
        self.now
    }

    fn id(&self) -> TaskId {
        self.id
    }

    fn roster(&self) -> &Roster {
        &self.exchange.stage.setting.roster
    }

    #[inline(always)]
    fn reply(&mut self, ticket: Ticket, reply: Reply<A::Answer>) {
        if ticket.from.part == self.part {
            self.lines.deliver(ticket.from.wait(), reply, self.clock);
        } else {
            std::hint::cold_path();
            self.exchange
                .reply_elsewhere(ticket.from.part, ticket.from.wait(), reply);
        }
    }
}
