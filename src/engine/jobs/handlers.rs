//! The requests that a service is still handling after their service time.

use std::collections::VecDeque;
use std::rc::Rc;
use std::task::Poll;

use super::{Detached, Identity, Instance, JobContext, JobSet, Scheduler, WorkStep};
use crate::engine::message::Reply;
use crate::engine::{Failure, Responder, Task};
use crate::value::Nanos;

/// The request that a handler is to answer.
struct Handled {
    responder: Responder,
    has_worker: bool,
}

/// `T` is the actor's kind of answer.
pub(in crate::engine) struct Handlers<T> {
    /// A detached job has no request.
    jobs: JobSet<Option<T>, Option<Handled>>,
    /// Once the actor has asked for it.
    detached: Option<Rc<Detached<T>>>,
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
            detached: None,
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
            Some(Handled {
                responder,
                has_worker,
            }),
            Box::pin(job),
        );
    }

    #[inline]
    pub fn scheduler(&self) -> &Scheduler {
        &self.jobs.scheduler
    }

    pub fn detached(&mut self) -> &Rc<Detached<T>> {
        self.detached
            .get_or_insert_with(|| Detached::new(&self.identity))
    }

    /// Whether [`next_reply`](Self::next_reply) has anything to do.
    #[inline]
    pub fn has_ready(&self) -> bool {
        self.scheduler().has_ready() || self.detached.as_ref().is_some_and(|it| !it.is_empty())
    }

    /// Polls those that are ready, as of no earlier than `earliest`, until there is a reply to send.
    #[inline]
    pub fn next_reply(&mut self, earliest: Nanos) -> Option<(Responder, Reply<T>)> {
        loop {
            if let Some(detached) = &self.detached {
                if let Some(reply) = detached.replies.borrow_mut().pop_front() {
                    return Some(reply);
                }
                while let Some((due, job)) = detached.jobs.borrow_mut().pop_front() {
                    self.jobs.spawn(due, None, job);
                }
            }
            if let Poll::Ready((answer, Some(handled))) = self.jobs.poll_next(earliest)? {
                self.held -= usize::from(handled.has_worker);
                return Some((handled.responder, answer.ok_or(Failure::Errored)));
            }
        }
    }

    #[inline]
    pub fn next_work(&self) -> Option<WorkStep> {
        self.identity.work.borrow_mut().pop_front()
    }

    /// Drops them all, with what the replica knew of its targets. Call [`crashed`](Self::crashed) next,
    /// once the actor has dropped its state.
    pub fn crash(&mut self) -> Vec<Responder> {
        if let Some(detached) = &self.detached {
            detached.is_crashing.set(true);
            drop(detached.jobs.take());
        }
        let aborted = self.jobs.abort().into_iter().flatten();
        self.held = 0;
        self.identity.instance.update(|it| Instance {
            crashes: it.crashes + 1,
            ..it
        });
        aborted.map(|it| it.responder).collect()
    }

    /// The replies to the requests that the actor had kept.
    pub fn crashed(&mut self) -> VecDeque<(Responder, Reply<T>)> {
        self.detached
            .as_ref()
            .map_or_else(VecDeque::new, |detached| {
                detached.is_crashing.set(false);
                detached.replies.take()
            })
    }
}

/// A job that has not begun may hold the queue that it is in.
impl<T> Drop for Handlers<T> {
    fn drop(&mut self) {
        drop(self.detached.as_ref().map(|it| it.jobs.take()));
    }
}
