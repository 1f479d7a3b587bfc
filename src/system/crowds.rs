//! Takes a model's crowds, and the connections by which they and services call.

use std::ops::Deref;
use std::rc::Rc;

use super::deployer::{DeployMode, Deployer, Description, Replicas};
use super::origin::Origin;
use super::topology::VisitorsSpec;
use crate::engine::{
    Behavior, CallConfig, CallMeter, CallScope, CallSite, CrowdConfig, JobContext, LoadConfig,
    Measurement, Presence, Route, VisitProfile, Visitor, declare_visits, spawn_callers,
    spawn_idler, spawn_players, spawn_visitors,
};

/// Who makes the calls of a connection.
#[derive(Clone)]
pub(crate) enum Calling {
    /// By the name that its metrics have.
    Service(String),
    Crowd(String),
    /// Those of the actor that is called. Their calls count only as its requests.
    Players,
}

/// Who calls, and how.
#[derive(Clone)]
pub(crate) struct CallPolicy {
    caller: Calling,
    route: Route,
    config: CallConfig,
}

impl CallPolicy {
    pub fn new(caller: Calling, route: Route, config: &CallConfig) -> Self {
        Self {
            caller,
            route,
            config: config.clone(),
        }
    }
}

/// What a [`JobContext`] makes calls through.
pub(crate) struct Connection<A: Behavior>(Option<CallSite<A>>);

impl<A: Behavior> Deref for Connection<A> {
    type Target = CallSite<A>;

    fn deref(&self) -> &CallSite<A> {
        self.0
            .as_ref()
            .expect("no call is made while a file is read")
    }
}

impl Deployer<'_> {
    /// Lets a caller call a group by its policy. Those calls count under `CALLER.calls.GROUP`, and
    /// again under the name of their `endpoint`, if they have one.
    pub fn connect<A: Behavior>(
        &mut self,
        CallPolicy {
            caller,
            route,
            config,
        }: &CallPolicy,
        target: &Replicas<A>,
        endpoint: Option<&str>,
    ) -> Connection<A> {
        let connect = |upstreams, meters| {
            let placed = target.placed.as_ref();
            Connection(placed.map(|placed| {
                CallSite::new(&placed.router, *route, config, upstreams, meters)
                    .with_health(placed.health.clone())
            }))
        };
        let (Calling::Service(from) | Calling::Crowd(from)) = caller else {
            return connect(Rc::default(), Vec::new());
        };
        let (to, measurement) = (&target.spec.origin, &self.setup.measurement);
        let name = format!("{from}.calls.{}", to.short_name());
        let of_endpoint = endpoint.map(|it| (format!("{name}.{it}"), CallScope::Target));
        let of_crowd =
            matches!(caller, Calling::Crowd(_)).then(|| (from.clone(), CallScope::Crowd));
        let scopes = [
            Some((name.clone(), CallScope::Target)),
            of_endpoint,
            of_crowd,
        ];
        let (scopes, takes_posts) = (
            scopes.into_iter().flatten(),
            target.spec.hosting.takes_posts(),
        );
        let meter = |name, scope| CallMeter::new(name, scope, measurement).with_posts(takes_posts);
        match &mut self.mode {
            DeployMode::Describe(it) => {
                scopes.for_each(|(name, scope)| meter(name, scope).write_to(&mut it.blank));
                it.topology
                    .calls
                    .insert(name, (from.clone(), to.name.clone()));
                Connection(None)
            }
            DeployMode::Spawn(it) if target.placed.is_some() => {
                let meters =
                    scopes.map(|(name, scope)| it.wiring.meter(name, |name| meter(name, scope)));
                let meters = meters.collect();
                let targets = it.wiring.upstreams.entry(from.clone()).or_default();
                connect(
                    Rc::clone(targets.entry(to.name.clone()).or_default()),
                    meters,
                )
            }
            DeployMode::Spawn(_) => Connection(None),
        }
    }

    /// A crowd that calls services, declared once they all have their connections. `visit` makes one
    /// visit, and tells whether it went well.
    pub fn callers(
        &mut self,
        origin: Origin,
        (load, profile): (&LoadConfig, VisitProfile),
        visit: impl AsyncFn(&JobContext) -> bool + 'static,
    ) {
        let measurement = &self.setup.measurement;
        match &mut self.mode {
            DeployMode::Describe(it) => {
                let calls = CallMeter::new(origin.name.clone(), CallScope::Crowd, measurement);
                it.add_visitors(origin, (load, profile), None, measurement);
                calls.write_to(&mut it.blank);
            }
            DeployMode::Spawn(it) if !it.thread.is_halted() => {
                let (name, may_divide) = (origin.name.as_str(), it.may_divide_arrivals);
                let presence = Presence::new(it.wiring.reached_by(name));
                let crowd = spawn_callers(&it.thread, (name, load), presence, may_divide, visit);
                it.thread.add_writer(move |stats| crowd.write_to(stats));
            }
            DeployMode::Spawn(_) => {}
        }
    }

    /// The own clients of a single actor, named `NAME.0` and up. Each lasts as long as `play`.
    pub fn players<A: Behavior>(
        &mut self,
        actor: &Replicas<A>,
        (count, config): (u64, CrowdConfig),
        play: impl AsyncFn(&JobContext) + 'static,
    ) {
        if let DeployMode::Describe(it) = &mut self.mode {
            it.topology.actors[actor.index].players = Some((count, config));
        } else if let Some(placed) = &actor.placed {
            spawn_players(&placed.router, count, play);
        }
    }

    /// A crowd that visits shards, once those are served. Each member is the task that `visit` gives.
    pub fn visitors<A: Behavior, F: Future<Output = ()> + 'static>(
        &mut self,
        (origin, actor): (Origin, &Replicas<A>),
        (load, profile): (&LoadConfig, VisitProfile),
        visit: impl Fn(Visitor<A>) -> F + 'static,
    ) {
        match (&mut self.mode, &actor.placed) {
            (DeployMode::Describe(it), _) => {
                it.add_visitors(
                    origin,
                    (load, profile),
                    Some(actor.index),
                    &self.setup.measurement,
                );
            }
            (DeployMode::Spawn(it), Some(placed)) if !it.thread.is_halted() => {
                let crowd = (origin.name.as_str(), load, profile);
                let crowd = spawn_visitors(&placed.router, crowd, it.may_divide_arrivals, visit);
                it.thread.add_writer(move |stats| crowd.write_to(stats));
            }
            (DeployMode::Spawn(_), _) => {}
        }
    }

    /// Has a run without crowds last for its `duration`. `actor` lends that wait its name.
    pub fn run_without_crowds(&mut self, actor: &Origin) {
        if let DeployMode::Spawn(it) = &self.mode {
            spawn_idler(&it.thread, it.thread.group(&actor.name).host());
        }
    }
}

impl Description {
    /// `actor` is the index of the one that the crowd visits, unless it calls services.
    fn add_visitors(
        &mut self,
        origin: Origin,
        (load, visit): (&LoadConfig, VisitProfile),
        actor: Option<usize>,
        measurement: &Measurement,
    ) {
        declare_visits(&origin.name, load, measurement, &mut self.blank);
        self.topology.visitors.push(VisitorsSpec {
            origin,
            load: load.clone(),
            visit,
            actor,
        });
    }
}
