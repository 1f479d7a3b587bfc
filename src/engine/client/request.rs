//! A request from start to end: think, send, back off, try again.

use std::borrow::Borrow;
use std::future::poll_fn;
use std::task::{Context, Poll, ready};

use super::attempt::doubled;
use super::{Client, RequestPhase};
use crate::engine::message::Reply;
use crate::engine::{Actor, Failure};
use crate::value::{HOUR, MILLISECOND, Nanos};

impl<A: Actor> Client<A> {
    /// Thinks, then sends a request to the `actor`th actor until it is answered or out of retries.
    pub fn request(
        &mut self,
        actor: u16,
        request: A::Request,
    ) -> impl Future<Output = Reply<A::Answer>> {
        self.think();
        poll_fn(move |context| self.poll_request(context, actor, || &request))
    }

    /// Begins what [`request`](Self::request) does, for a ready client that polls by hand. When this
    /// is ready, or else when the task is woken, [`poll_request`](Self::poll_request) goes on with it.
    ///
    /// The request comes from a function, so that each caller gets code for its own kind.
    #[inline(always)]
    pub fn start_request(
        &mut self,
        context: &Context,
        actor: u16,
        request: impl Fn() -> A::Request,
    ) -> Poll<()> {
        debug_assert!(
            self.due <= self.now(),
            "a request is started when the client is ready"
        );
        if !self.crowd.is_prompt {
            std::hint::cold_path();
            self.think();
            // `poll_send` asks this too, but a client that thinks is spared the call.
            ready!(self.poll_ready(context));
            return self.poll_send(context, actor, &request());
        }
        // The same, with nothing to decide.
        self.begin();
        self.post(actor, request, false);
        self.task.park(context);
        Poll::Pending
    }

    /// Goes on with the request that was started, until it ends.
    #[inline(always)]
    pub fn poll_request<R: Borrow<A::Request>>(
        &mut self,
        context: &Context,
        actor: u16,
        request: impl Fn() -> R,
    ) -> Poll<Reply<A::Answer>> {
        let refusal = match self.slot().take() {
            Some(Ok(answer)) => {
                let now = self.end_attempt(|| Ok(answer.clone()));
                self.succeed(A::kind(request().borrow()), now);
                return Poll::Ready(Ok(answer));
            }
            Some(Err(failure)) => Some(failure),
            None => None,
        };
        std::hint::cold_path();
        self.persist(context, actor, request().borrow(), refusal)
            .map(Err)
    }

    /// Goes on with a request that has no answer, but perhaps a refusal. Ready when it is out of
    /// retries.
    #[inline(never)]
    fn persist(
        &mut self,
        context: &Context,
        actor: u16,
        request: &A::Request,
        mut refusal: Option<Failure>,
    ) -> Poll<Failure> {
        loop {
            if let RequestPhase::Sent(_) = self.phase {
                let failure = match refusal.take() {
                    Some(failure) => failure,
                    None => ready!(self.poll_timeout(context)),
                };
                self.end_attempt(|| Err(failure));
                if !self.will_retry(A::kind(request), failure) {
                    return Poll::Ready(failure);
                }
            }
            ready!(self.poll_send(context, actor, request));
        }
    }

    /// Sends a question until it is answered, with no thinking and no limit on retries.
    pub async fn ask(&mut self, actor: u16, question: A::Request) -> A::Answer {
        self.ready().await;
        self.begin();
        let mut pause = MILLISECOND;
        loop {
            self.send(actor, &question);
            match poll_fn(|context| self.poll_reply(context)).await {
                Ok(answer) => {
                    self.succeed(None, self.due);
                    return answer;
                }
                Err(Failure::TimedOut) => {}
                // These fail at once, so asking again must take time.
                Err(Failure::Crashed | Failure::Rejected) => {
                    self.postpone(pause);
                    pause = (pause * 2).min(HOUR);
                    self.ready().await;
                }
            }
            self.attempt = self.attempt.saturating_add(1);
        }
    }

    /// Schedules a new request.
    #[inline(always)]
    fn think(&mut self) {
        self.postpone(self.thought);
    }

    /// Sends the next attempt when it is due. Ready if it has then timed out already: no reply can
    /// be here before this task has yielded.
    #[inline(never)]
    fn poll_send(&mut self, context: &Context, actor: u16, request: &A::Request) -> Poll<()> {
        ready!(self.poll_ready(context));
        if let RequestPhase::Idle = self.phase {
            if self.thought > 0 {
                self.task.thread.timer_fired(self.due);
            }
            // For the next request. Drawn here, its slow logarithm overlaps with the sending.
            self.thought = self.crowd.config.think.draw(&mut self.task.random);
            self.begin();
        }
        self.send(actor, request);
        self.task.poll_until(context, self.deadline)
    }

    #[inline(always)]
    fn begin(&mut self) {
        self.request += 1;
        self.request_due = self.due;
        self.attempt = 1;
    }

    /// Ends the request with its answer. `kind` is its meter.
    #[inline(always)]
    fn succeed(&mut self, kind: Option<usize>, now: Nanos) {
        self.phase = RequestPhase::Idle;
        self.task.thread.ended.update(|ended| ended + 1);
        if let Some(kind) = kind {
            self.crowd
                .meter
                .answered(kind, || self.request_id(), self.request_due, now);
        }
    }

    /// Tallies a failed attempt, and schedules another if one is left.
    #[cold]
    fn will_retry(&mut self, kind: Option<usize>, failure: Failure) -> bool {
        let retry = u64::from(self.attempt) <= self.crowd.config.retries;
        if let Some(kind) = kind {
            self.crowd
                .meter
                .failed(kind, failure, retry, self.request_due, self.due);
        }
        if retry {
            let first = self.crowd.config.backoff.draw(&mut self.task.random);
            self.postpone(backoff(first, self.attempt));
            self.attempt = self.attempt.saturating_add(1);
            self.phase = RequestPhase::BackingOff(kind.map(|kind| kind as u8));
        } else {
            self.phase = RequestPhase::Idle;
            self.task.thread.ended.update(|ended| ended + 1);
            self.task.thread.failed.update(|failed| failed + 1);
        }
        retry
    }
}

/// The wait before the `retry`th retry: `first`, doubled each time, but not past an hour.
fn backoff(first: Nanos, retry: u32) -> Nanos {
    doubled(first, retry, HOUR)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::value::SECOND;

    #[test]
    fn backoff_doubles_up_to_an_hour() {
        let waits = [1, 2, 3, 13, 1000].map(|retry| backoff(SECOND, retry));
        assert_eq!(waits, [SECOND, 2 * SECOND, 4 * SECOND, HOUR, HOUR]);
        assert_eq!(backoff(0, 1000), 0);
    }
}
