//! The channels between one role's actors and their clients.
//!
//! Within a part, an inbox is a vector that its actor empties, and each client has a line for its
//! replies. Unlike tokio's channels, these need no atomic operation and no allocation.

use std::cell::{Cell, OnceCell, RefCell, RefMut};
use std::iter::once_with;
use std::rc::Rc;

use super::line::{Lines, Switchboard};
use super::link::{Batch, Link};
use super::message::{Address, Envelope, Reply};
use super::tally::{Activity, Meters};
use super::time::{Clock, Sleeper};
use super::{Actor, RoleId, Sheet, Stage, Task};
use crate::value::NEVER;

/// The requests that an actor has yet to look at.
pub(super) struct Inbox<R> {
    pub envelopes: Vec<Envelope<R>>,
    /// How many may come before one wakes the actor.
    pub patience: usize,
}

/// Where requests to one actor are left. It has no task if the actor is on another part.
struct Port<R> {
    inbox: RefCell<Inbox<R>>,
    actor: OnceCell<Rc<Sleeper>>,
    part: usize,
}

/// The way to other parts, and the task that carries messages there.
type Route<A> = (RefCell<Link<A>>, Rc<Sleeper>);

pub(crate) struct Exchange<A: Actor> {
    pub(super) stage: Rc<Stage>,
    pub(super) meters: Rc<Meters>,
    ports: Box<[Port<A::Request>]>,
    pub(super) switchboard: Switchboard<A::Answer>,
    link: Option<Route<A>>,
    /// Whether no request is recorded, withdrawn or repeated. Every part opens every crowd, so this
    /// holds for the requests of other parts too.
    pub(super) is_plain: Cell<bool>,
}

impl<A: Actor> Exchange<A> {
    /// An exchange for `actors` actors on this part, each of which must then be served.
    pub fn new(stage: &Rc<Stage>, role: RoleId, actors: usize) -> Rc<Self> {
        Self::build(stage, role, actors, None)
    }

    /// An exchange for actors that are dealt out among the parts; see [`Stage::hosts`].
    pub fn linked(stage: &Rc<Stage>, role: RoleId, actors: usize, link: Link<A>) -> Rc<Self> {
        let courier = Task::background(stage, role.host());
        stage.clock.listen(&courier.sleeper);
        let route = (RefCell::new(link), Rc::clone(&courier.sleeper));
        let exchange = Self::build(stage, role, actors, Some(route));
        let served = Rc::clone(&exchange);
        // It is woken behind other tasks, so their messages leave together.
        stage.lane.spawn(courier.forever(move || {
            served.dispatch();
            served.receive();
            NEVER
        }));
        exchange
    }

    fn build(stage: &Rc<Stage>, role: RoleId, actors: usize, link: Option<Route<A>>) -> Rc<Self> {
        let setting = &stage.setting;
        let meters = Rc::new(Meters::new(
            setting.roster.role_name(role.host()),
            A::METERED,
            &setting.measurement,
            Activity::new(link.is_some()),
            setting.series,
        ));
        stage.meters.borrow_mut().push(Rc::clone(&meters));
        let port = |actor| Port {
            part: actor % stage.place.parts,
            inbox: RefCell::new(Inbox {
                envelopes: Vec::new(),
                patience: 0,
            }),
            actor: OnceCell::new(),
        };
        Rc::new(Self {
            stage: Rc::clone(stage),
            meters,
            link,
            is_plain: Cell::new(stage.is_unrecorded()),
            ports: (0..actors).map(port).collect(),
            switchboard: Switchboard::new(),
        })
    }

    /// Writes the metrics of the metered requests. Its actors must have been closed.
    pub fn post(&self, sheet: &mut Sheet) {
        let setting = &self.stage.setting;
        (self.meters).post(&setting.measurement, Some(&setting.roster), sheet);
    }

    pub(super) fn attach(&self, actor: usize, task: &Rc<Sleeper>) {
        self.ports[actor].actor.get_or_init(|| Rc::clone(task));
    }

    /// Makes room for this part's share of a crowd at once, since growing would copy and waste.
    pub(super) fn expect(&self, crowd: usize) {
        if !self.stage.setting.reserves {
            return;
        }
        let clients = crowd.div_ceil(self.stage.place.parts);
        self.switchboard.expect(clients);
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
        // The common case, with no call to make. The inbox of another part's actor never has room.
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
            return self.forward(port.part, |batch| {
                batch
                    .requests
                    .extend(once_with(|| (actor as u16, envelope())));
            });
        };
        let mut inbox = port.inbox.borrow_mut();
        if inbox.envelopes.len() == inbox.patience {
            self.stage.clock.wake(task);
        }
        inbox.envelopes.extend(once_with(envelope));
    }

    /// All that was sent to the actor, from here and from other parts.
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
            exchange: self,
            lines: self.switchboard.lines(),
            clock: &self.stage.clock,
            part: self.stage.place.part as u16,
        }
    }

    #[inline(always)]
    fn forward(&self, part: usize, add: impl FnOnce(&mut Batch<A>)) {
        if let Some((link, courier)) = &self.link
            && link.borrow_mut().push(part, add)
        {
            self.stage.clock.wake(courier);
        }
    }

    /// Sends what is bound for other parts.
    fn dispatch(&self) {
        if let Some((link, _)) = &self.link {
            link.borrow_mut().flush();
        }
    }

    /// Delivers what came from other parts.
    #[inline]
    fn receive(&self) {
        if let Some((link, _)) = &self.link {
            self.receive_from(link);
        }
    }

    #[inline(never)]
    fn receive_from(&self, link: &RefCell<Link<A>>) {
        std::iter::from_fn(|| link.borrow().receive()).for_each(|batch| self.unpack(batch));
    }

    fn unpack(&self, batch: Batch<A>) {
        // These were sent later than this part last read its clock.
        self.stage.clock.tick();
        for (actor, envelope) in batch.requests {
            self.send(actor.into(), || envelope);
        }
        let lines = self.switchboard.lines();
        for (to, reply) in batch.replies {
            lines.deliver(to, reply, &self.stage.clock);
        }
    }
}

/// The way back to clients, looked up once for any number of replies.
pub(super) struct Replies<'a, A: Actor> {
    pub exchange: &'a Exchange<A>,
    lines: Lines<'a, A::Answer>,
    clock: &'a Clock,
    part: u16,
}

impl<A: Actor> Replies<'_, A> {
    #[inline(always)] // Moves the reply once.
    pub fn send(&self, to: Address, reply: Reply<A::Answer>) {
        let (part, to) = (to.part, to.wait());
        if part == self.part {
            self.lines.deliver(to, reply, self.clock);
        } else {
            std::hint::cold_path();
            self.exchange
                .forward(part.into(), |batch| batch.replies.push((to, reply)));
        }
    }
}
