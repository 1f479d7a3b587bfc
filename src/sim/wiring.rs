//! Hands what a model has declared to the engine, with everyone connected to every group.

use std::any::Any;
use std::pin::pin;
use std::rc::Rc;

use super::Actor;
use super::address::Group;
use super::host::{Hosted, Make, Template};
use super::keys::ActorsEntry;
use super::model_run::ModelRun;
use super::task::{Links, Task};
use super::values::Failure;
use super::waits::Listed;
use super::world::States;
use crate::system::{
    self, CallConfig, Calling, JobContext, LoadConfig, Origin, Replicas, Route, VisitProfile,
};
use crate::value::{Delay, MILLISECOND, Nanos};

/// A group as the model and the scenario have it between them.
pub(super) struct GroupDeclaration<A: Actor> {
    pub group: Group<A>,
    pub origin: Origin,
    pub keys: ActorsEntry,
    pub states: Rc<States<A>>,
    /// `None` until the model has said how.
    pub make: Option<Make<A>>,
    /// Once the engine knows it.
    pub replicas: Option<Replicas<Hosted<A>>>,
}

/// The same for any kind of actor. Its methods are called in their order.
pub(super) trait AnyGroup: Any {
    fn keys(&self) -> (&Origin, &ActorsEntry);
    fn is_made(&self) -> bool;
    fn states(&self) -> Rc<dyn Any>;
    fn declare(&mut self, builder: &mut system::Builder, settle: Nanos);
    fn connect(
        &self,
        builder: &mut system::Builder,
        caller: Calling,
        route: Route,
        calls: &CallConfig,
    ) -> Box<dyn Any>;
    fn serve(self: Box<Self>, builder: &mut system::Builder, links: Rc<Links>);
}

impl<A: Actor> AnyGroup for GroupDeclaration<A> {
    fn keys(&self) -> (&Origin, &ActorsEntry) {
        (&self.origin, &self.keys)
    }

    fn is_made(&self) -> bool {
        self.make.is_some()
    }

    fn states(&self) -> Rc<dyn Any> {
        self.states.clone()
    }

    fn declare(&mut self, builder: &mut system::Builder, settle: Nanos) {
        let (origin, count) = (self.origin.clone(), self.group.replicas() as u64);
        self.replicas = Some(builder.local_service(origin, &self.keys.actor, count, settle));
    }

    fn connect(
        &self,
        builder: &mut system::Builder,
        caller: Calling,
        route: Route,
        calls: &CallConfig,
    ) -> Box<dyn Any> {
        let target = self.replicas.as_ref().expect("a group is declared first");
        Box::new(builder.connect(caller, (target, None), route, calls))
    }

    fn serve(self: Box<Self>, builder: &mut system::Builder, links: Rc<Links>) {
        let (make, replicas) = self.make.zip(self.replicas).expect("the model was checked");
        let template = Rc::new(Template {
            group: self.group,
            states: self.states,
            make,
            links,
            sync: self.keys.sync.unwrap_or(Delay::Fixed(MILLISECOND)),
        });
        builder.serve(replicas, |setup| Hosted::new(&template, setup.shard.into()));
    }
}

type SpawnCrowd = Box<dyn FnOnce(&mut system::Builder, Origin, &LoadConfig, Rc<Links>)>;

/// A crowd that the model declares, and the scenario asks for.
pub(super) struct CrowdDeclaration {
    pub origin: Origin,
    load: LoadConfig,
    spawn: SpawnCrowd,
}

impl CrowdDeclaration {
    pub fn new(
        origin: Origin,
        load: LoadConfig,
        visit: impl AsyncFn(&Task) -> Result<(), Failure> + 'static,
    ) -> Self {
        let spawn = |builder: &mut system::Builder, origin, load: &LoadConfig, links: Rc<Links>| {
            let think = load.crowd.think.clone();
            // What a visit does is not known beforehand.
            let profile = VisitProfile {
                requests: 0,
                waits: true,
            };
            builder.callers(origin, load, profile, async move |job: &JobContext| {
                job.sleep(job.draw(&think)).await;
                let (run, task) = (
                    &links.run,
                    Task {
                        job: job.clone(),
                        links: Rc::clone(&links),
                    },
                );
                let _listed = Listed::new(&run.waits.visits, job.clone(), job);
                let outcome = run
                    .events(job, true, pin!(async { visit(&task).await }))
                    .await;
                run.watchdog.visit_ended(job.now());
                outcome.is_ok()
            });
        };
        Self {
            origin,
            load,
            spawn: Box::new(spawn),
        }
    }
}

pub(super) fn wire(
    builder: &mut system::Builder,
    run: &Rc<ModelRun>,
    (mut groups, crowds): (Vec<Box<dyn AnyGroup>>, Vec<CrowdDeclaration>),
    settle: Nanos,
) {
    groups
        .iter_mut()
        .for_each(|group| group.declare(builder, settle));
    let mut links = |caller, route, calls| {
        let connections = groups
            .iter()
            .map(|to| to.connect(builder, caller, route, calls));
        Rc::new(Links {
            connections: connections.collect(),
            run: Rc::clone(run),
        })
    };
    let keys = groups.iter().map(|group| group.keys());
    let of_groups = Vec::from_iter(
        keys.map(|(origin, it)| links(Calling::Service(origin), it.route, &it.calls)),
    );
    let of_crowds = crowds.iter().map(|it| {
        links(
            Calling::Crowd(&it.origin),
            it.load.route,
            &it.load.crowd.calls,
        )
    });
    let of_crowds = Vec::from_iter(of_crowds);
    if let (Some(first), []) = (groups.first(), &*crowds) {
        builder.run_without_crowds(first.keys().0);
    }
    for (group, links) in groups.into_iter().zip(of_groups) {
        group.serve(builder, links);
    }
    for (crowd, links) in crowds.into_iter().zip(of_crowds) {
        (crowd.spawn)(builder, crowd.origin, &crowd.load, links);
    }
    let (ended, run) = (Rc::clone(run), Rc::clone(run));
    builder.on_end(move |stats| ended.conclude(stats));
    builder.writes(move |stats| run.write_to(stats));
}
