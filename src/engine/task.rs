//! What every task has: a name, a random stream and a place at the clock.

use std::fmt::Display;
use std::future::poll_fn;
use std::rc::Rc;
use std::task::{Context, Poll};

use rand::Rng;

use super::time::Sleeper;
use super::{Stage, Stream, TaskId, Violation};
use crate::value::Nanos;

/// One tokio task's hold on its stage. It must stay with that task. `M` is where others leave it mail.
pub(crate) struct Task<M = ()> {
    pub random: Stream,
    pub(super) stage: Rc<Stage>,
    pub(super) sleeper: Rc<Sleeper<M>>,
    id: TaskId,
    awaited: bool,
}

impl<M: Default> Task<M> {
    /// A task that the run waits for.
    pub fn awaited(stage: &Rc<Stage>, id: TaskId) -> Self {
        stage.task_began();
        let mut task = Self::background(stage, id);
        task.awaited = true;
        task
    }

    /// A task that lives until the run ends, such as an actor's.
    pub(super) fn background(stage: &Rc<Stage>, id: TaskId) -> Self {
        let mut random = stage.stream(id, "task");
        let sleeper = stage.clock.enroll(random.next_u32());
        Self {
            random,
            stage: Rc::clone(stage),
            sleeper,
            id,
            awaited: false,
        }
    }
}

impl<M> Task<M> {
    pub fn id(&self) -> TaskId {
        self.id
    }

    pub fn stage(&self) -> &Rc<Stage> {
        &self.stage
    }

    pub fn name(&self) -> impl Display + '_ {
        self.stage.setting.roster.name(self.id)
    }

    pub fn now(&self) -> Nanos {
        self.stage.clock.now()
    }

    /// Reads the clock afresh, where [`now`](Self::now) gives its last reading.
    #[inline(always)]
    pub fn tick(&self) -> Nanos {
        self.stage.clock.tick()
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
    #[inline(always)]
    pub fn sleep_until(&self, due: Nanos) -> impl Future<Output = ()> {
        poll_fn(
            #[inline(always)]
            move |context| self.poll_until(context, due),
        )
    }

    /// Goes to the back of the queue. tokio's `yield_now` waits for a count of polls instead, and
    /// that count depends on the bell.
    pub fn step_aside(&self) -> impl Future<Output = ()> + use<M> {
        let mut has_yielded = false;
        poll_fn(move |context| {
            if std::mem::replace(&mut has_yielded, true) {
                return Poll::Ready(());
            }
            context.waker().wake_by_ref();
            Poll::Pending
        })
    }

    /// Ready at `deadline`. A message for the task wakes it before that.
    #[inline(always)]
    pub(super) fn poll_until(&self, context: &Context, deadline: Nanos) -> Poll<()> {
        self.stage
            .clock
            .poll_until(&self.sleeper, context.waker(), deadline)
    }

    /// Has a message wake the task, which must now yield. For the real clock.
    #[inline(always)]
    pub(super) fn park(&self, context: &Context) {
        self.stage.clock.park(&self.sleeper, context.waker());
    }

    /// Does `work` now, whenever the task is woken, and at each time that `work` returns.
    pub(super) fn forever(self, mut work: impl FnMut() -> Nanos) -> impl Future<Output = ()> {
        poll_fn(move |context| {
            while self.poll_until(context, work()).is_ready() {}
            Poll::Pending
        })
    }
}

impl<M> Drop for Task<M> {
    fn drop(&mut self) {
        self.stage.clock.release(&self.sleeper);
        // tokio drops a panicking task's state while it unwinds, and tells nobody else.
        if std::thread::panicking() {
            self.stage
                .task_panicked(self.violation(None, "the task panicked"));
        }
        if self.awaited {
            self.stage.task_ended();
        }
    }
}
