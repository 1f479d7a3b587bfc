//! Where a thread's tasks go: to its own run queue in virtual time, and otherwise to tokio.

use std::cell::RefCell;
use std::pin::Pin;
use std::rc::{Rc, Weak};

use tokio::task::coop::unconstrained;
use tokio::task::{LocalSet, spawn_local};

use super::{RunSetup, ThreadHandle};

pub(super) type BoxedTask = Pin<Box<dyn Future<Output = ()>>>;
pub(super) type NewTasks = Rc<RefCell<Vec<BoxedTask>>>;

pub(super) enum Spawner {
    /// With the tasks that the run queue has yet to take. Only its own tasks may add to them once it runs.
    Virtual(NewTasks),
    /// With where actors go, if they are to overtake a long queue of clients.
    ///
    /// tokio polls tasks in the order they woke. Behind a thousand clients an actor would leave other
    /// threads waiting, and behind a million its inbox would outgrow every cache. But tokio also polls
    /// the future that it blocks on every so many tasks, so actors are put in a `LocalSet` there.
    Real(Weak<LocalSet>),
}

impl Spawner {
    /// A poll of `priority` costs as much as a request, so it is used only where the queue can be long.
    pub fn new(
        priority: &Rc<LocalSet>,
        setup: &RunSetup,
        handle: &ThreadHandle,
        batch: u32,
    ) -> Self {
        match handle.stopwatch {
            None => Self::Virtual(NewTasks::default()),
            Some(_) if setup.names.members() > batch.into() => Self::Real(Rc::downgrade(priority)),
            Some(_) => Self::Real(Weak::new()),
        }
    }

    #[inline]
    pub fn spawn(&self, task: impl Future<Output = ()> + 'static) {
        match self {
            Self::Virtual(new) => new.borrow_mut().push(Box::pin(task)),
            Self::Real(_) => drop(spawn_local(task)),
        }
    }

    /// For a task that polls jobs. tokio's budget goes by polls of the task, and no order of its jobs may
    /// depend on those.
    pub fn spawn_with_jobs(&self, task: impl Future<Output = ()> + 'static) {
        match self {
            // The run queue is unconstrained as a whole.
            Self::Virtual(_) => self.spawn(task),
            Self::Real(_) => self.spawn(unconstrained(task)),
        }
    }

    pub fn spawn_actor(&self, task: impl Future<Output = ()> + 'static) {
        match self {
            Self::Real(priority) if let Some(priority) = priority.upgrade() => {
                drop(priority.spawn_local(task))
            }
            _ => self.spawn(task),
        }
    }
}
