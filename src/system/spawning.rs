//! Spawns one thread's share of the actors.

use std::cell::RefCell;
use std::rc::Rc;

use super::results::FinishedThread;
use super::topology::ActorSpec;
use super::wiring::Wiring;
use crate::engine::{
    BatchChannel, Behavior, Effects, Endpoint, GroupId, Health, Router, ThreadState, serve,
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

/// An actor that this thread has a part in, with the way to it.
pub(super) struct PlacedActor<A: Behavior> {
    pub router: Rc<Router<A>>,
    /// What its health checks find, which all its callers on this thread share.
    pub health: Option<Rc<RefCell<Health>>>,
    group: GroupId,
    /// Its shards are dealt out among the threads from this one on.
    first: usize,
}

impl Spawning {
    /// Gives an actor its threads. It is `None` if this one has no part in it.
    pub fn place<A: Behavior>(
        &mut self,
        spec: &ActorSpec,
        channel: Option<BatchChannel<A::Request, A::Answer>>,
    ) -> Option<PlacedActor<A>> {
        let (thread, name, count) = (&self.thread, &spec.origin.name, spec.replicas as usize);
        // Counting on from the shards keeps the first single actor off the first shard's thread.
        let is_here = spec.shards().is_some() || thread.hosts(self.placed);
        // Shards begin on the first thread, where their visitors' homes do.
        let first = if spec.hosting.is_service() {
            self.placed
        } else {
            0
        };
        self.placed += count;
        if !is_here || thread.is_halted() {
            return None;
        }
        let group = thread.group(name);
        let router = Router::new(thread, (group, spec.hosting), (first, count), channel);
        if spec.hosting.is_service() {
            self.wiring
                .services
                .insert(name.clone(), Rc::clone(&router.meter));
        }
        let health = spec
            .health_check
            .and_then(|config| Health::new(config, group, count as u16, &thread.setup));
        Some(PlacedActor {
            router,
            health: health.map(|health| Rc::new(RefCell::new(health))),
            group,
            first,
        })
    }

    /// Spawns this thread's share of an actor.
    pub fn serve<A: Behavior>(
        &self,
        PlacedActor {
            router,
            group,
            first,
            ..
        }: &PlacedActor<A>,
        spec: &ActorSpec,
        make: impl Fn(u16, Rc<Effects<A::Answer>>) -> A,
    ) {
        let is_local =
            |&shard: &u16| spec.shards().is_none() || self.thread.hosts(first + usize::from(shard));
        for shard in (0..spec.replicas as u16).filter(is_local) {
            let id = spec.task(*group, shard);
            serve(router, shard.into(), id, &spec.config, |effects| {
                make(shard, effects)
            });
        }
    }
}
