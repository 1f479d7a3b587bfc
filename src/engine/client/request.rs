//! A request from start to end: think, send, wait, back off, try again.

use std::borrow::Borrow;
use std::future::poll_fn;
use std::task::{Poll, Waker, ready};

use super::attempt::doubled;
use super::{Client, RequestPhase};
use crate::engine::message::Reply;
use crate::engine::{Actor, Failure};
use crate::value::{HOUR, MILLISECOND, Nanos};

impl<A: Actor> Client<A> {
    /// Thinks, then sends a request to a shard until it is answered or out of retries.
    pub fn request(
        &mut self,
        shard: u16,
        request: A::Request,
    ) -> impl Future<Output = Reply<A::Answer>> {
        self.postpone(self.thought);
        poll_fn(move |context| self.poll_request(context.waker(), shard, || &request))
    }

    /// Begins what [`request`](Self::request) does, for a ready client that is polled by hand. When
    /// this is ready, or else when the task is woken, [`poll_request`](Self::poll_request) goes on.
    #[inline(always)]
    pub fn start_request(&mut self, waker: &Waker, shard: u16, request: A::Request) -> Poll<()> {
        if !self.crowd.is_plain {
            std::hint::cold_path();
            self.postpone(self.thought);
            return self.poll_ready(waker);
        }
        self.begin(&request);
        self.post(shard, request, false);
        self.task.park(waker);
        Poll::Pending
    }

    /// Goes on with a request until it ends.
    #[inline(always)]
    pub fn poll_request<R: Borrow<A::Request>>(
        &mut self,
        waker: &Waker,
        shard: u16,
        request: impl Fn() -> R,
    ) -> Poll<Reply<A::Answer>> {
        let refusal = match self.slot().take() {
            Some(Ok(answer)) => {
                self.end_attempt(|| Ok(answer.clone()));
                if let Some(kind) = kind::<A>(request().borrow()) {
                    let (meter, id) = (&self.crowd.meter, || self.request_id());
                    meter.answered(kind.into(), id, self.request_due, self.due);
                }
                self.end();
                return Poll::Ready(Ok(answer));
            }
            Some(Err(failure)) => Some(failure),
            None => None,
        };
        std::hint::cold_path();
        self.keep_trying(waker, shard, request().borrow(), refusal)
            .map(Err)
    }

    /// The one retry loop, for a request that has no answer but perhaps a refusal. It is ready when
    /// that is out of retries.
    #[inline(never)]
    fn keep_trying(
        &mut self,
        waker: &Waker,
        shard: u16,
        request: &A::Request,
        mut refusal: Option<Failure>,
    ) -> Poll<Failure> {
        loop {
            if self.phase != RequestPhase::Sent {
                ready!(self.poll_ready(waker));
                if self.phase == RequestPhase::Idle {
                    self.finish_thinking();
                    self.begin(request);
                }
                self.send(shard, request);
            }
            let failure = match refusal.take() {
                Some(failure) => failure,
                None => ready!(self.poll_timeout(waker)),
            };
            self.end_attempt(|| Err(failure));
            if !self.will_retry(A::is_question(request), failure) {
                self.task.thread.failed.update(|failed| failed + 1);
                self.end();
                return Poll::Ready(failure);
            }
        }
    }

    fn finish_thinking(&mut self) {
        if self.thought > 0 {
            self.task.thread.timer_fired(self.due);
        }
        // For the next request. Drawn here, its slow logarithm overlaps with the sending.
        self.thought = self.crowd.config.think.draw(&mut self.task.random);
    }

    #[inline]
    fn begin(&mut self, request: &A::Request) {
        self.kind = kind::<A>(request);
        self.request += 1;
        self.request_due = self.due;
        (self.attempt, self.refusals) = (1, 0);
    }

    #[inline]
    fn end(&mut self) {
        self.phase = RequestPhase::Idle;
        self.task.thread.ended.update(|ended| ended + 1);
    }

    /// Counts a failed attempt, and schedules another if one is left.
    #[cold]
    fn will_retry(&mut self, is_question: bool, failure: Failure) -> bool {
        let delay = self.retry_delay(is_question, failure);
        if let Some(kind) = self.kind {
            let (meter, retried) = (&self.crowd.meter, delay.is_some());
            meter.failed(kind.into(), failure, retried, self.request_due, self.due);
        }
        let Some(delay) = delay else {
            return false;
        };
        self.postpone(delay);
        self.attempt = self.attempt.saturating_add(1);
        self.phase = RequestPhase::BackingOff;
        true
    }

    /// How long to wait before the next attempt, if there is to be one.
    fn retry_delay(&mut self, is_question: bool, failure: Failure) -> Option<Nanos> {
        let config = &self.crowd.config;
        match (is_question, failure) {
            (false, _) => (u64::from(self.attempt) <= config.retries)
                .then(|| backoff(config.backoff.draw(&mut self.task.random), self.attempt)),
            (true, Failure::TimedOut) => Some(0),
            // These fail at once, so asking again must take time.
            (true, Failure::Crashed | Failure::Rejected) => {
                self.refusals = self.refusals.saturating_add(1);
                Some(backoff(MILLISECOND, self.refusals.into()))
            }
        }
    }
}

/// Which metrics count a request, if any do.
#[inline]
fn kind<A: Actor>(request: &A::Request) -> Option<u16> {
    let kind = (!A::is_question(request)).then(|| A::kind(request))?;
    assert!(
        kind < A::KINDS.len(),
        "`Actor::kind` is past the end of `KINDS`"
    );
    Some(kind as u16)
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
