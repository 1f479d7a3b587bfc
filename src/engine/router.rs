//! The channels between one group's actors and their clients.
//!
//! Within a thread, an inbox is a vector that its actor empties, and each client has a slot for its
//! replies. Unlike tokio's channels, these need no atomic operation and no allocation.

use std::cell::{Cell, OnceCell, RefCell, RefMut};
use std::iter::once_with;
use std::rc::Rc;

use super::link::{Batch, BatchChannel};
use super::message::{Envelope, Reply, ReplyTo};
use super::slot::{ReplySlots, SlotTable};
use super::stats::{Activity, RequestMeter};
use super::time::{Clock, Waiter};
use super::{Actor, GroupId, Stats, Task, ThreadState};
use crate::value::NEVER;

/// The requests that an actor has yet to look at.
pub(super) struct Inbox<R> {
    pub envelopes: Vec<Envelope<R>>,
    /// How many may come before one wakes the actor.
    pub patience: usize,
}

/// Where requests to one actor are left. It has no task if the actor is on another thread.
struct Port<R> {
    inbox: RefCell<Inbox<R>>,
    actor: OnceCell<Rc<Waiter>>,
    thread: usize,
}

/// The way to other threads, and the task that carries messages there.
type Courier<A> = (RefCell<BatchChannel<A>>, Rc<Waiter>);

pub(crate) struct Router<A: Actor> {
    pub(super) thread: Rc<ThreadState>,
    pub(super) meter: Rc<RequestMeter>,
    ports: Box<[Port<A::Request>]>,
    pub(super) slots: ReplySlots<A::Answer>,
    link: Option<Courier<A>>,
    /// Whether no request is recorded, withdrawn or repeated. Every thread opens every crowd, so this
    /// holds for the requests of other threads too.
    pub(super) is_plain: Cell<bool>,
}

impl<A: Actor> Router<A> {
    /// A router for `actors` actors on this thread, each of which must then be served.
    pub fn new(thread: &Rc<ThreadState>, group: GroupId, actors: usize) -> Rc<Self> {
        Self::build(thread, group, actors, None)
    }

    /// A router for actors that are dealt out among the threads; see [`ThreadState::hosts`].
    pub fn linked(
        thread: &Rc<ThreadState>,
        group: GroupId,
        actors: usize,
        link: BatchChannel<A>,
    ) -> Rc<Self> {
        let courier = Task::background(thread, group.host());
        thread.clock.listen(&courier.waiter);
        let route = (RefCell::new(link), Rc::clone(&courier.waiter));
        let router = Self::build(thread, group, actors, Some(route));
        let served = Rc::clone(&router);
        // It is woken behind other tasks, so their messages leave together.
        thread.spawner.spawn(courier.forever(move || {
            served.dispatch();
            served.receive();
            NEVER
        }));
        router
    }

    fn build(
        thread: &Rc<ThreadState>,
        group: GroupId,
        actors: usize,
        link: Option<Courier<A>>,
    ) -> Rc<Self> {
        let setup = &thread.setup;
        let meter = Rc::new(RequestMeter::new(
            setup.names.group_name(group.host()),
            A::KINDS,
            &setup.measurement,
            Activity::new(link.is_some()),
            setup.series,
        ));
        thread.meter.borrow_mut().push(Rc::clone(&meter));
        let port = |actor| Port {
            thread: actor % thread.handle.threads,
            inbox: RefCell::new(Inbox {
                envelopes: Vec::new(),
                patience: 0,
            }),
            actor: OnceCell::new(),
        };
        Rc::new(Self {
            thread: Rc::clone(thread),
            meter,
            link,
            is_plain: Cell::new(thread.is_unrecorded()),
            ports: (0..actors).map(port).collect(),
            slots: ReplySlots::new(),
        })
    }

    /// Writes the metrics of the metered requests. Its actors must have been closed.
    pub fn write_to(&self, stats: &mut Stats) {
        let setup = &self.thread.setup;
        (self.meter).write_to(&setup.measurement, Some(&setup.names), stats);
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
            port.inbox
                .borrow_mut()
                .envelopes
                .reserve(crowd / self.ports.len());
        }
    }

    /// Taking a function lets the envelope be built where it is to lie.
    #[inline(always)]
    pub(super) fn send(&self, actor: usize, envelope: impl FnOnce() -> Envelope<A::Request>) {
        let port = &self.ports[actor];
        // The common case, with no call to make. The inbox of another thread's actor never has room.
        if let Inbox {
            envelopes,
            patience,
        } = &mut *port.inbox.borrow_mut()
            && envelopes.len() != envelopes.capacity()
            && envelopes.len() != *patience
        {
            return envelopes.push(envelope());
        }
        std::hint::cold_path();
        let Some(task) = port.actor.get() else {
            return self.forward(port.thread, |batch| {
                batch
                    .requests
                    .extend(once_with(|| (actor as u16, envelope())));
            });
        };
        let mut inbox = port.inbox.borrow_mut();
        if inbox.envelopes.len() == inbox.patience {
            self.thread.clock.wake(task);
        }
        inbox.envelopes.extend(once_with(envelope));
    }

    /// All that was sent to the actor, from here and from other threads.
    #[inline]
    pub(super) fn inbox(&self, actor: usize) -> RefMut<'_, Inbox<A::Request>> {
        self.receive();
        self.ports[actor].inbox.borrow_mut()
    }

    /// What the actor had not looked at when its task ended.
    pub(super) fn unread(&self, actor: usize) -> Vec<Envelope<A::Request>> {
        std::mem::take(&mut self.ports[actor].inbox.borrow_mut().envelopes)
    }

    #[inline(always)]
    pub(super) fn replies(&self) -> Replies<'_, A> {
        Replies {
            router: self,
            table: self.slots.table(),
            clock: &self.thread.clock,
            thread: self.thread.handle.index as u16,
        }
    }

    #[inline(always)]
    fn forward(&self, thread: usize, add: impl FnOnce(&mut Batch<A>)) {
        if let Some((link, courier)) = &self.link
            && link.borrow_mut().push(thread, add)
        {
            self.thread.clock.wake(courier);
        }
    }

    /// Sends what is bound for other threads.
    fn dispatch(&self) {
        if let Some((link, _)) = &self.link {
            link.borrow_mut().flush();
        }
    }

    /// Delivers what came from other threads.
    #[inline]
    fn receive(&self) {
        if let Some((link, _)) = &self.link {
            self.receive_from(link);
        }
    }

    #[inline(never)]
    fn receive_from(&self, link: &RefCell<BatchChannel<A>>) {
        std::iter::from_fn(|| link.borrow().receive()).for_each(|batch| self.unpack(batch));
    }

    fn unpack(&self, batch: Batch<A>) {
        // These were sent later than this thread last read its clock.
        self.thread.clock.tick();
        for (actor, envelope) in batch.requests {
            self.send(actor.into(), || envelope);
        }
        let table = self.slots.table();
        for (to, reply) in batch.replies {
            table.deliver(to, reply, &self.thread.clock);
        }
    }
}

/// The way back to clients, looked up once for any number of replies.
pub(super) struct Replies<'a, A: Actor> {
    pub router: &'a Router<A>,
    table: SlotTable<'a, A::Answer>,
    clock: &'a Clock,
    thread: u16,
}

impl<A: Actor> Replies<'_, A> {
    #[inline(always)] // Moves the reply once.
    pub fn send(&self, to: ReplyTo, reply: Reply<A::Answer>) {
        let (thread, to) = (to.thread, to.key());
        if thread == self.thread {
            self.table.deliver(to, reply, self.clock);
        } else {
            std::hint::cold_path();
            self.router
                .forward(thread.into(), |batch| batch.replies.push((to, reply)));
        }
    }
}
