//! What a job can do: work, wait and draw. It makes calls through a `CallSite`.

use std::cell::{Cell, RefCell, RefMut};
use std::collections::VecDeque;
use std::fmt::Display;
use std::future::poll_fn;
use std::rc::Rc;

use tokio::sync::oneshot;

use super::Scheduler;

use super::scheduler::JobTimer;

use crate::engine::{Attempt, RandomStream, Responder, TaskId, ThreadState};
use crate::value::{Chance, Delay, NEVER, Nanos};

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
    pub work: RefCell<VecDeque<WorkStep>>,
}

impl Identity {
    pub fn new(scheduler: &Rc<Scheduler>, id: TaskId, instance: Instance) -> Rc<Self> {
        Rc::new(Self {
            scheduler: Rc::clone(scheduler),
            id,
            instance: Cell::new(instance),
            random: RefCell::new(scheduler.thread.stream(id, "jobs")),
            calls: Cell::new(0),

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
    pub(in crate::engine) fn handling(
        identity: &Rc<Identity>,
        request: &Responder,
        has_worker: bool,
    ) -> Self {
        Self {
            identity: Rc::clone(identity),
            cause: Some(request.from.as_attempt()),
            deadline: request.deadline,
            has_worker,
        }
    }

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

    /// Whether messages are displayed anywhere.
    pub fn is_observed(&self) -> bool {
        self.identity.scheduler.thread.is_observed()
    }

    #[inline]
    pub fn draw(&self, delay: &Delay) -> Nanos {
        delay.draw(&mut *self.identity.random.borrow_mut())
    }

    #[inline]
    pub fn happens(&self, chance: Chance) -> bool {
        chance.is_certain() || chance.happens(&mut *self.identity.random.borrow_mut())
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
