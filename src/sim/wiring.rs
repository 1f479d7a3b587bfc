//! Hands what a model has declared to a deployer: its groups, the ways to them, and its crowds.

use std::any::Any;
use std::iter::zip;
use std::pin::pin;
use std::rc::Rc;

use super::groups::Groups;
use super::model_run::ModelRun;
use super::task::{Links, Task};
use super::values::Failure;
use super::waits::Listed;
use crate::engine::{JobContext, LoadConfig, VisitProfile};
use crate::system::{CallPolicy, Deployer, Origin};
use crate::value::Delay;

/// A way to one group that any task of the model can take.
pub(super) struct ConnectionDeclaration {
    pub policy: CallPolicy,
    pub group: usize,
    pub endpoint: Option<String>,
}

type Deploy = Box<dyn FnOnce(&mut Deployer, &Groups, Rc<Links>)>;

/// A crowd, or another part of the model that needs its groups to be served.
struct Dependent {
    /// That by which it calls every group, if it does.
    policy: Option<CallPolicy>,
    deploy: Deploy,
}

/// The tasks of a model, and the ways between them.
#[derive(Default)]
pub(super) struct Declarations {
    pub groups: Groups,
    /// For the groups and crowds that have no policy of their own.
    pub connections: Vec<ConnectionDeclaration>,
    dependents: Vec<Dependent>,
}

impl Declarations {
    pub fn once_served(
        &mut self,
        policy: Option<CallPolicy>,
        deploy: impl FnOnce(&mut Deployer, &Groups, Rc<Links>) + 'static,
    ) {
        self.dependents.push(Dependent {
            policy,
            deploy: Box::new(deploy),
        });
    }

    /// A crowd whose members `think` before each visit.
    pub fn add_crowd(
        &mut self,
        (origin, policy): (Origin, Option<CallPolicy>),
        (load, profile): (LoadConfig, VisitProfile),
        think: Delay,
        visit: impl AsyncFn(&Task) -> Result<(), Failure> + 'static,
    ) {
        self.once_served(policy, move |deployer, _, links| {
            deployer.callers(origin, (&load, profile), async move |job: &JobContext| {
                if !think.is_zero() {
                    job.sleep(job.draw(&think)).await;
                }
                let (run, task) = (&links.run, Task::new(job.clone(), &links));
                let list = || Listed::new(&run.waits.visits, job.clone(), job);
                let _listed = run.is_guarded.then(list);
                let visit = pin!(async { visit(&task).await });
                let outcome = run.events(job, true, visit).await;
                run.watchdog.visit_ended(job.now());
                outcome.is_ok()
            });
        });
    }

    pub fn deploy(mut self, deployer: &mut Deployer, run: &Rc<ModelRun>) {
        self.groups.declare(deployer);
        let groups = self.groups.all();
        let link = |connections: Rc<[Box<dyn Any>]>| {
            Rc::new(Links {
                run: Rc::clone(run),
                connections,
                blames_last_call: false,
            })
        };
        let shared = (self.connections.iter())
            .map(|it| groups[it.group].connect(deployer, &it.policy, it.endpoint.as_deref()));
        let shared = link(shared.collect());
        let mut links = |policy: Option<&CallPolicy>| match policy {
            Some(policy) => link(
                groups
                    .iter()
                    .map(|to| to.connect(deployer, policy, None))
                    .collect(),
            ),
            None => Rc::clone(&shared),
        };
        let of_groups = Vec::from_iter(groups.iter().map(|it| links(it.policy())));
        let of_dependents =
            Vec::from_iter(self.dependents.iter().map(|it| links(it.policy.as_ref())));

        if let ([first, ..], []) = (groups, &*self.dependents) {
            deployer.run_without_crowds(first.origin());
        }
        for (group, links) in zip(groups, of_groups) {
            group.serve(deployer, links);
        }
        for (dependent, links) in zip(self.dependents, of_dependents) {
            (dependent.deploy)(deployer, &self.groups, links);
        }
    }
}
