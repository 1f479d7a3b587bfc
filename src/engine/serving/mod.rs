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

use super::{ActorConfig, Behavior, Effects, Hosting, Measurement, Router, Stats, Task, TaskId};
use crate::value::Workers;

/// Writes the metrics of an actor and its requests, with no samples.
pub(crate) fn declare_actor<A: Behavior>(
    (group, hosting): (&str, Hosting),
    measurement: &Measurement,
    stats: &mut Stats,
) {
    let meter = RequestMeter::new(group, (A::KINDS, hosting), measurement, false, false);
    meter.write_to(measurement, stats);
    WorkMeter::new(measurement, &Rc::new(meter)).write_to(0, 0, Workers::ONE, stats);
}

/// A task's hold on its server. Jobs end with it, before any metrics are written.
struct Running<A: Behavior>(Rc<RefCell<Server<A>>>);

impl<A: Behavior> Drop for Running<A> {
    fn drop(&mut self) {
        self.0.borrow_mut().drop_jobs();
    }
}

/// Spawns the task that serves what `make` gives, as the `index`th actor of `router`.
pub(crate) fn serve<A: Behavior>(
    router: &Rc<Router<A>>,
    index: usize,
    id: TaskId,
    config: &ActorConfig,
    make: impl FnOnce(Rc<Effects<A::Answer>>) -> A,
) {
    let task = Task::background(&router.thread, id);
    router.attach(index, &task.waiter);
    let effects = Effects::new(&task);
    let actor = make(Rc::clone(&effects));
    let server = Rc::new(RefCell::new(Server::new(
        router, index, config, actor, effects,
    )));
    router.thread.servers.borrow_mut().push(server.clone());
    let (running, inboxes) = (Running(server), Rc::clone(router));
    if router.hosting.is_service() {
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
}
