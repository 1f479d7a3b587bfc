//! One attempt at a request: it is sent, and gets a reply or times out.

use std::task::{Poll, Waker, ready};

use super::{Client, RequestPhase};
use crate::engine::message::{Envelope, Reply, ReplyTo, SlotKey};
use crate::engine::observer::shown;
use crate::engine::slot::ReplySlot;
use crate::engine::{Actor, Attempt, Event, Failure, note};
use crate::value::{HOUR, Nanos};

impl<A: Actor> Client<A> {
    /// Sends the next attempt, and sets its deadline.
    #[inline]
    pub(super) fn send(&mut self, shard: u16, request: &A::Request) {
        if let Some(timeout) = self.crowd.config.timeout {
            let timeout = self.timeout(timeout.0, request);
            self.deadline = self.task.tick().saturating_add(timeout);
        }
        let thread = &self.task.thread;
        thread.digest((shard, self.request_id(), self.attempt, request));
        if thread.is_observed() {
            self.tell_sent(request);
        }
        let repeatable = self.crowd.repeatable && !A::is_question(request);
        self.post(shard, request.clone(), repeatable);
    }

    /// Hands the current attempt to the router.
    #[inline(always)]
    pub(super) fn post(&mut self, shard: u16, request: A::Request, repeatable: bool) {
        // Read later, `attempt` would be loaded with its neighbor, and wait for its own store.
        let attempt = self.attempt;
        self.phase = RequestPhase::Sent;
        self.crowd.router.send(shard, || Envelope {
            from: ReplyTo {
                id: self.request_id(),
                attempt,
                thread: self.task.thread.handle.index as u16,
                key: SlotKey {
                    slot: self.slot,
                    stamp: self.slot().stamp(),
                },
                repeatable,
            },
            request,
            // On the real clock, a batch of overdue requests thus keeps its spacing.
            arrived: self.due,
            deadline: self.deadline,
        });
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

    /// Waits for a reply, and is ready if the attempt times out first.
    #[inline]
    pub(super) fn poll_timeout(&self, waker: &Waker) -> Poll<Failure> {
        ready!(self.task.poll_until(waker, self.deadline));
        self.slot().settle(None);
        Poll::Ready(Failure::TimedOut)
    }

    /// The reply comes from a function, so that it can stay in registers.
    #[inline(always)]
    pub(super) fn end_attempt(&mut self, reply: impl FnOnce() -> Reply<A::Answer>) {
        self.due = self.task.tick();
        if self.task.thread.is_observed() {
            self.tell_heard(&reply());
        }
    }

    #[cold]
    fn tell_sent(&self, sent: &A::Request) {
        let (request, attempt) = (self.request, self.attempt);
        note!(debug, self, request, attempt, "sends: {sent}");
        self.show(self.due, |attempt| Event::Sends(attempt, sent));
    }

    #[cold]
    fn tell_heard(&self, reply: &Reply<A::Answer>) {
        let (request, attempt) = (self.request, self.attempt);
        match reply {
            Ok(answer) => note!(debug, self, request, attempt, "receives: {answer}"),
            Err(failure) => note!(debug, self, request, attempt, "{failure}"),
        }
        self.show(self.now(), |attempt| Event::Hears(attempt, shown(reply)));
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
    let factor = 2_u64.saturating_pow(nth - 1);
    first.saturating_mul(factor).min(most.max(first))
}
