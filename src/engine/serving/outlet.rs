//! An actor's way out: replies pass dedupe, the digest, the log and the network here.

use std::rc::Rc;

use super::dedupe::Dedupe;
use super::network::Wire;
use crate::engine::message::{Address, Reply};
use crate::engine::{Actor, Desk, Exchange, Ticket, note};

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
        match &reply {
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
        if self.partitioned || self.wire.as_mut().is_some_and(Wire::loses) {
            note!(debug, desk => ticket, "the reply is lost");
        } else if let Some(wire) = &mut self.wire {
            wire.send((ticket.from, reply), desk.now);
        } else {
            self.exchange.reply(&ticket.from, reply);
        }
    }

    /// Delivers the next reply in flight.
    pub fn land(&mut self) {
        if let Some(flight) = self.wire.as_mut().and_then(Wire::land) {
            let (to, reply) = flight.message;
            self.exchange.reply(&to, reply);
        }
    }
}
