//! A replica's disk: writes take time and end in order, and a crash loses those that have not ended.

use std::collections::VecDeque;

use crate::value::{Delay, Nanos};

pub(super) struct Storage<T> {
    /// How long a write takes.
    pub sync: Delay,
    durable: Option<T>,
    /// Each with when it ends.
    writes: VecDeque<(Nanos, T)>,
}

impl<T> Storage<T> {
    pub fn new(sync: Delay) -> Self {
        Self {
            sync,
            durable: None,
            writes: VecDeque::new(),
        }
    }

    /// Gives the time at which the write ends.
    pub fn write(&mut self, value: T, now: Nanos, takes: Nanos) -> Nanos {
        self.end_writes(now);
        let last = self.writes.back().map_or(0, |&(ends, _)| ends);
        let ends = now.saturating_add(takes).max(last);
        self.writes.push_back((ends, value));
        ends
    }

    /// Tells how many writes are lost.
    pub fn crash(&mut self, now: Nanos) -> usize {
        // By the tie rule, the crash comes before a write that would end at the same instant.
        if let Some(just_before) = now.checked_sub(1) {
            self.end_writes(just_before);
        }
        self.writes.drain(..).count()
    }

    pub fn wipe(&mut self) {
        self.durable = None;
    }

    /// The last write that has ended by `now`.
    pub fn safe_at(&self, now: Nanos) -> Option<&T> {
        let ended = self.writes.partition_point(|&(ends, _)| ends <= now);
        let last = ended.checked_sub(1).map(|place| &self.writes[place].1);
        last.or(self.durable.as_ref())
    }

    /// What the last crash left.
    pub fn recovered(&self) -> Option<&T> {
        self.durable.as_ref()
    }

    fn end_writes(&mut self, now: Nanos) {
        while let Some((_, value)) = self.writes.pop_front_if(|(ends, _)| *ends <= now) {
            self.durable = Some(value);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_crash_keeps_the_last_write_that_had_ended() {
        for (crash, kept) in [
            (10, None),
            (11, Some(&'b')),
            (25, Some(&'b')),
            (26, Some(&'c')),
        ] {
            let mut storage = Storage::new(Delay::default());
            let writes = [('a', 0, 10), ('b', 1, 2), ('c', 5, 20)];
            assert_eq!(
                writes.map(|(value, now, takes)| storage.write(value, now, takes)),
                [10, 10, 25]
            );
            storage.crash(crash);
            assert_eq!(storage.recovered(), kept);
        }
    }
}
