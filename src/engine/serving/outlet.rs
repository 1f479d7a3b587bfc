//! An actor's way out: replies pass dedupe, the digest, the log and the network here.

use std::rc::Rc;

use super::dedupe::Dedupe;
use super::network::Wire;
use crate::engine::message::{Address, Reply};
use crate::engine::observer::shown;
use crate::engine::{Actor, Content, Desk, Exchange, Roster, Sight, TaskId, Ticket, Trip, note};
use crate::value::Nanos;

/// The desk of an actor in a run.
pub(super) struct Outlet<A: Actor> {
    pub id: TaskId,
    pub now: Nanos,
    pub exchange: Rc<Exchange<A>>,
    pub dedupe: Option<Dedupe<A::Answer>>,
    /// `None` on a perfect network.
    pub wire: Option<Wire<(Address, Reply<A::Answer>)>>,
    pub partitioned: bool,
    /// Whether every reply of the run gets through at once, and unwatched.
    pub is_direct: bool,
}

impl<A: Actor> Desk<A::Answer> for Outlet<A> {
    #[inline]
    fn now(&self) -> Nanos {
        self.now
    }

    fn id(&self) -> TaskId {
        self.id
    }

    fn roster(&self) -> &Roster {
        &self.exchange.stage.setting.roster
    }

    #[inline(always)] // Keeps the ticket and the reply in registers.
    fn reply(&mut self, ticket: Ticket, reply: Reply<A::Answer>) {
        if ticket.from.repeatable || !self.is_direct {
            std::hint::cold_path();
            return self.settle(ticket, reply);
        }
        self.digest(&ticket, &reply);
        self.exchange.replies().send(ticket.from, reply);
    }
}

impl<A: Actor> Outlet<A> {
    /// Remembers a reply if its request may come again, and sends it to every copy so far.
    #[inline(never)]
    fn settle(&mut self, ticket: Ticket, reply: Reply<A::Answer>) {
        if ticket.from.repeatable
            && let Some(dedupe) = &mut self.dedupe
        {
            for copy in dedupe.settle(&ticket.from, &reply) {
                self.send(copy, reply.clone());
            }
        }
        self.send(ticket, reply);
    }

    /// Puts a reply on the network.
    pub fn send(&mut self, ticket: Ticket, reply: Reply<A::Answer>) {
        self.digest(&ticket, &reply);
        let is_lost = self.partitioned || self.wire.as_mut().is_some_and(Wire::loses);
        (self.exchange.stage).aside(|| self.tell_sent(&ticket, &reply, is_lost));
        match &mut self.wire {
            _ if is_lost => {}
            Some(wire) => wire.send((ticket.from, reply), self.now),
            None => self.exchange.replies().send(ticket.from, reply),
        }
    }

    #[inline(always)]
    fn digest(&self, ticket: &Ticket, reply: &Reply<A::Answer>) {
        let stage = &self.exchange.stage;
        stage.digest((ticket.id(), ticket.attempt(), reply));
    }

    /// Delivers the next reply in flight.
    #[inline(never)]
    pub fn land(&mut self) {
        if let Some(flight) = self.wire.as_mut().and_then(Wire::land) {
            let trip = flight.trip();
            let (to, reply) = flight.message;
            (self.exchange.stage).aside(|| self.show_reply(&to, &reply, trip));
            self.exchange.replies().send(to, reply);
        }
    }

    #[cold]
    fn tell_sent(&self, ticket: &Ticket, reply: &Reply<A::Answer>, is_lost: bool) {
        let kept = self.now - ticket.handled;
        match reply {
            Ok(answer) => note!(
                debug,
                self => ticket,
                queued = ticket.handled.saturating_sub(ticket.arrived + ticket.service),
                served = ticket.service,
                synced = A::SYNCS.then_some(kept),
                waited = (!A::SYNCS && kept > 0).then_some(kept),
                "answers: {answer}"
            ),
            Err(failure) => note!(debug, self => ticket, "{failure}"),
        }
        let sight = Sight::Replies(ticket.from.as_attempt(), ticket.handled);
        self.exchange.stage.show(self.id, self.now, sight);
        let trip = Trip::since(self.now);
        if is_lost {
            note!(debug, self => ticket, "the reply is lost");
            self.show_reply(&ticket.from, reply, trip.lost());
        } else if self.wire.is_none() {
            self.show_reply(&ticket.from, reply, trip);
        }
    }

    fn show_reply(&self, to: &Address, reply: &Reply<A::Answer>, trip: Trip) {
        let sight = Sight::Message(to.as_attempt(), trip, Content::Reply(shown(reply)));
        self.exchange.stage.show(self.id, self.now, sight);
    }
}
