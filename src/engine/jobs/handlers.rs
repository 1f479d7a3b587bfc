//! The jobs of a service: what it goes on doing after a request's service time.

use std::rc::Rc;
use std::task::Poll;

use super::effects::NewJob;
use super::{Effects, Identity, JobSet, Scheduler, WorkStep};
use crate::value::Nanos;

pub(in crate::engine) struct Handlers {
    /// Each with whether it holds a worker.
    jobs: JobSet<bool>,
    identity: Rc<Identity>,
    /// How many workers they hold.
    pub held: usize,
}

impl Handlers {
    pub fn new(identity: &Rc<Identity>) -> Self {
        Self {
            jobs: JobSet::new(Rc::clone(&identity.scheduler)),
            identity: Rc::clone(identity),
            held: 0,
        }
    }

    #[inline]
    pub fn scheduler(&self) -> &Scheduler {
        &self.jobs.scheduler
    }

    /// Takes over the jobs that the actor has started.
    #[inline]
    pub fn admit<T>(&mut self, effects: &Effects<T>) {
        while let Some(new) = effects.jobs.borrow_mut().pop_front() {
            let NewJob {
                begins,
                has_worker,
                job,
            } = new;
            self.held += usize::from(has_worker);
            self.jobs.spawn(begins, has_worker, job);
        }
    }

    /// Polls the next job that is ready, if any is, as of no earlier than `earliest`. Tells whether it
    /// has freed a worker.
    #[inline]
    pub fn poll_next(&mut self, earliest: Nanos) -> Option<bool> {
        let frees_worker = self.jobs.poll_next(earliest)? == Poll::Ready(true);
        self.held -= usize::from(frees_worker);
        Some(frees_worker)
    }

    #[inline]
    pub fn next_work(&self) -> Option<WorkStep> {
        self.identity.work.borrow_mut().pop_front()
    }

    /// Drops them all, with what the replica knew of its targets.
    pub fn crash(&mut self) {
        self.jobs.abort();
        self.held = 0;
        let mut instance = self.identity.instance.get();
        instance.crashes += 1;
        self.identity.instance.set(instance);
    }
}
