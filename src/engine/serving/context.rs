//! An actor's way out: replies pass dedupe, the digest, the log and the network here.

use std::rc::Rc;

use super::dedupe::Dedupe;
use super::network::InFlight;
use crate::engine::message::{Reply, ReplyTo};
use crate::engine::observer::shown;
use crate::engine::{
    Actor, Content, Context, Event, Names, Responder, Router, TaskId, Transit, note,
};
use crate::value::Nanos;

/// The context of an actor in a run.
pub(super) struct RunContext<A: Actor> {
    pub id: TaskId,
    pub now: Nanos,
    pub router: Rc<Router<A>>,
    pub dedupe: Option<Dedupe<A::Answer>>,
    /// `None` on a perfect network.
    pub in_flight: Option<InFlight<(ReplyTo, Reply<A::Answer>)>>,
    pub partitioned: bool,
    /// Whether every reply of the run gets through at once, and unwatched.
    pub is_direct: bool,
}

impl<A: Actor> Context<A::Answer> for RunContext<A> {
    #[inline]
    fn now(&self) -> Nanos {
        self.now
    }

    fn id(&self) -> TaskId {
        self.id
    }

    fn names(&self) -> &Names {
        &self.router.thread.setup.names
    }

    #[inline(always)] // Keeps the responder and the reply in registers.
    fn reply(&mut self, responder: Responder, reply: Reply<A::Answer>) {
        if responder.from.repeatable || !self.is_direct {
            std::hint::cold_path();
            return self.settle(responder, reply);
        }
        self.digest(&responder, &reply);
        self.router.replies().send(responder.from, reply);
    }
}

impl<A: Actor> RunContext<A> {
    /// Remembers a reply if its request may come again, and sends it to every copy so far.
    #[inline(never)]
    fn settle(&mut self, responder: Responder, reply: Reply<A::Answer>) {
        if responder.from.repeatable
            && let Some(dedupe) = &mut self.dedupe
        {
            for copy in dedupe.record(&responder.from, &reply) {
                self.send(copy, reply.clone());
            }
        }
        self.send(responder, reply);
    }

    /// Puts a reply on the network.
    pub fn send(&mut self, responder: Responder, reply: Reply<A::Answer>) {
        self.digest(&responder, &reply);
        let is_lost = self.partitioned || self.in_flight.as_mut().is_some_and(InFlight::loses);
        (self.router.thread).if_observed(|| self.tell_sent(&responder, &reply, is_lost));
        match &mut self.in_flight {
            _ if is_lost => {}
            Some(in_flight) => in_flight.send((responder.from, reply), self.now),
            None => self.router.replies().send(responder.from, reply),
        }
    }

    #[inline(always)]
    fn digest(&self, responder: &Responder, reply: &Reply<A::Answer>) {
        let thread = &self.router.thread;
        thread.digest((responder.id(), responder.attempt(), reply));
    }

    /// Delivers the next reply in flight.
    #[inline(never)]
    pub fn land(&mut self) {
        if let Some(packet) = self.in_flight.as_mut().and_then(InFlight::land) {
            let transit = packet.transit();
            let (to, reply) = packet.message;
            (self.router.thread).if_observed(|| self.show_reply(&to, &reply, transit));
            self.router.replies().send(to, reply);
        }
    }

    #[cold]
    fn tell_sent(&self, responder: &Responder, reply: &Reply<A::Answer>, is_lost: bool) {
        let kept = self.now - responder.handled;
        match reply {
            Ok(answer) => note!(
                debug,
                self => responder,
                queued = responder.handled.saturating_sub(responder.arrived + responder.service),
                served = responder.service,
                synced = A::SYNCS.then_some(kept),
                waited = (!A::SYNCS && kept > 0).then_some(kept),
                "answers: {answer}"
            ),
            Err(failure) => note!(debug, self => responder, "{failure}"),
        }
        let event = Event::Replies(responder.from.as_attempt(), responder.handled);
        self.router.thread.show(self.id, self.now, event);
        let transit = Transit::since(self.now);
        if is_lost {
            note!(debug, self => responder, "the reply is lost");
            self.show_reply(&responder.from, reply, transit.lost());
        } else if self.in_flight.is_none() {
            self.show_reply(&responder.from, reply, transit);
        }
    }

    fn show_reply(&self, to: &ReplyTo, reply: &Reply<A::Answer>, transit: Transit) {
        let event = Event::Message(to.as_attempt(), transit, Content::Reply(shown(reply)));
        self.router.thread.show(self.id, self.now, event);
    }
}
