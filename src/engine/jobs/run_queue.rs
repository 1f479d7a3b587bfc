//! Runs a thread's tasks as the jobs of one tokio task, in the order in which tokio would.
//!
//! A call wakes three or four tasks, and tokio's atomic operations for that would be a fifth of its
//! cost. This is for virtual runs that have only services: beside tasks of tokio's own, the order
//! within an instant would depend on the signal.

use std::future::poll_fn;
use std::rc::Rc;
use std::task::Poll;

use super::{JobSet, Scheduler};
use crate::engine::thread::{BoxedTask, ThreadState};

/// The most tasks that are polled before the supervisor gets a turn.
const BURST: usize = 4096;

pub(in crate::engine) fn run_together(
    thread: &Rc<ThreadState>,
    all: Vec<BoxedTask>,
) -> impl Future<Output = ()> + use<> {
    let mut tasks = JobSet::new(Scheduler::new(thread, None));
    all.into_iter().for_each(|task| tasks.spawn(0, (), task));
    poll_fn(move |context| {
        for _ in 0..BURST {
            if tasks.poll_next(0).is_none() && !tasks.scheduler.thread.clock.jump_if_idle() {
                tasks.scheduler.wake_on_ready(context.waker());
                return Poll::Pending;
            }
        }
        context.waker().wake_by_ref();
        Poll::Pending
    })
}
