//! Spawns one thread's share of the actors.

use std::cell::RefCell;
use std::rc::Rc;

use super::results::FinishedThread;
use super::wiring::Wiring;
use crate::engine::{
    Actor, ActorConfig, BatchChannel, Endpoint, GroupId, RandomStream, Router, TaskId, ThreadState,
    serve,
};

/// Runs once a thread's tasks are gone.
pub(super) type Finisher = Box<dyn FnOnce(&mut FinishedThread)>;

/// A thread that is being given its tasks.
pub(super) struct Spawning {
    pub thread: Rc<ThreadState>,
    pub endpoint: Endpoint,
    pub may_divide_arrivals: bool,
    /// How many actors and shards have been dealt out among the threads.
    pub placed: usize,
    pub finishers: Vec<Finisher>,
    pub wiring: Wiring,
}

/// What an actor is made from.
pub(crate) struct ActorSetup<'a> {
    pub shard: u16,
    thread: &'a ThreadState,
    id: TaskId,
}

impl ActorSetup<'_> {
    /// A random stream that depends only on the seed, the task's name and `purpose`.
    pub fn stream(&self, purpose: &str) -> RandomStream {
        self.thread.stream(self.id, purpose)
    }
}

/// One thread's share of an actor.
pub(super) struct SpawnedActor<A: Actor> {
    pub router: Rc<Router<A>>,
    /// Its shards, once their tasks are gone.
    pub ended: Rc<RefCell<Vec<(u16, A)>>>,
}

/// An actor that this thread has a part in, with the way to it.
pub(super) struct PlacedActor<A: Actor> {
    pub router: Rc<Router<A>>,
    group: GroupId,
    shards: Option<u64>,
    /// Its shards are dealt out among the threads from this one on.
    first: usize,
}

impl Spawning {
    /// Gives an actor its threads. It is `None` if this one has no part in it.
    pub fn place<A: Actor>(
        &mut self,
        name: &str,
        shards: Option<u64>,
        channel: Option<BatchChannel<A::Request, A::Answer>>,
    ) -> Option<PlacedActor<A>> {
        let (thread, count) = (&self.thread, shards.unwrap_or(1) as usize);
        // Counting on from the shards keeps the first single actor off the first shard's thread.
        let is_here = shards.is_some() || thread.hosts(self.placed);
        // Shards begin on the first thread, where their visitors' homes do.
        let first = if A::IS_SERVICE { self.placed } else { 0 };
        self.placed += count;
        let group = thread.group(name);
        (is_here && !thread.is_halted()).then(|| PlacedActor {
            router: Router::new(thread, group, (first, count), channel),
            group,
            shards,
            first,
        })
    }

    /// Spawns this thread's share of an actor.
    pub fn serve<A: Actor>(
        &mut self,
        PlacedActor {
            router,
            group,
            shards,
            first,
        }: PlacedActor<A>,
        config: &ActorConfig,
        make: impl Fn(ActorSetup) -> A,
    ) -> SpawnedActor<A> {
        let thread = &self.thread;
        let is_local = |&shard: &u16| shards.is_none() || thread.hosts(first + usize::from(shard));
        let local = (0..shards.unwrap_or(1) as u16).filter(is_local);
        let served = Vec::from_iter(local.map(|shard| {
            let id = shards.map_or(group.host(), |_| group.member(shard.into()));
            let actor = make(ActorSetup { shard, thread, id });
            (shard, serve(&router, shard.into(), id, config, actor))
        }));
        let spawned = SpawnedActor {
            router,
            ended: Rc::default(),
        };
        let ended = Rc::clone(&spawned.ended);
        self.finishers.push(Box::new(move |_| {
            ended.replace(
                served
                    .into_iter()
                    .map(|(shard, take)| (shard, take()))
                    .collect(),
            );
        }));
        spawned
    }
}
