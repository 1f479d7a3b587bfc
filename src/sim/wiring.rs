//! Hands what a model has declared to a deployer: its groups, the ways between them, and its crowds.

use std::any::Any;
use std::cell::OnceCell;
use std::pin::pin;
use std::rc::Rc;

use super::Actor;
use super::address::Group;
use super::host::{Hosted, Make, Template};
use super::model_run::ModelRun;
use super::task::{Links, Task};
use super::values::Failure;
use super::waits::Listed;
use super::world::States;
use crate::engine::{CallConfig, JobContext, LoadConfig, Route, VisitProfile};
use crate::system::{ActorSpec, Calling, Deployer, OpenChannel, Origin, Replicas};
use crate::value::Delay;

/// A group as the model and the scenario have it between them.
pub(super) struct GroupDeclaration<A: Actor> {
    pub group: Group<A>,
    pub spec: ActorSpec,
    /// How long it takes to persist.
    pub sync: Delay,
    pub states: Rc<States<A>>,
    /// `None` until the model has said how.
    pub make: Option<Make<A>>,
    /// If its messages can cross threads.
    pub open: Option<OpenChannel<Hosted<A>>>,
    /// Once the deployer knows it.
    replicas: Option<Replicas<Hosted<A>>>,
}

impl<A: Actor> GroupDeclaration<A> {
    pub fn new(group: Group<A>, spec: ActorSpec, sync: Delay) -> Self {
        let states = Rc::new(group.iter().map(|_| OnceCell::new()).collect());
        Self {
            group,
            spec,
            sync,
            states,
            make: None,
            open: None,
            replicas: None,
        }
    }

    pub fn replicas(&self) -> &Replicas<Hosted<A>> {
        self.replicas.as_ref().expect("a group is declared first")
    }
}

/// The same for any kind of actor. Its last three methods are called in their order.
pub(super) trait AnyGroup: Any {
    fn origin(&self) -> &Origin;
    fn is_made(&self) -> bool;
    fn states(&self) -> Rc<dyn Any>;
    fn declare(&mut self, deployer: &mut Deployer);
    fn connect(&self, deployer: &mut Deployer, way: &ConnectionDeclaration) -> Box<dyn Any>;
    fn serve(&self, deployer: &mut Deployer, links: Rc<Links>);
}

impl<A: Actor> AnyGroup for GroupDeclaration<A> {
    fn origin(&self) -> &Origin {
        &self.spec.origin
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

    fn connect(&self, deployer: &mut Deployer, way: &ConnectionDeclaration) -> Box<dyn Any> {
        let target = (self.replicas(), way.endpoint.as_deref());
        Box::new(deployer.connect(&way.caller, target, way.route, &way.calls))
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

/// One caller's way to one group, and the policy of its calls.
pub(super) struct ConnectionDeclaration {
    pub caller: Calling,
    pub group: usize,
    pub endpoint: Option<String>,
    pub route: Route,
    pub calls: CallConfig,
}

/// Deploys a crowd, or else a part of the model that needs its groups to be served.
pub(super) type Deploy = Box<dyn FnOnce(&mut Deployer, &Groups, Rc<Links>)>;

/// Each with where its own connections begin.
#[derive(Default)]
pub(super) struct Groups(pub Vec<(Box<dyn AnyGroup>, usize)>);

impl Groups {
    pub fn get<A: Actor>(&self, group: Group<A>) -> &GroupDeclaration<A> {
        let declared: &dyn Any = &*self.0[group.index].0;
        declared
            .downcast_ref()
            .expect("a group belongs to its own run")
    }

    pub fn get_mut<A: Actor>(&mut self, group: Group<A>) -> &mut GroupDeclaration<A> {
        let declared: &mut dyn Any = &mut *self.0[group.index].0;
        declared
            .downcast_mut()
            .expect("a group belongs to its own run")
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = &dyn AnyGroup> {
        self.0.iter().map(|(group, _)| &**group)
    }
}

/// The tasks of a model, and the ways between them.
#[derive(Default)]
pub(super) struct Declarations {
    pub groups: Groups,
    pub connections: Vec<ConnectionDeclaration>,
    /// Each with where its own connections begin.
    pub others: Vec<(Deploy, usize)>,
}

impl Declarations {
    pub fn add_group<A: Actor>(&mut self, spec: ActorSpec, sync: Delay) -> Group<A> {
        let group = Group::new(self.groups.0.len(), spec.replicas as u16);
        self.groups
            .0
            .push((Box::new(GroupDeclaration::new(group, spec, sync)), 0));
        group
    }

    /// A crowd whose members `think` before each visit.
    pub fn add_crowd(
        &mut self,
        origin: Origin,
        (load, profile): (LoadConfig, VisitProfile),
        think: Delay,
        visit: impl AsyncFn(&Task) -> Result<(), Failure> + 'static,
    ) {
        let deploy = move |deployer: &mut Deployer, _: &Groups, links: Rc<Links>| {
            deployer.callers(origin, (&load, profile), async move |job: &JobContext| {
                if !think.is_zero() {
                    job.sleep(job.draw(&think)).await;
                }
                let (run, task) = (&links.run, Task::new(job.clone(), &links));
                let _listed = run
                    .is_guarded
                    .then(|| Listed::new(&run.waits.visits, job.clone(), job));
                let outcome = run
                    .events(job, true, pin!(async { visit(&task).await }))
                    .await;
                run.watchdog.visit_ended(job.now());
                outcome.is_ok()
            });
        };
        self.others.push((Box::new(deploy), 0));
    }

    pub fn deploy(mut self, deployer: &mut Deployer, run: &Rc<ModelRun>) {
        let groups = &mut self.groups;
        groups
            .0
            .iter_mut()
            .for_each(|(group, _)| group.declare(deployer));
        let connect = |way: &ConnectionDeclaration| groups.0[way.group].0.connect(deployer, way);
        let connections = Rc::from_iter(self.connections.iter().map(connect));
        let links = |first| {
            Rc::new(Links {
                run: Rc::clone(run),
                connections: Rc::clone(&connections),
                first,
                blames_last_call: false,
            })
        };
        if let (Some(first), []) = (groups.iter().next(), &*self.others) {
            deployer.run_without_crowds(first.origin());
        }
        for (group, first) in &groups.0 {
            group.serve(deployer, links(*first));
        }
        for (deploy, first) in self.others {
            deploy(deployer, groups, links(first));
        }
    }
}
