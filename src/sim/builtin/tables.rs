//! Declares groups and crowds that have tables of their own, rather than `[[actors]]` and `[[clients]]`.

use std::rc::Rc;
use std::sync::Arc;

use crate::engine::{
    ActorConfig, ActorSpec, AnswerAll, Audited, CallPolicy, Calling, CrowdConfig, Engine, Evidence,
    ExpressCall, FinishedThread, GroupKind, LoadConfig, Members, Origin, RandomStream, Route,
    ShardsConfig, SiteKey, Stats, VisitProfile, VisitorsSpec, merge_encoded,
};
use crate::sim::declarations::{
    AuditDeclaration, CrowdDeclaration, CrowdSpec, SharedSite, async_members,
};
use crate::sim::model_keys::{BuildSetup, Installation};
use crate::sim::{Actor, Builder, Failure, Group, Task};
use crate::value::Delay;

/// The [`Origin`] of a group or a crowd names it in faults, logs and metrics.
pub(crate) trait Tables {
    fn setup(&self) -> &BuildSetup;

    /// One actor that has [`players`](Self::players), on the same thread. It makes no calls.
    fn single<A: Actor>(&mut self, origin: Origin, config: &ActorConfig) -> Group<A>;

    /// Shards that have [`visitors`](Self::visitors). They make no calls either.
    fn shards<A: Actor>(&mut self, origin: Origin, config: &ShardsConfig) -> Group<A>;

    /// Gives random streams for a replica's number and a purpose, so that no purpose disturbs another.
    fn streams<A: Actor>(
        &self,
        group: Group<A>,
    ) -> impl Fn(usize, &str) -> RandomStream + use<A, Self>;

    /// The clients of a single actor, named after it. Each is given the way to it, and lasts as long as
    /// `play`. Starting late and thinking are left to that.
    fn players<A: Actor>(
        &mut self,
        actor: Group<A>,
        crowd: (u64, &CrowdConfig),
        play: impl AsyncFn(&Task, Group<A>) + 'static,
    );

    /// A crowd that visits shards. `members` makes its code, for the call site that leads to them.
    fn visitors<A: Actor>(
        &mut self,
        crowd: (Origin, Group<A>),
        load: (&LoadConfig, VisitProfile),
        members: impl FnOnce(&Rc<Engine>, SiteKey) -> Members + 'static,
    );

    /// A crowd whose visits to shards are `async` code. `visit` is given the way to them.
    #[cfg_attr(
        not(test),
        expect(dead_code, reason = "only the example model has such a crowd")
    )]
    fn async_visitors<A: Actor>(
        &mut self,
        crowd: (Origin, Group<A>),
        load: (&LoadConfig, VisitProfile),
        visit: impl AsyncFn(&Task, Group<A>) -> Result<(), Failure> + 'static,
    );

    /// Gives what lets shards answer [express calls](crate::engine::Express), each by `answer`.
    fn express<A: Actor<Request: Copy>, F>(
        &self,
        shards: Group<A>,
        answer: F,
    ) -> AnswerAll<A::Request, A::Reply>
    where
        F: Fn(&mut A, A::Request, &ExpressCall) -> A::Reply + 'static;

    /// Has each thread write the model's own checks and metrics: at the end, and now and then if the
    /// run is watched. So `write` must change nothing.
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

    fn single<A: Actor>(&mut self, origin: Origin, config: &ActorConfig) -> Group<A> {
        add_group(self, ActorSpec::new(origin, config, GroupKind::Game, 1))
    }

    fn shards<A: Actor>(&mut self, origin: Origin, config: &ShardsConfig) -> Group<A> {
        add_group(
            self,
            ActorSpec::new(origin, &config.actor, GroupKind::Shards, config.count),
        )
    }

    fn streams<A: Actor>(&self, group: Group<A>) -> impl Fn(usize, &str) -> RandomStream + use<A> {
        let run = self.setup.run.clone();
        let spec = self.declared.groups.get(group).spec.clone();
        move |number, purpose| {
            let run = run.as_ref().expect("no actor is made while a file is read");
            run.stream(
                spec.task(run.names.group(&spec.origin.name), number as u16),
                purpose,
            )
        }
    }

    fn players<A: Actor>(
        &mut self,
        actor: Group<A>,
        (count, config): (u64, &CrowdConfig),
        play: impl AsyncFn(&Task, Group<A>) + 'static,
    ) {
        let actor = add_guests_site(self, actor, Route::Home, config);
        let members = async_members(async move |task| {
            play(task, actor).await;
            true
        });
        self.declared.crowds.push(CrowdDeclaration {
            spec: CrowdSpec::Players {
                game: actor.index,
                count,
                config: config.clone(),
            },
            policy: None,
            members: Box::new(|installation, mut links| {
                Rc::make_mut(&mut links).blames_last_call = true;
                members(installation, links)
            }),
        });
    }

    fn visitors<A: Actor>(
        &mut self,
        (origin, shards): (Origin, Group<A>),
        (load, visit): (&LoadConfig, VisitProfile),
        members: impl FnOnce(&Rc<Engine>, SiteKey) -> Members + 'static,
    ) {
        let site = add_guests_site(self, shards, load.route, &load.crowd).site;
        self.declared.crowds.push(CrowdDeclaration {
            spec: CrowdSpec::Visitors(VisitorsSpec {
                origin,
                load: load.clone(),
                visit,
                actor: Some(shards.index),
            }),
            policy: None,
            members: Box::new(move |installation, links| {
                members(&installation.engine, SiteKey::new(links.first_site + site))
            }),
        });
    }

    fn async_visitors<A: Actor>(
        &mut self,
        (origin, shards): (Origin, Group<A>),
        (load, profile): (&LoadConfig, VisitProfile),
        visit: impl AsyncFn(&Task, Group<A>) -> Result<(), Failure> + 'static,
    ) {
        let shards = add_guests_site(self, shards, load.route, &load.crowd);
        self.declared.crowds.push(CrowdDeclaration {
            spec: CrowdSpec::Visitors(VisitorsSpec {
                origin,
                load: load.clone(),
                visit: profile,
                actor: Some(shards.index),
            }),
            policy: None,
            members: async_members(async move |task| visit(task, shards).await.is_ok()),
        });
    }

    fn express<A: Actor<Request: Copy>, F>(
        &self,
        shards: Group<A>,
        answer: F,
    ) -> AnswerAll<A::Request, A::Reply>
    where
        F: Fn(&mut A, A::Request, &ExpressCall) -> A::Reply + 'static,
    {
        let states = Rc::clone(&self.declared.groups.get(shards).states);
        Box::new(move |shard, stamp, requests, answers| {
            let actor = states[shard].get().and_then(|state| state.borrow_mut());
            let actor = &mut *actor.expect("a shard without faults is always there");
            answers.extend(
                requests.iter().map(|request| {
                    answer(actor, request.content, &ExpressCall::new(stamp, request))
                }),
            );
        })
    }

    fn writes(&mut self, write: impl Fn(&mut Stats) + 'static) {
        self.declared.writers.push(Box::new(write));
    }

    fn audit<A: Actor + Into<S>, S: Send + Sync + 'static, E: Evidence>(
        &mut self,
        shards: Group<A>,
        evidence: impl FnOnce() -> E + 'static,
        audit: fn(Audited<S>, &E, &mut Stats),
    ) {
        let declared = self.declared.groups.get(shards);
        let name = declared.spec.origin.name.clone();
        let states = Rc::clone(&declared.states);
        let own_name = name.clone();
        let finish = move |engine: &Engine, thread: &mut FinishedThread| {
            thread.result.evidence.insert(&own_name, &evidence());
            let states = (0..).zip(states.iter());
            let shards: Vec<(u16, S)> = states
                .filter_map(|(shard, state)| Some((shard, state.get()?.take()?.into())))
                .collect();
            let names = Arc::clone(&engine.setup.names);
            let closed = engine.core().clock();
            if shards.is_empty() {
                return;
            }
            thread.audits.push(Box::new(move |all, stats| {
                let evidence = all.get(&own_name);
                let names = &*names;
                for &(shard, ref actor) in &shards {
                    audit(
                        Audited {
                            actor,
                            shard,
                            names,
                            closed,
                        },
                        &evidence,
                        stats,
                    );
                }
            }));
        };
        self.declared.audits.push(AuditDeclaration {
            name,
            merge: merge_encoded::<E>,
            install: Box::new(|installation: &mut Installation| {
                let engine = Rc::clone(&installation.engine);
                installation
                    .finishers
                    .push(Box::new(move |thread| finish(&engine, thread)));
            }),
        });
    }
}

/// Adds a group whose actors persist nothing, and make no calls.
fn add_group<A: Actor>(builder: &mut Builder, spec: ActorSpec) -> Group<A> {
    builder.declared.groups.add(spec, Delay::default(), None)
}

/// The group as its players or visitors reach it.
fn add_guests_site<A>(
    builder: &mut Builder,
    mut group: Group<A>,
    route: Route,
    crowd: &CrowdConfig,
) -> Group<A> {
    let sites = &mut builder.declared.shared_sites;
    group.site = sites.len();
    sites.push(SharedSite {
        policy: CallPolicy::new(Calling::Guests, route, &crowd.calls),
        group: group.index,
    });
    group
}
