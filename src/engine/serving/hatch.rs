//! A shorter way out than an outlet, for replies that nothing records, delays or remembers.

use tracing::level_filters::LevelFilter;

use crate::engine::message::Reply;
use crate::engine::router::Replies;
use crate::engine::{Actor, Context, Names, Responder, TaskId};
use crate::value::Nanos;

/// A hatch is used only up to this log level, which leaves the actor's log lines out of its code.
pub(super) const LOUDEST: LevelFilter = LevelFilter::WARN;

/// An actor's context for one batch.
pub(super) struct Hatch<'a, A: Actor> {
    pub id: TaskId,
    pub now: Nanos,
    pub replies: Replies<'a, A>,
}

impl<A: Actor> Context<A::Answer> for Hatch<'_, A> {
    #[inline]
    fn now(&self) -> Nanos {
        self.now
    }

    fn id(&self) -> TaskId {
        self.id
    }

    fn names(&self) -> &Names {
        &self.replies.router.thread.setup.names
    }

    fn log_level(&self) -> LevelFilter {
        LOUDEST
    }

    #[inline(always)]
    fn reply(&mut self, responder: Responder, reply: Reply<A::Answer>) {
        self.replies.send(responder.from, reply);
    }
}
