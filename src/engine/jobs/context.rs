//! What a job can do: work, wait and draw. It makes calls through a `CallSite`.

use std::cell::{Cell, RefCell, RefMut};
use std::collections::VecDeque;
use std::fmt::Display;
use std::future::poll_fn;
use std::rc::Rc;

use tokio::sync::oneshot;

use super::Scheduler;
use super::scheduler::JobTimer;
use crate::engine::{
    Attempt, BackgroundSpan, Event, Failure, LogSource, LogStamp, RandomStream, Responder, TaskId,
    ThreadState,
};
use crate::value::{Delay, NEVER, Nanos};

/// Service time that a handler asks its server for.
#[derive(Debug)]
pub(in crate::engine) struct WorkStep {
    pub request: Attempt,
    pub asked: Nanos,
    pub takes: Nanos,
    /// Whether the handler has a worker already.
    pub has_worker: bool,
    pub done: oneshot::Sender<()>,
}

/// One replica of a calling actor, between two crashes. A crowd is a single one.
#[derive(Debug, Clone, Copy, Default)]
pub(in crate::engine) struct Instance {
    pub replica: u16,
    pub crashes: u32,
}

/// A member of a crowd, or a replica with all its handlers.
pub(in crate::engine) struct Identity {
    pub scheduler: Rc<Scheduler>,
    pub id: TaskId,
    pub instance: Cell<Instance>,
    pub random: RefCell<RandomStream>,
    /// How many calls it has made.
    pub calls: Cell<u64>,
    /// Why the last one that failed did.
    pub last_failure: Cell<Option<Failure>>,
    /// Whether a crash is dropping its jobs and state.
    pub is_crashing: Cell<bool>,
    pub work: RefCell<VecDeque<WorkStep>>,
}

impl Identity {
    pub fn new(scheduler: &Rc<Scheduler>, id: TaskId, instance: Instance) -> Rc<Self> {
        Self::with_random(scheduler, id, instance, scheduler.thread.stream(id, "jobs"))
    }

    pub fn with_random(
        scheduler: &Rc<Scheduler>,
        id: TaskId,
        instance: Instance,
        random: RandomStream,
    ) -> Rc<Self> {
        Rc::new(Self {
            scheduler: Rc::clone(scheduler),
            id,
            instance: Cell::new(instance),
            random: RefCell::new(random),
            calls: Cell::new(0),
            last_failure: Cell::new(None),
            is_crashing: Cell::new(false),
            work: RefCell::default(),
        })
    }

    /// The number of its next call.
    #[inline]
    pub fn next_call(&self) -> u64 {
        self.calls.update(|calls| calls + 1);
        self.calls.get()
    }
}

impl LogSource for Identity {
    fn log_stamp(&self) -> LogStamp<'_> {
        LogStamp {
            time: self.scheduler.now(),
            task: self.id,
            names: &self.scheduler.thread.setup.names,
        }
    }
}

/// A visit's or a handler's way to the world. Dropping one of its futures cancels that.
#[derive(Clone)]
pub(crate) struct JobContext {
    pub(in crate::engine) identity: Rc<Identity>,
    /// The request that it handles, if any.
    pub(in crate::engine) cause: Option<Attempt>,
    /// The deadline that came with that request.
    pub(in crate::engine) deadline: Nanos,
    has_worker: bool,
}

impl JobContext {
    pub(in crate::engine) fn without_request(identity: Rc<Identity>) -> Self {
        Self {
            identity,
            cause: None,
            deadline: NEVER,
            has_worker: false,
        }
    }

    #[inline]
    pub(super) fn handling(identity: Rc<Identity>, request: &Responder) -> Self {
        Self {
            identity,
            cause: Some(request.attempt()),
            deadline: request.deadline,
            has_worker: false,
        }
    }

    /// That of another job for the same request.
    #[inline]
    pub(super) fn child(&self, has_worker: bool) -> Self {
        Self {
            has_worker,
            ..self.clone()
        }
    }

    #[inline]
    pub fn now(&self) -> Nanos {
        self.identity.scheduler.now()
    }

    pub fn id(&self) -> TaskId {
        self.identity.id
    }

    /// The client whose visit led to this job, or else its own task.
    #[inline]
    pub fn origin_id(&self) -> TaskId {
        self.cause.map_or(self.identity.id, |cause| cause.origin)
    }

    pub fn random(&self) -> RefMut<'_, RandomStream> {
        self.identity.random.borrow_mut()
    }

    pub fn thread(&self) -> &Rc<ThreadState> {
        &self.identity.scheduler.thread
    }

    /// Whether any job of its task waits for a time.
    pub fn has_timers(&self) -> bool {
        self.identity.scheduler.next_timer() != NEVER
    }

    pub fn name(&self) -> impl Display {
        (self.identity.scheduler.thread.setup.names).name(self.identity.id)
    }

    /// For the log: the client whose visit this serves, unless it is that client.
    pub fn origin(&self) -> Option<impl tracing::Value> {
        (self.identity.scheduler.thread.setup.names).origin(self.cause?.origin, self.identity.id)
    }

    /// The number of its task's last call, if that has made any.
    pub fn last_call(&self) -> Option<u64> {
        Some(self.identity.calls.get()).filter(|&number| number > 0)
    }

    /// Why a call of its task last failed.
    pub fn last_failure(&self) -> Option<Failure> {
        self.identity.last_failure.get()
    }

    /// Tells the observer of work that has ended at this time, or was `cut` by a crash.
    pub fn show_background(&self, background: BackgroundSpan, at: Nanos, cut: bool) {
        (self.thread()).show(self.id(), at, Event::BackgroundSpan { background, cut });
    }

    #[inline]
    pub fn draw(&self, delay: &Delay) -> Nanos {
        delay.draw(&mut *self.identity.random.borrow_mut())
    }

    pub fn sleep(&self, time: Nanos) -> impl Future<Output = ()> {
        self.sleep_until(self.now().saturating_add(time))
    }

    pub fn sleep_until(&self, due: Nanos) -> impl Future<Output = ()> {
        let mut timer = JobTimer::new(&self.identity.scheduler);
        poll_fn(move |context| timer.poll_until(context.waker(), due.min(NEVER - 1)))
    }

    /// Takes this much service time on a worker. A client has none, and only waits.
    pub async fn work(&self, takes: Nanos) {
        let Some(request) = self.cause else {
            return self.sleep(takes).await;
        };
        let (done, end) = oneshot::channel();
        self.identity.work.borrow_mut().push_back(WorkStep {
            request,
            asked: self.now(),
            takes,
            has_worker: self.has_worker,
            done,
        });
        // Only a crash drops the step, and then this job with it.
        let _ = end.await;
    }
}

impl LogSource for JobContext {
    fn log_stamp(&self) -> LogStamp<'_> {
        self.identity.log_stamp()
    }
}
