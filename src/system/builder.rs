//! How a model declares its actors, clients and metrics.
//!
//! When a file is read, a builder only takes notes: nothing is spawned, and what the model writes
//! at the end tells which metrics it has. On each thread of a run, the same calls spawn that
//! thread's share of the tasks.

use std::collections::BTreeMap;

use std::rc::Rc;
use std::sync::Arc;

use super::audit::{Audited, Evidence, MergeEvidence, merge_encoded};
use super::origin::Origin;
use super::spawning::{ActorSetup, SpawnedActor, Spawning};
use super::topology::{ActorSpec, Topology, VisitorsSpec};
use crate::engine::{
    Actor, ActorConfig, BatchChannel, Client, CrowdConfig, LoadConfig, Measurement, Portable,
    RunConfig, ShardsConfig, Signal, Stats, VisitProfile, Visitor, declare_actor, declare_visits,
    spawn_players, spawn_visitors,
};

pub(crate) struct Builder<'a> {
    /// Zero while a file is read.
    pub seed: u64,
    pub run: &'a RunConfig,
    pub measurement: &'a Measurement,
    /// Tells long work that the run is being cut short.
    pub signal: Arc<Signal>,
    pub(super) mode: BuildMode<'a>,
}

pub(super) enum BuildMode<'a> {
    Describe(&'a mut Description),
    Spawn(&'a mut Spawning),
}

/// What models have declared.
#[derive(Debug, Default)]
pub(super) struct Description {
    pub topology: Topology,
    /// Every check and metric, with nothing counted.
    pub blank: Stats,
    pub mergers: BTreeMap<String, MergeEvidence>,
}

impl Description {
    pub fn add_actor<A: Actor>(
        &mut self,
        origin: Origin,
        config: &ActorConfig,
        shards: Option<u64>,
        measurement: &Measurement,
    ) {
        declare_actor::<A>(&origin.name, measurement, &mut self.blank);
        self.topology.actors.push(ActorSpec {
            origin,
            config: config.clone(),
            shards,
            players: None,
            is_service: A::IS_SERVICE,
        });
    }

    /// `actor` is the index of the one that the crowd visits, unless it calls services.
    pub fn add_visitors(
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

impl<'a> Builder<'a> {
    /// An actor that is one task. It and its players share a thread.
    pub fn actor<A: Actor>(
        &mut self,
        origin: Origin,
        config: &ActorConfig,
        make: impl Fn(ActorSetup) -> A,
    ) -> ActorBuilder<'_, 'a, A, false> {
        self.declare(origin, config, None, None, make)
    }

    /// An actor whose shards and visitors are dealt out among all threads and workers.
    pub fn shards<A: Actor<Request: Portable, Answer: Portable>>(
        &mut self,
        origin: Origin,
        config: &ShardsConfig,
        make: impl Fn(ActorSetup) -> A,
    ) -> ActorBuilder<'_, 'a, A, true> {
        let channel = match &mut self.mode {
            BuildMode::Describe(_) => None,
            BuildMode::Spawn(spawning) => spawning.endpoint.open(),
        };
        self.declare(origin, &config.actor, Some(config.count), channel, make)
    }

    fn declare<A: Actor, const SHARDED: bool>(
        &mut self,
        origin: Origin,
        config: &ActorConfig,
        shards: Option<u64>,
        channel: Option<BatchChannel<A::Request, A::Answer>>,
        make: impl Fn(ActorSetup) -> A,
    ) -> ActorBuilder<'_, 'a, A, SHARDED> {
        let name = origin.name.clone();
        let spawned = match &mut self.mode {
            BuildMode::Describe(it) => {
                it.add_actor::<A>(origin, config, shards, self.measurement);
                None
            }
            BuildMode::Spawn(it) => {
                let router = it.place(&name, shards, channel);
                router.map(|router| it.serve(router, config, make))
            }
        };
        ActorBuilder {
            builder: self,
            name,
            spawned,
        }
    }
}

/// Gives an actor its clients, metrics and checks.
pub(crate) struct ActorBuilder<'b, 'a, A: Actor, const SHARDED: bool> {
    builder: &'b mut Builder<'a>,
    name: String,
    /// `None` while a file is read, and on a thread that has no part in the actor.
    spawned: Option<SpawnedActor<A>>,
}

impl<A: Actor, const SHARDED: bool> ActorBuilder<'_, '_, A, SHARDED> {
    /// As [`Builder::writes`], on the actor's threads. Its own metrics and its requests' come first.
    pub fn writes(&mut self, write: impl Fn(&mut Stats) + 'static) {
        if self.spawned.is_some() || !self.builder.is_run() {
            self.builder.writes(write);
        }
    }

    /// After the run, has `audit` judge each shard against the `evidence` of all threads.
    pub fn audit<E: Evidence>(
        &mut self,
        evidence: impl FnOnce() -> E + 'static,
        audit: fn(Audited<A>, &E, &mut Stats),
    ) where
        A: Send + Sync,
    {
        let name = self.name.clone();
        match (&mut self.builder.mode, &self.spawned) {
            (BuildMode::Describe(it), _) => drop(it.mergers.insert(name, merge_encoded::<E>)),
            (BuildMode::Spawn(it), Some(spawned)) => {
                let (state, ended) = (Rc::clone(&it.thread), Rc::clone(&spawned.ended));
                it.finishers.push(Box::new(move |thread| {
                    thread.result.evidence.insert(&name, &evidence());
                    let (shards, names, closed) =
                        (ended.take(), Arc::clone(&state.setup.names), state.now());
                    if shards.is_empty() {
                        return;
                    }
                    thread.audits.push(Box::new(move |all, stats| {
                        let (evidence, names) = (all.get(&name), &*names);
                        for &(shard, ref actor) in &shards {
                            let audited = Audited {
                                actor,
                                shard,
                                names,
                                closed,
                            };
                            audit(audited, &evidence, stats);
                        }
                    }));
                }));
            }
            (BuildMode::Spawn(_), None) => {}
        }
    }
}

impl<A: Actor> ActorBuilder<'_, '_, A, false> {
    /// The actor's own clients, named `NAME.0` and up. Each is the task that `play` gives.
    pub fn players<F: Future<Output = ()> + 'static>(
        &mut self,
        count: u64,
        config: &CrowdConfig,
        play: impl Fn(Client<A>) -> F,
    ) {
        match (&mut self.builder.mode, &self.spawned) {
            (BuildMode::Describe(it), _) => {
                let actor = it.topology.actors.last_mut();
                actor.expect("this actor was declared last").players =
                    Some((count, config.clone()));
            }
            (BuildMode::Spawn(it), Some(SpawnedActor { router, .. })) => {
                spawn_players(router, it.thread.group(&self.name), count, config, play);
            }
            (BuildMode::Spawn(_), None) => {}
        }
    }
}

impl<A: Actor> ActorBuilder<'_, '_, A, true> {
    /// A crowd that makes visits, in a closed loop or as arrivals. Each member is the task that
    /// `visit` gives.
    pub fn visitors<F: Future<Output = ()> + 'static>(
        &mut self,
        origin: Origin,
        load: &LoadConfig,
        profile: VisitProfile,
        visit: impl Fn(Visitor<A>) -> F + 'static,
    ) {
        match (&mut self.builder.mode, &self.spawned) {
            (BuildMode::Describe(it), _) => {
                let actor = Some(it.topology.actors.len() - 1);
                it.add_visitors(origin, (load, profile), actor, self.builder.measurement);
            }
            (BuildMode::Spawn(it), Some(spawned)) if !it.thread.is_halted() => {
                let crowd = (origin.name.as_str(), load, profile);
                let crowd = spawn_visitors(&spawned.router, crowd, it.may_divide_arrivals, visit);
                it.thread.add_writer(move |stats| crowd.write_to(stats));
            }
            (BuildMode::Spawn(_), _) => {}
        }
    }
}
