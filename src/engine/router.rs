//! The channels between one group's actors and their clients.
//!
//! Within a thread, an inbox is a vector that its actor empties, and each client has a slot for its
//! replies. Unlike tokio's channels, these need no atomic operation and no allocation.

use std::cell::{Cell, OnceCell, RefCell, RefMut};
use std::iter::once_with;
use std::rc::Rc;

use super::link::{Batch, BatchChannel};
use super::message::{Envelope, Reply, ReplyTo, SlotKey};
use super::slot::ReplySlots;
use super::stats::RequestMeter;
use super::time::Waiter;
use super::{Behavior, GroupId, Hosting, Responder, Task, ThreadState, Violation};
use crate::value::{NEVER, Nanos};

/// How many of a run's actors keep a time series. Each takes some 50 kB, and as much in a report.
const MAX_SERIES: usize = 100;

const UNREADABLE: &str = "a message cannot pass between workers: it is larger than the server's `max_payload`, \
    or uses serde's `flatten`, `untagged`, `tag` or `skip_serializing_if`";

/// The requests that an actor has yet to look at.
pub(super) struct Inbox<R> {
    pub envelopes: Vec<Envelope<R>>,
    /// How many may come before one wakes the actor.
    pub wake_after: usize,
}

impl<R> Default for Inbox<R> {
    fn default() -> Self {
        Self {
            envelopes: Vec::new(),
            wake_after: 0,
        }
    }
}

/// Where requests to one actor are left. It has no task if the actor is on another thread.
struct Port<R> {
    inbox: RefCell<Inbox<R>>,
    actor: OnceCell<Rc<Waiter>>,
    thread: usize,
}

/// The way to other threads, and the task that carries messages there.
struct Link<A: Behavior> {
    channel: RefCell<BatchChannel<A::Request, A::Answer>>,
    task: Rc<Waiter>,
}

pub(crate) struct Router<A: Behavior> {
    pub(super) thread: Rc<ThreadState>,
    pub(super) group: GroupId,
    pub(super) hosting: Hosting,
    pub meter: Rc<RequestMeter>,
    pub(super) slots: ReplySlots<A::Answer>,
    /// One for each shard.
    ports: Box<[Port<A::Request>]>,
    link: Option<Link<A>>,
    /// Whether all its callers are plain clients. Every thread builds every crowd that may ask it.
    pub(super) is_plain: Cell<bool>,
}

impl<A: Behavior> Router<A> {
    /// With a `channel`, the shards are dealt out among the threads, beginning with the `first`; see
    /// [`ThreadState::hosts`]. Those of this thread must then be served.
    pub fn new(
        thread: &Rc<ThreadState>,
        (group, hosting): (GroupId, Hosting),
        (first, shards): (usize, usize),
        channel: Option<BatchChannel<A::Request, A::Answer>>,
    ) -> Rc<Self> {
        let setup = &thread.setup;
        let meter = Rc::new(RequestMeter::new(
            setup.names.group_name(group.host()),
            (A::KINDS, hosting),
            &setup.measurement,
            channel.is_some(),
            setup.series && group.index() < MAX_SERIES,
        ));
        meter.activity.end_load_by(thread.closing_time);
        let is_hit = || setup.config.faults.iter().any(|it| it.hits(&meter.group));
        if setup.outcomes && !hosting.is_service() && is_hit() {
            meter.keep_outcomes();
        }
        thread.meters.borrow_mut().push(Rc::clone(&meter));
        let port = |shard| Port {
            thread: (first + shard) % thread.handle.threads,
            inbox: RefCell::default(),
            actor: OnceCell::new(),
        };
        let task = (channel.is_some()).then(|| Task::background(thread, group.host()));
        let router = Rc::new(Self {
            thread: Rc::clone(thread),
            group,
            hosting,
            meter,
            slots: ReplySlots::new(),
            is_plain: Cell::new(hosting.has_shards()),
            ports: (0..shards).map(port).collect(),
            link: channel.zip(task.as_ref()).map(|(channel, task)| Link {
                channel: RefCell::new(channel),
                task: Rc::clone(&task.waiter),
            }),
        });
        if let Some(task) = task {
            thread.clock.waiters.listen(&task.waiter);
            let router = Rc::clone(&router);
            // It is woken behind other tasks, so their messages leave together.
            thread.spawner.spawn_actor(task.forever(move || {
                if let Some(link) = &router.link {
                    link.channel.borrow_mut().flush();
                }
                router.receive();
                NEVER
            }));
        }
        router
    }

    pub(super) fn shards(&self) -> u16 {
        self.ports.len() as u16
    }

    pub(super) fn attach(&self, actor: usize, task: &Rc<Waiter>) {
        self.ports[actor].actor.get_or_init(|| Rc::clone(task));
    }

    /// Makes room for this thread's share of a crowd at once, since growing would copy and waste.
    pub(super) fn expect(&self, crowd: usize) {
        if !self.thread.setup.reserves {
            return;
        }
        let clients = crowd.div_ceil(self.thread.handle.threads);
        self.slots.expect(clients);
        for port in self.ports.iter().filter(|port| port.actor.get().is_some()) {
            let share = crowd / self.ports.len();
            port.inbox.borrow_mut().envelopes.reserve(share);
        }
    }

    /// Taking a function lets the envelope be built where it is to lie.
    #[inline(always)]
    pub(super) fn send(&self, shard: u16, envelope: impl FnOnce() -> Envelope<A::Request>) {
        let port = &self.ports[usize::from(shard)];
        let Some(task) = port.actor.get() else {
            return self.forward(port.thread, |batch| {
                batch.requests.extend(once_with(|| (shard, envelope())))
            });
        };
        let mut inbox = port.inbox.borrow_mut();
        if inbox.envelopes.len() == inbox.wake_after {
            self.thread.clock.waiters.wake(task);
        }
        inbox.envelopes.extend(once_with(envelope));
    }

    #[inline(always)]
    pub(super) fn reply(&self, to: ReplyTo, reply: Reply<A::Answer>) {
        let (thread, to) = (usize::from(to.thread), to.key);
        if thread == self.thread.handle.index {
            self.slots.deliver(to, reply, &self.thread.clock.waiters);
        } else {
            self.forward(thread, |batch| batch.replies.push((to, reply)));
        }
    }

    /// Counts a service's request whose service ends at `now`.
    #[inline]
    pub(super) fn count_wait(&self, arrived: Nanos, began: Nanos, now: Nanos) {
        if let Some(responses) = self.meter.responses_at(now) {
            responses.count(began, |it| it.wait.record(began - arrived));
        }
    }

    /// Counts a service's answer. Only its caller's thread can tell whether it is still wanted.
    #[inline]
    pub(super) fn count_response(&self, responder: &Responder, is_error: bool, now: Nanos) {
        let Some(responses) = self.meter.responses_at(now) else {
            return;
        };
        let (to, began) = (responder.from, responder.began);
        responses.count(began, |it| {
            it.time.record(now.saturating_sub(responder.arrived));
            it.errors += u64::from(is_error);
        });
        match usize::from(to.thread) {
            here if here == self.thread.handle.index => self.count_if_wasted(to.key, began),
            there => self.forward(there, |batch| batch.served.push((to.key, began))),
        }
    }

    /// Counts a request that a service had taken up, and that its crash cut short, as an error.
    pub(super) fn count_cut_short(&self, responder: &Responder, now: Nanos) {
        if let Some(responses) = self.meter.responses_at(now) {
            responses.count(responder.began, |stats| stats.errors += 1);
        }
    }

    #[inline]
    fn count_if_wasted(&self, attempt: SlotKey, began: Nanos) {
        if !self.slots.job_awaits(attempt)
            && let Some(responses) = &self.meter.responses
        {
            responses.count(began, |it| it.wasted += 1);
        }
    }

    /// All that was sent to the actor, from here and from other threads.
    #[inline]
    pub(super) fn inbox(&self, actor: usize) -> RefMut<'_, Inbox<A::Request>> {
        self.receive();
        self.ports[actor].inbox.borrow_mut()
    }

    #[inline]
    pub(super) fn has_mail(&self, actor: usize) -> bool {
        !self.ports[actor].inbox.borrow().envelopes.is_empty()
    }

    /// What the actor had not looked at when its task ended.
    pub(super) fn unread(&self, actor: usize) -> Vec<Envelope<A::Request>> {
        std::mem::take(&mut self.ports[actor].inbox.borrow_mut().envelopes)
    }

    #[inline(always)]
    fn forward(&self, thread: usize, add: impl FnOnce(&mut Batch<A::Request, A::Answer>)) {
        if let Some(Link { channel, task }) = &self.link
            && channel.borrow_mut().push(thread, add)
        {
            self.thread.clock.waiters.wake(task);
        }
    }

    /// Delivers what came from other threads.
    #[inline]
    fn receive(&self) {
        if let Some(link) = &self.link {
            self.receive_from(link);
        }
    }

    #[inline(never)]
    fn receive_from(&self, link: &Link<A>) {
        for batch in std::iter::from_fn(|| link.channel.borrow().receive()) {
            let Some(batch) = batch else {
                return self.thread.task_panicked(Violation {
                    task: self.meter.group.clone(),
                    request: None,
                    at: self.thread.now(),
                    message: UNREADABLE.to_owned(),
                });
            };
            // These were sent later than this thread last read its clock.
            self.thread.clock.tick();
            for (shard, envelope) in batch.requests {
                self.send(shard, || envelope);
            }
            for (attempt, began) in batch.served {
                self.count_if_wasted(attempt, began);
            }
            for (to, reply) in batch.replies {
                self.slots.deliver(to, reply, &self.thread.clock.waiters);
            }
        }
    }
}
