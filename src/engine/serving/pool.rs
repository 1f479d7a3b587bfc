//! The services that an actor's workers have under way.

use std::cmp::{Ordering, Reverse};
use std::collections::BinaryHeap;

use crate::engine::jobs::WorkStep;
use crate::engine::message::Envelope;
use crate::value::{NEVER, Nanos, Workers};

#[derive(Debug)]
pub(super) enum Work<R> {
    Request(Envelope<R>),
    Step(WorkStep),
}

impl<R> Work<R> {
    fn is_on_held_worker(&self) -> bool {
        matches!(self, Self::Step(step) if step.has_worker)
    }
}

#[derive(Debug)]
pub(super) struct Service<R> {
    pub work: Work<R>,
    pub began: Nanos,
    pub takes: Nanos,
    pub ends: Nanos,
    /// Of two that end together, the one that began first is the first to end.
    serial: u64,
}

impl<R> Ord for Service<R> {
    fn cmp(&self, other: &Self) -> Ordering {
        let rank = |it: &Self| Reverse((it.ends, it.serial));
        rank(self).cmp(&rank(other))
    }
}

impl<R> PartialOrd for Service<R> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<R> PartialEq for Service<R> {
    fn eq(&self, other: &Self) -> bool {
        self.serial == other.serial
    }
}

impl<R> Eq for Service<R> {}

#[derive(Debug)]
pub(super) struct WorkerPool<R> {
    pub size: usize,
    services: BinaryHeap<Service<R>>,
    /// How many of those are on workers that handlers hold.
    on_held: usize,
    begun: u64,
}

impl<R> WorkerPool<R> {
    pub fn new(workers: Workers) -> Self {
        Self {
            size: workers.limit().map_or(usize::MAX, |size| size as usize),
            services: BinaryHeap::new(),
            on_held: 0,
            begun: 0,
        }
    }

    #[inline]
    pub fn is_idle(&self) -> bool {
        self.services.is_empty()
    }

    /// How many workers are busy if handlers hold this many, and how many of them only wait.
    #[inline]
    pub fn busy_and_blocked(&self, held: usize) -> (usize, usize) {
        let own = self.services.len() - self.on_held;
        (own + held, held.saturating_sub(self.on_held))
    }

    #[inline]
    pub fn next_end(&self) -> Nanos {
        self.services.peek().map_or(NEVER, |service| service.ends)
    }

    #[inline(always)]
    pub fn begin(&mut self, work: Work<R>, began: Nanos, takes: Nanos) {
        self.on_held += usize::from(work.is_on_held_worker());
        self.begun += 1;
        self.services.push(Service {
            work,
            began,
            takes,
            ends: began.saturating_add(takes).min(NEVER - 1),
            serial: self.begun,
        });
    }

    /// Removes the service that ends first.
    #[inline(always)]
    pub fn end(&mut self) -> Option<Service<R>> {
        let service = self.services.pop()?;
        self.on_held -= usize::from(service.work.is_on_held_worker());
        Some(service)
    }

    /// Puts off the end of every service.
    pub fn postpone(&mut self, by: Nanos) {
        let later = |service: Service<R>| Service {
            ends: service.ends.saturating_add(by).min(NEVER - 1),
            ..service
        };
        self.services = self.services.drain().map(later).collect();
    }
}
