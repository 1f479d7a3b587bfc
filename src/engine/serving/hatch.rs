//! A shorter way out than an outlet, for replies that nothing records, delays or remembers.

use tracing::level_filters::LevelFilter;

use crate::engine::exchange::Replies;
use crate::engine::message::Reply;
use crate::engine::{Actor, Desk, Roster, TaskId, Ticket};
use crate::value::Nanos;

/// A hatch is used only up to this log level, which leaves the actor's log lines out of its code.
pub(super) const LOUDEST: LevelFilter = LevelFilter::WARN;

/// An actor's desk for one batch.
pub(super) struct Hatch<'a, A: Actor> {
    pub id: TaskId,
    pub now: Nanos,
    pub replies: Replies<'a, A>,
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
        &self.replies.exchange.stage.setting.roster
    }

    fn log_level(&self) -> LevelFilter {
        LOUDEST
    }

    #[inline(always)]
    fn reply(&mut self, ticket: Ticket, reply: Reply<A::Answer>) {
        self.replies.send(ticket.from, reply);
    }
}
