//! The requests that wait for a replica's workers, and those that wait for room among them.

use std::collections::VecDeque;

use super::keys::RequestKey;
use super::priorities::PriorityQueue;
use crate::engine::QueueOrder;

#[derive(Debug)]
pub(super) struct Mailbox {
    /// Oldest first.
    queue: VecDeque<RequestKey>,
    /// Takes the place of `queue` where the order is by priority. No request waits for room then.
    by_priority: Option<Box<PriorityQueue>>,
    capacity: usize,
    order: QueueOrder,
    /// The requests that wait for room, oldest first. One that is withdrawn leaves a gap, so that the
    /// others keep their places. The first is never a gap.
    overflow: VecDeque<Option<RequestKey>>,
    /// The place of the first in `overflow`. Places count on, and wrap around.
    first_place: u32,
    /// How many requests wait in all.
    depth: usize,
}

impl Mailbox {
    pub fn new(capacity: usize, order: QueueOrder) -> Self {
        Self {
            queue: VecDeque::new(),
            by_priority: (order == QueueOrder::Priority).then(Box::default),
            capacity,
            order,
            overflow: VecDeque::new(),
            first_place: 0,
            depth: 0,
        }
    }

    /// How many requests wait, for a worker or for room.
    #[inline]
    pub fn depth(&self) -> usize {
        self.depth
    }

    #[inline]
    pub fn has_room(&self) -> bool {
        self.depth < self.capacity
    }

    #[inline]
    pub fn push(&mut self, request: RequestKey, priority: i16) {
        match &mut self.by_priority {
            Some(queue) => queue.push(request, priority),
            None => self.queue.push_back(request),
        }
        self.depth += 1;
    }

    /// Has a request take the place of one with a lower priority, if there is any. Gives that one.
    pub fn displace(&mut self, request: RequestKey, priority: i16) -> Option<RequestKey> {
        let queue = self.by_priority.as_mut()?;
        let displaced = queue.take_below(priority)?;
        queue.push(request, priority);
        Some(displaced)
    }

    /// Gives the request's place, by which it can be withdrawn.
    pub fn wait_for_room(&mut self, request: RequestKey) -> u32 {
        self.overflow.push_back(Some(request));
        self.depth += 1;
        self.first_place
            .wrapping_add(self.overflow.len() as u32 - 1)
    }

    pub fn withdraw(&mut self, place: u32) {
        self.overflow[place.wrapping_sub(self.first_place) as usize] = None;
        self.depth -= 1;
        self.close_gaps();
    }

    /// Lets in the request that has waited longest for room, since one is about to be taken out.
    #[inline]
    pub fn let_one_in(&mut self) -> Option<RequestKey> {
        let request = self.overflow.front_mut()?.take()?;
        self.queue.push_back(request);
        self.close_gaps();
        Some(request)
    }

    fn close_gaps(&mut self) {
        while self
            .overflow
            .pop_front_if(|place| place.is_none())
            .is_some()
        {
            self.first_place = self.first_place.wrapping_add(1);
        }
    }

    /// The request that has waited longest.
    pub fn oldest(&self) -> Option<RequestKey> {
        match &self.by_priority {
            Some(queue) => queue.oldest().map(|(_, request)| request),
            None => (self.queue.front().copied()).or_else(|| *self.overflow.front()?),
        }
    }

    /// Removes the oldest request, or else the one whose turn it is.
    #[inline]
    pub fn take(&mut self, oldest: bool) -> Option<RequestKey> {
        let request = match &mut self.by_priority {
            None if oldest || self.order == QueueOrder::Fifo => self.queue.pop_front()?,
            None => self.queue.pop_back()?,
            Some(queue) if oldest => queue.take_oldest()?,
            Some(queue) => queue.take_next()?,
        };
        self.depth -= 1;
        Some(request)
    }
}
