//! How busy the cores of one replica were.

use super::backlog::{Backlog, QueueTrend};
use super::level::LevelMeter;
use super::{Activity, Measurement, ReplicaScope, Stats};
use crate::value::{Nanos, Unit, Window};

/// Cores are counted in these parts, so that a share of one is a whole number.
const PARTS: f64 = 1e6;

#[derive(Debug)]
pub(crate) struct CpuMeter {
    /// In parts of a core, as is `used`.
    cores: u64,
    used: LevelMeter,
    /// What was used since the run began, in parts of a core times nanoseconds.
    used_so_far: u128,
    measured: Window,
    /// The processor time that was asked for in the measured span, while the load lasted.
    offered: u128,
    /// The jobs beyond one for each core. They are to cores what a queue is to workers.
    crowding: usize,
    trend: QueueTrend,
}

impl CpuMeter {
    pub fn new(cores: f64, measurement: &Measurement) -> Self {
        Self {
            cores: (cores * PARTS).round() as u64,
            used: LevelMeter::new(measurement),
            used_so_far: 0,
            measured: measurement.measured(),
            offered: 0,
            crowding: 0,
            trend: QueueTrend::default(),
        }
    }

    /// Counts a job that asks for this much processor time.
    pub fn offer(&mut self, activity: &Activity, at: Nanos, takes: Nanos) {
        if self.measured.contains(at) && at <= activity.load_end() {
            self.offered += u128::from(takes);
        }
    }

    /// Notes how many jobs there are from now on, and whether they run.
    pub fn set(&mut self, activity: &Activity, at: Nanos, jobs: usize, is_running: bool) {
        self.used_so_far = self.used_until(at);
        self.trend.hold(
            self.crowding,
            at.min(activity.load_end()).min(self.measured.until),
        );
        self.crowding = jobs.saturating_sub(self.cores.div_ceil(PARTS as u64) as usize);
        let wanted = if is_running {
            jobs as u64 * PARTS as u64
        } else {
            0
        };
        self.used.set(activity, at, wanted.min(self.cores));
    }

    pub fn crowding(&self) -> usize {
        self.crowding
    }

    /// The time for which all cores would have been busy with what was done since the run began.
    pub fn busy_time(&self, now: Nanos) -> f64 {
        self.used_until(now) as f64 / self.cores as f64
    }

    fn used_until(&self, now: Nanos) -> u128 {
        self.used_so_far
            + u128::from(now.saturating_sub(self.used.since)) * u128::from(self.used.level)
    }

    pub fn write_to(&self, scope: &ReplicaScope, stats: &mut Stats) {
        let activity = &scope.group.activity;
        let end = scope.covered_until(self.used.level > 0);
        for (id, window, used) in self.used.read(activity, scope.now).iter() {
            let cores = self.cores as f64 * scope.presence.share(window, end);
            let metrics = stats.under(id, scope.name);
            metrics.time_average("cpu", Unit::Share, used.integral, cores);
            if scope.is_whole_group() {
                metrics.highest_share("cpu_max", used.integral, cores);
            }
        }
        if scope.is_whole_group() && activity.has_open_load() {
            let time =
                self.measured.overlap(0, end) as f64 * scope.presence.share(self.measured, end);
            stats
                .backlogs
                .entry(scope.name.to_owned())
                .or_default()
                .merge(Backlog {
                    cpu_offered: self.offered,
                    cpu_available: (time * self.cores as f64 / PARTS).round() as u128,
                    ..self
                        .trend
                        .backlog(self.crowding, end.min(self.measured.until))
                });
        }
    }
}
