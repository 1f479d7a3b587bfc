//! One attempt at a request: it is sent, and gets a reply or times out.

use std::task::{Context, Poll, ready};

use super::{Client, Phase};
use crate::engine::line::Line;
use crate::engine::message::{Address, Envelope, Reply};
use crate::engine::observer::shown;
use crate::engine::{Actor, Attempt, Failure, Sight, note};
use crate::value::{HOUR, NEVER, Nanos};

impl<A: Actor> Client<A> {
    /// Sends the next attempt, and sets its deadline.
    #[inline(always)]
    pub(super) fn send(&mut self, actor: u16, request: &A::Request) {
        self.deadline = self.crowd.config.timeout.map_or(NEVER, |timeout| {
            let patience = self.patience(timeout.0, request);
            self.task.tick().saturating_add(patience)
        });
        let stage = &self.task.stage;
        stage.digest((actor, self.request_id(), self.attempt, request));
        stage.aside(|| self.tell_sent(request));
        let repeatable = self.crowd.repeatable && !A::is_question(request);
        self.post(actor, || request.clone(), repeatable);
    }

    /// Leaves the current attempt for its actor.
    #[inline(always)]
    pub(super) fn post(&mut self, actor: u16, request: impl Fn() -> A::Request, repeatable: bool) {
        // Read later, `attempt` would be loaded with its neighbor, and wait for its own store.
        let attempt = self.attempt;
        self.phase = Phase::Sent(A::meter(&request()).map(|kind| kind as u8));
        self.crowd.exchange.send(actor.into(), || Envelope {
            from: Address {
                id: self.request_id(),
                attempt,
                part: self.task.stage.place.part as u16,
                line: self.line,
                stamp: self.line().stamp(),
                repeatable,
            },
            request: request(),
            // On the real clock, a batch of overdue requests thus keeps its spacing.
            arrived: self.due,
            deadline: self.deadline,
        });
    }

    /// How long the current attempt may take. A question is asked until it is answered, so its
    /// timeout doubles with each attempt: one below the round trip would never hear an answer.
    #[inline(always)]
    fn patience(&self, timeout: Nanos, request: &A::Request) -> Nanos {
        if !A::is_question(request) {
            return timeout;
        }
        // At least half of all round trips take less than twice their mean.
        let one_way = self.task.stage.setting.plan.network.delay.mean();
        doubled(timeout, self.attempt, HOUR.max(one_way.saturating_mul(4)))
    }

    #[inline(always)]
    pub(super) fn line(&self) -> &Line<A::Answer> {
        &self.task.sleeper.mail
    }

    pub(super) fn poll_reply(&mut self, context: &Context) -> Poll<Reply<A::Answer>> {
        let reply = match self.line().take() {
            Some(reply) => reply,
            None => Err(ready!(self.poll_timeout(context))),
        };
        self.end_attempt(|| reply.clone());
        Poll::Ready(reply)
    }

    /// Returns the time. The reply comes from a function, so that it can stay in registers.
    #[inline(always)]
    pub(super) fn end_attempt(&mut self, reply: impl FnOnce() -> Reply<A::Answer>) -> Nanos {
        let now = self.task.tick();
        self.due = now;
        self.task.stage.aside(|| self.tell_heard(&reply()));
        now
    }

    #[cold]
    pub(super) fn poll_timeout(&self, context: &Context) -> Poll<Failure> {
        ready!(self.task.poll_until(context, self.deadline));
        self.line().settle(None);
        Poll::Ready(Failure::TimedOut)
    }

    #[cold]
    fn tell_sent(&self, sent: &A::Request) {
        let (request, attempt) = (self.request, self.attempt);
        note!(debug, self, request, attempt, "sends: {sent}");
        self.show(self.due, |attempt| Sight::Sends(attempt, sent));
    }

    #[cold]
    fn tell_heard(&self, reply: &Reply<A::Answer>) {
        let (request, attempt) = (self.request, self.attempt);
        match reply {
            Ok(answer) => note!(debug, self, request, attempt, "receives: {answer}"),
            Err(failure) => note!(debug, self, request, attempt, "{failure}"),
        }
        self.show(self.now(), |attempt| Sight::Hears(attempt, shown(reply)));
    }

    fn show<'a>(&self, at: Nanos, sight: impl FnOnce(Attempt) -> Sight<'a>) {
        let attempt = Attempt {
            request: self.request_id(),
            number: self.attempt,
        };
        self.task.stage.show(self.id(), at, sight(attempt));
    }
}

/// The `nth` of a series that starts at `first`, and doubles until it reaches `most`.
pub(super) fn doubled(first: Nanos, nth: u32, most: Nanos) -> Nanos {
    first
        .saturating_mul(2_u64.saturating_pow(nth - 1))
        .min(most.max(first))
}
