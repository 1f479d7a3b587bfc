//! The jobs of one thread.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::pin::Pin;
use std::rc::{Rc, Weak};
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};

use slab::Slab;

use crate::engine::{
    Engine, JobTicket, Process, ProcessKey, ReplicaKey, TaskKey, Wakeup, spawn_member,
};

thread_local! {
    /// A waker and a [`JobHandle`] must be `Send`, so they find their jobs here.
    static JOBS: RefCell<Weak<Jobs>> = const { RefCell::new(Weak::new()) };
    /// Counts the jobs of all runs on this thread, so that no handle stands for two.
    static SERIAL: Cell<u64> = const { Cell::new(0) };
}

fn with_jobs(act: impl FnOnce(&Jobs)) {
    if let Ok(Some(jobs)) = JOBS.try_with(|jobs| jobs.borrow().upgrade()) {
        act(&jobs);
    }
}

type BoxedJob = Pin<Box<dyn Future<Output = ()>>>;

struct Job {
    /// The future is taken out while it is polled, so that it can start and abort other jobs.
    future: Option<BoxedJob>,
    task: TaskKey,
    serial: u64,
    /// Only a replica's job has one.
    ticket: Option<JobTicket>,
}

/// Wakes the job with this token.
struct JobWaker(u32);

impl Wake for JobWaker {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        with_jobs(|jobs| jobs.wake(self.0));
    }
}

/// Stands for a job that may have ended since.
#[derive(Debug, Clone, Copy)]
pub(crate) struct JobHandle {
    token: u32,
    serial: u64,
}

impl JobHandle {
    /// Drops the job, unless it has ended or is running just now.
    pub fn abort(self) {
        with_jobs(|jobs| {
            let is_same = |job: &Job| job.serial == self.serial;
            if jobs
                .jobs
                .borrow()
                .get(self.token as usize)
                .is_some_and(is_same)
            {
                jobs.abort(self.token);
            }
        });
    }
}

/// The job that is being polled.
#[derive(Clone, Copy)]
struct RunningJob {
    token: u32,
    task: TaskKey,
    /// Tells its own waker from those of combinators.
    waker: *const (),
}

/// The wakers of combinators, each waiting for the core. They are woken outside of it, since they may
/// wake a job in their turn.
pub(super) struct ForeignWakers {
    pub key: ProcessKey,
    pub wakers: RefCell<Slab<Option<Waker>>>,
}

impl Process for ForeignWakers {
    fn resume(&self, _: TaskKey, token: u32) {
        let waker = self
            .wakers
            .borrow_mut()
            .get_mut(token as usize)
            .and_then(Option::take);
        if let Some(waker) = waker {
            waker.wake();
        }
    }
}

pub(crate) struct Jobs {
    pub engine: Rc<Engine>,
    key: ProcessKey,
    jobs: RefCell<Slab<Job>>,
    /// By token. They outlast their jobs, so that a new one need not make its own.
    wakers: RefCell<Vec<Option<Waker>>>,
    /// The jobs that an actor has started, and that have not been polled yet.
    new: RefCell<VecDeque<(TaskKey, u32)>>,
    running: Cell<Option<RunningJob>>,
    pub(super) foreign: Rc<ForeignWakers>,
}

impl Jobs {
    pub fn new(engine: &Rc<Engine>) -> Rc<Self> {
        let foreign = engine.add_process(|key| ForeignWakers {
            key,
            wakers: RefCell::default(),
        });
        let jobs = engine.add_process(|key| Self {
            engine: Rc::clone(engine),
            key,
            jobs: RefCell::default(),
            wakers: RefCell::default(),
            new: RefCell::default(),
            running: Cell::new(None),
            foreign,
        });
        JOBS.set(Rc::downgrade(&jobs));
        let closing = Rc::clone(&jobs);
        engine.on_close(move || drop(closing.jobs.take()));
        jobs
    }

    /// Adds the job that is a member's whole life. The core resumes it when its first visit is due.
    pub fn add_member(&self, task: TaskKey, life: impl Future<Output = ()> + 'static) -> Wakeup {
        let wakeup = self.wakeup(self.add(task, Box::pin(life)).token);
        if self.engine.is_real() {
            spawn_member(&self.engine, task, move |engine| {
                engine.resume(task, wakeup);
                if engine.core().has_left(task) {
                    Poll::Ready(())
                } else {
                    Poll::Pending
                }
            });
        }
        wakeup
    }

    /// Starts a job of a replica, which [`run_new`](Self::run_new) polls first. In a crash it is dropped at
    /// once. If it `holds_worker`, it keeps the worker of the request that is being handled.
    pub fn spawn(
        &self,
        replica: ReplicaKey,
        holds_worker: bool,
        job: BoxedJob,
    ) -> Option<JobHandle> {
        let mut core = self.engine.core();
        if core.is_over() || core.is_crashing(replica.task()) {
            drop(core);
            return None;
        }
        let handle = self.add(replica.task(), job);
        let ticket = core.begin_job(replica, self.wakeup(handle.token), holds_worker);
        self.jobs.borrow_mut()[handle.token as usize].ticket = Some(ticket);
        self.new
            .borrow_mut()
            .push_back((replica.task(), handle.token));
        Some(handle)
    }

    fn add(&self, task: TaskKey, future: BoxedJob) -> JobHandle {
        let serial = SERIAL.replace(SERIAL.get() + 1);
        let token = self.jobs.borrow_mut().insert(Job {
            future: Some(future),
            task,
            serial,
            ticket: None,
        });
        let wakers = &mut *self.wakers.borrow_mut();
        if token == wakers.len() {
            wakers.push(Some(Arc::new(JobWaker(token as u32)).into()));
        }
        JobHandle {
            token: token as u32,
            serial,
        }
    }

    /// Polls the jobs that an actor has just started, and those that they start.
    #[inline]
    pub fn run_new(&self) {
        while let Some((task, token)) = self.next_new() {
            self.poll(task, token);
        }
    }

    #[inline]
    fn next_new(&self) -> Option<(TaskKey, u32)> {
        self.new
            .borrow_mut()
            .pop_front()
            .filter(|_| !self.engine.is_halted())
    }

    fn poll(&self, task: TaskKey, token: u32) {
        let index = token as usize;
        let future = (self.jobs.borrow_mut().get_mut(index))
            .filter(|job| job.task == task)
            .and_then(|job| job.future.take());
        let Some(mut future) = future else {
            return;
        };
        let waker = self.wakers.borrow_mut()[index]
            .take()
            .expect("a job is not polled within itself");
        self.running.set(Some(RunningJob {
            token,
            task,
            waker: waker.data(),
        }));
        let polled = future.as_mut().poll(&mut Context::from_waker(&waker));
        self.running.set(None);
        self.wakers.borrow_mut()[index] = Some(waker);
        if polled.is_pending() {
            self.jobs.borrow_mut()[index].future = Some(future);
        } else {
            drop(future);
            self.remove(token);
        }
    }

    fn remove(&self, token: u32) {
        let Job { future, ticket, .. } = self.jobs.borrow_mut().remove(token as usize);
        drop(future);
        if let Some(ticket) = ticket {
            self.engine.core().end_job(ticket);
        }
    }

    fn wake(&self, token: u32) {
        let Some(task) = self.jobs.borrow().get(token as usize).map(|job| job.task) else {
            return;
        };
        let mut core = self.engine.core();
        let wakeup = self.wakeup(token);
        if self
            .running
            .get()
            .is_some_and(|running| running.token == token)
        {
            core.yield_to_others(task, wakeup);
        } else {
            core.wake(task, wakeup);
        }
    }

    #[inline]
    fn wakeup(&self, token: u32) -> Wakeup {
        Wakeup {
            process: self.key,
            token,
        }
    }

    /// The direct way to resume the running job, if it is `task`'s and `waker` is its own.
    #[inline]
    pub(super) fn own_wakeup(&self, task: TaskKey, waker: &Waker) -> Option<Wakeup> {
        let running = self.running.get()?;
        (running.task == task && running.waker == waker.data()).then(|| self.wakeup(running.token))
    }
}

impl Process for Jobs {
    fn resume(&self, task: TaskKey, token: u32) {
        self.poll(task, token);
        self.run_new();
    }

    fn abort(&self, token: u32) {
        let is_waiting = |job: &Job| job.future.is_some();
        if self
            .jobs
            .borrow()
            .get(token as usize)
            .is_some_and(is_waiting)
        {
            self.remove(token);
        }
    }
}
