//! The figures that the progress bar shows while a scenario runs.

use std::cell::Cell;
use std::time::Instant;

use crate::report::human::{Count, Counted, Span};
use crate::run::Progress;
use crate::value::SECOND;

/// Describes each [`Progress`] of a run, with the rate since the one before.
#[derive(Default)]
pub(super) struct Live {
    /// When the last one came, and its count of requests.
    last: Cell<Option<(Instant, u64)>>,
}

impl Live {
    pub fn describe(&self, progress: &Progress, now: Instant) -> String {
        // Whole seconds keep the line from jittering.
        let time = Span(progress.now / SECOND * SECOND);
        let mut figures = vec![
            time.to_string(),
            Counted(progress.requests, "request").to_string(),
        ];
        if let Some((then, before)) = self.last.replace(Some((now, progress.requests))) {
            let rate = progress.requests.saturating_sub(before) as f64 / (now - then).as_secs_f64();
            figures.push(format!("{}/s", Count(rate.round() as u64)));
        }
        figures.extend(progress.p99.map(|p99| format!("p99 {}", Span(p99))));
        figures.join(" · ")
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn the_rate_is_of_the_latest_stretch() {
        let (live, start) = (Live::default(), Instant::now());
        let describe = |millis: u64, requests, p99| {
            let progress = Progress {
                now: millis * 1_000_000,
                requests,
                p99,
                done: None,
            };
            live.describe(&progress, start + Duration::from_millis(millis))
        };
        assert_eq!(describe(1000, 9000, None), "1s · 9,000 requests");
        assert_eq!(
            describe(1250, 9500, Some(50_000)),
            "1s · 9,500 requests · 2,000/s · p99 50us"
        );
    }
}
