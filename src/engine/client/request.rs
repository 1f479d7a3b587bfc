//! A client's request from start to end: it thinks, then waits for its call.

use std::task::{Poll, Waker, ready};

use super::Client;
use crate::engine::call::{CallState, CallStatus, Sender};
use crate::engine::jobs::Instance;
use crate::engine::message::Reply;
use crate::engine::{Behavior, Failure, RequestId};
use crate::value::NEVER;

impl<A: Behavior> Client<A> {
    /// The shard that the current or last request went to.
    pub fn shard(&self) -> u16 {
        self.call.replica()
    }

    /// Has a ready client think, and then send a request. Without a `shard`, the crowd's `route` chooses
    /// one. When this is ready, or else when the task is woken, [`poll_request`](Self::poll_request) goes on.
    #[inline(always)]
    pub fn start_request(
        &mut self,
        waker: &Waker,
        shard: Option<u16>,
        request: A::Request,
    ) -> Poll<()> {
        if !self.crowd.is_plain {
            std::hint::cold_path();
            self.postpone(self.thought);
            return self.poll_ready(waker);
        }
        self.begin(shard, &request);
        let (call, sender) = self.split();
        call.send_plainly(&sender, request);
        self.task.park(waker);
        Poll::Pending
    }

    /// Goes on with a request until it ends.
    #[inline(always)]
    pub fn poll_request(
        &mut self,
        waker: &Waker,
        shard: Option<u16>,
        request: impl Fn() -> A::Request,
    ) -> Poll<Reply<A::Answer>> {
        let refusal = match self.task.waiter.mail.take() {
            Some(Ok(answer)) => {
                self.due = self.task.tick();
                if !self.crowd.is_plain && self.crowd.site.follows_attempts() {
                    std::hint::cold_path();
                    let (call, sender) = self.split();
                    call.end_attempts(&sender, answer.clone());
                }
                let id = self.request_id();
                self.call.succeed(&self.crowd.site, || id, self.due);
                return Poll::Ready(Ok(answer));
            }
            Some(Err(failure)) => Some(failure),
            None => None,
        };
        std::hint::cold_path();
        self.poll_failure(waker, shard, &request(), refusal)
            .map(Err)
    }

    /// Goes on with a request that has no answer, but perhaps a refusal.
    #[inline(never)]
    fn poll_failure(
        &mut self,
        waker: &Waker,
        shard: Option<u16>,
        request: &A::Request,
        refusal: Option<Failure>,
    ) -> Poll<Failure> {
        let is_new = !self.call.is_under_way();
        if is_new {
            ready!(self.poll_ready(waker));
            self.begin(shard, request);
            self.finish_thinking();
        }
        let (call, mut sender) = self.split();
        let mut status = match is_new {
            true => call.start(&mut sender, request),
            false => call.advance(&mut sender, request, refusal),
        };
        loop {
            match status {
                CallStatus::Waits(until) => ready!(self.task.poll_until(waker, until)),
                CallStatus::Failed(failure) => {
                    self.due = self.now();
                    return Poll::Ready(failure);
                }
            }
            let (call, mut sender) = self.split();
            status = call.advance(&mut sender, request, None);
        }
    }

    fn finish_thinking(&mut self) {
        if self.thought > 0 {
            self.task.thread.timer_fired(self.due);
        }
        // For the next request. Drawn here, its slow logarithm overlaps with the sending.
        self.thought = self.crowd.think.draw(&mut self.task.random);
    }

    #[inline(always)]
    fn begin(&mut self, shard: Option<u16>, request: &A::Request) {
        let (site, random) = (&self.crowd.site, &mut self.task.random);
        let shard = shard.unwrap_or_else(|| site.choose(Instance::default(), || self.home, random));
        self.request += 1;
        self.call = CallState::new::<A>(request, shard, self.due);
    }

    #[inline(always)]
    pub(super) fn split(&mut self) -> (&mut CallState, Sender<'_, A>) {
        let id @ RequestId { client, .. } = self.request_id();
        let sender = Sender {
            site: &self.crowd.site,
            instance: Instance::default(),
            id,
            origin: client,
            cause: None,
            deadline: NEVER,
            earliest: 0,
            tried: None,
            slot: &self.task.waiter.mail,
            slot_number: self.slot,
            random: &mut self.task.random,
        };
        (&mut self.call, sender)
    }
}
