//! A user's actor as the engine serves it: made, started, crashed and made again.

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;

use super::Actor;
use super::address::Group;
use super::context::{Context, ReplicaState};
use super::responder::Responder;
use super::storage::Storage;
use super::task::Links;
use super::values::Message;
use super::world::States;
use crate::system::{self, note};
use crate::value::Delay;

/// Makes an actor from its replica's number and what it had persisted.
pub(super) type Make<A> = Box<dyn Fn(usize, Option<<A as Actor>::Durable>) -> A>;

/// What the replicas of one group share.
pub(super) struct Template<A: Actor> {
    pub group: Group<A>,
    pub states: Rc<States<A>>,
    pub make: Make<A>,
    pub links: Rc<Links>,
    pub sync: Delay,
}

pub(super) struct Hosted<A: Actor> {
    template: Rc<Template<A>>,
    number: usize,
    /// Once the engine has started it.
    node: OnceCell<Rc<ReplicaState<A>>>,
}

impl<A: Actor> Hosted<A> {
    pub fn new(template: &Rc<Template<A>>, number: usize) -> Self {
        Self {
            template: Rc::clone(template),
            number,
            node: OnceCell::new(),
        }
    }

    fn context(&self, request: Option<&system::Responder>) -> Context<A> {
        let node = self.node.get().expect("the engine starts an actor first");
        Context::new(node, &self.template.links, node.detached.context(request))
    }

    /// Has the actor made as soon as the replica runs.
    fn boot_soon(&self) {
        let (template, context) = (Rc::clone(&self.template), self.context(None));
        Rc::clone(&context.node)
            .detached
            .spawn(async move { template.boot(&context) });
    }
}

impl<A: Actor> Template<A> {
    /// Makes and starts an actor, unless it is up.
    fn boot(&self, context: &Context<A>) {
        let node = &context.node;
        if node.state().borrow().is_some() {
            return;
        }
        self.links.run.event(&context.job, false, || {
            let durable = node.storage.borrow().recovered().cloned();
            node.state()
                .replace(Some((self.make)(node.number, durable)));
            context.with(|actor| actor.start(context));
        });
    }
}

impl<A: Actor> system::Actor for Hosted<A> {
    type Request = Message<A::Request>;
    type Answer = Message<A::Reply>;

    const IS_SERVICE: bool = true;
    const TAKES_POSTS: bool = true;

    fn start(&mut self, context: &mut system::Context<Self::Answer>) {
        self.node.get_or_init(|| {
            Rc::new(ReplicaState {
                group: self.template.group,
                number: self.number,
                states: Rc::clone(&self.template.states),
                storage: RefCell::new(Storage::new(self.template.sync.clone())),
                detached: context.detached(),
            })
        });
        self.boot_soon();
    }

    fn handle(
        &mut self,
        request: &Self::Request,
        responder: system::Responder,
        _: &mut system::Context<Self::Answer>,
    ) {
        let context = self.context(Some(&responder));
        // A request can come at the very instant at which the replica is back.
        if context.node.state().borrow().is_none() {
            self.template.boot(&self.context(None));
        }
        let responder = Responder::new(responder, &context.node.detached);
        let handle = || context.with(|actor| actor.handle(request.0.clone(), responder, &context));
        self.template.links.run.event(&context.job, false, handle);
    }

    fn crash(&mut self, context: &mut system::Context<Self::Answer>) {
        let node = self.context(None).node;
        let lost = node.storage.borrow_mut().crash(context.now());
        if lost > 0 {
            note!(info, context, writes = lost, "loses what it was persisting");
        }
        drop(node.state().take());
        self.boot_soon();
    }
}
