//! When each replica of a group was there, and how many were.

use super::{Course, GroupMeter, Measurement, Stats};
use crate::engine::ActorConfig;
use crate::value::{NEVER, Nanos, Window};

/// When a replica was there.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Presence<'a> {
    Always,
    During(&'a [Window]),
}

impl Presence<'_> {
    /// The share of a window, up to its `end`, for which the replica was there.
    pub(super) fn share(self, window: Window, end: Nanos) -> f64 {
        let Self::During(spans) = self else {
            return 1.0;
        };
        let times = spans
            .iter()
            .map(|span| window.overlap(span.from.min(end), span.until.min(end)));
        times.sum::<Nanos>() as f64 / window.overlap(0, end).max(1) as f64
    }
}

/// All that it takes to write one replica's metrics.
pub(crate) struct ReplicaScope<'a> {
    pub group: &'a GroupMeter,
    pub config: &'a ActorConfig,
    /// What the names of the metrics begin with: the group's name, or the replica's own.
    pub name: &'a str,
    pub presence: Presence<'a>,
    pub now: Nanos,
}

impl ReplicaScope<'_> {
    pub(super) fn is_whole_group(&self) -> bool {
        self.name == self.group.name
    }

    /// The time up to which rates and means reach. Work that `is_under_way` counts up to now.
    pub(super) fn covered_until(&self, is_under_way: bool) -> Nanos {
        let activity = &self.group.activity;
        let now = if is_under_way {
            self.now.min(activity.cutoff())
        } else {
            0
        };
        activity.end().max(now).min(activity.load_end())
    }
}

/// Follows a group that has an autoscaler.
#[derive(Debug)]
pub(crate) struct ReplicaCount {
    /// By replica. The last span of one that is there lasts until `NEVER`.
    spans: Vec<Vec<Window>>,
    /// Each count that there was, with the span for which it held.
    counts: Vec<(Window, u64)>,
}

impl ReplicaCount {
    /// Starts the count with `at_start` replicas, out of the `most` that there may be.
    pub fn new(at_start: u16, most: u16) -> Self {
        let spans =
            (0..most).map(|replica| Vec::from_iter((replica < at_start).then_some(Window::ALL)));
        Self {
            spans: spans.collect(),
            counts: vec![(Window::ALL, at_start.into())],
        }
    }

    /// Notes whether a replica is there from now on.
    pub fn set(&mut self, replica: u16, now: Nanos, is_there: bool) {
        let spans = &mut self.spans[usize::from(replica)];
        let from_now = Window {
            from: now,
            until: NEVER,
        };
        match spans.last_mut().filter(|span| span.until == NEVER) {
            Some(span) if !is_there => span.until = now,
            None if is_there => spans.push(from_now),
            _ => return,
        }
        if let Some((span, count)) = self.counts.last_mut() {
            span.until = now;
            let count = if is_there { *count + 1 } else { *count - 1 };
            self.counts.push((from_now, count));
        }
    }

    pub fn presence(&self, replica: u16) -> Presence<'_> {
        Presence::During(&self.spans[usize::from(replica)])
    }

    pub fn course(&self, end: Nanos) -> Course {
        let mut course = Course::default();
        for (span, count) in &self.counts {
            course.hold(span.from, span.until.min(end), *count as f64);
        }
        course
    }

    pub fn write_to(&self, group: &GroupMeter, measurement: &Measurement, stats: &mut Stats) {
        for id in measurement.windows() {
            let mut integral = 0;
            let mut most = 0;
            for &(span, count) in &self.counts {
                let time_until = |end: Nanos| {
                    measurement
                        .window(id)
                        .overlap(span.from.min(end), span.until.min(end))
                };
                integral +=
                    u128::from(time_until(group.activity.covered_until())) * u128::from(count);
                if time_until(group.activity.end()) > 0 {
                    most = most.max(count);
                }
            }
            let metrics = stats.under(id, &group.name);
            metrics.mean_level("replicas.mean", integral);
            metrics.peak("replicas.max", most);
        }
    }
}
