//! Requests over time, in memory that does not grow with the run.

use std::iter::zip;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::Histogram;
use crate::value::Nanos;

/// The narrowest interval. Doubling it six times gives a millisecond.
const NARROWEST: Nanos = 15_625;

/// One interval of the run. Requests count when they were due, and outcomes when they happened.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Interval {
    pub sent: u64,
    pub ok: u64,
    pub failed: u64,
    pub deepest: u64,
    /// The latencies of the answered requests.
    pub latency: Histogram,
}

/// What is counted in one interval of a [`Series`].
pub(crate) trait Mergeable: Default {
    fn merge(&mut self, other: Self);
}

impl Mergeable for Interval {
    fn merge(&mut self, other: Self) {
        self.sent += other.sent;
        self.ok += other.ok;
        self.failed += other.failed;
        self.deepest = self.deepest.max(other.deepest);
        self.latency.merge(other.latency);
    }
}

/// A series has at most `INTERVALS` intervals. When the run outgrows them, neighbors are joined.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Series<I = Interval, const INTERVALS: usize = 256> {
    doublings: u32,
    intervals: Vec<I>,
    /// When the last interval ends, which may be before its width is full.
    end: Nanos,
}

impl Series {
    /// Notes that a mailbox held `depth` requests from `from` to `to`.
    #[cold]
    pub(super) fn depth(&mut self, from: Nanos, to: Nanos, depth: u64) {
        self.at(to);
        let span = self.index(from)..=self.index(to);
        for interval in &mut self.intervals[span] {
            interval.deepest = interval.deepest.max(depth);
        }
    }
}

impl<I: Mergeable, const INTERVALS: usize> Series<I, INTERVALS> {
    /// Each interval with its start and its length.
    pub fn into_intervals(mut self) -> impl Iterator<Item = (Nanos, Nanos, I)> {
        let width = self.width();
        let end = self.end;
        // What happened at the very end has no time of its own.
        if let [.., before, last] = &mut self.intervals[..]
            && end.is_multiple_of(width)
        {
            before.merge(std::mem::take(last));
            self.intervals.pop();
        }
        let starts = (0..).map(move |index| index * width);
        (starts.zip(self.intervals)).map(move |(at, interval)| (at, width.min(end - at), interval))
    }

    pub(super) fn intervals(&self) -> &[I] {
        &self.intervals
    }

    /// The intervals that lie wholly within `span`, each with its end.
    pub fn within(&self, span: Range<Nanos>) -> impl Iterator<Item = (Nanos, &I)> + Clone {
        let width = self.width();
        let first = span.start.div_ceil(width);
        let ends = (first + 1..).map(move |index| index.saturating_mul(width));
        let intervals = self.intervals.get(first as usize..).unwrap_or_default();
        (ends.zip(intervals)).take_while(move |&(end, _)| end <= span.end)
    }

    /// Makes it last until `end`, which nothing in it may come after.
    pub(super) fn end_at(&mut self, end: Nanos) {
        self.at(end);
        self.end = end;
    }

    pub(super) fn at(&mut self, time: Nanos) -> &mut I {
        while self.index(time) >= INTERVALS {
            self.widen();
        }
        let index = self.index(time);
        self.grow(index + 1);
        &mut self.intervals[index]
    }

    pub(super) fn merge(&mut self, mut other: Self) {
        self.end = self.end.max(other.end);
        while self.doublings < other.doublings {
            self.widen();
        }
        while other.doublings < self.doublings {
            other.widen();
        }
        self.grow(other.intervals.len());
        zip(&mut self.intervals, other.intervals).for_each(|(interval, more)| interval.merge(more));
    }

    pub(super) fn width(&self) -> Nanos {
        NARROWEST << self.doublings
    }

    fn index(&self, time: Nanos) -> usize {
        usize::try_from((time / NARROWEST) >> self.doublings).unwrap_or(usize::MAX)
    }

    fn grow(&mut self, length: usize) {
        if length > self.intervals.len() {
            self.intervals.resize_with(length, I::default);
        }
    }

    fn widen(&mut self) {
        self.doublings += 1;
        let mut narrow = std::mem::take(&mut self.intervals).into_iter();
        while let Some(mut interval) = narrow.next() {
            interval.merge(narrow.next().unwrap_or_default());
            self.intervals.push(interval);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::value::SECOND;

    #[test]
    fn a_longer_run_has_wider_intervals_and_loses_nothing() {
        let (mut long, mut short) = (<Series>::default(), <Series>::default());
        (0..100_000).for_each(|second| long.at(second * SECOND).sent += 1);
        short.at(5).sent += 7;
        long.end_at(100_000 * SECOND);
        short.merge(long);
        let all = Vec::from_iter(short.into_intervals());
        assert!((256 / 2..=256).contains(&all.len()));
        assert_eq!(all.iter().map(|row| row.1).sum::<u64>(), 100_000 * SECOND);
        assert_eq!(all.iter().map(|row| row.2.sent).sum::<u64>(), 100_007);
    }

    #[test]
    fn no_interval_is_empty_of_time() {
        let mut series = <Series>::default();
        series.at(2 * NARROWEST).ok += 1;
        series.end_at(2 * NARROWEST);
        let all = series
            .into_intervals()
            .map(|(at, lasts, interval)| (at, lasts, interval.ok));
        assert_eq!(
            Vec::from_iter(all),
            [(0, NARROWEST, 0), (NARROWEST, NARROWEST, 1)]
        );
    }
}
