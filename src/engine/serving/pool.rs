//! The services that an actor's workers have under way.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use slab::Slab;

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
}

/// When a service ends. Of two that end together, the one that began first is the first to end.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct ServiceEnd(u128);

impl ServiceEnd {
    /// One number compares without a branch.
    #[inline]
    fn new(time: Nanos, serial: u32, key: usize) -> Self {
        Self(u128::from(time.min(NEVER - 1)) << 64 | u128::from(serial) << 32 | key as u128)
    }

    #[inline]
    fn time(self) -> Nanos {
        (self.0 >> 64) as Nanos
    }

    #[inline]
    fn key(self) -> usize {
        self.0 as u32 as usize
    }
}

#[derive(Debug)]
pub(super) struct WorkerPool<R> {
    pub size: usize,
    services: Slab<Service<R>>,
    ends: BinaryHeap<Reverse<ServiceEnd>>,
    /// How many of those are on workers that handlers hold.
    on_held: usize,
    begun: u32,
}

impl<R> WorkerPool<R> {
    pub fn new(workers: Workers) -> Self {
        Self {
            size: workers.limit().map_or(usize::MAX, |size| size as usize),
            services: Slab::new(),
            ends: BinaryHeap::new(),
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
        self.ends.peek().map_or(NEVER, |end| end.0.time())
    }

    #[inline(always)]
    pub fn begin(&mut self, work: Work<R>, began: Nanos, takes: Nanos) {
        self.on_held += usize::from(work.is_on_held_worker());
        self.begun = self.begun.wrapping_add(1);
        let key = self.services.insert(Service { work, began, takes });
        self.ends.push(Reverse(ServiceEnd::new(
            began.saturating_add(takes),
            self.begun,
            key,
        )));
    }

    /// Removes the service that ends first.
    #[inline(always)]
    pub fn end(&mut self) -> Option<Service<R>> {
        let service = self.services.remove(self.ends.pop()?.0.key());
        self.on_held -= usize::from(service.work.is_on_held_worker());
        Some(service)
    }

    /// Puts off the end of every service.
    pub fn postpone(&mut self, by: Nanos) {
        let ends = std::mem::take(&mut self.ends)
            .into_sorted_vec()
            .into_iter()
            .rev();
        self.begun = 0;
        for Reverse(end) in ends {
            self.begun += 1;
            let later = ServiceEnd::new(end.time().saturating_add(by), self.begun, end.key());
            self.ends.push(Reverse(later));
        }
    }
}
