//! An actor with its mailbox, service time and faults, advanced event by event.
//!
//! Events keep their own times. On the real clock the task may wake late and find several due; it
//! then catches up in order, so that short services do not stretch to the timer's precision.

mod outage;
mod sights;

use std::rc::Rc;

use super::dedupe::{Dedupe, Ruling};
use super::faults::Faults;
use super::load::Load;
use super::mailbox::{Lobby, Mailbox};
use super::network::Wire;
use super::outlet::Outlet;
use crate::engine::message::Envelope;
use crate::engine::{
    Actor, ActorConfig, Desk, Exchange, Failure, FaultKind, Stage, Stream, TaskId, Ticket, Trip,
    WhenFull, note,
};
use crate::value::{Delay, NEVER, Nanos};

/// What can happen next. Of two at the same instant, the earlier variant goes first.
#[derive(Debug, Clone, Copy)]
enum Event {
    Fault,
    ServiceEnds,
    ServiceBegins,
    RequestLands,
    ReplyLands,
    Timer,
}

struct Service<R> {
    envelope: Envelope<R>,
    began: Nanos,
    takes: Nanos,
    ends: Nanos,
}

pub(super) struct Server<A: Actor> {
    actor: A,
    index: usize,
    config: ActorConfig,
    stage: Rc<Stage>,
    /// When the next event is due.
    next: Nanos,
    desk: Outlet<A>,
    /// Requests in flight; `None` on a perfect network.
    wire: Option<Wire<Envelope<A::Request>>>,

    mailbox: Mailbox<A::Request>,
    /// Questions that wait for a pause to end.
    questions: Lobby<A::Request>,
    service: Option<Service<A::Request>>,
    /// When the last service ended, or the actor last stopped or resumed.
    since: Nanos,
    faults: Faults,
    random: Stream,
    load: Load,
}

impl<A: Actor> Server<A> {
    pub fn new(
        exchange: &Rc<Exchange<A>>,
        index: usize,
        id: TaskId,
        config: ActorConfig,
        actor: A,
    ) -> Self {
        let stage = Rc::clone(&exchange.stage);
        let network = Some(stage.setting.plan.network).filter(|network| !network.is_perfect());
        Self {
            actor,
            index,
            config,
            next: 0,
            desk: Outlet {
                id,
                now: 0,
                exchange: Rc::clone(exchange),
                dedupe: config.dedupe.then(Dedupe::new),
                wire: network.map(|network| Wire::new(network, stage.stream(id, "replies"))),
                partitioned: false,
            },
            wire: network.map(|network| Wire::new(network, stage.stream(id, "requests"))),

            mailbox: Mailbox::new(config.mailbox as usize),
            questions: Lobby::new(),
            service: None,
            since: 0,
            faults: Faults::new(&stage.setting, id),
            random: stage.stream(id, "service"),
            load: Load::default(),
            stage,
        }
    }

    pub fn close(mut self) -> (A, Load) {
        self.pass_time(self.stage.clock.now());
        (self.actor, self.load)
    }

    /// Takes in new requests and does all that is due. Returns when the next thing is.
    pub fn work(&mut self, inbox: &mut Vec<Envelope<A::Request>>) -> Nanos {
        // Whatever woke this task has just read the clock.
        let now = self.stage.clock.now();
        self.pass_time(now);
        if let Some(first) = inbox.first() {
            if self.next <= first.arrived.min(now) {
                self.catch_up(first.arrived.min(now));
            }
            if self.keeps_up(inbox.len()) {
                self.serve_at_once(inbox);
                inbox.clear();
            } else {
                inbox.drain(..).for_each(|envelope| self.transmit(envelope));
                self.gauge(now, self.mailbox.depth());
            }
        }
        self.catch_up(now);
        self.next
    }

    #[inline]
    fn pass_time(&mut self, now: Nanos) {
        let before = std::mem::replace(&mut self.desk.now, now);
        let depth = self.mailbox.depth();
        if depth > 0 {
            self.load.waited += u128::from(self.stage.measured(before, now)) * depth as u128;
            self.gauge(before, depth);
        }
    }

    /// Whether this many new requests would all be handled at this instant, in order.
    #[inline]
    fn keeps_up(&self, requests: usize) -> bool {
        matches!(self.config.service, Delay::Fixed(0))
            && self.wire.is_none()
            && self.faults.is_calm(self.desk.now)
            && self.mailbox.first().is_none()
            && (self.config.when_full == WhenFull::Wait
                || requests as u64 <= self.config.mailbox + 1)
    }

    /// Has the effect of passing the batch through the mailbox, at half the cost of a request.
    fn serve_at_once(&mut self, batch: &[Envelope<A::Request>]) {
        let (now, room) = (self.desk.now, self.config.mailbox as usize + 1);
        let (mut requests, mut waited) = (0, 0);
        for envelope in batch {
            self.digest(envelope);
            self.stage
                .aside(|| self.tell_at_once(envelope, requests >= room));
            if !A::is_question(&envelope.request) {
                if requests < room {
                    // The first is served as it arrives.
                    if requests > 0 {
                        waited += self.stage.measured(envelope.arrived, now);
                    }
                } else if envelope.deadline <= now {
                    continue;
                }
                requests += 1;
            }
            self.handle(envelope, 0);
        }
        self.since = now;
        self.load.waited += u128::from(waited);
        self.load.requests += if self.stage.measures(now) {
            requests as u64
        } else {
            0
        };
        self.gauge(now, requests.min(room).saturating_sub(1));
    }

    #[inline(always)]
    fn digest(&self, Envelope { from, request, .. }: &Envelope<A::Request>) {
        self.stage
            .digest((self.index, from.id, from.attempt, request));
    }

    /// Notes that the mailbox has held `depth` requests since `from`.
    #[inline(always)]
    fn gauge(&mut self, from: Nanos, depth: usize) {
        let (now, end) = (self.desk.now, self.stage.end.get());
        if depth > 0 && from <= end {
            if self.stage.is_measuring(now) {
                self.load.deepest = self.load.deepest.max(depth);
            }
            if !A::METERED.is_empty() {
                self.stage
                    .meters
                    .borrow_mut()
                    .depth(from, now.min(end), depth);
            }
        }
    }

    /// Handles every event up to `until`.
    #[inline(always)]
    fn catch_up(&mut self, until: Nanos) {
        self.next = loop {
            match self.next_event() {
                (at, _) if at > until => break at,
                (at, event) => self.meet(at, event),
            }
        };
    }

    fn meet(&mut self, at: Nanos, event: Event) {
        match event {
            Event::Fault => self.meet_fault(),
            Event::ServiceEnds => self.end_service(),
            Event::ServiceBegins => self.begin_service(at),
            Event::RequestLands => self.land_request(at),
            Event::ReplyLands => self.desk.land(),
            Event::Timer => {
                self.stage.aside(|| self.show_chore(at, false));
                self.actor.on_timer(&mut self.desk);
            }
        }
    }

    #[inline]
    fn next_event(&self) -> (Nanos, Event) {
        let mut next = (self.faults.next(), Event::Fault);
        let mut consider = |at, event| {
            if at < next.0 {
                next = (at, event);
            }
        };
        let running = self.faults.is_running();
        let busy = match (&self.service, self.mailbox.first()) {
            (Some(service), _) => Some((service.ends, Event::ServiceEnds)),
            (None, Some(first)) => Some((first.arrived.max(self.since), Event::ServiceBegins)),
            (None, None) => None,
        };
        if running && let Some((at, event)) = busy {
            consider(at, event);
        }
        if let (Some(requests), Some(replies)) = (&self.wire, &self.desk.wire) {
            consider(requests.next(), Event::RequestLands);
            consider(replies.next(), Event::ReplyLands);
        }
        if running {
            consider(self.actor.timer(busy.is_some()), Event::Timer);
        }
        next
    }

    /// Puts a request that was just sent on the network.
    #[inline]
    fn transmit(&mut self, envelope: Envelope<A::Request>) {
        self.digest(&envelope);
        let trip = Trip::since(envelope.arrived);
        match &mut self.wire {
            None => self.admit(envelope, trip),
            Some(wire) => match wire.loses() {
                true => self.lose(&envelope, trip),
                false => wire.send(envelope, self.desk.now),
            },
        }
    }

    fn land_request(&mut self, at: Nanos) {
        if let Some(flight) = self.wire.as_mut().and_then(Wire::land) {
            let trip = flight.trip();
            self.admit(
                Envelope {
                    arrived: at,
                    ..flight.message
                },
                trip,
            );
            self.gauge(self.desk.now, self.mailbox.depth());
        }
    }

    #[inline]
    fn admit(&mut self, envelope: Envelope<A::Request>, trip: Trip) {
        let now = self.desk.now;
        if self.desk.partitioned {
            return self.lose(&envelope, trip);
        }
        self.stage.aside(|| self.tell_arrival(&envelope, trip));
        if self.faults.has(FaultKind::Crash) {
            self.refuse(&envelope, Failure::Crashed);
        } else if A::is_question(&envelope.request) {
            self.questions.push(envelope, now);
            self.answer_questions();
        } else if self.mailbox.has_room() {
            let arrived = envelope.arrived;
            self.mailbox.push(envelope);
            if self.mailbox.depth() > 0 {
                // On the real clock it has already waited for this task to run.
                self.load.waited += u128::from(self.stage.measured(arrived, now));
            }
        } else if trip.is_copy {
            self.discard(&envelope, "is a copy, and finds no room");
        } else if self.config.when_full == WhenFull::Wait {
            self.mailbox.lobby.push(envelope, now);
        } else {
            self.load.rejected += u64::from(self.stage.measures(envelope.arrived));
            self.refuse(&envelope, Failure::Rejected);
        }
    }

    fn answer_questions(&mut self) {
        while self.faults.is_running()
            && let Some(envelope) = self.questions.pop(self.desk.now)
        {
            let now = self.desk.now;
            self.stage.aside(|| self.show_service(&envelope, now, now));
            self.handle(&envelope, 0);
        }
    }

    #[inline]
    fn begin_service(&mut self, at: Nanos) {
        let Some(envelope) = self.mailbox.take() else {
            return;
        };
        match self
            .faults
            .stretch(self.config.service.draw(&mut self.random))
        {
            0 => self.complete(&envelope, at, 0, at),
            takes => {
                let ends = at.saturating_add(takes).min(NEVER - 1);
                self.service = Some(Service {
                    envelope,
                    began: at,
                    takes,
                    ends,
                });
            }
        }
    }

    fn end_service(&mut self) {
        if let Some(Service {
            ref envelope,
            began,
            takes,
            ends,
        }) = self.service.take()
        {
            self.load.busy += u128::from(self.stage.measured(ends.saturating_sub(takes), ends));
            self.complete(envelope, began, takes, ends);
        }
    }

    #[inline]
    fn complete(&mut self, envelope: &Envelope<A::Request>, began: Nanos, took: Nanos, at: Nanos) {
        self.stage.aside(|| self.show_service(envelope, began, at));
        self.since = at;
        self.load.requests += u64::from(self.stage.measures(at));
        self.handle(envelope, took);
        self.mailbox.set_free(true, self.desk.now);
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

    fn refuse(&mut self, envelope: &Envelope<A::Request>, failure: Failure) {
        self.desk.send(self.ticket(envelope, 0), Err(failure));
    }
}
