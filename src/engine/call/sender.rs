//! Whoever makes a call, as far as that call needs to know.

use std::fmt::Display;

use super::CallSite;
use super::candidates::Tried;
use crate::engine::jobs::Instance;
use crate::engine::message::{Envelope, Reply, ReplyTo, RequestFlags, SlotKey};
use crate::engine::observer::shown;
use crate::engine::slot::{ReplySlot, Role};
use crate::engine::{
    Attempt, Behavior, Event, LogSource, LogStamp, RandomStream, RequestId, TaskId, note,
};
use crate::value::Nanos;

pub(in crate::engine) struct Sender<'a, A: Behavior> {
    pub site: &'a CallSite<A>,
    pub instance: Instance,
    pub id: RequestId,
    pub origin: TaskId,
    /// The request that the call is made for, if an actor makes it.
    pub cause: Option<&'a Attempt>,
    /// The deadline that came with that request.
    pub deadline: Nanos,
    /// An attempt that was due before this time, as in a pause, leaves only then.
    pub earliest: Nanos,
    /// `None` if all attempts go to one replica, as they must if that has state.
    pub tried: Option<&'a mut Tried>,
    pub slot: &'a ReplySlot<A::Answer>,
    pub slot_number: u32,
    pub random: &'a mut RandomStream,
}

/// An attempt as it leaves.
#[derive(Clone, Copy)]
pub(in crate::engine) struct Departure {
    pub role: Role,
    pub number: u32,
    pub replica: u16,
    pub due: Nanos,
    pub times_out: Nanos,
    pub deadline: Nanos,
    pub repeatable: bool,
}

impl<A: Behavior> LogSource for Sender<'_, A> {
    fn log_stamp(&self) -> LogStamp<'_> {
        self.site.thread().log_stamp(self.id.client)
    }
}

impl<A: Behavior> Sender<'_, A> {
    pub(super) fn now(&self) -> Nanos {
        self.site.thread().now()
    }

    /// The replica for a retry or a hedge, after a primary attempt that went to `last`.
    pub(super) fn reroute(&mut self, last: u16, request: &A::Request) -> u16 {
        let (site, caller) = (self.site, self.id.client);
        match &mut self.tried {
            None => last,
            // A long poll that has no news yet says nothing against its replica.
            Some(_) if A::is_long_poll(request) => {
                site.choose_healthy(caller, self.instance, self.random)
            }
            Some(tried) => site.choose_untried(caller, self.instance, (tried, last), self.random),
        }
    }

    /// Records an attempt in the digest and the log, and hands it to the router.
    #[inline(always)]
    pub(super) fn send(&self, departure: Departure, request: &A::Request) {
        let thread = self.site.thread();
        thread.digest((departure.replica, self.id, departure.number, request));
        if thread.is_observed() {
            self.tell_sent(departure, request);
        }
        self.post(departure, request.clone());
    }

    #[inline(always)]
    pub(super) fn post(&self, departure: Departure, request: A::Request) {
        let stamp = self.slot.open(departure.role);
        let from = ReplyTo {
            id: self.id,
            origin: self.origin,
            attempt: departure.number,
            thread: self.site.thread().handle.index as u16,
            key: SlotKey {
                slot: self.slot_number,
                stamp,
            },
            flags: RequestFlags::new(departure.repeatable, A::is_long_poll(&request)),
        };
        self.site.router.send(departure.replica, move || Envelope {
            from,
            request,
            // On the real clock, a batch of overdue requests thus keeps its spacing.
            arrived: departure.due,
            times_out: departure.times_out,
            deadline: departure.deadline,
        });
    }

    #[cold]
    fn tell_sent(&self, departure: Departure, request: &A::Request) {
        let (names, attempt) = (&self.site.thread().setup.names, departure.number);
        let to = || tracing::field::display(names.name(self.site.task_of(departure.replica)));
        note!(
            debug,
            self,
            origin = names.origin(self.origin, self.id.client),
            request = self.id.number,
            attempt,
            to = self.site.router.hosting.is_service().then(to),
            "sends: {request}"
        );
        let event = Event::Sends(self.attempt(attempt), request, self.cause);
        self.show(departure.due, event);
    }

    /// Tells how an attempt ended. Without a reply, it was canceled.
    #[cold]
    pub(super) fn tell_end(&self, number: u32, reply: Option<&Reply<A::Answer>>) {
        let attempt = self.attempt(number);
        match reply {
            Some(Ok(answer)) => self.tell(number, format_args!("receives: {answer}")),
            Some(Err(failure)) => self.tell(number, failure),
            None => self.tell(number, "no longer waits for this attempt"),
        }
        let event = reply.map_or(Event::Cancels(attempt), |it| {
            Event::Hears(attempt, shown(it))
        });
        self.show(self.now(), event);
    }

    #[cold]
    pub(super) fn tell(&self, attempt: u32, what: impl Display) {
        let names = &self.site.thread().setup.names;
        let origin = || names.origin(self.origin, self.id.client);
        note!(
            debug,
            self,
            origin = origin(),
            request = self.id.number,
            attempt,
            "{what}"
        );
    }

    fn attempt(&self, number: u32) -> Attempt {
        Attempt {
            request: self.id,
            number,
            origin: self.origin,
        }
    }

    fn show(&self, at: Nanos, event: Event<'_>) {
        self.site.thread().show(self.id.client, at, event);
    }
}
