//! Runs the tasks of a virtual run as the jobs of one tokio task, in the order in which they wake.
//!
//! A request wakes three or four tasks, and tokio's atomic operations for that would be a fifth of its cost.

use std::future::poll_fn;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;
use std::task::{Poll, Waker};

use tokio::task::coop::unconstrained;

use super::{JobSet, Scheduler};
use crate::engine::ThreadState;
use crate::engine::spawner::NewTasks;

/// The most tasks that are polled before the supervisor gets a turn.
const BURST: usize = 4096;

pub(in crate::engine) struct RunQueue {
    tasks: JobSet<(), ()>,
    new: NewTasks,
}

impl RunQueue {
    /// Dropping the future drops every task.
    pub fn run(thread: &Rc<ThreadState>, new: &NewTasks) -> impl Future<Output = ()> + use<> {
        let mut queue = Self {
            tasks: JobSet::new(Scheduler::new(thread, None)),
            new: Rc::clone(new),
        };
        queue.admit();
        unconstrained(poll_fn(move |context| {
            // A task that panics has told its thread, which ends the run.
            let _ = catch_unwind(AssertUnwindSafe(|| queue.poll_burst(context.waker())));
            queue.admit();
            Poll::Pending
        }))
    }

    #[inline]
    fn admit(&mut self) {
        let new = &mut *self.new.borrow_mut();
        if !new.is_empty() {
            new.drain(..).for_each(|task| self.tasks.spawn(0, (), task));
        }
    }

    fn poll_burst(&mut self, waker: &Waker) {
        for _ in 0..BURST {
            if self.tasks.poll_next(0).is_some() {
                self.admit();
            } else if !self.tasks.scheduler.thread.clock.jump_if_idle() {
                return self.tasks.scheduler.wake_on_ready(waker);
            }
        }
        waker.wake_by_ref();
    }
}
