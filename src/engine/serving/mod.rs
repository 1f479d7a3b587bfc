//! The one loop that serves every actor.

mod dedupe;
mod faults;
mod hatch;
mod load;
mod mailbox;
mod network;
mod outlet;
mod server;

use std::cell::Cell;
use std::rc::Rc;

use self::load::LoadMeter;
use self::server::Server;
use super::tally::{Activity, Meters};
use super::{Actor, ActorConfig, Exchange, Measurement, Sheet, Task, TaskId};
use crate::value::NEVER;

/// What is left of an actor when its task is gone.
pub(crate) struct Served<A: Actor> {
    server: Rc<Cell<Option<Box<Server<A>>>>>,
    index: usize,
}

impl<A: Actor> Served<A> {
    /// Writes the metrics that every actor has under `role`, and gives the actor back.
    pub fn close(self, role: &str, sheet: &mut Sheet) -> A {
        let server = self
            .server
            .take()
            .expect("actors are closed after their runtime is dropped");
        let (actor, mut load) = server.close(self.index);
        load.post(role, 1, sheet);
        actor
    }
}

/// Writes the metrics of an actor and its requests, with no samples.
pub(crate) fn declare_actor<A: Actor>(role: &str, measurement: &Measurement, sheet: &mut Sheet) {
    let meters = Meters::new(role, A::METERED, measurement, Activity::new(false), false);
    meters.post(measurement, None, sheet);
    LoadMeter::new(measurement, &Rc::new(meters)).post(role, 0, sheet);
}

/// Spawns the task that owns `actor`, as the `index`th actor of `exchange`.
pub(crate) fn serve<A: Actor>(
    exchange: &Rc<Exchange<A>>,
    index: usize,
    id: TaskId,
    config: ActorConfig,
    actor: A,
) -> Served<A> {
    let task = Task::background(&exchange.stage, id);
    exchange.attach(index, &task.sleeper);
    let heir = Rc::new(Cell::new(None));
    let server = Box::new(Server::new(exchange, id, config, actor));
    let mut estate = Estate {
        value: Some(server),
        heir: Rc::clone(&heir),
    };

    let (lane, exchange) = (&exchange.stage.lane, Rc::clone(exchange));
    lane.spawn(task.forever(move || {
        let server = estate.value();
        server.map_or(NEVER, |server| server.work(&mut exchange.inbox(index)))
    }));
    Served {
        server: heir,
        index,
    }
}

/// Owns a value for a task, and passes it on however that task ends, even by a panic.
struct Estate<T> {
    value: Option<T>,
    heir: Rc<Cell<Option<T>>>,
}

impl<T> Estate<T> {
    fn value(&mut self) -> Option<&mut T> {
        self.value.as_mut()
    }
}

impl<T> Drop for Estate<T> {
    fn drop(&mut self) {
        self.heir.set(self.value.take());
    }
}
