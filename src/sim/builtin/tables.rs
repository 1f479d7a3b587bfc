//! Declares groups and crowds that have tables of their own, rather than `[[actors]]` and `[[clients]]`.

use std::rc::Rc;

use super::Visitor;
use crate::engine::{
    ActorConfig, CrowdConfig, HealthCheck, Hosting, JobContext, LoadConfig, RandomStream, Route,
    ShardsConfig, Stats, VisitProfile,
};
use crate::sim::wiring::ConnectionDeclaration;
use crate::sim::{Actor, Builder, Failure, Group, Task};
use crate::system::{ActorSpec, Audited, BuildSetup, CallPolicy, Calling, Evidence, Origin};
use crate::value::Delay;

/// The [`Origin`] of a group or a crowd names it in faults, logs and metrics. A group can be called
/// only as [`connect`](Self::connect) gives it back.
pub(crate) trait Tables {
    fn setup(&self) -> &BuildSetup;

    /// As [`Builder::group`].
    fn service<A: Actor>(
        &mut self,
        origin: Origin,
        config: &ActorConfig,
        replicas: u64,
        health_check: Option<HealthCheck>,
    ) -> Group<A>;

    /// One actor that has [`players`](Self::players), on the same thread. It makes no calls and spawns
    /// no work.
    fn single<A: Actor>(&mut self, origin: Origin, config: &ActorConfig) -> Group<A>;

    /// The same for shards, which have [`visitors`](Self::visitors).
    fn shards<A: Actor>(&mut self, origin: Origin, config: &ShardsConfig) -> Group<A>;

    /// Gives random streams for a replica's number and a purpose, so that no purpose disturbs another.
    fn streams<A: Actor>(
        &self,
        group: Group<A>,
    ) -> impl Fn(usize, &str) -> RandomStream + use<A, Self>;

    /// The group as it is reached by this policy. Those calls count for an `endpoint` too.
    fn connect<A: Actor>(
        &mut self,
        policy: CallPolicy,
        group: Group<A>,
        endpoint: Option<&str>,
    ) -> Group<A>;

    /// As [`Builder::clients`], but thinking is left to the visit.
    fn crowd(
        &mut self,
        origin: Origin,
        load: (&LoadConfig, VisitProfile),
        visit: impl AsyncFn(&Task) -> Result<(), Failure> + 'static,
    );

    /// The clients of a single actor, named after it. Each is a task that is given the way to it, and
    /// lasts as long as `play`. Starting late and thinking are left to that.
    fn players<A: Actor>(
        &mut self,
        actor: Group<A>,
        crowd: (u64, &CrowdConfig),
        play: impl AsyncFn(&Task, Group<A>) + 'static,
    );

    /// A crowd of shards. Each member is the task that `visit` gives.
    fn visitors<A: Actor, F: Future<Output = ()> + 'static>(
        &mut self,
        crowd: (Origin, Group<A>),
        load: (&LoadConfig, VisitProfile),
        visit: impl Fn(Visitor<A>) -> F + 'static,
    );

    /// As [`Deployer::writes`](crate::system::Deployer::writes). The metrics of the groups and crowds so
    /// far come first.
    fn writes(&mut self, write: impl Fn(&mut Stats) + 'static);

    /// After the run, has `audit` judge what is left of each shard against the `evidence` of all threads.
    fn audit<A: Actor + Into<S>, S: Send + Sync + 'static, E: Evidence>(
        &mut self,
        shards: Group<A>,
        evidence: impl FnOnce() -> E + 'static,
        audit: fn(Audited<S>, &E, &mut Stats),
    );
}

impl Tables for Builder {
    fn setup(&self) -> &BuildSetup {
        &self.setup
    }

    fn service<A: Actor>(
        &mut self,
        origin: Origin,
        config: &ActorConfig,
        replicas: u64,
        health_check: Option<HealthCheck>,
    ) -> Group<A> {
        let hosting = Hosting::Service { takes_posts: false };
        let spec = ActorSpec::new(origin, config, hosting, replicas);
        add_group(self, spec.with_health_check(health_check))
    }

    fn single<A: Actor>(&mut self, origin: Origin, config: &ActorConfig) -> Group<A> {
        add_group(self, ActorSpec::new(origin, config, Hosting::Single, 1))
    }

    fn shards<A: Actor>(&mut self, origin: Origin, config: &ShardsConfig) -> Group<A> {
        add_group(
            self,
            ActorSpec::new(origin, &config.actor, Hosting::Shards, config.count),
        )
    }

    fn streams<A: Actor>(&self, group: Group<A>) -> impl Fn(usize, &str) -> RandomStream + use<A> {
        let (run, spec) = (
            self.setup.run.clone(),
            self.declared.groups.get(group).spec.clone(),
        );
        move |number, purpose| {
            let run = run.as_ref().expect("no actor is made while a file is read");
            run.stream(
                spec.task(run.names.group(&spec.origin.name), number as u16),
                purpose,
            )
        }
    }

    fn connect<A: Actor>(
        &mut self,
        policy: CallPolicy,
        mut group: Group<A>,
        endpoint: Option<&str>,
    ) -> Group<A> {
        group.connection = self.declared.connections.len();
        self.declared.connections.push(ConnectionDeclaration {
            policy,
            group: group.index,
            endpoint: endpoint.map(str::to_owned),
        });
        group
    }

    fn crowd(
        &mut self,
        origin: Origin,
        (load, profile): (&LoadConfig, VisitProfile),
        visit: impl AsyncFn(&Task) -> Result<(), Failure> + 'static,
    ) {
        self.declared.add_crowd(
            (origin, None),
            (load.clone(), profile),
            Delay::default(),
            visit,
        );
    }

    fn players<A: Actor>(
        &mut self,
        actor: Group<A>,
        (count, config): (u64, &CrowdConfig),
        play: impl AsyncFn(&Task, Group<A>) + 'static,
    ) {
        let policy = CallPolicy::new(Calling::Players, Route::Home, &config.calls);
        let actor = self.connect(policy, actor, None);
        let crowd = (count, config.clone());
        self.declared
            .once_served(None, move |deployer, groups, mut links| {
                Rc::make_mut(&mut links).blames_last_call = true;
                let play = async move |job: &JobContext| {
                    play(&Task::new(job.clone(), &links), actor).await
                };
                deployer.players(groups.get(actor).replicas(), crowd, play);
            });
    }

    fn visitors<A: Actor, F: Future<Output = ()> + 'static>(
        &mut self,
        (origin, shards): (Origin, Group<A>),
        (load, profile): (&LoadConfig, VisitProfile),
        visit: impl Fn(Visitor<A>) -> F + 'static,
    ) {
        let load = load.clone();
        self.declared.once_served(None, move |deployer, groups, _| {
            deployer.visitors(
                (origin, groups.get(shards).replicas()),
                (&load, profile),
                visit,
            );
        });
    }

    fn writes(&mut self, write: impl Fn(&mut Stats) + 'static) {
        self.declared
            .once_served(None, |deployer, _, _| deployer.writes(write));
    }

    fn audit<A: Actor + Into<S>, S: Send + Sync + 'static, E: Evidence>(
        &mut self,
        shards: Group<A>,
        evidence: impl FnOnce() -> E + 'static,
        audit: fn(Audited<S>, &E, &mut Stats),
    ) {
        self.declared.once_served(None, move |deployer, groups, _| {
            let declared = groups.get(shards);
            let states = Rc::clone(&declared.states);
            let shards = move || {
                let states = (0..).zip(states.iter());
                states
                    .filter_map(|(shard, it)| Some((shard, it.get()?.take()?.into())))
                    .collect()
            };
            deployer.audit(declared.spec.origin.name.clone(), shards, evidence, audit);
        });
    }
}

/// Its actors persist nothing, and call only by what `connect` gives.
fn add_group<A: Actor>(builder: &mut Builder, spec: ActorSpec) -> Group<A> {
    builder.declared.groups.add(spec, Delay::default(), None)
}
