//! An actor's way out: replies pass dedupe, the digest, the log and the network here.

use std::rc::Rc;

use super::dedupe::Dedupe;
use super::network::InFlight;
use crate::engine::message::{Reply, ReplyTo, SlotKey};
use crate::engine::observer::shown;
use crate::engine::{
    Behavior, Content, Event, Failure, LogSource, LogStamp, Responder, Router, TaskId, Transit,
    note,
};
use crate::value::Nanos;

pub(super) struct Outbox<A: Behavior> {
    pub id: TaskId,
    pub now: Nanos,
    pub router: Rc<Router<A>>,
    pub dedupe: Option<Dedupe<A::Answer>>,
    /// `None` on a perfect network.
    pub in_flight: Option<InFlight<(ReplyTo, Reply<A::Answer>)>>,
    /// Whether a service is served, as its router tells too.
    pub is_service: bool,
    pub partitioned: bool,
    /// Whether no network, partition or observer lies between the actor and its clients.
    pub is_direct: bool,
}

impl<A: Behavior> LogSource for Outbox<A> {
    fn log_stamp(&self) -> LogStamp<'_> {
        LogStamp {
            time: self.now,
            ..self.router.thread.log_stamp(self.id)
        }
    }
}

impl<A: Behavior> Outbox<A> {
    /// Whether a partition loses a message between the actor and a caller.
    #[inline]
    pub fn is_cut(&self, from: TaskId, to: TaskId) -> bool {
        match self.is_service {
            true => !self.is_direct && self.router.thread.partitions.cut(from, to, self.now),
            false => self.partitioned,
        }
    }

    /// Whether messages to and from this caller need no network, since it is the actor itself.
    #[inline]
    pub fn is_own(&self, caller: TaskId) -> bool {
        self.is_service && caller == self.id
    }

    /// Remembers a reply if its request may come again, and sends it to every copy so far.
    #[inline(always)]
    pub fn reply<const PLAIN: bool>(&mut self, responder: &Responder, reply: Reply<A::Answer>) {
        if !PLAIN
            && self.is_service
            && responder.from.key != SlotKey::NONE
            && !responder.from.flags.is_long_poll()
        {
            match reply {
                Err(Failure::Crashed) => self.router.count_cut_short(responder, self.now),
                _ => (self.router).count_response(responder, reply.is_err(), self.now),
            }
        }
        if !PLAIN && responder.from.flags.is_repeatable() {
            return self.reply_to_all_copies(responder, reply);
        }
        self.send::<PLAIN>(responder, reply);
    }

    #[cold]
    fn reply_to_all_copies(&mut self, responder: &Responder, reply: Reply<A::Answer>) {
        let copies = (self.dedupe.as_mut()).map(|dedupe| dedupe.record(&responder.from, &reply));
        for copy in copies.into_iter().flatten() {
            self.send::<false>(&copy, reply.clone());
        }
        self.send::<false>(responder, reply);
    }

    #[inline(always)]
    pub fn send<const PLAIN: bool>(&mut self, responder: &Responder, reply: Reply<A::Answer>) {
        if !PLAIN && responder.from.key == SlotKey::NONE {
            return;
        }
        if !PLAIN {
            (self.router.thread).digest((responder.id(), responder.from.attempt, &reply));
        }
        if PLAIN || self.is_direct {
            self.router.reply(responder.from, reply);
        } else {
            self.transmit(responder, reply);
        }
    }

    /// Puts a reply on the network.
    #[cold]
    fn transmit(&mut self, responder: &Responder, reply: Reply<A::Answer>) {
        let caller = responder.id().client;
        let is_remote = !self.is_own(caller);
        let is_lost = is_remote
            && (self.is_cut(self.id, caller)
                || self.in_flight.as_mut().is_some_and(InFlight::loses));
        if self.router.thread.is_observed() {
            self.tell_sent(responder, &reply, is_lost);
        }
        match &mut self.in_flight {
            _ if is_lost => {}
            Some(in_flight) if is_remote => in_flight.send((responder.from, reply), self.now),
            _ => self.router.reply(responder.from, reply),
        }
    }

    /// Delivers the next reply in flight.
    #[inline(never)]
    pub fn land(&mut self) {
        if let Some(((to, reply), transit)) = self.in_flight.as_mut().and_then(InFlight::land) {
            if self.router.thread.is_observed() {
                self.show_reply(&to, &reply, transit);
            }
            self.router.reply(to, reply);
        }
    }

    #[cold]
    fn tell_sent(&self, responder: &Responder, reply: &Reply<A::Answer>, is_lost: bool) {
        let kept = self.now - responder.handled;
        let syncs = self.router.hosting.has_shards();
        match reply {
            Ok(answer) => note!(
                debug,
                self => responder,
                queued = responder.handled.saturating_sub(responder.arrived + responder.service),
                served = responder.service,
                synced = syncs.then_some(kept),
                waited = (!syncs && kept > 0).then_some(kept),
                "answers: {answer}"
            ),
            Err(failure) => note!(debug, self => responder, "{failure}"),
        }
        let event = Event::Replies(responder.from.as_attempt(), responder.handled, shown(reply));
        self.router.thread.show(self.id, self.now, event);
        let transit = Transit::since(self.now);
        if is_lost {
            note!(debug, self => responder, "the reply is lost");
            self.show_reply(&responder.from, reply, transit.lost());
        } else if self.in_flight.is_none() || self.is_own(responder.id().client) {
            self.show_reply(&responder.from, reply, transit);
        }
    }

    fn show_reply(&self, to: &ReplyTo, reply: &Reply<A::Answer>, transit: Transit) {
        let event = Event::Message(to.as_attempt(), transit, Content::Reply(shown(reply)));
        self.router.thread.show(self.id, self.now, event);
    }
}
