//! The one loop that serves every actor.

mod dedupe;
mod faults;

mod mailbox;
mod network;
mod outbox;
mod pool;
mod server;
mod work;

use std::cell::RefCell;
use std::rc::Rc;

use self::server::Server;
use self::work::WorkMeter;
use super::router::Inbox;
use super::stats::RequestMeter;

use super::{Actor, ActorConfig, Measurement, Router, Stats, Task, TaskId};
use crate::value::Workers;

/// Writes the metrics of an actor and its requests, with no samples.
pub(crate) fn declare_actor<A: Actor>(group: &str, measurement: &Measurement, stats: &mut Stats) {
    let meter = RequestMeter::new(group, (A::KINDS, A::IS_SERVICE), measurement, false, false);
    meter.write_to(measurement, stats);
    WorkMeter::new(measurement, &Rc::new(meter)).write_to(0, 0, Workers::ONE, stats);
}

/// A task's hold on its server. Handlers end with it, before any metrics are written.
struct Running<A: Actor>(Rc<RefCell<Server<A>>>);

impl<A: Actor> Drop for Running<A> {
    fn drop(&mut self) {
        self.0.borrow_mut().drop_handlers();
    }
}

/// Spawns the task that serves `actor`, as the `index`th actor of `router`.
///
/// Returns what to call once that task is gone, however it ended. That gives the actor back.
pub(crate) fn serve<A: Actor>(
    router: &Rc<Router<A>>,
    index: usize,
    id: TaskId,
    config: &ActorConfig,
    actor: A,
) -> impl FnOnce() -> A + use<A> {
    let task = Task::background(&router.thread, id);
    router.attach(index, &task.waiter);
    let server = Rc::new(RefCell::new(Server::new(
        router, index, &task, config, actor,
    )));
    (router.thread.servers.borrow_mut()).push(Rc::<RefCell<Server<A>>>::downgrade(&server));
    let (running, inboxes) = (Running(Rc::clone(&server)), Rc::clone(router));
    if A::IS_SERVICE {
        // Its inbox is emptied first, since it may send to itself.
        let mut taken = Inbox::default();
        router.thread.spawner.spawn_with_jobs(task.forever(move || {
            std::mem::swap(&mut taken, &mut inboxes.inbox(index));
            let next = running.0.borrow_mut().run(&mut taken);
            if inboxes.has_mail(index) { 0 } else { next }
        }));
    } else {
        let work = move || running.0.borrow_mut().run(&mut inboxes.inbox(index));
        router.thread.spawner.spawn_actor(task.forever(work));
    }
    move || {
        let server = Rc::into_inner(server).expect("the runtime has dropped its tasks");
        server.into_inner().into_actor()
    }
}
