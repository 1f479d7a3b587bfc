//! Lets actors overtake a long queue of clients.
//!
//! tokio polls tasks in the order they woke. Behind a thousand clients an actor would leave other
//! threads waiting, and behind a million its inbox would outgrow every cache. But tokio also polls
//! the future that it blocks on every so many tasks, so actors are put in a `LocalSet` there.

use std::rc::{Rc, Weak};

use tokio::task::LocalSet;

use super::{RunSetup, ThreadHandle};

/// Where a thread's actors are spawned.
#[derive(Debug)]
pub(super) struct ActorSpawner(Weak<LocalSet>);

impl ActorSpawner {
    /// A poll of `priority` costs as much as a request, so it is used only where the queue can be
    /// long, and never in virtual time, where waiting costs nothing.
    pub fn new(
        priority: &Rc<LocalSet>,
        setup: &RunSetup,
        handle: &ThreadHandle,
        batch: u32,
    ) -> Self {
        let pays = handle.stopwatch.is_some() && setup.names.members() > batch.into();
        Self(if pays {
            Rc::downgrade(priority)
        } else {
            Weak::new()
        })
    }

    pub fn spawn(&self, task: impl Future<Output = ()> + 'static) {
        match self.0.upgrade() {
            Some(priority) => priority.spawn_local(task),
            None => tokio::task::spawn_local(task),
        };
    }
}
