//! How a model declares actors that call actors, and the crowds that call them.
//!
//! Every service is declared before any is served, so that each can be connected to any other.

use std::ops::Deref;
use std::rc::Rc;

use super::builder::{BuildMode, Builder};
use super::origin::Origin;
use super::spawning::{ActorSetup, PlacedActor};
use crate::engine::{
    Actor, ActorConfig, BatchChannel, CallConfig, CallMeter, CallScope, CallSite, JobContext,
    LoadConfig, Portable, Presence, Route, Stats, VisitProfile, spawn_callers, spawn_idler,
};
use crate::value::Nanos;

/// A service that has been declared, and is yet to be served.
pub(crate) struct Replicas<A: Actor> {
    pub origin: Origin,
    config: ActorConfig,
    /// `None` while a file is read.
    placed: Option<PlacedActor<A>>,
}

/// Who makes the calls of a connection.
#[derive(Clone, Copy)]
pub(crate) enum Calling<'a> {
    Service(&'a Origin),
    Crowd(&'a Origin),
}

/// What a [`JobContext`] makes calls through.
pub(crate) struct Connection<A: Actor>(Option<CallSite<A>>);

impl<A: Actor> Deref for Connection<A> {
    type Target = CallSite<A>;

    fn deref(&self) -> &CallSite<A> {
        self.0
            .as_ref()
            .expect("no call is made while a file is read")
    }
}

impl Builder<'_> {
    /// A service whose replicas are dealt out among all threads and workers.
    pub fn service<A: Actor<Request: Portable, Answer: Portable>>(
        &mut self,
        origin: Origin,
        config: &ActorConfig,
        replicas: u64,
    ) -> Replicas<A> {
        let channel = match &mut self.mode {
            BuildMode::Describe(_) => None,
            BuildMode::Spawn(it) => it.endpoint.open(),
        };
        self.declare_service(origin, config, replicas, channel)
    }

    /// A service whose messages cannot leave their thread, so that the whole run keeps to one. It may
    /// never be idle, so the run ends at `settle` after its last client and fault.
    pub fn local_service<A: Actor>(
        &mut self,
        origin: Origin,
        config: &ActorConfig,
        replicas: u64,
        settle: Nanos,
    ) -> Replicas<A> {
        if let BuildMode::Describe(it) = &mut self.mode {
            (it.topology.is_single_threaded, it.topology.settle) = (true, Some(settle));
        }
        self.declare_service(origin, config, replicas, None)
    }

    /// Has a run without crowds last for its `duration`. `actor` lends that wait its name.
    pub fn run_without_crowds(&mut self, actor: &Origin) {
        if let BuildMode::Spawn(it) = &self.mode {
            spawn_idler(&it.thread, it.thread.group(&actor.name).host());
        }
    }

    /// Has each thread write the model's own checks and metrics: at the end, and now and then if the
    /// run is watched. So `write` must change nothing.
    pub fn writes(&mut self, write: impl Fn(&mut Stats) + 'static) {
        match &mut self.mode {
            BuildMode::Describe(it) => write(&mut it.blank),
            BuildMode::Spawn(it) => it.thread.add_writer(write),
        }
    }

    /// Has each thread make final checks once its tasks are gone, before it [writes](Self::writes) for
    /// the last time.
    pub fn on_end(&mut self, conclude: impl FnOnce(&mut Stats) + 'static) {
        if let BuildMode::Spawn(it) = &self.mode {
            it.thread.conclusions.borrow_mut().push(Box::new(conclude));
        }
    }

    /// Whether this is for a run, rather than for reading a file.
    pub fn is_run(&self) -> bool {
        matches!(self.mode, BuildMode::Spawn(_))
    }

    fn declare_service<A: Actor>(
        &mut self,
        origin: Origin,
        config: &ActorConfig,
        replicas: u64,
        channel: Option<BatchChannel<A::Request, A::Answer>>,
    ) -> Replicas<A> {
        const { assert!(A::IS_SERVICE) };
        let mut placed = None;
        match &mut self.mode {
            BuildMode::Describe(it) => {
                it.add_actor::<A>(origin.clone(), config, Some(replicas), self.measurement);
            }
            BuildMode::Spawn(it) => {
                placed = it.place(&origin.name, Some(replicas), channel);
                let meter = placed.as_ref().map(|it| Rc::clone(&it.router.meter));
                (it.wiring.services).extend(meter.map(|meter| (origin.name.clone(), meter)));
            }
        }
        Replicas {
            origin,
            config: config.clone(),
            placed,
        }
    }

    /// Lets `caller` call a service by this policy. Those calls count under `CALLER.calls.SERVICE`,
    /// and again under the name of their `endpoint`, if they have one.
    pub fn connect<A: Actor>(
        &mut self,
        caller: Calling,
        (target, endpoint): (&Replicas<A>, Option<&str>),
        route: Route,
        config: &CallConfig,
    ) -> Connection<A> {
        let (Calling::Service(from) | Calling::Crowd(from)) = caller;
        let name = format!("{}.calls.{}", from.name, target.origin.short_name());
        let of_endpoint = endpoint.map(|it| (format!("{name}.{it}"), CallScope::Target));
        let of_crowd =
            matches!(caller, Calling::Crowd(_)).then(|| (from.name.clone(), CallScope::Crowd));
        let scopes = [
            Some((name.clone(), CallScope::Target)),
            of_endpoint,
            of_crowd,
        ];
        let (scopes, to) = (scopes.into_iter().flatten(), target.origin.name.clone());
        let measurement = self.measurement;
        let meter =
            |name, scope| CallMeter::new(name, scope, measurement).with_posts(A::TAKES_POSTS);
        match (&mut self.mode, &target.placed) {
            (BuildMode::Describe(it), _) => {
                for (name, scope) in scopes {
                    meter(name, scope).write_to(&mut it.blank);
                }
                it.topology.calls.insert(name, (from.name.clone(), to));
                Connection(None)
            }
            (BuildMode::Spawn(it), Some(PlacedActor { router, .. })) => {
                let meters =
                    scopes.map(|(name, scope)| it.wiring.meter(name, |name| meter(name, scope)));
                let meters = meters.collect();
                let targets = it.wiring.upstreams.entry(from.name.clone()).or_default();
                let upstreams = Rc::clone(targets.entry(to).or_default());
                Connection(Some(CallSite::new(
                    router, route, config, upstreams, meters,
                )))
            }
            (BuildMode::Spawn(_), None) => Connection(None),
        }
    }

    /// Makes each replica of a service.
    pub fn serve<A: Actor>(&mut self, service: Replicas<A>, make: impl Fn(ActorSetup) -> A) {
        if let (BuildMode::Spawn(it), Some(placed)) = (&mut self.mode, service.placed) {
            it.serve(placed, &service.config, make);
        }
    }

    /// A crowd that calls services, declared once they all have their connections. `visit` makes one
    /// visit, and tells whether it went well.
    pub fn callers(
        &mut self,
        origin: Origin,
        load: &LoadConfig,
        profile: VisitProfile,
        visit: impl AsyncFn(&JobContext) -> bool + 'static,
    ) {
        match &mut self.mode {
            BuildMode::Describe(it) => {
                let calls = CallMeter::new(origin.name.clone(), CallScope::Crowd, self.measurement);
                it.add_visitors(origin, (load, profile), None, self.measurement);
                calls.write_to(&mut it.blank);
            }
            BuildMode::Spawn(it) if !it.thread.is_halted() => {
                let (name, may_divide) = (origin.name.as_str(), it.may_divide_arrivals);
                let presence = Presence::new(it.wiring.reached_by(name));
                let crowd = spawn_callers(&it.thread, (name, load), presence, may_divide, visit);
                it.thread.add_writer(move |stats| crowd.write_to(stats));
            }
            BuildMode::Spawn(_) => {}
        }
    }
}
