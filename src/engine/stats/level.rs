//! A whole number that changes over time, and is zero while there is no work.

use super::{Activity, Measurement, Windowed};
use crate::value::Nanos;

/// A level in one window.
#[derive(Debug, Clone, Default)]
pub(super) struct LevelStats {
    /// Over nanoseconds, up to the end of the load.
    pub integral: u128,
    /// The highest of the levels that lasted for any time.
    pub highest: u64,
}

#[derive(Debug, Clone)]
pub(super) struct LevelMeter {
    pub level: u64,
    pub since: Nanos,
    windows: Windowed<LevelStats>,
}

impl LevelMeter {
    pub fn new(measurement: &Measurement) -> Self {
        Self {
            level: 0,
            since: 0,
            windows: Windowed::new(measurement, |_| LevelStats::default()),
        }
    }

    /// Notes the level from now on.
    pub fn set(&mut self, activity: &Activity, at: Nanos, level: u64) {
        let (from, until) = (self.since, at.max(self.since));
        let held = std::mem::replace(&mut self.level, level);
        self.since = until;
        let until = until.min(activity.cutoff());
        if held > 0 && until > from {
            self.windows.each(|window, stats| {
                let time = window.overlap(from, until.min(activity.load_end()));
                stats.integral += u128::from(time) * u128::from(held);
                if window.overlap(from, until) > 0 {
                    stats.highest = stats.highest.max(held);
                }
            });
        }
    }

    /// All that was counted by `now`.
    pub fn read(&self, activity: &Activity, now: Nanos) -> Windowed<LevelStats> {
        let mut meter = self.clone();
        meter.set(activity, now, 0);
        meter.windows
    }
}
