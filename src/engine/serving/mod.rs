//! The one loop that serves every actor.

mod dedupe;
mod faults;
mod load;
mod mailbox;
mod network;
mod outlet;
mod server;

use std::cell::Cell;
use std::rc::Rc;

use self::load::Load;
use self::server::Server;
use super::{Actor, ActorConfig, Exchange, Sheet, Task, TaskId};

/// What is left of an actor when its task is gone.
pub(crate) struct Served<A: Actor>(Rc<Cell<Option<Box<Server<A>>>>>);

impl<A: Actor> Served<A> {
    /// Writes the metrics that every actor has under `role`, and gives the actor back.
    pub fn close(self, role: &str, sheet: &mut Sheet) -> A {
        let server = self
            .0
            .take()
            .expect("actors are closed after their runtime is dropped");
        let (actor, load) = server.close();
        load.post(role, 1, sheet);
        actor
    }
}

/// Writes the metrics that every actor has, with no samples.
pub(crate) fn declare_actor(role: &str, sheet: &mut Sheet) {
    Load::default().post(role, 0, sheet);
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
    exchange.attach(index, task.slot);
    let heir = Rc::new(Cell::new(None));
    let server = Box::new(Server::new(exchange, index, id, config, actor));
    let estate = Estate {
        value: Some(server),
        heir: Rc::clone(&heir),
    };

    let exchange = Rc::clone(exchange);
    tokio::task::spawn_local(async move {
        let mut estate = estate;
        if let Some(server) = &mut estate.value {
            task.forever(|| server.work(&mut exchange.inbox(index)))
                .await;
        }
    });
    Served(heir)
}

/// Owns a value for a task, and passes it on however that task ends, even by a panic.
struct Estate<T> {
    value: Option<T>,
    heir: Rc<Cell<Option<T>>>,
}

impl<T> Drop for Estate<T> {
    fn drop(&mut self) {
        self.heir.set(self.value.take());
    }
}
