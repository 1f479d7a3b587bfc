//! An actor with its mailbox, service time and faults, advanced event by event.

mod events;
mod intake;
mod observe;
mod outage;
mod serve;

use std::collections::VecDeque;
use std::rc::Rc;

use super::dedupe::{Dedupe, Lookup};
use super::faults::Faults;
use super::mailbox::{Mailbox, Overflow};
use super::network::InFlight;
use super::outbox::Outbox;
use super::pool::WorkerPool;
use super::work::WorkMeter;
use crate::engine::jobs::Handlers;
use crate::engine::jobs::WorkStep;
use crate::engine::message::Envelope;
use crate::engine::router::Inbox;
use crate::engine::thread::AnyServer;
use crate::engine::{
    ActorConfig, Behavior, Effects, Failure, FaultKind, QueueOrder, RandomStream, Responder,
    Router, Stats, ThreadState, WhenFull, note,
};
use crate::value::{Delay, NEVER, Nanos, Workers};

pub(super) struct Server<A: Behavior> {
    actor: A,
    effects: Rc<Effects<A::Answer>>,
    /// Whether it has been started since the run began, or it last crashed.
    is_started: bool,
    /// Its place at its router.
    index: usize,
    config: ActorConfig,
    /// Whether a request that comes while all workers are busy can do nothing but join the queue.
    only_queues: bool,
    /// Whether requests that come together are handled at once, in order, while no fault is in force.
    is_instant: bool,
    thread: Rc<ThreadState>,
    /// When the next event is due.
    next: Nanos,
    outbox: Outbox<A>,
    /// Requests in flight; `None` on a perfect network.
    in_flight: Option<InFlight<Envelope<A::Request>>>,

    mailbox: Mailbox<A::Request>,
    /// Long polls that wait for a pause to end.
    long_polls: Overflow<A::Request>,
    pool: WorkerPool<A::Request>,
    /// Only a service has any.
    handlers: Option<Handlers>,
    /// The work of handlers that wait for a worker. It goes ahead of the mailbox.
    steps: VecDeque<WorkStep>,
    /// None are while the actor is stopped.
    free_workers: usize,
    /// When a worker last became free.
    freed: Nanos,
    /// When the actor last stopped or resumed.
    switched: Nanos,
    faults: Faults,
    service_times: RandomStream,
    work: WorkMeter,
}

impl<A: Behavior> AnyServer for Server<A> {
    fn group(&self) -> &str {
        &self.outbox.router.meter.group
    }

    fn waiting(&self) -> usize {
        self.mailbox.depth() + self.steps.len()
    }

    fn busy_workers(&self) -> usize {
        self.work.busy_workers()
    }

    fn close(&mut self) {
        let now = self.thread.clock.now();
        self.outbox.now = now;
        if self.only_queues_now() {
            let unread = self.outbox.router.unread(self.index);
            unread.iter().for_each(|envelope| self.enqueue(envelope));
        }
        self.work.set_workers(now, (0, 0));
        self.meter_mailbox(now);
        self.work.set_depth(now, 0);
    }

    fn write_to(&self, stats: &mut Stats) {
        (self.work).write_to(self.thread.now(), 1, self.config.workers, stats);
    }
}

impl<A: Behavior> Server<A> {
    pub fn new(
        router: &Rc<Router<A>>,
        index: usize,
        config: &ActorConfig,
        actor: A,
        effects: Rc<Effects<A::Answer>>,
    ) -> Self {
        let (thread, id) = (Rc::clone(&router.thread), effects.identity.id);
        let is_service = router.hosting.is_service();
        let network = Some(&thread.setup.config.network).filter(|network| !network.is_perfect());
        let faults = Faults::new(&thread.setup, id);
        let is_partitioned = match is_service {
            true => !thread.partitions.is_empty(),
            false => faults.include(FaultKind::Partition),
        };
        let is_direct = network.is_none() && !is_partitioned && !thread.is_observed();
        // A service is woken by replies too, so its place among the tasks of an instant would
        // depend on the shortcuts.
        let is_simple = !is_service && config.max_wait.is_none();
        let pool = WorkerPool::new(config.workers);
        Self {
            actor,
            is_started: false,
            index,
            config: config.clone(),
            only_queues: is_simple
                && is_direct
                && router.hosting.has_shards()
                && config.when_full == WhenFull::Wait,
            is_instant: is_simple
                && network.is_none()
                && config.service == Delay::Fixed(0)
                && (config.workers, config.queue) == (Workers::ONE, QueueOrder::Fifo),
            next: 0,
            outbox: Outbox {
                id,
                now: 0,
                router: Rc::clone(router),
                dedupe: config.dedupe.unwrap_or(!is_service).then(Dedupe::new),
                in_flight: network
                    .map(|network| InFlight::new(network.clone(), thread.stream(id, "replies"))),
                is_service,
                partitioned: false,
                is_direct,
            },
            in_flight: network
                .map(|network| InFlight::new(network.clone(), thread.stream(id, "requests"))),

            mailbox: Mailbox::new(config.mailbox as usize, config.queue, pool.size),
            long_polls: Overflow::new(),
            free_workers: pool.size,
            pool,
            handlers: is_service.then(|| Handlers::new(&effects.identity)),
            effects,
            steps: VecDeque::new(),
            freed: 0,
            switched: 0,
            faults,
            service_times: thread.stream(id, "service"),
            work: WorkMeter::new(&thread.setup.measurement, &router.meter),
            thread,
        }
    }

    pub fn drop_jobs(&mut self) {
        self.effects.drop_new_jobs();
        self.handlers = None;
    }

    /// Takes in new requests and does all that is due. Returns when the next thing is.
    pub fn run(&mut self, inbox: &mut Inbox<A::Request>) -> Nanos {
        if self.thread.is_halted() {
            inbox.envelopes.clear();
            return NEVER;
        }
        // Whatever woke this task has just read the clock.
        let now = self.thread.clock.now();
        self.outbox.now = now;
        self.effects.identity.scheduler.set_now(now);
        if !self.is_started {
            self.start(0);
        }
        if !inbox.envelopes.is_empty() {
            self.take_in(&mut inbox.envelopes);
            inbox.envelopes.clear();
        }
        if self.outbox.is_service {
            // A reply may have woken a handler.
            self.next = self.next.min(self.next_handler_event());
        }
        self.catch_up(now);
        inbox.wake_after = self.wake_after();
        self.next
    }

    /// Notes the mailbox's depth after a change that was due at `at`.
    #[inline]
    fn meter_mailbox(&mut self, at: Nanos) {
        while let Some(withdrawn) = self.mailbox.next_withdrawal(at) {
            self.work.withdrawn(withdrawn);
        }
        self.work.set_depth(at, self.mailbox.depth());
    }

    /// The one way by which a request reaches the actor. [`take_effects`](Self::take_effects) must follow.
    #[inline(always)]
    fn handle<const PLAIN: bool>(
        &mut self,
        envelope: &Envelope<A::Request>,
        began: Nanos,
        took: Nanos,
    ) {
        let responder = |it: &Self| Responder {
            began,
            service: took,
            ..it.responder(envelope)
        };
        if PLAIN || !envelope.from.flags.is_repeatable() || self.is_fresh(envelope, responder(self))
        {
            let responder = self.effects.open(responder(self));
            self.actor.handle(&envelope.request, responder);
        }
    }

    /// Sends what the actor and its jobs have answered, and takes over the jobs that they have started.
    #[inline(always)]
    fn take_effects<const PLAIN: bool>(&mut self) {
        self.effects.take_replies(
            #[inline(always)]
            |responder, reply| self.outbox.reply::<PLAIN>(responder, reply),
        );
        if !PLAIN && let Some(handlers) = &mut self.handlers {
            handlers.admit(&self.effects);
        }
    }

    /// Has a service act as of when that was due, so that lateness on the real clock does not add up.
    #[inline]
    fn act_as_of(&self, due: Nanos) {
        if let Some(handlers) = &self.handlers {
            handlers.scheduler().set_now(due);
        }
    }

    /// Whether the actor is to see a request that may be a repeat. If not, this deals with it.
    #[inline(never)]
    fn is_fresh(&mut self, envelope: &Envelope<A::Request>, responder: Responder) -> bool {
        let dedupe = self.outbox.dedupe.as_mut();
        match dedupe.map(|dedupe| dedupe.look_up(responder)) {
            None | Some(Lookup::Fresh) => return true,
            Some(Lookup::Repeat(responder, answer)) => {
                note!(debug, self.outbox => responder, "has seen this request, and repeats its answer");
                self.outbox.send::<false>(&responder, Ok(answer));
            }
            Some(Lookup::Held) => {}
            Some(Lookup::Outdated) => self.ignore_outdated(envelope),
        }
        false
    }

    /// That of a request that has had no service.
    #[inline]
    fn responder(&self, envelope: &Envelope<A::Request>) -> Responder {
        Responder {
            from: envelope.from,
            arrived: envelope.arrived,
            began: self.outbox.now,
            service: 0,
            handled: self.outbox.now,
            deadline: envelope.deadline,
        }
    }

    #[cold]
    fn refuse(&mut self, envelope: &Envelope<A::Request>, failure: Failure) {
        if failure == Failure::Crashed && !A::is_long_poll(&envelope.request) {
            self.work.refused(self.outbox.now);
        }
        self.outbox
            .send::<false>(&self.responder(envelope), Err(failure));
    }
}
