//! An actor with its mailbox, service time and faults, advanced event by event.

mod events;
mod intake;
mod observe;
mod outage;

use std::rc::Rc;

use super::dedupe::{Dedupe, Lookup};
use super::faults::Faults;
use super::mailbox::{Mailbox, Overflow};
use super::network::InFlight;
use super::outbox::Outbox;
use super::work::WorkMeter;
use crate::engine::message::Envelope;
use crate::engine::router::Inbox;
use crate::engine::{
    Actor, ActorConfig, Failure, FaultKind, RandomStream, Responder, Router, Stats, TaskId,
    ThreadState, WhenFull, note,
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
    thread: Rc<ThreadState>,
    /// When the next event is due.
    next: Nanos,
    outbox: Outbox<A>,
    /// Requests in flight; `None` on a perfect network.
    in_flight: Option<InFlight<Envelope<A::Request>>>,

    mailbox: Mailbox<A::Request>,
    /// Questions that wait for a pause to end.
    questions: Overflow<A::Request>,
    service: Option<Service>,
    /// When the last service ended, or the actor last stopped or resumed.
    since: Nanos,
    faults: Faults,
    service_times: RandomStream,
    work: WorkMeter,
}

impl<A: Actor> Server<A> {
    pub fn new(router: &Rc<Router<A>>, id: TaskId, config: &ActorConfig, actor: A) -> Self {
        let thread = Rc::clone(&router.thread);
        let network = Some(&thread.setup.config.network).filter(|network| !network.is_perfect());
        let faults = Faults::new(&thread.setup, id);
        let is_direct =
            network.is_none() && !faults.include(FaultKind::Partition) && !thread.is_observed();
        let mut server = Self {
            actor,
            config: config.clone(),
            only_queues: is_direct && !A::TAKES_QUESTIONS && config.when_full == WhenFull::Wait,
            next: 0,
            outbox: Outbox {
                id,
                now: 0,
                router: Rc::clone(router),
                dedupe: config.dedupe.then(Dedupe::new),
                in_flight: network
                    .map(|network| InFlight::new(network.clone(), thread.stream(id, "replies"))),
                partitioned: false,
                is_direct,
            },
            in_flight: network
                .map(|network| InFlight::new(network.clone(), thread.stream(id, "requests"))),

            mailbox: Mailbox::new(config.mailbox as usize),
            questions: Overflow::new(),
            service: None,
            since: 0,
            faults,
            service_times: thread.stream(id, "service"),
            work: WorkMeter::new(&thread.setup.measurement, &router.meter),
            thread,
        };
        server.next = server.next_event();
        server
    }

    /// `index` is the actor's at its router.
    pub fn close(mut self, index: usize, stats: &mut Stats) -> A {
        let now = self.thread.clock.now();
        self.outbox.now = now;
        if self.only_queues_now() {
            let unread = self.outbox.router.unread(index);
            unread.iter().for_each(|envelope| self.enqueue(envelope));
        }
        if self.faults.is_running() {
            self.meter_service(now);
        }
        self.work.set_depth(now, 0);
        self.work.write_to(1, stats);
        self.actor
    }

    /// Takes in new requests and does all that is due. Returns when the next thing is.
    pub fn run(&mut self, inbox: &mut Inbox<A::Request>) -> Nanos {
        // Whatever woke this task has just read the clock.
        let now = self.thread.clock.now();
        self.outbox.now = now;
        if !inbox.envelopes.is_empty() {
            self.take_in(&mut inbox.envelopes);
            inbox.envelopes.clear();
        }
        self.catch_up(now);
        inbox.wake_after = self.wake_after();
        self.next
    }

    /// Notes the mailbox's depth after a change that was due at `at`.
    #[inline]
    fn meter_mailbox(&mut self, at: Nanos) {
        self.work.set_depth(at, self.mailbox.depth());
    }

    /// Counts the time that the service under way has run since it began or resumed.
    #[inline]
    fn meter_service(&mut self, until: Nanos) {
        if let Some(Service { began, ends, .. }) = self.service {
            self.work.busy(began.max(self.since), until.min(ends));
        }
    }

    /// The one way by which a request reaches the actor.
    #[inline(always)]
    fn handle<const PLAIN: bool>(&mut self, envelope: &Envelope<A::Request>, took: Nanos) {
        if PLAIN || !envelope.from.repeatable || self.is_fresh(envelope, took) {
            let responder = self.responder(envelope, took);
            self.outbox
                .with_context::<PLAIN>(&self.thread.setup.names, |context| {
                    self.actor.handle(&envelope.request, responder, context);
                });
        }
    }

    /// Whether the actor is to see a request that may be a repeat. If not, this deals with it.
    #[inline(never)]
    fn is_fresh(&mut self, envelope: &Envelope<A::Request>, took: Nanos) -> bool {
        let responder = self.responder(envelope, took);
        let dedupe = self.outbox.dedupe.as_mut();
        match dedupe.map(|dedupe| dedupe.look_up(responder)) {
            None | Some(Lookup::Fresh) => return true,
            Some(Lookup::Repeat(responder, answer)) => {
                note!(debug, self.outbox => responder, "has seen this request, and repeats its answer");
                self.outbox.send::<false>(responder, Ok(answer));
            }
            Some(Lookup::Held) => {}
            Some(Lookup::Outdated) => self.discard(envelope, "is outdated"),
        }
        false
    }

    #[inline]
    fn responder(&self, envelope: &Envelope<A::Request>, service: Nanos) -> Responder {
        Responder {
            from: envelope.from,
            arrived: envelope.arrived,
            service,
            handled: self.outbox.now,
        }
    }

    #[cold]
    fn refuse(&mut self, envelope: &Envelope<A::Request>, failure: Failure) {
        self.outbox
            .send::<false>(self.responder(envelope, 0), Err(failure));
    }
}
