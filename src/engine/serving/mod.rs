//! The one loop that serves every actor.

mod dedupe;
mod faults;
mod mailbox;
mod network;
mod outbox;
mod server;
mod work;

use std::cell::Cell;
use std::rc::Rc;

use self::server::Server;
use self::work::WorkMeter;
use super::stats::{Activity, RequestMeter};
use super::{Actor, ActorConfig, Measurement, Router, Stats, Task, TaskId};
use crate::value::NEVER;

/// What is left of an actor when its task is gone.
pub(crate) struct ActorHandle<A: Actor> {
    server: Rc<Cell<Option<Box<Server<A>>>>>,
    index: usize,
}

impl<A: Actor> ActorHandle<A> {
    /// Writes the metrics that every actor has under `group`, and gives the actor back.
    pub fn close(self, group: &str, stats: &mut Stats) -> A {
        let server = self
            .server
            .take()
            .expect("actors are closed after their runtime is dropped");
        let (actor, mut work) = server.close(self.index);
        work.write_to(group, 1, stats);
        actor
    }
}

/// Writes the metrics of an actor and its requests, with no samples.
pub(crate) fn declare_actor<A: Actor>(group: &str, measurement: &Measurement, stats: &mut Stats) {
    let meter = RequestMeter::new(group, A::KINDS, measurement, Activity::new(false), false);
    meter.write_to(measurement, None, stats);
    WorkMeter::new(measurement, &Rc::new(meter)).write_to(group, 0, stats);
}

/// Spawns the task that owns `actor`, as the `index`th actor of `router`.
pub(crate) fn serve<A: Actor>(
    router: &Rc<Router<A>>,
    index: usize,
    id: TaskId,
    config: ActorConfig,
    actor: A,
) -> ActorHandle<A> {
    let task = Task::background(&router.thread, id);
    router.attach(index, &task.waiter);
    let returned = Rc::new(Cell::new(None));
    let server = Box::new(Server::new(router, id, config, actor));
    let mut guard = ReturnOnDrop {
        value: Some(server),
        returned: Rc::clone(&returned),
    };

    let (spawner, router) = (&router.thread.spawner, Rc::clone(router));
    spawner.spawn(task.forever(move || {
        let server = guard.value();
        server.map_or(NEVER, |server| server.run(&mut router.inbox(index)))
    }));
    ActorHandle {
        server: returned,
        index,
    }
}

/// Owns a value for a task, and passes it on however that task ends, even by a panic.
struct ReturnOnDrop<T> {
    value: Option<T>,
    returned: Rc<Cell<Option<T>>>,
}

impl<T> ReturnOnDrop<T> {
    fn value(&mut self) -> Option<&mut T> {
        self.value.as_mut()
    }
}

impl<T> Drop for ReturnOnDrop<T> {
    fn drop(&mut self) {
        self.returned.set(self.value.take());
    }
}
