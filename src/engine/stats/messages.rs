//! The messages that are sent to one service through its broker.

use super::backlog::QueueTrend;
use super::level::LevelMeter;
use super::{Activity, Course, GroupMeter, Measurement, Samples, Stats, Windowed};
use crate::value::{Nanos, Unit};

/// A message counts in the windows in which it was sent.
#[derive(Debug, Default)]
pub(crate) struct MessageStats {
    pub sent: u64,
    /// From sending to handled.
    pub lag: Samples,
    pub redelivered: u64,
    pub dead_letters: u64,
}

#[derive(Debug)]
pub(crate) struct MessageMeter {
    pub windows: Windowed<MessageStats>,
    /// The messages that no replica has.
    backlog: LevelMeter,
    trend: QueueTrend,
    course: Option<Course>,
}

impl MessageMeter {
    pub fn new(name: &str, measurement: &Measurement, keeps_series: bool) -> Self {
        let stats = |window| MessageStats {
            lag: measurement.samples(window, name, "lag"),
            ..MessageStats::default()
        };
        Self {
            windows: Windowed::new(measurement, stats),
            backlog: LevelMeter::new(measurement),
            trend: QueueTrend::default(),
            course: keeps_series.then(Course::default),
        }
    }

    /// Notes how many messages wait from now on.
    pub fn set_backlog(&mut self, activity: &Activity, at: Nanos, waiting: usize) {
        let held = self.backlog.level;
        let measured = self.windows.measured().0;
        if let Some(course) = self.course.as_mut().filter(|_| at > self.backlog.since) {
            course.hold(self.backlog.since, at, held as f64);
        }
        self.trend.hold(
            held as usize,
            at.min(activity.load_end()).min(measured.until),
        );
        self.backlog.set(activity, at, waiting as u64);
    }

    /// The backlog over a run that has ended.
    pub fn take_course(&mut self, end: Nanos) -> Option<Course> {
        let mut course = self.course.take()?;
        course.hold(self.backlog.since, end, self.backlog.level as f64);
        Some(course)
    }

    pub fn write_to(&self, group: &GroupMeter, now: Nanos, stats: &mut Stats) {
        let activity = &group.activity;
        let backlogs = self.backlog.read(&group.activity, now);
        for ((id, _, messages), (.., backlog)) in self.windows.iter().zip(backlogs.iter()) {
            let metrics = stats.under(id, &group.name);
            let lag = messages.lag.distribution();
            metrics.count("messages", messages.sent);
            metrics.count("handled", lag.count());
            metrics.count("redelivered", messages.redelivered);
            metrics.count("dead_letters", messages.dead_letters);
            metrics.distribution("lag", Unit::Seconds, lag);
            metrics.mean_level("backlog.mean", backlog.integral);
            metrics.peak("backlog.max", backlog.highest);
            metrics.mark_work(&["messages", "handled"]);
        }
        if activity.has_open_load() {
            let end = activity
                .covered_until()
                .min(self.windows.measured().0.until);
            let backlog = self.trend.backlog(self.backlog.level as usize, end);
            stats
                .backlogs
                .entry(group.name.clone())
                .or_default()
                .merge(backlog);
        }
    }
}
