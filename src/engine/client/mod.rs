//! A task that asks one actor, one request at a time, and keeps a schedule.
//!
//! It is a shortcut for the largest crowds. It makes the same calls as a job, in half the memory, but
//! must be polled by hand.

mod crowd;
mod request;

use std::rc::Rc;
use std::task::{Poll, Waker};

pub(super) use self::crowd::Crowd;
use super::call::CallState;
use super::slot::ReplySlot;
use super::{Behavior, LogSource, LogStamp, RandomStream, RequestId, Task, TaskId, Violation};
use crate::value::{MILLISECOND, NEVER, Nanos};

/// How long a client rests after a failed visit or game, so that failing takes time.
pub(crate) const REST: Nanos = MILLISECOND;

/// One member of a crowd. The run ends when the last one is dropped.
///
/// A client keeps its own schedule: [`due`](Self::due) is when its next action should happen. On
/// the real clock it may be running later than that, and the difference counts as latency.
pub(crate) struct Client<A: Behavior> {
    task: Task<ReplySlot<A::Answer>>,
    crowd: Rc<Crowd<A>>,
    due: Nanos,
    /// How long it thinks before its next request.
    thought: Nanos,
    /// The number of the current or last request.
    request: u64,
    call: CallState,
    slot: u32,
    /// Its own shard.
    home: u16,
}

impl<A: Behavior> Client<A> {
    /// A member that begins at its `arrival`, or else after the crowd's `start` delay.
    pub(super) fn new(crowd: &Rc<Crowd<A>>, id: TaskId, arrival: Option<Nanos>) -> Self {
        let mut task = Task::awaited(&crowd.site.router.thread, id);
        let due = arrival.unwrap_or_else(|| crowd.start.draw(&mut task.random));
        let slot = crowd.site.router.slots.connect(&task.waiter);
        crowd.presence.join();
        Self {
            thought: crowd.think.draw(&mut task.random),
            request: 0,
            call: CallState::NONE,
            slot,
            home: crowd.site.home_of(id.index()),
            task,
            crowd: Rc::clone(crowd),
            due,
        }
    }

    pub fn id(&self) -> TaskId {
        self.task.id()
    }

    pub fn now(&self) -> Nanos {
        self.task.now()
    }

    pub fn due(&self) -> Nanos {
        self.due
    }

    pub fn random(&mut self) -> &mut RandomStream {
        &mut self.task.random
    }

    /// The current or last request.
    pub fn request_id(&self) -> RequestId {
        RequestId {
            client: self.id(),
            number: self.request,
        }
    }

    /// When the current or last request was due to be sent.
    pub fn request_due(&self) -> Nanos {
        self.call.began
    }

    /// A violation that this client saw just now, at its last request.
    pub fn violation(&self, message: impl Into<String>) -> Violation {
        let request = Some(self.request).filter(|&number| number > 0);
        self.task.violation(request, message)
    }

    /// Puts the next action off, without waiting yet.
    pub fn postpone(&mut self, delay: Nanos) {
        self.due = self.due.saturating_add(delay).min(NEVER - 1);
    }

    /// Puts the next action off after a failed visit.
    pub(super) fn rest(&mut self) {
        self.postpone(REST);
    }

    /// Ready when the next action is due.
    #[inline]
    pub fn poll_ready(&self, waker: &Waker) -> Poll<()> {
        self.task.poll_until(waker, self.due)
    }

    /// Reads the clock, for a loop that would otherwise never see time pass.
    pub(super) fn catch_up(&mut self) {
        self.due = self.due.max(self.task.tick());
    }
}

impl<A: Behavior> LogSource for Client<A> {
    fn log_stamp(&self) -> LogStamp<'_> {
        self.task.thread.log_stamp(self.id())
    }
}

impl<A: Behavior> Drop for Client<A> {
    fn drop(&mut self) {
        self.crowd.site.router.slots.disconnect(self.slot);
        if self.call.is_under_way() {
            let (call, sender) = self.split();
            call.abandon(&sender);
        }
        self.crowd.presence.leave(self.now());
        self.task
            .thread
            .blame_stall(|message| self.violation(message));
    }
}
