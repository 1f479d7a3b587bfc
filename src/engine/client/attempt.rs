//! One attempt at a request: it is sent, and gets a reply or times out.

use super::{Client, RequestPhase};
use crate::engine::message::{Envelope, Reply, ReplyTo};
use crate::engine::observer::shown;
use crate::engine::slot::ReplySlot;
use crate::engine::{Actor, Attempt, Event, note};
use crate::value::{HOUR, NEVER, Nanos};

impl<A: Actor> Client<A> {
    /// Sends the next attempt, and sets its deadline.
    #[inline(always)]
    pub(super) fn send(&mut self, shard: u16, request: &A::Request) {
        self.deadline = self.crowd.config.timeout.map_or(NEVER, |timeout| {
            let timeout = self.timeout(timeout.0, request);
            self.task.tick().saturating_add(timeout)
        });
        let (thread, attempt) = (&self.task.thread, self.attempt);
        thread.digest((shard, self.request_id(), attempt, request));
        if thread.is_observed() {
            self.tell_sent(&request.clone());
        }
        let envelope = || Envelope {
            from: ReplyTo {
                id: self.request_id(),
                attempt,
                thread: thread.handle.index as u16,
                slot: self.slot,
                stamp: self.slot().stamp(),
                repeatable: self.crowd.repeatable && !A::is_question(request),
            },
            request: request.clone(),
            // On the real clock, a batch of overdue requests thus keeps its spacing.
            arrived: self.due,
            deadline: self.deadline,
        };
        self.crowd.router.send(shard, envelope);
        self.phase = RequestPhase::Sent;
    }

    /// How long the current attempt may take. A question is asked until it is answered, so its
    /// timeout doubles with each attempt: one below the round trip would never hear an answer.
    #[inline(always)]
    fn timeout(&self, timeout: Nanos, request: &A::Request) -> Nanos {
        if !A::is_question(request) {
            return timeout;
        }
        // At least half of all round trips take less than twice their mean.
        let one_way = self.task.thread.setup.config.network.delay.mean();
        doubled(timeout, self.attempt, HOUR.max(one_way.saturating_mul(4)))
    }

    #[inline(always)]
    pub(super) fn slot(&self) -> &ReplySlot<A::Answer> {
        &self.task.waiter.mail
    }

    /// Ends the attempt whose reply is in the slot.
    #[inline(always)]
    pub(super) fn end_attempt(&mut self) -> Reply<A::Answer> {
        self.due = self.task.tick();
        if self.task.thread.is_observed() {
            self.tell_heard();
        }
        self.slot().take()
    }

    #[cold]
    fn tell_sent(&self, sent: &A::Request) {
        let (request, attempt) = (self.request, self.attempt);
        note!(debug, self, request, attempt, "sends: {sent}");
        self.show(self.due, |attempt| Event::Sends(attempt, sent));
    }

    #[cold]
    fn tell_heard(&self) {
        let reply = self.slot().peek();
        let (request, attempt) = (self.request, self.attempt);
        match &reply {
            Ok(answer) => note!(debug, self, request, attempt, "receives: {answer}"),
            Err(failure) => note!(debug, self, request, attempt, "{failure}"),
        }
        self.show(self.now(), |attempt| Event::Hears(attempt, shown(&reply)));
    }

    fn show<'a>(&self, at: Nanos, event: impl FnOnce(Attempt) -> Event<'a>) {
        let attempt = Attempt {
            request: self.request_id(),
            number: self.attempt,
        };
        self.task.thread.show(self.id(), at, event(attempt));
    }
}

/// The `nth` of a series that starts at `first`, and doubles until it reaches `most`.
pub(super) fn doubled(first: Nanos, nth: u32, most: Nanos) -> Nanos {
    first
        .saturating_mul(2_u64.saturating_pow(nth - 1))
        .min(most.max(first))
}
