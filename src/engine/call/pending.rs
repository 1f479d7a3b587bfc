//! The calls and messages of a job.

use std::rc::Rc;
use std::task::{Poll, Waker, ready};

use super::candidates::Tried;
use super::state::kind_of;
use super::{CallSite, CallState, CallStatus, Sender};
use crate::engine::jobs::JobTimer;
use crate::engine::message::{Envelope, Reply, ReplyTo, RequestFlags, SlotKey};
use crate::engine::slot::JobSlot;
use crate::engine::{Behavior, Event, JobContext, RequestId, note};
use crate::value::NEVER;

/// Which replica gets a call.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum ReplicaChoice {
    /// The route chooses one for each attempt.
    Routed,
    /// The same, but for the first attempt.
    First(u16),
    Only(u16),
}

impl<A: Behavior> CallSite<A> {
    /// The replica for the first attempt of a job's call.
    #[inline]
    pub fn first_replica(&self, caller: &JobContext, choice: ReplicaChoice) -> u16 {
        let identity = &*caller.identity;
        match choice {
            ReplicaChoice::Routed => {
                let random = &mut identity.random.borrow_mut();
                self.choose_healthy(identity.id, identity.instance.get(), random)
            }
            ReplicaChoice::First(replica) | ReplicaChoice::Only(replica) => replica,
        }
    }

    /// Sends a message once, and waits for nothing.
    pub fn post(&self, caller: &JobContext, choice: ReplicaChoice, request: A::Request) {
        if caller.identity.is_crashing.get() {
            return;
        }
        let (thread, replica) = (self.thread(), self.first_replica(caller, choice));
        let client = caller.identity.id;
        let from = ReplyTo {
            id: RequestId {
                client,
                number: caller.identity.next_call(),
            },
            origin: caller.origin_id(),
            attempt: 1,
            thread: thread.handle.index as u16,
            key: SlotKey::NONE,
            flags: RequestFlags::new(false, A::is_long_poll(&request)),
        };
        thread.digest((replica, from.id, &request));
        if let Some(kind) = kind_of::<A>(&request).filter(|_| self.is_measuring(caller.now())) {
            self.count(kind, caller.now(), |it| it.posted += 1);
        }
        if thread.is_observed() {
            note!(
                debug,
                caller,
                origin = caller.origin(),
                request = from.id.number,
                to = %thread.setup.names.name(self.task_of(replica)),
                "sends one way: {request}"
            );
            let event = Event::Posts(from.as_attempt(), &request, caller.cause.as_ref());
            thread.show(client, caller.now(), event);
        }
        self.router.send(replica, || Envelope {
            from,
            request,
            arrived: caller.now(),
            times_out: NEVER,
            deadline: NEVER,
        });
    }

    /// Begins a call by its policy. It must then be [polled](PendingCall::poll), and dropping it cancels it.
    #[inline(always)]
    pub fn call<'a>(
        &'a self,
        caller: &'a JobContext,
        choice: ReplicaChoice,
        request: &'a A::Request,
    ) -> PendingCall<'a, A> {
        let (it, replica) = (&*caller.identity, self.first_replica(caller, choice));
        PendingCall {
            caller,
            site: self,
            request,
            number: it.next_call(),
            tried: (!matches!(choice, ReplicaChoice::Only(_))).then(Tried::default),
            is_new: true,
            call: CallState::new::<A>(request, replica, caller.now()),
            slot: self.router.slots.acquire(),
            timer: JobTimer::new(&it.scheduler),
        }
    }
}

pub(crate) struct PendingCall<'a, A: Behavior> {
    caller: &'a JobContext,
    site: &'a CallSite<A>,
    request: &'a A::Request,
    /// Counts the caller's calls.
    number: u64,
    /// `None` if all attempts go to one replica.
    tried: Option<Tried>,
    /// Whether it has yet to be sent.
    is_new: bool,
    call: CallState,
    slot: Rc<JobSlot<A::Answer>>,
    timer: JobTimer<'a>,
}

impl<A: Behavior> PendingCall<'_, A> {
    #[inline(always)]
    pub fn poll(&mut self, waker: &Waker) -> Poll<Reply<A::Answer>> {
        let request = self.request;
        let mut refusal = match self.slot.replies.take() {
            Some(Ok(answer)) => return Poll::Ready(Ok(self.succeed(answer))),
            Some(Err(failure)) => Some(failure),
            None => None,
        };
        self.slot.waker.borrow_mut().clone_from(waker);
        loop {
            let status = match std::mem::take(&mut self.is_new) {
                true => self.with_sender(|call, sender| call.start(sender, request)),
                false => {
                    self.with_sender(|call, sender| call.advance(sender, request, refusal.take()))
                }
            };
            match status {
                CallStatus::Waits(until) => ready!(self.timer.poll_until(waker, until)),
                CallStatus::Failed(failure) => {
                    (self.caller.identity.scheduler).set_now(self.site.thread().now());
                    self.caller.identity.last_failure.set(Some(failure));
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
            origin: self.caller.origin_id(),
            tried: self.tried.as_mut(),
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

impl<A: Behavior> Drop for PendingCall<'_, A> {
    #[inline]
    fn drop(&mut self) {
        if self.call.is_under_way() {
            self.end_early();
        }
        self.site.router.slots.release(Rc::clone(&self.slot));
    }
}
