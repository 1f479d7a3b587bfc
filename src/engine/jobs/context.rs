//! What a job can do: call, work, wait and draw.

use std::cell::RefMut;
use std::fmt::Display;
use std::future::poll_fn;
use std::rc::Rc;
use std::task::Poll;

use super::set::Jobs;
use super::waits::Wait;
use crate::engine::{
    Engine, LogSource, LogStamp, Observation, ParentRequest, RandomStream, RemarkKind, ReplicaKey,
    TaskId, TaskKey, TiePhase,
};
use crate::value::{Delay, Nanos};

/// A visit's or a handler's way to the simulation.
#[derive(Clone)]
pub(crate) struct JobContext {
    pub jobs: Rc<Jobs>,
    pub task: TaskKey,
    id: TaskId,
    /// The request that it works for, if any.
    pub parent: Option<ParentRequest>,
    /// Whether it holds the worker of that request.
    pub holds_worker: bool,
}

impl JobContext {
    /// For all that a task does apart from any request.
    pub fn new(jobs: &Rc<Jobs>, task: TaskKey) -> Self {
        Self {
            jobs: Rc::clone(jobs),
            task,
            id: jobs.engine.core().task_id(task),
            parent: None,
            holds_worker: false,
        }
    }

    #[inline]
    pub fn engine(&self) -> &Rc<Engine> {
        &self.jobs.engine
    }

    #[inline]
    pub fn now(&self) -> Nanos {
        self.engine().core().now()
    }

    #[inline]
    pub fn id(&self) -> TaskId {
        self.id
    }

    /// The client whose visit led to this job, or else its own task.
    #[inline]
    pub fn origin_id(&self) -> TaskId {
        self.parent.map_or(self.id, |parent| parent.attempt.origin)
    }

    pub fn is_replica(&self) -> bool {
        self.id.group().index() < self.engine().setup.topology.actors.len()
    }

    pub fn name(&self) -> impl Display {
        self.engine().setup.names.name(self.id)
    }

    /// For the log: the client whose visit this serves, unless it is that client.
    pub fn origin(&self) -> Option<impl tracing::Value> {
        self.engine().setup.names.origin(self.origin_id(), self.id)
    }

    #[inline]
    pub fn random(&self) -> RefMut<'_, RandomStream> {
        RefMut::map(self.engine().core(), |core| core.random(self.task))
    }

    #[inline]
    pub fn draw(&self, delay: &Delay) -> Nanos {
        delay.draw(&mut *self.random())
    }

    /// Tells the observer, if there is one, of something that only a diagram shows.
    #[inline]
    pub fn remark(&self, kind: RemarkKind, text: &dyn Display) {
        let core = self.engine().core();
        core.show(self.id, core.now(), Observation::Remark(kind, text));
    }

    /// A wait that has yet to begin.
    #[inline]
    pub fn wait(&self) -> Wait<'_> {
        Wait::new(&self.jobs, self.task)
    }

    /// Waits until the time `due`, and there for this `phase`. It yields even if that time has come.
    pub fn timer(&self, due: Nanos, phase: TiePhase) -> impl Future<Output = ()> {
        let mut wait = self.wait();
        poll_fn(move |context| {
            wait.poll_timer(context.waker(), |core, wakeup| {
                core.set_timer(self.task, wakeup, due, phase)
            })
        })
    }

    /// As [`timer`](Self::timer), but by the task's own clock, which a fault may make wrong.
    pub fn local_timer(&self, due: Nanos, phase: TiePhase) -> impl Future<Output = ()> {
        let mut wait = self.wait();
        poll_fn(move |context| {
            wait.poll_timer(context.waker(), |core, wakeup| {
                core.set_local_timer(self.task, wakeup, due, phase)
            })
        })
    }

    /// Waits until the time `due`, unless that has come.
    pub async fn sleep_until(&self, due: Nanos) {
        if due > self.now() {
            let phase = self.engine().core().sleep_phase(self.task);
            self.timer(due, phase).await;
        }
    }

    pub fn sleep(&self, time: Nanos) -> impl Future<Output = ()> {
        self.sleep_until(self.now().saturating_add(time))
    }

    /// Takes this much service time on a worker. Without a request, it only waits.
    pub async fn work(&self, takes: Nanos) {
        let Some(parent) = &self.parent else {
            return self.sleep(takes).await;
        };
        let mut wait = self.wait();
        let replica = ReplicaKey::new(self.task.index());
        poll_fn(|context| {
            wait.poll_work(context.waker(), |core, wakeup| {
                core.begin_work(replica, parent.attempt, takes, self.holds_worker, wakeup)
            })
        })
        .await;
    }

    /// Waits until no request of this replica waits or has a worker.
    pub fn until_idle(&self, replica: ReplicaKey) -> impl Future<Output = ()> {
        let mut wait = self.wait();
        poll_fn(move |context| {
            let wakeup = wait.wakeup(context.waker());
            self.engine().core().poll_idle(replica, wakeup)
        })
    }

    /// For a member's own job: waits for its next visit and begins that. Gives `false` if it has no other.
    pub fn begin_visit(&self) -> impl Future<Output = bool> {
        poll_fn(|_| -> Poll<bool> { self.engine().core().begin_visit(self.task) })
    }
}

impl LogSource for JobContext {
    fn log_stamp(&self) -> LogStamp<'_> {
        LogStamp {
            time: self.now(),
            task: self.id,
            names: &self.engine().setup.names,
        }
    }
}
