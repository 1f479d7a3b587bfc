//! An actor's way out: replies pass dedupe, the digest, the log and the network here.

use std::rc::Rc;

use super::dedupe::Dedupe;
use super::network::Wire;
use crate::engine::message::{Address, Reply};
use crate::engine::observer::shown;
use crate::engine::{Actor, Content, Desk, Exchange, Sight, Ticket, Trip, note};

pub(super) struct Outlet<A: Actor> {
    pub exchange: Rc<Exchange<A>>,
    pub dedupe: Option<Dedupe<A::Answer>>,
    /// `None` on a perfect network.
    pub wire: Option<Wire<(Address, Reply<A::Answer>)>>,
    pub partitioned: bool,
}

impl<A: Actor> Outlet<A> {
    /// Sends all that the actor left on its desk.
    #[inline(always)]
    pub fn flush(&mut self, desk: &mut Desk<A::Answer>) {
        // Nearly always there is one reply, and popping is cheaper than draining.
        if desk.replies.len() > 1 {
            desk.replies.reverse();
        }
        while let Some((ticket, reply)) = desk.replies.pop() {
            if ticket.from.repeatable {
                self.settle(desk, &ticket.from, &reply);
            }
            self.send(desk, ticket, reply);
        }
    }

    /// Remembers a reply, and gives it to the copies of its request.
    fn settle(&mut self, desk: &Desk<A::Answer>, to: &Address, reply: &Reply<A::Answer>) {
        let copies = self.dedupe.as_mut().map(|dedupe| dedupe.settle(to, reply));
        for copy in copies.unwrap_or_default() {
            self.send(desk, copy, reply.clone());
        }
    }

    #[inline(always)]
    pub fn send(&mut self, desk: &Desk<A::Answer>, ticket: Ticket, reply: Reply<A::Answer>) {
        self.exchange
            .stage
            .digest((ticket.id(), ticket.attempt(), &reply));
        let is_lost = self.partitioned || self.wire.as_mut().is_some_and(Wire::loses);
        (self.exchange.stage).aside(|| self.tell_sent(desk, &ticket, &reply, is_lost));
        match &mut self.wire {
            _ if is_lost => {}
            Some(wire) => wire.send((ticket.from, reply), desk.now),
            None => self.exchange.reply(&ticket.from, reply),
        }
    }

    /// Delivers the next reply in flight.
    pub fn land(&mut self, desk: &Desk<A::Answer>) {
        if let Some(flight) = self.wire.as_mut().and_then(Wire::land) {
            let trip = flight.trip();
            let (to, reply) = flight.message;
            (self.exchange.stage).aside(|| self.show_reply(desk, &to, &reply, trip));
            self.exchange.reply(&to, reply);
        }
    }

    fn tell_sent(
        &self,
        desk: &Desk<A::Answer>,
        ticket: &Ticket,
        reply: &Reply<A::Answer>,
        is_lost: bool,
    ) {
        match reply {
            Ok(answer) => note!(
                debug,
                desk => ticket,
                queued = ticket.handled.saturating_sub(ticket.arrived + ticket.service),
                served = ticket.service,
                synced = desk.now - ticket.handled,
                "answers: {answer}"
            ),
            Err(failure) => note!(debug, desk => ticket, "{failure}"),
        }
        let sight = Sight::Replies(ticket.from.as_attempt(), ticket.handled);
        self.exchange.stage.show(desk.id, desk.now, sight);
        let trip = Trip::since(desk.now);
        if is_lost {
            note!(debug, desk => ticket, "the reply is lost");
            self.show_reply(desk, &ticket.from, reply, trip.lost());
        } else if self.wire.is_none() {
            self.show_reply(desk, &ticket.from, reply, trip);
        }
    }

    fn show_reply(
        &self,
        desk: &Desk<A::Answer>,
        to: &Address,
        reply: &Reply<A::Answer>,
        trip: Trip,
    ) {
        let sight = Sight::Message(to.as_attempt(), trip, Content::Reply(shown(reply)));
        self.exchange.stage.show(desk.id, desk.now, sight);
    }
}
