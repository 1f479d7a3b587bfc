//! The groups of actors that a model has declared, whatever their types.

use std::any::Any;
use std::cell::OnceCell;
use std::rc::Rc;

use super::Actor;
use super::address::Group;
use super::host::{Hosted, Make, Template};
use super::task::Links;
use super::world::States;
use crate::system::{ActorSpec, CallPolicy, Deployer, OpenChannel, Origin, Replicas};
use crate::value::Delay;

/// A group as the model and the scenario have it between them.
pub(super) struct GroupDeclaration<A: Actor> {
    group: Group<A>,
    pub spec: ActorSpec,
    /// How long it takes to persist.
    sync: Delay,
    /// That by which it calls every group, if it does.
    policy: Option<CallPolicy>,
    pub states: Rc<States<A>>,
    /// `None` until the model has said how.
    pub make: Option<Make<A>>,
    /// If its messages can cross threads.
    pub open: Option<OpenChannel<Hosted<A>>>,
    /// Once the deployer knows it.
    replicas: Option<Replicas<Hosted<A>>>,
}

impl<A: Actor> GroupDeclaration<A> {
    pub fn replicas(&self) -> &Replicas<Hosted<A>> {
        self.replicas.as_ref().expect("a group is declared first")
    }
}

/// The same for any kind of actor. Its last three methods are called in their order.
pub(super) trait AnyGroup: Any {
    fn origin(&self) -> &Origin;
    fn policy(&self) -> Option<&CallPolicy>;
    fn is_made(&self) -> bool;
    fn states(&self) -> Rc<dyn Any>;
    fn declare(&mut self, deployer: &mut Deployer);
    fn connect(
        &self,
        deployer: &mut Deployer,
        policy: &CallPolicy,
        endpoint: Option<&str>,
    ) -> Box<dyn Any>;
    fn serve(&self, deployer: &mut Deployer, links: Rc<Links>);
}

impl<A: Actor> AnyGroup for GroupDeclaration<A> {
    fn origin(&self) -> &Origin {
        &self.spec.origin
    }

    fn policy(&self) -> Option<&CallPolicy> {
        self.policy.as_ref()
    }

    fn is_made(&self) -> bool {
        self.make.is_some()
    }

    fn states(&self) -> Rc<dyn Any> {
        self.states.clone()
    }

    fn declare(&mut self, deployer: &mut Deployer) {
        self.replicas = Some(deployer.declare(self.spec.clone(), self.open));
    }

    fn connect(
        &self,
        deployer: &mut Deployer,
        policy: &CallPolicy,
        endpoint: Option<&str>,
    ) -> Box<dyn Any> {
        Box::new(deployer.connect(policy, self.replicas(), endpoint))
    }

    fn serve(&self, deployer: &mut Deployer, links: Rc<Links>) {
        let template = Template {
            group: self.group,
            make: self.make.clone().expect("the model was checked"),
            links,
            sync: self.sync.clone(),
            is_service: self.spec.hosting.is_service(),
        };
        deployer.serve(self.replicas(), |number, effects| {
            let hosted = Hosted::new(&template, number, effects);
            self.states[usize::from(number)].get_or_init(|| hosted.context.node.clone());
            hosted
        });
    }
}

#[derive(Default)]
pub(super) struct Groups(Vec<Box<dyn AnyGroup>>);

impl Groups {
    pub fn add<A: Actor>(
        &mut self,
        spec: ActorSpec,
        sync: Delay,
        policy: Option<CallPolicy>,
    ) -> Group<A> {
        let group = Group::new(self.0.len(), spec.replicas as u16);
        self.0.push(Box::new(GroupDeclaration {
            group,
            spec,
            sync,
            policy,
            states: Rc::new(group.iter().map(|_| OnceCell::new()).collect()),
            make: None,
            open: None,
            replicas: None,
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

    pub fn declare(&mut self, deployer: &mut Deployer) {
        self.0.iter_mut().for_each(|group| group.declare(deployer));
    }
}
