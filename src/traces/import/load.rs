//! The rate at which visits began.

use crate::traces::RealTraces;
use crate::traces::statistics::median;
use crate::value::{Nanos, SECOND, seconds};

/// A gap is a break in the recording if it is longer than a minute, and than this many typical gaps.
const BREAK: Nanos = 100;
/// A scenario lasts as long as the recording did, unless that gives too few visits to judge, or takes too long.
const VISITS: std::ops::RangeInclusive<f64> = 2_000.0..=100_000.0;

pub(super) struct MeasuredLoad {
    /// `None` if all visits began at once.
    pub per_second: Option<f64>,
    /// Without the breaks.
    pub recorded: Nanos,
    pub breaks: usize,
}

impl MeasuredLoad {
    pub fn of(traces: &RealTraces) -> Self {
        let start = |&visit| traces.recording[visit].start;
        let visits = traces.recording.visits.array_windows();
        let mut gaps = Vec::from_iter(visits.map(|[one, next]| start(next) - start(one)));
        let all = gaps.len();
        let longest = median(gaps.iter().copied())
            .saturating_mul(BREAK)
            .max(60 * SECOND);
        gaps.retain(|&gap| gap <= longest);
        let recorded: Nanos = gaps.iter().sum();
        let per_second = gaps.len() as f64 / seconds(recorded) / traces.sampled.get();
        Self {
            per_second: (recorded > 0).then_some(per_second),
            recorded,
            breaks: all - gaps.len(),
        }
    }

    /// The visits a second that the scenario gets, which is one if the traces do not tell.
    fn written_per_second(&self) -> f64 {
        self.per_second.unwrap_or(1.0).clamp(1e-6, 1e8)
    }

    pub fn rate(&self) -> String {
        let rate = self.written_per_second();
        let (rate, unit) = if rate < 0.01 {
            (rate * 3600.0, "h")
        } else {
            (rate, "s")
        };
        let decimals = (2.0 - rate.log10().floor()).max(0.0) as usize;
        format!("{rate:.decimals$}/{unit}")
    }

    /// In whole seconds, or minutes if there are many.
    pub fn duration(&self) -> Nanos {
        let rate = self.written_per_second();
        let visits = (seconds(self.recorded) * rate).clamp(*VISITS.start(), *VISITS.end());
        let whole = (visits / rate).ceil() as Nanos;
        whole.next_multiple_of(if whole > 300 { 60 } else { 1 }) * SECOND
    }
}
