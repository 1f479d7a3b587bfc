//! Runs the tasks of a virtual run as the jobs of one tokio task, in the order in which they wake.
//!
//! A request wakes three or four tasks, and tokio's atomic operations for that would be a fifth of its cost.

use std::cell::RefCell;
use std::future::poll_fn;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;
use std::task::{Poll, Waker};

use tokio::task::coop::unconstrained;

use super::set::Job;
use super::{JobSet, Scheduler};
use crate::engine::ThreadState;

/// The most tasks that are polled before the supervisor gets a turn.
const BURST: usize = 4096;

/// The tasks that have been spawned since the last poll.
#[derive(Default, Clone)]
pub(in crate::engine) struct RunQueue(Rc<RefCell<Vec<Job<()>>>>);

impl RunQueue {
    /// Only before the run, or from one of its tasks.
    #[inline]
    pub fn spawn(&self, task: Job<()>) {
        self.0.borrow_mut().push(task);
    }

    /// Dropping the future drops every task.
    pub fn run(&self, thread: &Rc<ThreadState>) -> impl Future<Output = ()> + use<> {
        let (spawned, mut tasks) = (self.clone(), JobSet::new(Scheduler::new(thread, None)));
        spawned.admit(&mut tasks);
        unconstrained(poll_fn(move |context| {
            // A task that panics has told its thread, which ends the run.
            let _ = catch_unwind(AssertUnwindSafe(|| {
                spawned.poll_burst(&mut tasks, context.waker())
            }));
            spawned.admit(&mut tasks);
            Poll::Pending
        }))
    }

    #[inline]
    fn admit(&self, tasks: &mut JobSet<(), ()>) {
        let spawned = &mut *self.0.borrow_mut();
        if !spawned.is_empty() {
            spawned.drain(..).for_each(|task| tasks.spawn(0, (), task));
        }
    }

    fn poll_burst(&self, tasks: &mut JobSet<(), ()>, waker: &Waker) {
        for _ in 0..BURST {
            if tasks.poll_next(0).is_some() {
                self.admit(tasks);
            } else if !tasks.scheduler.thread.clock.jump_if_idle() {
                return tasks.scheduler.wake_on_ready(waker);
            }
        }
        waker.wake_by_ref();
    }
}
