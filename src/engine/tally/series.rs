//! Requests over time, in memory that does not grow with the run.

use serde::{Deserialize, Serialize};

use super::Distribution;
use crate::value::Nanos;

/// The most stretches kept. When the run outgrows them, neighbors are joined.
const STRETCHES: usize = 256;
/// The narrowest stretch. Doubling it six times gives a millisecond.
const NARROWEST: Nanos = 15_625;

/// One stretch of the run. Requests count when they were due, and outcomes when they happened.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Stretch {
    pub sent: u64,
    pub ok: u64,
    pub failed: u64,
    pub deepest: u64,
    /// Of the answered requests.
    pub latency: Option<Distribution>,
}

impl Stretch {
    fn merge(&mut self, other: Self) {
        self.sent += other.sent;
        self.ok += other.ok;
        self.failed += other.failed;
        self.deepest = self.deepest.max(other.deepest);
        other
            .latency
            .into_iter()
            .for_each(|more| self.add_latency(more));
    }

    pub(super) fn add_latency(&mut self, more: Distribution) {
        match &mut self.latency {
            Some(latency) => latency.merge(more),
            None => self.latency = Some(more),
        }
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Series {
    doublings: u32,
    stretches: Vec<Stretch>,
}

impl Series {
    /// One that already spans `duration`, so that it need not be rebuilt under load.
    pub(super) fn spanning(duration: Nanos) -> Self {
        let mut series = Self::default();
        while series.index(duration) >= STRETCHES {
            series.doublings += 1;
        }
        series
    }

    /// Each stretch with its start.
    pub fn iter(&self) -> impl Iterator<Item = (Nanos, &Stretch)> {
        (0..)
            .zip(&self.stretches)
            .map(|(index, it)| (index * self.width(), it))
    }

    /// The latencies of the last two stretches that have any; the very last may have just begun.
    pub(super) fn recent_latency(&self) -> Distribution {
        let mut recent = Distribution::default();
        let latencies = self
            .stretches
            .iter()
            .rev()
            .filter_map(|it| it.latency.clone());
        latencies.take(2).for_each(|latency| recent.merge(latency));
        recent
    }

    pub(super) fn at(&mut self, time: Nanos) -> &mut Stretch {
        let mut index = self.index(time);
        if index >= self.stretches.len() {
            self.reach(time);
            index = self.index(time);
        }
        &mut self.stretches[index]
    }

    /// Notes that a mailbox held `depth` requests from `from` to `to`.
    #[cold]
    pub(super) fn depth(&mut self, from: Nanos, to: Nanos, depth: u64) {
        self.at(to);
        let span = self.index(from)..=self.index(to);
        self.stretches[span]
            .iter_mut()
            .for_each(|it| it.deepest = it.deepest.max(depth));
    }

    pub(super) fn merge(&mut self, mut other: Self) {
        while self.doublings < other.doublings {
            self.widen();
        }
        while other.doublings < self.doublings {
            other.widen();
        }
        self.stretches.resize_with(
            self.stretches.len().max(other.stretches.len()),
            Stretch::default,
        );
        self.stretches
            .iter_mut()
            .zip(other.stretches)
            .for_each(|(it, more)| it.merge(more));
    }

    pub(super) fn width(&self) -> Nanos {
        NARROWEST << self.doublings
    }

    fn index(&self, time: Nanos) -> usize {
        usize::try_from((time / NARROWEST) >> self.doublings).unwrap_or(usize::MAX)
    }

    #[cold]
    fn reach(&mut self, time: Nanos) {
        while self.index(time) >= STRETCHES {
            self.widen();
        }
        self.stretches.resize_with(
            self.stretches.len().max(self.index(time) + 1),
            Stretch::default,
        );
    }

    fn widen(&mut self) {
        self.doublings += 1;
        let mut narrow = std::mem::take(&mut self.stretches).into_iter();
        while let Some(mut stretch) = narrow.next() {
            stretch.merge(narrow.next().unwrap_or_default());
            self.stretches.push(stretch);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::value::SECOND;

    #[test]
    fn a_longer_run_has_wider_stretches_and_loses_nothing() {
        let (mut long, mut short) = (Series::default(), Series::default());
        (0..100_000).for_each(|second| long.at(second * SECOND).sent += 1);
        short.at(5).sent += 7;
        short.merge(long);
        assert!((STRETCHES / 2..=STRETCHES).contains(&short.iter().count()));
        assert_eq!(short.iter().map(|(_, it)| it.sent).sum::<u64>(), 100_007);
    }
}
