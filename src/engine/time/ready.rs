//! The tasks of a virtual run that are to be polled, in the order in which they woke.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::task::Waker;

/// A task's place in the run queue.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::engine) struct TaskKey(pub u32);

impl TaskKey {
    /// That of a task of tokio's own. An `Option` would make every waiter longer.
    pub const NONE: Self = Self(u32::MAX);
}

pub(in crate::engine) struct ReadyTasks {
    queue: RefCell<VecDeque<TaskKey>>,
    /// The task that is being polled.
    pub current: Cell<TaskKey>,
    /// That of the run queue, while it waits.
    poller: Cell<Option<Waker>>,
}

impl Default for ReadyTasks {
    fn default() -> Self {
        Self {
            queue: RefCell::default(),
            current: Cell::new(TaskKey::NONE),
            poller: Cell::new(None),
        }
    }
}

impl ReadyTasks {
    #[inline]
    pub fn push(&self, task: TaskKey) {
        self.queue.borrow_mut().push_back(task);
        if let Some(poller) = self.poller.take() {
            poller.wake();
        }
    }

    #[inline]
    pub fn pop(&self) -> Option<TaskKey> {
        self.queue.borrow_mut().pop_front()
    }

    pub fn wake_on_push(&self, poller: &Waker) {
        self.poller.set(Some(poller.clone()));
    }
}
