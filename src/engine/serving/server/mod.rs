//! An actor with its mailbox, service time and faults, advanced event by event.

mod events;
mod intake;
mod outage;
mod sights;

use std::rc::Rc;

use super::dedupe::{Dedupe, Ruling};
use super::faults::Faults;
use super::load::LoadMeter;
use super::mailbox::{Lobby, Mailbox};
use super::network::Wire;
use super::outlet::Outlet;
use crate::engine::exchange::Inbox;
use crate::engine::message::Envelope;
use crate::engine::random::Draws;
use crate::engine::{
    Actor, ActorConfig, Desk, Exchange, Failure, FaultKind, Stage, TaskId, Ticket, WhenFull, note,
};
use crate::value::Nanos;

/// The service of the first request in the mailbox.
#[derive(Debug, Clone, Copy)]
struct Service {
    began: Nanos,
    takes: Nanos,
    ends: Nanos,
}

pub(super) struct Server<A: Actor> {
    actor: A,
    config: ActorConfig,
    /// Whether a request that comes during a service can do nothing but join the queue.
    only_queues: bool,
    stage: Rc<Stage>,
    /// When the next event is due.
    next: Nanos,
    desk: Outlet<A>,
    /// Requests in flight; `None` on a perfect network.
    wire: Option<Wire<Envelope<A::Request>>>,

    mailbox: Mailbox<A::Request>,
    /// Questions that wait for a pause to end.
    questions: Lobby<A::Request>,
    service: Option<Service>,
    /// When the last service ended, or the actor last stopped or resumed.
    since: Nanos,
    faults: Faults,
    service_times: Draws,
    load: LoadMeter,
}

impl<A: Actor> Server<A> {
    pub fn new(exchange: &Rc<Exchange<A>>, id: TaskId, config: ActorConfig, actor: A) -> Self {
        let stage = Rc::clone(&exchange.stage);
        let network = Some(stage.setting.plan.network).filter(|network| !network.is_perfect());
        let faults = Faults::new(&stage.setting, id);
        let is_direct =
            network.is_none() && !faults.include(FaultKind::Partition) && !stage.is_watched();
        let mut server = Self {
            actor,
            config,
            only_queues: is_direct && !A::TAKES_QUESTIONS && config.when_full == WhenFull::Wait,
            next: 0,
            desk: Outlet {
                id,
                now: 0,
                exchange: Rc::clone(exchange),
                dedupe: config.dedupe.then(Dedupe::new),
                wire: network.map(|network| Wire::new(network, stage.stream(id, "replies"))),
                partitioned: false,
                is_direct,
            },
            wire: network.map(|network| Wire::new(network, stage.stream(id, "requests"))),

            mailbox: Mailbox::new(config.mailbox as usize),
            questions: Lobby::new(),
            service: None,
            since: 0,
            faults,
            service_times: Draws::new(config.service, stage.stream(id, "service")),
            load: LoadMeter::new(&stage.setting.measurement, &exchange.meters),
            stage,
        };
        server.next = server.next_event();
        server
    }

    /// `index` is the actor's at its exchange.
    pub fn close(mut self, index: usize) -> (A, LoadMeter) {
        let now = self.stage.clock.now();
        self.desk.now = now;
        if self.is_engrossed() {
            let unread = self.desk.exchange.unread(index);
            unread.iter().for_each(|envelope| self.enqueue(envelope));
        }
        if self.faults.is_running() {
            self.meter_service(now);
        }
        self.load.set_depth(now, 0);
        (self.actor, self.load)
    }

    /// Takes in new requests and does all that is due. Returns when the next thing is.
    pub fn work(&mut self, inbox: &mut Inbox<A::Request>) -> Nanos {
        // Whatever woke this task has just read the clock.
        let now = self.stage.clock.now();
        self.desk.now = now;
        if !inbox.envelopes.is_empty() {
            self.take_in(&mut inbox.envelopes);
            inbox.envelopes.clear();
        }
        self.catch_up(now);
        inbox.patience = self.patience();
        self.next
    }

    /// Notes the mailbox's depth after a change that was due at `at`.
    #[inline]
    fn meter_mailbox(&mut self, at: Nanos) {
        self.load.set_depth(at, self.mailbox.depth());
    }

    /// Counts the time that the service under way has run since it began or resumed.
    #[inline]
    fn meter_service(&mut self, until: Nanos) {
        if let Some(Service { began, ends, .. }) = self.service {
            self.load.busy(began.max(self.since), until.min(ends));
        }
    }

    #[inline(always)]
    fn handle(&mut self, envelope: &Envelope<A::Request>, took: Nanos) {
        if !envelope.from.repeatable || self.is_fresh(envelope, took) {
            let ticket = self.ticket(envelope, took);
            self.actor.handle(&envelope.request, ticket, &mut self.desk);
        }
    }

    /// Whether the actor is to see a request that may be a repeat. If not, this deals with it.
    #[inline(never)]
    fn is_fresh(&mut self, envelope: &Envelope<A::Request>, took: Nanos) -> bool {
        let ticket = self.ticket(envelope, took);
        match self.desk.dedupe.as_mut().map(|dedupe| dedupe.rule(ticket)) {
            None | Some(Ruling::Fresh) => return true,
            Some(Ruling::Repeat(ticket, answer)) => {
                note!(debug, self.desk => ticket, "has seen this request, and repeats its answer");
                self.desk.send(ticket, Ok(answer));
            }
            Some(Ruling::Held) => {}
            Some(Ruling::Outdated) => self.discard(envelope, "is outdated"),
        }
        false
    }

    #[inline]
    fn ticket(&self, envelope: &Envelope<A::Request>, service: Nanos) -> Ticket {
        Ticket {
            from: envelope.from,
            arrived: envelope.arrived,
            service,
            handled: self.desk.now,
        }
    }

    #[cold]
    fn refuse(&mut self, envelope: &Envelope<A::Request>, failure: Failure) {
        self.desk.send(self.ticket(envelope, 0), Err(failure));
    }
}
