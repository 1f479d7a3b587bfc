//! Which jobs of one task are ready, and which wait for a time.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::rc::{Rc, Weak};
use std::sync::Arc;
use std::task::{Poll, Wake, Waker};

use slab::Slab;

use crate::engine::ThreadState;
use crate::engine::time::{Timers, Waiter};
use crate::value::{NEVER, Nanos};

thread_local! {
    /// A waker must be `Send`, so it finds its scheduler here.
    static SCHEDULERS: RefCell<Slab<Weak<Scheduler>>> = const { RefCell::new(Slab::new()) };
}

struct JobWaker {
    scheduler: usize,
    job: usize,
}

impl Wake for JobWaker {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        if let Some(scheduler) = SCHEDULERS.with_borrow(|all| all.get(self.scheduler)?.upgrade()) {
            let now = scheduler.thread.now();
            scheduler.schedule(self.job, scheduler.waking_at.get().min(now));
        }
    }
}

#[derive(Default)]
struct JobTimers {
    /// A waker is taken when its timer fires.
    wakers: Slab<Option<Waker>>,
    queue: Timers,
}

/// Jobs keep their own times. On the real clock their task may run late; a job then goes on from
/// when it was due, so that lateness does not add up.
pub(in crate::engine) struct Scheduler {
    pub thread: Rc<ThreadState>,
    /// That of the task that polls the jobs. A task with only one job lends that its own waker instead.
    waiter: Option<Rc<Waiter>>,
    key: usize,
    /// Jobs to poll, each with when it was due.
    ready: RefCell<VecDeque<(usize, Nanos)>>,
    timers: RefCell<JobTimers>,
    /// The time of the job that is being polled.
    now: Cell<Nanos>,
    /// When the jobs that are being woken were due, if that is known.
    waking_at: Cell<Nanos>,
}

impl Scheduler {
    pub fn new(thread: &Rc<ThreadState>, waiter: Option<&Rc<Waiter>>) -> Rc<Self> {
        Rc::new_cyclic(|this| Self {
            thread: Rc::clone(thread),
            waiter: waiter.cloned(),

            key: SCHEDULERS.with_borrow_mut(|all| all.insert(Weak::clone(this))),
            ready: RefCell::default(),
            timers: RefCell::default(),
            now: Cell::new(0),
            waking_at: Cell::new(NEVER),
        })
    }

    #[inline]
    pub fn now(&self) -> Nanos {
        self.now.get()
    }

    #[inline]
    pub fn set_now(&self, now: Nanos) {
        self.now.set(now);
    }

    #[inline]
    pub fn has_ready(&self) -> bool {
        !self.ready.borrow().is_empty()
    }

    #[inline]
    pub fn next_timer(&self) -> Nanos {
        self.timers.borrow().queue.next()
    }

    /// Wakes the jobs whose timers are due by this time.
    #[inline]
    pub fn fire(&self, until: Nanos) {
        let timers = &mut *self.timers.borrow_mut();
        while let Some(timer) = timers.queue.pop(until) {
            if let Some(waker) = timers.wakers[timer.owner as usize].take() {
                self.wake_at(timer.due, || waker.wake());
            }
        }
    }

    /// Wakes the jobs whose timers are the first, if the clock has reached those.
    #[inline]
    pub fn fire_due(&self) {
        let due = self.next_timer();
        if due <= self.thread.now() {
            self.thread.timer_fired(due);
            self.fire(due);
        }
    }

    /// Has the jobs that `wake` wakes go on from the time `due`.
    #[inline]
    pub fn wake_at(&self, due: Nanos, wake: impl FnOnce()) {
        self.waking_at.set(due);
        wake();
        self.waking_at.set(NEVER);
    }

    pub(super) fn waker(&self, job: usize) -> Waker {
        let scheduler = self.key;
        Arc::new(JobWaker { scheduler, job }).into()
    }

    #[inline]
    pub(super) fn schedule(&self, job: usize, due: Nanos) {
        self.ready.borrow_mut().push_back((job, due));
        if let Some(waiter) = &self.waiter {
            self.thread.clock.waiters.wake(waiter);
        }
    }

    #[inline]
    pub(super) fn next_ready(&self) -> Option<(usize, Nanos)> {
        self.ready.borrow_mut().pop_front()
    }
}

impl Drop for Scheduler {
    fn drop(&mut self) {
        // A thread that is ending may have dropped the list already.
        let _ = SCHEDULERS.try_with(|all| all.borrow_mut().remove(self.key));
    }
}

/// One wait of a job for a time.
pub(in crate::engine) struct JobTimer<'a> {
    scheduler: &'a Scheduler,
    /// Its key and its time, while it is set.
    set: Option<(usize, Nanos)>,
}

impl<'a> JobTimer<'a> {
    pub fn new(scheduler: &'a Scheduler) -> Self {
        Self {
            scheduler,
            set: None,
        }
    }

    #[inline]
    pub fn poll_until(&mut self, waker: &Waker, due: Nanos) -> Poll<()> {
        match self.set {
            _ if due <= self.scheduler.now() => Poll::Ready(()),
            None if due == NEVER => Poll::Pending,
            _ => self.poll_timer(waker, due),
        }
    }

    fn poll_timer(&mut self, waker: &Waker, due: Nanos) -> Poll<()> {
        let scheduler = self.scheduler;
        if let Some((key, _)) = self.set.filter(|&(_, set_for)| set_for == due) {
            let Some(known) = &mut scheduler.timers.borrow_mut().wakers[key] else {
                scheduler.set_now(due);
                return Poll::Ready(());
            };
            known.clone_from(waker);
            return Poll::Pending;
        }
        self.clear();
        if due != NEVER {
            let timers = &mut *scheduler.timers.borrow_mut();
            let key = timers.wakers.insert(Some(waker.clone()));
            timers.queue.set(key as u32, due);
            self.set = Some((key, due));
        }
        Poll::Pending
    }

    #[inline]
    fn clear(&mut self) {
        if let Some((key, _)) = self.set.take() {
            let timers = &mut *self.scheduler.timers.borrow_mut();
            if timers.wakers.remove(key).is_some() {
                timers.queue.cancel(key as u32);
            }
        }
    }
}

impl Drop for JobTimer<'_> {
    #[inline]
    fn drop(&mut self) {
        self.clear();
    }
}
