//! The requests that wait for an actor, and those that wait for room among them.

use std::collections::{BTreeMap, VecDeque};

use crate::engine::QueueOrder;
use crate::engine::message::Envelope;
use crate::value::{NEVER, Nanos};

/// Requests that their clients withdraw by timing out.
#[derive(Debug)]
pub(super) struct Overflow<R> {
    pub waiting: VecDeque<Envelope<R>>,
    /// The length at which to clear out withdrawn requests, so that they cannot pile up.
    sweep_at: usize,
}

impl<R> Overflow<R> {
    const SHORT: usize = 64;

    pub fn new() -> Self {
        Self {
            waiting: VecDeque::new(),
            sweep_at: Self::SHORT,
        }
    }

    pub fn push(&mut self, envelope: Envelope<R>, now: Nanos) {
        if self.waiting.len() >= self.sweep_at {
            self.waiting.retain(|envelope| envelope.times_out > now);
            self.sweep_at = Self::SHORT.max(2 * self.waiting.len());
        }
        self.waiting.push_back(envelope);
    }

    #[inline]
    pub fn pop(&mut self, now: Nanos) -> Option<Envelope<R>> {
        std::iter::from_fn(|| self.waiting.pop_front()).find(|envelope| envelope.times_out > now)
    }
}

/// Counts the requests in an [`Overflow`] whose clients still wait. The others leave it only lazily.
#[derive(Debug, Default)]
struct Headcount {
    count: usize,
    /// How many of them are withdrawn at each time.
    withdrawals: BTreeMap<Nanos, usize>,
}

impl Headcount {
    fn add(&mut self, times_out: Nanos) {
        self.count += 1;
        if times_out != NEVER {
            *self.withdrawals.entry(times_out).or_default() += 1;
        }
    }

    fn remove(&mut self, times_out: Nanos) {
        self.count -= 1;
        if let Some(count) = self.withdrawals.get_mut(&times_out) {
            *count -= 1;
            if *count == 0 {
                self.withdrawals.remove(&times_out);
            }
        }
    }
}

#[derive(Debug)]
pub(super) struct Mailbox<R> {
    /// Oldest first.
    queue: VecDeque<Envelope<R>>,
    /// Requests that wait for room. There are some only while the queue is full.
    overflow: Overflow<R>,
    waiting_for_room: Headcount,
    capacity: usize,
    order: QueueOrder,
    /// This many requests in the queue can be served now. They take up no room, so it does not matter
    /// how soon the actor's task gets to run.
    free_workers: usize,
}

impl<R> Mailbox<R> {
    pub fn new(capacity: usize, order: QueueOrder, free_workers: usize) -> Self {
        Self {
            queue: VecDeque::new(),
            overflow: Overflow::new(),
            waiting_for_room: Headcount::default(),
            capacity,
            order,
            free_workers,
        }
    }

    /// How many requests wait for a worker, or for room.
    #[inline]
    pub fn depth(&self) -> usize {
        self.queue.len().saturating_sub(self.free_workers) + self.waiting_for_room.count
    }

    pub fn wait_for_room(&mut self, envelope: Envelope<R>, now: Nanos) {
        if envelope.times_out > now {
            self.waiting_for_room.add(envelope.times_out);
            self.overflow.push(envelope, now);
        }
    }

    /// Stops counting one request whose client has given up by `now`, and tells when that was.
    #[inline]
    pub fn next_withdrawal(&mut self, now: Nanos) -> Option<Nanos> {
        let (&at, _) = self.waiting_for_room.withdrawals.first_key_value()?;
        (at <= now).then(|| {
            self.waiting_for_room.remove(at);
            at
        })
    }

    /// The request that has waited longest for room, of those whose clients still wait.
    fn take_from_overflow(&mut self, now: Nanos) -> Option<Envelope<R>> {
        let envelope = self.overflow.pop(now)?;
        self.waiting_for_room.remove(envelope.times_out);
        Some(envelope)
    }

    #[inline]
    pub fn has_room(&self) -> bool {
        self.queue.len() < self.capacity.saturating_add(self.free_workers)
    }

    #[inline]
    pub fn push(&mut self, envelope: Envelope<R>) {
        self.queue.push_back(envelope);
    }

    /// When the request that has waited longest arrived.
    #[inline]
    pub fn oldest(&self) -> Option<Nanos> {
        let oldest = self.queue.front().or(self.overflow.waiting.front());
        oldest.map(|envelope| envelope.arrived)
    }

    /// Removes that request, and gives it unless its client has withdrawn it.
    pub fn take_oldest(&mut self, now: Nanos) -> Option<Envelope<R>> {
        if let Some(envelope) = self.queue.pop_front() {
            return Some(envelope);
        }
        let is_withdrawn = |envelope: &mut Envelope<R>| envelope.times_out <= now;
        match self.overflow.waiting.pop_front_if(is_withdrawn) {
            Some(_) => None,
            None => self.take_from_overflow(now),
        }
    }

    /// Removes the request whose turn it is.
    #[inline]
    pub fn take_next(&mut self) -> Option<Envelope<R>> {
        match self.order {
            QueueOrder::Fifo => self.queue.pop_front(),
            QueueOrder::Lifo => self.queue.pop_back(),
        }
    }

    /// Gives what room there then is to those in the overflow.
    #[inline]
    pub fn set_free_workers(&mut self, free_workers: usize, now: Nanos) {
        self.free_workers = free_workers;
        if !self.overflow.waiting.is_empty() {
            self.refill(now);
        }
    }

    #[inline(never)]
    fn refill(&mut self, now: Nanos) {
        while self.has_room()
            && let Some(envelope) = self.take_from_overflow(now)
        {
            self.queue.push_back(envelope);
        }
    }

    /// Removes the first request of all that wait here.
    pub fn evict(&mut self, now: Nanos) -> Option<Envelope<R>> {
        self.queue
            .pop_front()
            .or_else(|| self.take_from_overflow(now))
    }
}
