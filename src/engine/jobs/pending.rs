//! A job's wait for one of its calls.

use std::rc::Rc;
use std::task::{Poll, Waker, ready};

use super::Caller;
use super::scheduler::JobTimer;
use crate::engine::call::{Call, CallStatus, Sender};
use crate::engine::message::Reply;
use crate::engine::slot::JobSlot;
use crate::engine::{Actor, CallSite, RequestId};

pub(super) struct PendingCall<'a, A: Actor> {
    caller: &'a Caller,
    site: &'a CallSite<A>,
    /// That of the first attempt, if the caller chose it.
    replica: Option<u16>,
    request: A::Request,
    /// Counts the caller's calls.
    number: u64,
    call: Call,
    slot: Rc<JobSlot<A::Answer>>,
    timer: JobTimer<'a>,
}

impl<'a, A: Actor> PendingCall<'a, A> {
    #[inline]
    pub fn new(
        caller: &'a Caller,
        site: &'a CallSite<A>,
        replica: Option<u16>,
        request: A::Request,
    ) -> Self {
        caller.identity.calls.update(|calls| calls + 1);
        Self {
            caller,
            site,
            replica,
            request,
            number: caller.identity.calls.get(),
            call: Call::NONE,
            slot: site.router.slots.acquire(),
            timer: JobTimer::new(&caller.identity.scheduler),
        }
    }

    #[inline]
    pub fn poll(&mut self, waker: &Waker) -> Poll<Reply<A::Answer>> {
        let (it, site) = (&*self.caller.identity, self.site);
        let mut refusal = match self.slot.replies.take() {
            Some(Ok(answer)) => return Poll::Ready(Ok(self.succeed(answer))),
            Some(Err(failure)) => Some(failure),
            None => None,
        };
        if !self.call.is_under_way() {
            let (home, random) = (|| site.home_of(it.id.index()), &mut it.random.borrow_mut());
            let replica =
                (self.replica).unwrap_or_else(|| site.choose(it.instance.get(), home, random));
            self.call = Call::new::<A>(&self.request, replica, it.scheduler.now());
        }
        self.slot.waker.borrow_mut().clone_from(waker);
        loop {
            match self
                .with_sender(|call, sender, request| call.advance(sender, request, refusal.take()))
            {
                CallStatus::Waits(until) => ready!(self.timer.poll_until(waker, until)),
                CallStatus::Failed(failure) => {
                    it.scheduler.set_now(site.thread().now());
                    it.failures.update(|failures| failures + 1);
                    return Poll::Ready(Err(failure));
                }
            }
        }
    }

    #[inline]
    fn succeed(&mut self, answer: A::Answer) -> A::Answer {
        let (now, id) = (self.site.thread().clock.tick(), self.id());
        if self.site.follows_attempts() {
            self.with_sender(|call, sender, _| call.end_attempts(sender, answer.clone()));
        }
        self.call.succeed(self.site, || id, now);
        self.caller.identity.scheduler.set_now(now);
        answer
    }

    fn id(&self) -> RequestId {
        RequestId {
            client: self.caller.identity.id,
            number: self.number,
        }
    }

    #[inline(always)]
    fn with_sender<T>(
        &mut self,
        act: impl FnOnce(&mut Call, &mut Sender<A>, &A::Request) -> T,
    ) -> T {
        let (it, cause) = (&*self.caller.identity, self.caller.cause.as_ref());
        let mut sender = Sender {
            site: self.site,
            instance: it.instance.get(),
            id: self.id(),
            origin: cause.map_or(it.id, |cause| cause.origin),
            cause,
            deadline: self.caller.deadline,
            slot: &self.slot.replies,
            slot_number: self.slot.number,
            random: &mut it.random.borrow_mut(),
        };
        act(&mut self.call, &mut sender, &self.request)
    }
}

impl<A: Actor> Drop for PendingCall<'_, A> {
    #[inline]
    fn drop(&mut self) {
        if self.call.is_under_way() {
            self.with_sender(|call, sender, _| call.abandon(sender));
        }
        self.site.router.slots.release(Rc::clone(&self.slot));
    }
}
