//! Takes a model's actors, metrics and audits.
//!
//! When a file is read, a deployer only takes notes: nothing is spawned, and what the model writes
//! at the end tells which metrics it has. On each thread of a run, the same calls spawn that
//! thread's share of the tasks.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use super::audit::{Audited, Evidence, MergeEvidence, merge_encoded};
use super::spawning::{PlacedActor, Spawning};
use super::topology::{ActorSpec, Topology};
use crate::engine::{
    BatchChannel, Behavior, Effects, Endpoint, Measurement, RunSetup, Signal, Stats, declare_actor,
};
use crate::value::Nanos;

/// What a model may know of the run that it is built for.
#[derive(Clone, Default)]
pub(crate) struct BuildSetup {
    /// Zero while a file is read.
    pub seed: u64,
    pub closing_time: Nanos,
    pub measurement: Arc<Measurement>,
    /// Tells long work that the run is being cut short.
    pub signal: Arc<Signal>,
    /// Whether messages are displayed anywhere.
    pub is_observed: bool,
    /// `None` while a file is read.
    pub run: Option<Arc<RunSetup>>,
}

pub(crate) struct Deployer<'a> {
    pub setup: &'a BuildSetup,
    pub(super) mode: DeployMode<'a>,
}

pub(super) enum DeployMode<'a> {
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

/// Opens the way between threads for an actor whose messages can take it.
pub(crate) type OpenChannel<A> =
    fn(&mut Endpoint) -> Option<BatchChannel<<A as Behavior>::Request, <A as Behavior>::Answer>>;

/// A group of actors that has been declared.
pub(crate) struct Replicas<A: Behavior> {
    pub(super) spec: ActorSpec,
    /// Its place among the topology's actors, while a file is read.
    pub(super) index: usize,
    /// `None` while a file is read, and on a thread that has no part in it.
    pub(super) placed: Option<PlacedActor<A>>,
}

impl Deployer<'_> {
    /// Every group is declared before any is served, so that each can be connected to any other.
    ///
    /// Shards and replicas are dealt out among all threads and workers. If they have no way to `open`
    /// a channel, the whole run keeps to one thread instead.
    pub fn declare<A: Behavior>(
        &mut self,
        spec: ActorSpec,
        open: Option<OpenChannel<A>>,
    ) -> Replicas<A> {
        let (mut index, mut placed) = (0, None);
        match &mut self.mode {
            DeployMode::Describe(it) => {
                let group = (spec.origin.name.as_str(), spec.hosting);
                declare_actor::<A>(group, &self.setup.measurement, &mut it.blank);
                it.topology.is_single_threaded |= spec.shards().is_some() && open.is_none();
                index = it.topology.actors.len();
                it.topology.actors.push(spec.clone());
            }
            DeployMode::Spawn(it) => {
                let channel = open.and_then(|open| open(&mut it.endpoint));
                placed = it.place(&spec, channel);
            }
        }
        Replicas {
            spec,
            index,
            placed,
        }
    }

    /// Spawns this thread's share of a group. `make` is given each one's number.
    pub fn serve<A: Behavior>(
        &mut self,
        replicas: &Replicas<A>,
        make: impl Fn(u16, Rc<Effects<A::Answer>>) -> A,
    ) {
        if let (DeployMode::Spawn(it), Some(placed)) = (&self.mode, &replicas.placed) {
            it.serve(placed, &replicas.spec, make);
        }
    }

    /// For checks that must see every actor at once.
    pub fn keep_to_one_thread(&mut self) {
        if let DeployMode::Describe(it) = &mut self.mode {
            it.topology.is_single_threaded = true;
        }
    }

    /// For actors that may never be idle: ends the run at this time after its last client and fault.
    pub fn settle_for(&mut self, time: Nanos) {
        if let DeployMode::Describe(it) = &mut self.mode {
            it.topology.settle = Some(time);
        }
    }

    /// Has each thread write the model's own checks and metrics: at the end, and now and then if the
    /// run is watched. So `write` must change nothing.
    pub fn writes(&mut self, write: impl Fn(&mut Stats) + 'static) {
        match &mut self.mode {
            DeployMode::Describe(it) => write(&mut it.blank),
            DeployMode::Spawn(it) => it.thread.add_writer(write),
        }
    }

    /// Has each thread do this whenever it is signaled. On several threads, that is every second at least.
    pub fn on_signal(&mut self, act: impl Fn() + 'static) {
        if let DeployMode::Spawn(it) = &self.mode {
            it.thread.on_signal.borrow_mut().push(Box::new(act));
        }
    }

    /// Has each thread make final checks once its tasks are gone, before it [writes](Self::writes) for
    /// the last time.
    pub fn on_end(&mut self, conclude: impl FnOnce(&mut Stats) + 'static) {
        if let DeployMode::Spawn(it) = &self.mode {
            it.thread.conclusions.borrow_mut().push(Box::new(conclude));
        }
    }

    /// After the run, has `audit` judge each of this thread's `shards` of the actor `name` against the
    /// `evidence` of all threads.
    pub fn audit<S: Send + Sync + 'static, E: Evidence>(
        &mut self,
        name: String,
        shards: impl FnOnce() -> Vec<(u16, S)> + 'static,
        evidence: impl FnOnce() -> E + 'static,
        audit: fn(Audited<S>, &E, &mut Stats),
    ) {
        let it = match &mut self.mode {
            DeployMode::Describe(it) => {
                it.mergers.insert(name, merge_encoded::<E>);
                return;
            }
            DeployMode::Spawn(it) => it,
        };
        let state = Rc::clone(&it.thread);
        it.finishers.push(Box::new(move |thread| {
            thread.result.evidence.insert(&name, &evidence());
            let (shards, names, closed) = (shards(), Arc::clone(&state.setup.names), state.now());
            if shards.is_empty() {
                return;
            }
            thread.audits.push(Box::new(move |all, stats| {
                let (evidence, names) = (all.get(&name), &*names);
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
        }));
    }
}
