//! The queue of a mailbox that goes by priority.

use std::collections::{BTreeMap, VecDeque};

use super::keys::RequestKey;

/// One first-come-first-served queue for each priority. A scenario has few of those.
#[derive(Debug, Default)]
pub(super) struct PriorityQueue {
    /// Each request has a number that counts all arrivals. A queue that is empty stays, for its memory.
    queues: BTreeMap<i16, VecDeque<(u64, RequestKey)>>,
    arrivals: u64,
}

impl PriorityQueue {
    pub fn push(&mut self, request: RequestKey, priority: i16) {
        self.arrivals += 1;
        self.queues
            .entry(priority)
            .or_default()
            .push_back((self.arrivals, request));
    }

    /// Removes the oldest request of the highest priority.
    pub fn take_next(&mut self) -> Option<RequestKey> {
        let first = self.queues.values_mut().rev().find_map(VecDeque::pop_front);
        first.map(|(_, request)| request)
    }

    /// Removes the newest request of the lowest priority, if that is below this one.
    pub fn take_below(&mut self, priority: i16) -> Option<RequestKey> {
        let last = self
            .queues
            .range_mut(..priority)
            .find_map(|(_, queue)| queue.pop_back());
        last.map(|(_, request)| request)
    }

    /// The request that has waited longest, with its priority.
    pub fn oldest(&self) -> Option<(i16, RequestKey)> {
        let firsts = self
            .queues
            .iter()
            .filter_map(|(&priority, queue)| Some((priority, *queue.front()?)));
        let oldest = firsts.min_by_key(|&(_, (arrival, _))| arrival);
        oldest.map(|(priority, (_, request))| (priority, request))
    }

    pub fn take_oldest(&mut self) -> Option<RequestKey> {
        let (priority, request) = self.oldest()?;
        self.queues.get_mut(&priority)?.pop_front();
        Some(request)
    }
}
