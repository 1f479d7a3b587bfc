//! The requests that wait for an actor, and those that wait for room among them.

use std::collections::VecDeque;

use crate::engine::message::Envelope;
use crate::value::Nanos;

/// Requests that their clients withdraw by timing out.
#[derive(Debug)]
pub(super) struct Overflow<R> {
    waiting: VecDeque<Envelope<R>>,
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
            self.waiting.retain(|envelope| envelope.deadline > now);
            self.sweep_at = Self::SHORT.max(2 * self.waiting.len());
        }
        self.waiting.push_back(envelope);
    }

    #[inline]
    pub fn pop(&mut self, now: Nanos) -> Option<Envelope<R>> {
        std::iter::from_fn(|| self.waiting.pop_front()).find(|envelope| envelope.deadline > now)
    }
}

#[derive(Debug)]
pub(super) struct Mailbox<R> {
    queue: VecDeque<Envelope<R>>,
    /// Requests that wait for room. There are some only while the queue is full.
    pub overflow: Overflow<R>,
    capacity: usize,
    /// Whether the first in the queue is being served, or can be now. It then takes up no room, so
    /// it does not matter how soon the actor's task gets to run.
    attended: bool,
}

impl<R> Mailbox<R> {
    pub fn new(capacity: usize) -> Self {
        Self {
            queue: VecDeque::new(),
            overflow: Overflow::new(),
            capacity,
            attended: true,
        }
    }

    /// How many requests wait, besides the one being served.
    #[inline]
    pub fn depth(&self) -> usize {
        self.queue.len().saturating_sub(self.attended.into())
    }

    #[inline]
    pub fn has_room(&self) -> bool {
        self.queue.len() < self.capacity + usize::from(self.attended)
    }

    #[inline]
    pub fn push(&mut self, envelope: Envelope<R>) {
        self.queue.push_back(envelope);
    }

    #[inline]
    pub fn first(&self) -> Option<&Envelope<R>> {
        self.queue.front()
    }

    /// Removes the request whose service is over.
    #[inline]
    pub fn take(&mut self) -> Option<Envelope<R>> {
        self.queue.pop_front()
    }

    pub fn set_attended(&mut self, attended: bool, now: Nanos) {
        self.attended = attended;
        self.refill(now);
    }

    /// Gives what room there is to those in the overflow.
    #[inline]
    pub fn refill(&mut self, now: Nanos) {
        while !self.overflow.waiting.is_empty()
            && self.has_room()
            && let Some(envelope) = self.overflow.pop(now)
        {
            self.queue.push_back(envelope);
        }
    }

    /// Removes the first request of all that wait here.
    pub fn evict(&mut self, now: Nanos) -> Option<Envelope<R>> {
        self.queue.pop_front().or_else(|| self.overflow.pop(now))
    }
}
