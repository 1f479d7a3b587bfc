//! What every task has: a name, a random stream and a place at the clock.

use std::fmt::Display;
use std::future::poll_fn;
use std::rc::Rc;
use std::task::{Poll, Waker};

use rand::Rng;

use super::time::Waiter;
use super::{RandomStream, TaskId, ThreadState, Violation};
use crate::value::{NEVER, Nanos};

/// One task's hold on its thread. It must stay with that task. `M` is where others leave it mail.
pub(crate) struct Task<M = ()> {
    pub random: RandomStream,
    pub(super) thread: Rc<ThreadState>,
    pub(super) waiter: Rc<Waiter<M>>,
    id: TaskId,
    awaited: bool,
}

impl<M: Default> Task<M> {
    /// A task that the run waits for.
    pub fn awaited(thread: &Rc<ThreadState>, id: TaskId) -> Self {
        thread.task_began();
        let mut task = Self::background(thread, id);
        task.awaited = true;
        task
    }

    /// A task that lives until the run ends, such as an actor's.
    pub(super) fn background(thread: &Rc<ThreadState>, id: TaskId) -> Self {
        let mut random = thread.stream(id, "task");
        let waiter = thread.clock.waiters.register(random.next_u32());
        Self {
            random,
            thread: Rc::clone(thread),
            waiter,
            id,
            awaited: false,
        }
    }
}

impl<M> Task<M> {
    pub fn id(&self) -> TaskId {
        self.id
    }

    pub fn name(&self) -> impl Display + '_ {
        self.thread.setup.names.name(self.id)
    }

    pub fn now(&self) -> Nanos {
        self.thread.clock.now()
    }

    /// Reads the clock afresh, where [`now`](Self::now) gives its last reading.
    #[inline]
    pub fn tick(&self) -> Nanos {
        self.thread.clock.tick()
    }

    pub(super) fn violation(&self, request: Option<u64>, message: impl Into<String>) -> Violation {
        Violation {
            task: self.name().to_string(),
            request,
            at: self.now(),
            message: message.into(),
        }
    }
}

impl<M: 'static> Task<M> {
    #[inline]
    pub fn sleep_until(&self, due: Nanos) -> impl Future<Output = ()> {
        poll_fn(move |context| self.poll_until(context.waker(), due))
    }

    /// Ready at `deadline`. A message for the task wakes it before that.
    #[inline]
    pub(super) fn poll_until(&self, waker: &Waker, deadline: Nanos) -> Poll<()> {
        self.thread.clock.poll_until(&self.waiter, waker, deadline)
    }

    /// Waits for a message with no deadline, on the real clock.
    #[inline]
    pub(super) fn park(&self, waker: &Waker) {
        self.thread.clock.waiters.park(&self.waiter, waker, NEVER);
    }

    /// Does `work` now, whenever the task is woken, and at each time that `work` returns.
    pub(super) fn forever(self, mut work: impl FnMut() -> Nanos) -> impl Future<Output = ()> {
        poll_fn(move |context| {
            while self.poll_until(context.waker(), work()).is_ready() {}
            Poll::Pending
        })
    }
}

impl<M> Drop for Task<M> {
    fn drop(&mut self) {
        self.thread.clock.waiters.release(&self.waiter);
        // A panicking task's state is dropped while it unwinds, and nobody else is told.
        if std::thread::panicking() {
            self.thread
                .task_panicked(self.violation(None, "the task panicked"));
        }
        if self.awaited {
            self.thread.task_ended();
        }
    }
}

/// Goes to the back of the queue. tokio's `yield_now` waits for a count of polls instead, and
/// that count depends on the signal.
pub(crate) fn step_aside() -> impl Future<Output = ()> {
    let mut has_yielded = false;
    poll_fn(move |context| {
        if std::mem::replace(&mut has_yielded, true) {
            return Poll::Ready(());
        }
        context.waker().wake_by_ref();
        Poll::Pending
    })
}
