//! Spawns one thread's share of the actors.

use std::cell::RefCell;
use std::rc::Rc;

use super::results::FinishedThread;
use crate::engine::{
    Actor, ActorConfig, BatchChannel, Endpoint, RandomStream, Router, TaskId, ThreadState, serve,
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

impl Spawning {
    /// Spawns this thread's share of an actor, if it has any part in it.
    pub fn serve<A: Actor>(
        &mut self,
        name: &str,
        config: &ActorConfig,
        shards: Option<u64>,
        channel: Option<BatchChannel<A::Request, A::Answer>>,
        make: impl Fn(ActorSetup) -> A,
    ) -> Option<SpawnedActor<A>> {
        let (thread, count) = (&self.thread, shards.unwrap_or(1) as usize);
        // Counting on from the shards keeps the first single actor off the first shard's thread.
        let is_here = shards.is_some() || thread.hosts(self.placed);
        self.placed += count;
        if !is_here || thread.is_halted() {
            return None;
        }
        let group = thread.group(name);
        let router = Router::new(thread, group, count, channel);
        let local =
            (0..count as u16).filter(|&shard| shards.is_none() || thread.hosts(shard.into()));
        let served = Vec::from_iter(local.map(|shard| {
            let id = shards.map_or(group.host(), |_| group.member(shard.into()));
            let actor = make(ActorSetup { shard, thread, id });
            (shard, serve(&router, shard.into(), id, config, actor))
        }));
        let spawned = SpawnedActor {
            router: Rc::clone(&router),
            ended: Rc::default(),
        };
        let ended = Rc::clone(&spawned.ended);
        self.finishers.push(Box::new(move |thread| {
            let stats = &mut thread.result.stats;
            for (shard, close) in served {
                ended.borrow_mut().push((shard, close(stats)));
            }
            router.write_to(stats);
        }));
        Some(spawned)
    }
}
