//! The requests that a service is still handling after their service time.

use std::rc::Rc;
use std::task::Poll;

use super::{Identity, Instance, JobContext, JobSet, Scheduler, WorkStep};
use crate::engine::{Responder, Task};
use crate::value::Nanos;

/// The request that a handler is to answer.
struct Handled {
    responder: Responder,
    has_worker: bool,
}

/// `T` is the actor's kind of answer.
pub(in crate::engine) struct Handlers<T> {
    jobs: JobSet<Option<T>, Handled>,
    identity: Rc<Identity>,
    /// How many workers they hold.
    pub held: usize,
}

impl<T> Handlers<T> {
    pub fn new(task: &Task) -> Self {
        let scheduler = Scheduler::new(&task.thread, Some(&task.waiter));
        let instance = Instance {
            replica: task.id().index() as u16,
            crashes: 0,
        };
        Self {
            identity: Identity::new(&scheduler, task.id(), instance),
            jobs: JobSet::new(scheduler),
            held: 0,
        }
    }

    #[inline]
    pub fn spawn<F: Future<Output = Option<T>> + 'static>(
        &mut self,
        responder: Responder,
        has_worker: bool,
        handler: impl FnOnce(JobContext) -> F,
    ) {
        self.held += usize::from(has_worker);
        let job = handler(JobContext::handling(&self.identity, &responder, has_worker));
        let served = self.scheduler().now();
        self.jobs.spawn(
            served,
            Handled {
                responder,
                has_worker,
            },
            Box::pin(job),
        );
    }

    #[inline]
    pub fn scheduler(&self) -> &Scheduler {
        &self.jobs.scheduler
    }

    /// Polls those that are ready, as of no earlier than `earliest`, until one of them ends.
    #[inline]
    pub fn next_answer(&mut self, earliest: Nanos) -> Option<(Responder, Option<T>)> {
        loop {
            if let Poll::Ready((answer, handled)) = self.jobs.poll_next(earliest)? {
                self.held -= usize::from(handled.has_worker);
                return Some((handled.responder, answer));
            }
        }
    }

    #[inline]
    pub fn next_work(&self) -> Option<WorkStep> {
        self.identity.work.borrow_mut().pop_front()
    }

    /// Drops them all, with what the replica knew of its targets. Gives their requests.
    pub fn abort(&mut self) -> impl Iterator<Item = Responder> + use<T> {
        let aborted = self.jobs.abort();
        self.held = 0;
        self.identity.instance.update(|it| Instance {
            crashes: it.crashes + 1,
            ..it
        });
        aborted.into_iter().map(|it| it.responder)
    }
}
