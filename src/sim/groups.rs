//! The groups of actors that a model has declared, whatever their types.

use std::any::Any;
use std::cell::OnceCell;
use std::rc::Rc;

use super::Actor;
use super::address::Group;
use super::host::{ActorHost, Make};
use super::model_keys::Installation;
use super::task::Links;
use super::values::MailOf;
use super::world::States;
use crate::engine::{ActorSpec, CallPolicy, Engine};
use crate::value::Delay;

/// A group as the model and the scenario have it between them.
pub(super) struct GroupDeclaration<A: Actor> {
    group: Group<A>,
    pub spec: ActorSpec,
    /// How long it takes to persist.
    sync: Delay,
    /// The policy by which it calls every group, if it does.
    policy: Option<CallPolicy>,
    pub states: Rc<States<A>>,
    /// `None` until the model has said how its actors are made.
    pub make: Option<Make<A>>,
    /// Lets its messages cross threads, if the model has asked for that.
    pub distribute: Option<fn(&MailOf<A>)>,
}

/// A [`GroupDeclaration`] for any type of actor.
pub(super) trait AnyGroup: Any {
    fn spec(&self) -> &ActorSpec;
    fn policy(&self) -> Option<&CallPolicy>;
    fn is_made(&self) -> bool;
    fn is_distributed(&self) -> bool;
    fn states(&self) -> Rc<dyn Any>;
    /// The group's [`MailOf`] on this thread.
    fn mail(&self, engine: &Rc<Engine>) -> Rc<dyn Any>;
    /// Gives the engine's next group these actors.
    fn install(&self, installation: &Installation, links: Rc<Links>);
}

impl<A: Actor> AnyGroup for GroupDeclaration<A> {
    fn spec(&self) -> &ActorSpec {
        &self.spec
    }

    fn policy(&self) -> Option<&CallPolicy> {
        self.policy.as_ref()
    }

    fn is_made(&self) -> bool {
        self.make.is_some()
    }

    fn is_distributed(&self) -> bool {
        self.distribute.is_some()
    }

    fn states(&self) -> Rc<dyn Any> {
        self.states.clone()
    }

    fn mail(&self, engine: &Rc<Engine>) -> Rc<dyn Any> {
        MailOf::<A>::of(engine)
    }

    fn install(&self, installation: &Installation, links: Rc<Links>) {
        let engine = &installation.engine;
        let make = self.make.clone().expect("the model was checked");
        let host = ActorHost::new(self.group, make, &self.sync, &installation.jobs, &links);
        for (state, node) in self.states.iter().zip(host.nodes()) {
            state.get_or_init(|| node.clone());
        }
        let mail = MailOf::<A>::of(engine);
        if let Some(distribute) = self.distribute {
            distribute(&mail);
        }
        engine.add_actors(Rc::new(host), mail);
    }
}

#[derive(Default)]
pub(super) struct Groups(Vec<Box<dyn AnyGroup>>);

impl Groups {
    pub fn add<A: Actor>(
        &mut self,
        mut spec: ActorSpec,
        sync: Delay,
        policy: Option<CallPolicy>,
    ) -> Group<A> {
        let group = Group::new(self.0.len(), spec.replicas as u16);
        spec.request_kinds = A::KINDS;
        self.0.push(Box::new(GroupDeclaration {
            group,
            spec,
            sync,
            policy,
            states: Rc::new(group.iter().map(|_| OnceCell::new()).collect()),
            make: None,
            distribute: None,
        }));
        group
    }

    pub fn get<A: Actor>(&self, group: Group<A>) -> &GroupDeclaration<A> {
        let declared: &dyn Any = &*self.0[group.index];
        declared
            .downcast_ref()
            .expect("a group belongs to its own run")
    }

    pub fn get_mut<A: Actor>(&mut self, group: Group<A>) -> &mut GroupDeclaration<A> {
        let declared: &mut dyn Any = &mut *self.0[group.index];
        declared
            .downcast_mut()
            .expect("a group belongs to its own run")
    }

    pub fn all(&self) -> &[Box<dyn AnyGroup>] {
        &self.0
    }
}
