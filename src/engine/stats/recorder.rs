//! Writes a [`Series`]. It holds the interval under way apart, so that counting in it takes neither a
//! division nor a lookup.

use std::ops::Range;

use super::histogram::{CoarseBuckets, CompactBuckets, Histogram};
use super::series::{Interval, Series};
use crate::value::{NEVER, Nanos};

/// Past this many answers in an interval, one in [`STRIDE`] stands for the others. Its percentiles
/// are then estimates; those of the whole run always count every request.
const EXACT: u64 = 2048;
const STRIDE: u8 = 16;

#[derive(Debug)]
pub(super) struct SeriesRecorder {
    series: Series,
    /// If not, the open interval never ends, and is thrown away.
    is_wanted: bool,
    /// Whether its latencies are rounded further, as there may be a hundred such series.
    pub is_compact: bool,
    open: Interval,
    /// The times of the open interval; empty if there is none.
    span: Range<Nanos>,
    /// The latencies of the answers in the open interval. Only one of the two is used.
    latency: CoarseBuckets,
    compact_latency: CompactBuckets,
    /// The latencies of all closed intervals, once someone has asked for them.
    so_far: Option<Histogram>,
}

impl SeriesRecorder {
    pub fn new(is_wanted: bool) -> Self {
        Self {
            series: Series::default(),
            is_wanted,
            is_compact: false,
            open: Interval::default(),
            span: 0..if is_wanted { 0 } else { NEVER },
            latency: CoarseBuckets::default(),
            compact_latency: CompactBuckets::default(),
            so_far: None,
        }
    }

    #[inline]
    pub fn at(&mut self, time: Nanos) -> &mut Interval {
        if self.span.contains(&time) {
            &mut self.open
        } else {
            self.seek(time)
        }
    }

    /// Counts a request that was answered just now.
    #[inline(always)]
    pub fn answered(&mut self, due: Nanos, now: Nanos) {
        if now >= self.span.end {
            self.seek(now);
        }
        self.open.ok += 1;
        if self.open.ok <= EXACT || self.open.ok.is_multiple_of(STRIDE.into()) {
            self.sample(now - due);
        }
        if due >= self.span.start {
            self.open.sent += 1;
        } else {
            self.seek(due).sent += 1;
        }
    }

    /// Notes that a mailbox held `depth` requests from `from` to `to`.
    #[inline(always)]
    pub fn depth(&mut self, from: Nanos, to: Nanos, depth: u64) {
        let last = self.at(to);
        last.deepest = last.deepest.max(depth);
        if from < self.span.start {
            self.series.depth(from, to, depth);
        }
    }

    /// The latencies of all answers since this was first called.
    pub fn latency_so_far(&mut self) -> Histogram {
        self.close();
        self.so_far.get_or_insert_default().clone()
    }

    /// How many requests have been answered, and how many have failed.
    pub fn totals(&self) -> (u64, u64) {
        let all = self.series.intervals().iter().chain([&self.open]);
        all.fold((0, 0), |(ok, failed), interval| {
            (ok + interval.ok, failed + interval.failed)
        })
    }

    /// The series, from the start of the run to `end`.
    pub fn finish(&mut self, end: Nanos) -> Series {
        if self.is_wanted {
            self.close();
            self.series.end_at(end);
        }
        std::mem::take(&mut self.series)
    }

    /// Only a later time opens another interval, or overdue requests would make the two take turns.
    #[cold]
    fn seek(&mut self, time: Nanos) -> &mut Interval {
        if time < self.span.start {
            return self.series.at(time);
        }
        self.close();
        self.open = std::mem::take(self.series.at(time));
        let start = time - time % self.series.width();
        self.span = start..start.saturating_add(self.series.width());
        &mut self.open
    }

    #[inline(never)]
    fn sample(&mut self, latency: Nanos) {
        if self.is_wanted {
            let weight = if self.open.ok <= EXACT { 1 } else { STRIDE };
            if self.is_compact {
                self.compact_latency.record(&[latency], weight);
            } else {
                self.latency.record(&[latency], weight);
            }
        }
    }

    fn close(&mut self) {
        if self.is_wanted && !self.span.is_empty() {
            let latency = if self.is_compact {
                self.compact_latency.take_histogram()
            } else {
                self.latency.take_histogram()
            };
            if let Some(so_far) = &mut self.so_far {
                so_far.merge(latency.clone());
            }
            self.open.latency.merge(latency);
            let span = std::mem::take(&mut self.span);
            *self.series.at(span.start) = std::mem::take(&mut self.open);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::value::SECOND;

    /// Sent, answered and the weight of the latencies, for each interval that has any.
    fn counts(mut recorder: SeriesRecorder) -> Vec<(u64, u64, u64)> {
        let intervals = recorder.finish(10 * SECOND).into_intervals();
        let counts =
            intervals.map(|(.., interval)| (interval.sent, interval.ok, interval.latency.count()));
        counts.filter(|&counts| counts != (0, 0, 0)).collect()
    }

    #[test]
    fn a_request_counts_when_it_was_due_and_its_answer_when_it_came() {
        let mut recorder = SeriesRecorder::new(true);
        recorder.answered(0, 1);
        recorder.answered(0, 5 * SECOND);
        recorder.answered(2 * SECOND, 5 * SECOND);
        assert_eq!(counts(recorder), [(2, 1, 1), (1, 0, 0), (0, 2, 2)]);
    }

    #[test]
    fn samples_stand_for_every_answer_of_a_busy_interval() {
        let mut recorder = SeriesRecorder::new(true);
        recorder.latency_so_far();
        for nth in 0..16_000 {
            recorder.answered(0, 1);
            // The progress line looks at any time.
            if nth % 1001 == 0 {
                recorder.latency_so_far();
            }
        }
        assert_eq!(recorder.latency_so_far().count(), 16_000);
        assert_eq!(counts(recorder), [(16_000, 16_000, 16_000)]);
    }

    #[test]
    fn a_busy_interval_samples_every_sixteenth_answer_after_the_first_2048() {
        let mut recorder = SeriesRecorder::new(true);
        recorder.latency_so_far();
        for nth in 1..=4096 {
            let is_sampled = nth <= 2048 || nth % 16 == 0;
            recorder.answered(0, if is_sampled { 1 } else { 99 });
        }
        let latency = recorder.latency_so_far();
        assert_eq!((latency.count(), latency.percentile(1000)), (4096, Some(1)));
    }

    #[test]
    fn an_unwanted_series_stays_empty() {
        let mut recorder = SeriesRecorder::new(false);
        recorder.answered(0, 5 * SECOND);
        recorder.depth(0, 6 * SECOND, 3);
        assert_eq!(recorder.finish(6 * SECOND).into_intervals().count(), 0);
    }
}
