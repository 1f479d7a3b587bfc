//! A job's wait for one of its calls.

use std::future::poll_fn;
use std::rc::Rc;
use std::task::{Poll, Waker, ready};

use super::{CallSite, CallState, CallStatus, Sender};
use crate::engine::jobs::JobTimer;
use crate::engine::message::Reply;
use crate::engine::slot::JobSlot;
use crate::engine::{Actor, JobContext, RequestId};

impl<A: Actor> CallSite<A> {
    /// Makes a call by its policy. Without a `replica`, its route chooses one.
    pub async fn call(
        &self,
        caller: &JobContext,
        replica: Option<u16>,
        request: A::Request,
    ) -> Reply<A::Answer> {
        let (it, site) = (&*caller.identity, self);
        let home = || site.home_of(it.id.index());
        let replica = replica
            .unwrap_or_else(|| site.choose(it.instance.get(), home, &mut it.random.borrow_mut()));
        it.calls.update(|calls| calls + 1);
        let mut pending = PendingCall {
            caller,
            site,
            number: it.calls.get(),
            call: CallState::new::<A>(&request, replica, caller.now()),
            slot: site.router.slots.acquire(),
            timer: JobTimer::new(&it.scheduler),
        };
        let mut status = Some(pending.with_sender(|call, sender| call.start(sender, &request)));
        poll_fn(|context| pending.poll(context.waker(), &request, status.take())).await
    }
}

struct PendingCall<'a, A: Actor> {
    caller: &'a JobContext,
    site: &'a CallSite<A>,
    /// Counts the caller's calls.
    number: u64,
    call: CallState,
    slot: Rc<JobSlot<A::Answer>>,
    timer: JobTimer<'a>,
}

impl<A: Actor> PendingCall<'_, A> {
    /// `status` is that of a call that has just started.
    #[inline(always)]
    fn poll(
        &mut self,
        waker: &Waker,
        request: &A::Request,
        mut status: Option<CallStatus>,
    ) -> Poll<Reply<A::Answer>> {
        let mut refusal = match self.slot.replies.take() {
            Some(Ok(answer)) => return Poll::Ready(Ok(self.succeed(answer))),
            Some(Err(failure)) => Some(failure),
            None => None,
        };
        self.slot.waker.borrow_mut().clone_from(waker);
        loop {
            let advance =
                || self.with_sender(|call, sender| call.advance(sender, request, refusal.take()));
            match status.take().unwrap_or_else(advance) {
                CallStatus::Waits(until) => ready!(self.timer.poll_until(waker, until)),
                CallStatus::Failed(failure) => {
                    (self.caller.identity.scheduler).set_now(self.site.thread().now());
                    return Poll::Ready(Err(failure));
                }
            }
        }
    }

    #[inline(always)]
    fn succeed(&mut self, answer: A::Answer) -> A::Answer {
        let (now, id) = (self.site.thread().clock.tick(), self.id());
        if self.site.follows_attempts() {
            self.with_sender(|call, sender| call.end_attempts(sender, answer.clone()));
        }
        self.call.succeed(self.site, || id, now);
        self.caller.identity.scheduler.set_now(now);
        answer
    }

    /// An answer that has come already still counts, as when a quorum's replies tie.
    #[cold]
    fn end_early(&mut self) {
        match self.slot.replies.take() {
            Some(Ok(answer)) => drop(self.succeed(answer)),
            _ => self.with_sender(|call, sender| call.abandon(sender)),
        }
    }

    fn id(&self) -> RequestId {
        RequestId {
            client: self.caller.identity.id,
            number: self.number,
        }
    }

    #[inline(always)]
    fn with_sender<T>(&mut self, act: impl FnOnce(&mut CallState, &mut Sender<A>) -> T) -> T {
        let (it, cause) = (&*self.caller.identity, self.caller.cause.as_ref());
        let mut sender = Sender {
            site: self.site,
            instance: it.instance.get(),
            id: self.id(),
            origin: cause.map_or(it.id, |cause| cause.origin),
            cause,
            deadline: self.caller.deadline,
            earliest: it.scheduler.now(),
            slot: &self.slot.replies,
            slot_number: self.slot.number,
            random: &mut it.random.borrow_mut(),
        };
        act(&mut self.call, &mut sender)
    }
}

impl<A: Actor> Drop for PendingCall<'_, A> {
    #[inline]
    fn drop(&mut self) {
        if self.call.is_under_way() {
            self.end_early();
        }
        self.site.router.slots.release(Rc::clone(&self.slot));
    }
}
