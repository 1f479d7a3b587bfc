//! The jobs of one task.

use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll, Waker};

use slab::Slab;

use super::Scheduler;
use crate::value::Nanos;

pub(super) type Job = Pin<Box<dyn Future<Output = ()>>>;

/// Each job has an `L` as its label.
pub(in crate::engine) struct JobSet<L> {
    pub scheduler: Rc<Scheduler>,
    /// A job is out of its place while it is polled. If it panics, it is thus dropped as it unwinds, and no
    /// other with it.
    jobs: Slab<(Option<Job>, L)>,
    /// For each place in `jobs`. They outlast their jobs, so that a new one need not make its own.
    wakers: Vec<Waker>,
}

impl<L> JobSet<L> {
    pub fn new(scheduler: Rc<Scheduler>) -> Self {
        Self {
            scheduler,
            jobs: Slab::new(),
            wakers: Vec::new(),
        }
    }

    /// Adds a job that begins at the time `due`.
    #[inline]
    pub fn spawn(&mut self, due: Nanos, label: L, job: Job) {
        let key = self.jobs.insert((Some(job), label));
        if key == self.wakers.len() {
            self.wakers.push(self.scheduler.waker(key));
        }
        self.scheduler.schedule(key, due);
    }

    /// Polls the next job that is ready, if any is, as of no earlier than `earliest`.
    #[inline]
    pub fn poll_next(&mut self, earliest: Nanos) -> Option<Poll<L>> {
        let (key, due) = self.scheduler.next_ready()?;
        // The jobs of a single instant can take all memory, so a halt must not wait for them.
        let is_halted = self.scheduler.thread.is_halted();
        let Some((place, _)) = self.jobs.get_mut(key).filter(|_| !is_halted) else {
            return Some(Poll::Pending);
        };
        let mut job = place.take()?;
        self.scheduler.set_now(due.max(earliest));
        let polled = (job.as_mut()).poll(&mut Context::from_waker(&self.wakers[key]));
        *place = Some(job);
        Some(polled.map(|()| self.jobs.remove(key).1))
    }

    /// Drops every job.
    pub fn abort(&mut self) {
        self.jobs.clear();
    }
}
