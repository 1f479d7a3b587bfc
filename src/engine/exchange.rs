//! The channels between one role's actors and their clients.
//!
//! Within a part, a mailbox is a vector that its actor swaps out, and each client has one reusable
//! reply slot. Unlike tokio's channels, these need no atomic operation and no allocation.

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;

use super::link::{Batch, Link};
use super::message::{Address, Envelope, Reply};
use super::tally::Meters;
use super::time::Slot;
use super::{Actor, RoleId, Sheet, Stage, Task};
use crate::value::NEVER;

/// Where requests to one actor are left. It has no task if the actor is on another part.
struct Port<R> {
    inbox: RefCell<Vec<Envelope<R>>>,
    actor: OnceCell<Slot>,
}

/// Where one client's reply is left.
struct Line<T> {
    reply: Option<Reply<T>>,
    /// Only a reply with this stamp is taken.
    stamp: u32,
    client: Slot,
}

pub(crate) struct Exchange<A: Actor> {
    pub(super) stage: Rc<Stage>,
    pub(super) meters: Rc<RefCell<Meters>>,
    ports: Box<[Port<A::Request>]>,
    lines: RefCell<Vec<Line<A::Answer>>>,
    vacant: RefCell<Vec<u32>>,
    /// The way to other parts, and the task that carries messages there.
    link: Option<(RefCell<Link<A>>, Slot)>,
}

impl<A: Actor> Exchange<A> {
    /// An exchange for `actors` actors on this part, each of which must then be served.
    pub fn new(stage: &Rc<Stage>, actors: usize) -> Rc<Self> {
        Self::build(stage, actors, None)
    }

    /// An exchange for actors that are dealt out among the parts; see [`Stage::hosts`].
    pub fn linked(stage: &Rc<Stage>, role: RoleId, actors: usize, link: Link<A>) -> Rc<Self> {
        let courier = Task::background(stage, role.host());
        stage.clock.listen(courier.slot);
        let exchange = Self::build(stage, actors, Some((RefCell::new(link), courier.slot)));
        let served = Rc::clone(&exchange);
        tokio::task::spawn_local(async move {
            // It is woken behind all tasks that can run now, so their messages leave together.
            let carry = || {
                served.link.iter().for_each(|(link, _)| served.carry(link));
                NEVER
            };
            courier.forever(carry).await;
        });
        exchange
    }

    fn build(stage: &Rc<Stage>, actors: usize, link: Option<(RefCell<Link<A>>, Slot)>) -> Rc<Self> {
        let meters = Rc::new(RefCell::new(Meters::new(A::METERED, &stage.setting)));
        if !A::METERED.is_empty() {
            stage.meters.get_or_init(|| Rc::clone(&meters));
        }
        let port = |_| Port {
            inbox: RefCell::default(),
            actor: OnceCell::new(),
        };
        Rc::new(Self {
            stage: Rc::clone(stage),
            meters,
            link,
            ports: (0..actors).map(port).collect(),
            lines: RefCell::default(),
            vacant: RefCell::default(),
        })
    }

    /// Writes the metrics of the metered requests under `role`.
    pub fn post(&self, role: &str, sheet: &mut Sheet) {
        self.meters
            .take()
            .post(role, &self.stage.setting.roster, sheet);
    }

    /// Writes those metrics with no samples.
    pub fn declare(role: &str, sheet: &mut Sheet) {
        Meters::declare(A::METERED, role, sheet);
    }

    pub(super) fn attach(&self, actor: usize, task: Slot) {
        self.ports[actor].actor.get_or_init(|| task);
    }

    #[inline(always)] // Builds the envelope in place.
    pub(super) fn send(&self, actor: usize, envelope: Envelope<A::Request>) {
        let port = &self.ports[actor];
        let Some(&task) = port.actor.get() else {
            let part = actor % self.stage.place.parts;
            return self.forward(part, |batch| batch.requests.push((actor as u16, envelope)));
        };
        let mut inbox = port.inbox.borrow_mut();
        if inbox.is_empty() {
            self.stage.clock.wake(task);
        }
        inbox.push(envelope);
    }

    /// Trades an empty vector for all that was sent to the actor.
    pub(super) fn collect(&self, actor: usize, batch: &mut Vec<Envelope<A::Request>>) {
        std::mem::swap(&mut *self.ports[actor].inbox.borrow_mut(), batch);
    }

    /// Hands a reply to its client, unless it no longer waits for that attempt.
    #[inline(always)] // Moves the reply once.
    pub(super) fn reply(&self, to: &Address, reply: Reply<A::Answer>) {
        if usize::from(to.part) != self.stage.place.part {
            return self.forward(to.part.into(), |batch| batch.replies.push((*to, reply)));
        }
        let line = &mut self.lines.borrow_mut()[to.line as usize];
        if line.stamp == to.stamp && line.reply.is_none() {
            line.reply = Some(reply);
            self.stage.clock.wake(line.client);
        }
    }

    #[inline(never)]
    fn forward(&self, part: usize, add: impl FnOnce(&mut Batch<A>)) {
        if let Some((link, courier)) = &self.link
            && link.borrow_mut().push(part, add)
        {
            self.stage.clock.wake(*courier);
        }
    }

    /// Sends what is bound for other parts, and delivers what came from them.
    fn carry(&self, link: &RefCell<Link<A>>) {
        link.borrow_mut().flush();
        for batch in std::iter::from_fn(|| link.borrow().receive()) {
            // These were sent later than this part last read its clock.
            self.stage.clock.tick();
            batch
                .requests
                .into_iter()
                .for_each(|(actor, envelope)| self.send(actor.into(), envelope));
            batch
                .replies
                .into_iter()
                .for_each(|(to, reply)| self.reply(&to, reply));
        }
    }

    pub(super) fn connect(&self, client: Slot) -> u32 {
        let mut lines = self.lines.borrow_mut();
        if let Some(line) = self.vacant.borrow_mut().pop() {
            lines[line as usize].client = client;
            return line;
        }
        lines.push(Line {
            reply: None,
            stamp: 0,
            client,
        });
        lines.len() as u32 - 1
    }

    pub(super) fn disconnect(&self, line: u32) {
        self.restamp(line);
        self.vacant.borrow_mut().push(line);
    }

    /// Makes the line deaf to all earlier attempts, and returns the stamp for the next.
    #[inline]
    pub(super) fn restamp(&self, line: u32) -> u32 {
        let line = &mut self.lines.borrow_mut()[line as usize];
        line.reply = None;
        line.stamp = line.stamp.wrapping_add(1);
        line.stamp
    }

    #[inline]
    pub(super) fn take_reply(&self, line: u32) -> Option<Reply<A::Answer>> {
        self.lines.borrow_mut()[line as usize].reply.take()
    }
}
