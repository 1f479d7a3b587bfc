//! Runs all tasks of a virtual run in one of tokio's, in the order in which they wake.
//!
//! A request wakes three or four tasks, and tokio's atomic operations for that would be a fifth of its cost.

use std::cell::RefCell;
use std::future::poll_fn;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::{Rc, Weak};
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};

use slab::Slab;
use tokio::task::coop::unconstrained;

use super::ThreadState;
use super::spawner::{BoxedTask, NewTasks};
use super::time::TaskKey;

/// The most tasks that are polled before the supervisor gets a turn.
const BURST: usize = 4096;

thread_local! {
    /// A waker must be `Send`, so it finds its run here.
    static RUN: RefCell<Weak<ThreadState>> = const { RefCell::new(Weak::new()) };
}

/// The clock wakes a task by its key alone. This is for all else.
impl Wake for TaskKey {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        if let Some(thread) = RUN.with_borrow(Weak::upgrade) {
            thread.clock.waiters.ready.push(**self);
        }
    }
}

pub(super) struct RunQueue {
    thread: Rc<ThreadState>,
    /// A task is out of its place while it is polled. If it panics, it is thus dropped as it unwinds, and no
    /// other with it.
    tasks: Slab<Option<BoxedTask>>,
    /// For each place in `tasks`.
    wakers: Vec<Waker>,
    new: NewTasks,
}

impl RunQueue {
    /// Dropping the future drops every task.
    pub fn run(thread: &Rc<ThreadState>, new: &NewTasks) -> impl Future<Output = ()> + use<> {
        RUN.set(Rc::downgrade(thread));
        let mut queue = Self {
            thread: Rc::clone(thread),
            tasks: Slab::new(),
            wakers: Vec::new(),
            new: Rc::clone(new),
        };
        queue.admit();
        unconstrained(poll_fn(move |context| {
            // A task that panics has told its thread, which ends the run.
            let _ = catch_unwind(AssertUnwindSafe(|| queue.poll_burst(context.waker())));
            queue.thread.clock.waiters.ready.current.set(TaskKey::NONE);
            queue.admit();
            Poll::Pending
        }))
    }

    fn admit(&mut self) {
        for task in self.new.borrow_mut().drain(..) {
            let key = TaskKey(self.tasks.insert(Some(task)) as u32);
            if key.0 as usize == self.wakers.len() {
                self.wakers.push(Arc::new(key).into());
            }
            self.thread.clock.waiters.ready.push(key);
        }
    }

    fn poll_burst(&mut self, waker: &Waker) {
        let thread = Rc::clone(&self.thread);
        let ready = &thread.clock.waiters.ready;
        for _ in 0..BURST {
            if thread.is_halted() {
                break;
            }
            if let Some(key) = ready.pop() {
                ready.current.set(key);
                self.poll(key.0 as usize);
            } else if !thread.clock.jump_if_idle() {
                return ready.wake_on_push(waker);
            }
        }
        // Time may never move, so the supervisor must hear of the signal here too.
        thread.clock.tick();
        waker.wake_by_ref();
    }

    #[inline]
    fn poll(&mut self, key: usize) {
        if let Some(place) = self.tasks.get_mut(key)
            && let Some(mut task) = place.take()
        {
            match task
                .as_mut()
                .poll(&mut Context::from_waker(&self.wakers[key]))
            {
                Poll::Pending => *place = Some(task),
                Poll::Ready(()) => drop(self.tasks.remove(key)),
            }
        }
        if !self.new.borrow().is_empty() {
            self.admit();
        }
    }
}
