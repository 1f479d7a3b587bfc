//! A model's actor as the engine serves it: made, started, crashed and made again.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use super::Actor;
use super::address::Group;
use super::context::{Context, ReplicaState};
use super::responder::Responder;
use super::storage::Storage;
use super::task::Links;
use super::timers::{Scheduled, TimerQueue};
use super::values::Message;
use crate::engine::{Behavior, Effects, RandomStream, RequestId, ResponderKey, note};
use crate::value::{Delay, NEVER, Nanos};

/// Makes an actor from its replica's number and what it had persisted.
pub(super) type Make<A> = Rc<dyn Fn(usize, Option<<A as Actor>::Durable>) -> A>;

/// What the replicas of one group are made from.
pub(super) struct Template<A: Actor> {
    pub group: Group<A>,
    pub make: Make<A>,
    pub links: Rc<Links>,
    pub sync: Delay,
    /// Whether they may make calls and spawn work.
    pub is_service: bool,
}

pub(crate) struct Hosted<A: Actor> {
    /// For all that it does apart from a service's requests.
    pub(super) context: Context<A>,
    make: Make<A>,
    is_service: bool,
}

impl<A: Actor> Hosted<A> {
    pub(super) fn new(
        template: &Template<A>,
        number: u16,
        effects: Rc<Effects<Message<A::Reply>>>,
    ) -> Self {
        let job = effects.context(None);
        let node = Rc::new(ReplicaState {
            group: template.group,
            number: number.into(),
            actor: RefCell::new(None),
            is_up: Cell::new(false),
            storage: RefCell::new(Storage::new(template.sync.clone())),
            timers: RefCell::new(TimerQueue::new()),

            effects,
        });
        Self {
            context: Context::new(&node, &template.links, job),
            make: Rc::clone(&template.make),
            is_service: template.is_service,
        }
    }

    /// A service's calls and work go on with the request's deadline and origin.
    #[inline(never)]
    fn handle_as_service(&self, request: &A::Request, responder: ResponderKey) {
        let (node, links) = (&self.context.node, &self.context.links);
        let context = Context::new(node, links, node.effects.context(Some(responder)));
        let responder = Responder::new(responder, &node.effects);
        let handle = || context.with(|actor| actor.handle(request.clone(), responder, &context));
        links.run.event(&context.job, false, handle);
    }

    /// Runs some of the model's code that belongs to no request.
    fn event<T>(&self, code: impl FnOnce() -> T) -> Option<T> {
        self.context.links.run.event(&self.context.job, false, code)
    }

    /// Asks the actor something that changes nothing.
    #[inline(always)]
    fn ask<T>(&self, question: impl FnOnce(&A) -> T) -> Option<T> {
        let (actor, job) = (self.context.node.actor.borrow(), &self.context.job);
        let actor = actor.as_ref()?;
        self.context.links.run.catch(job, || question(actor))
    }

    #[inline(never)]
    fn next_timer(&self, is_busy: bool) -> Nanos {
        let timers = self.context.node.timers.borrow();
        let next = timers.next(is_busy);
        // What a canceled timer holds is dropped at once.
        if timers.has_canceled() {
            next.min(self.context.job.now())
        } else {
            next
        }
    }
}

impl<A: Actor> Behavior for Hosted<A> {
    type Request = Message<A::Request>;
    type Answer = Message<A::Reply>;

    const KINDS: &[&str] = A::KINDS;

    #[inline(always)]
    fn kind(Message(request): &Self::Request) -> usize {
        A::kind(request)
    }

    #[inline(always)]
    fn is_long_poll(Message(request): &Self::Request) -> bool {
        A::is_long_poll(request)
    }

    #[inline(always)]
    fn service_time(
        &self,
        Message(request): &Self::Request,
        random: &mut RandomStream,
    ) -> Option<Nanos> {
        self.ask(|actor| Some(actor.service_time(request)?.0.draw(random)))?
    }

    fn start(&mut self) {
        let (context, node) = (&self.context, &self.context.node);
        self.event(|| {
            let recovered = || node.storage.borrow().recovered().cloned();
            let actor = node
                .actor
                .take()
                .unwrap_or_else(|| (self.make)(node.number, recovered()));
            node.actor.replace(Some(actor));
            node.is_up.set(true);
            context.with(|actor| actor.start(context));
        });
    }

    #[inline(always)]
    fn handle(&mut self, Message(request): &Self::Request, responder: ResponderKey) {
        if self.is_service {
            return self.handle_as_service(request, responder);
        }
        let (context, node) = (&self.context, &*self.context.node);
        if let Some(actor) = &mut *node.actor.borrow_mut() {
            actor.handle(
                request.clone(),
                Responder::new(responder, &node.effects),
                context,
            );
        }
        debug_assert!(
            !node.effects.has_new_jobs(),
            "only a service can spawn work"
        );
    }

    #[inline(always)]
    fn timer(&self, is_busy: impl FnOnce() -> bool) -> Nanos {
        match self.context.node.timers.borrow().is_empty() {
            true => NEVER,
            false => self.next_timer(is_busy()),
        }
    }

    fn on_timer(&mut self, at: Nanos, is_busy: bool) {
        let (context, timers) = (&self.context, &self.context.node.timers);
        if timers.borrow().has_canceled() {
            let canceled = timers.borrow_mut().take_canceled();
            context.links.run.catch(&context.job, || drop(canceled));
            return;
        }
        let first = timers.borrow_mut().pop(at, is_busy);
        if let Some((due, Scheduled { action, background })) = first {
            background.inspect(|&it| context.job.show_background(it, due, false));
            self.event(|| context.with(|actor| action(actor, context)));
        }
    }

    fn crash(&mut self, at: Nanos) {
        let (context, node) = (&self.context, &self.context.node);
        context.links.run.catch(&context.job, || {
            // One that has not been started since its last crash has nothing more to lose.
            if node.is_up.replace(false) {
                node.actor
                    .replace(node.actor.take().and_then(|it| it.survive_crash(context)));
            }
            let mut timers = node.timers.replace(TimerQueue::new());
            drop(timers.take_canceled());
            let cut =
                std::iter::from_fn(|| timers.pop(NEVER, false)).filter_map(|(_, it)| it.background);
            cut.for_each(|it| context.job.show_background(it, at, true));
        });
        let lost = node.storage.borrow_mut().crash(at);
        if lost > 0 {
            note!(
                info,
                context.job,
                writes = lost,
                "loses what it was persisting"
            );
        }
    }

    fn remembers(&self, request: RequestId, Message(reply): &Self::Answer) -> bool {
        self.ask(|actor| actor.remembers(request, reply)) == Some(true)
    }
}
