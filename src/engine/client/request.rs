//! A request from start to end: think, send, wait, back off, try again.

use std::future::poll_fn;
use std::task::{Poll, Waker, ready};

use super::attempt::doubled;
use super::{Client, RequestPhase};
use crate::engine::message::Reply;
use crate::engine::{Actor, Failure};
use crate::value::{HOUR, MILLISECOND, Nanos};

impl<A: Actor> Client<A> {
    /// Thinks, then sends a request to a shard until it is answered or out of retries.
    #[inline(always)]
    pub fn request(
        &mut self,
        shard: u16,
        request: A::Request,
    ) -> impl Future<Output = Reply<A::Answer>> {
        self.postpone(self.thought);
        poll_fn(
            #[inline(always)]
            move |context| self.poll_request(context.waker(), shard, &request),
        )
    }

    /// The one retry loop.
    #[inline(always)]
    fn poll_request(
        &mut self,
        waker: &Waker,
        shard: u16,
        request: &A::Request,
    ) -> Poll<Reply<A::Answer>> {
        loop {
            if self.phase != RequestPhase::Sent {
                ready!(self.poll_ready(waker));
                if self.phase == RequestPhase::Idle {
                    self.begin(request);
                }
                self.send(shard, request);
            }
            let reply = ready!(self.poll_reply(waker));
            match reply {
                Ok(_) => self.succeed(),
                Err(failure) if self.will_retry(request, failure) => continue,
                Err(_) => {}
            }
            (self.phase, self.kind) = (RequestPhase::Idle, None);
            self.task.thread.ended.update(|ended| ended + 1);
            return Poll::Ready(reply);
        }
    }

    #[inline(always)]
    fn begin(&mut self, request: &A::Request) {
        if self.thought > 0 {
            self.task.thread.timer_fired(self.due);
        }
        // For the next request. Drawn here, its slow logarithm overlaps with the sending.
        self.thought = self.crowd.config.think.draw(&mut self.task.random);
        self.kind = (!A::is_question(request)).then(|| A::kind(request) as u16);
        self.request += 1;
        self.request_due = self.due;
        (self.attempt, self.refusals) = (1, 0);
    }

    #[inline(always)]
    fn succeed(&self) {
        if let Some(kind) = self.kind {
            let meter = &self.crowd.meter;
            meter.answered(kind.into(), self.request_id(), self.request_due, self.due);
        }
    }

    /// Counts a failed attempt, and schedules another if one is left.
    #[cold]
    fn will_retry(&mut self, request: &A::Request, failure: Failure) -> bool {
        let delay = self.retry_delay(request, failure);
        if let Some(kind) = self.kind {
            let meter = &self.crowd.meter;
            meter.failed(
                kind.into(),
                failure,
                delay.is_some(),
                self.request_due,
                self.due,
            );
        }
        let Some(delay) = delay else {
            self.task.thread.failed.update(|failed| failed + 1);
            return false;
        };
        self.postpone(delay);
        self.attempt = self.attempt.saturating_add(1);
        self.phase = RequestPhase::BackingOff;
        true
    }

    /// How long to wait before the next attempt, if there is to be one.
    fn retry_delay(&mut self, request: &A::Request, failure: Failure) -> Option<Nanos> {
        let config = &self.crowd.config;
        match (A::is_question(request), failure) {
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
