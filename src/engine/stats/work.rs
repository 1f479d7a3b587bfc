//! How hard one replica worked.

use super::backlog::{Backlog, QueueTrend};
use super::meter::GroupMeter;
use super::{Measurement, ReplicaScope, Stats, Windowed};
use crate::value::{Nanos, Unit, Window};

/// What a replica is doing at one moment.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Occupancy {
    /// The workers that are taken.
    pub busy: usize,
    /// The busy workers whose handlers only wait, as for a call.
    pub blocked: usize,
    /// The requests that wait for a worker, or for room in the mailbox.
    pub waiting: usize,
}

/// A replica's work in one window.
#[derive(Debug, Clone, Default)]
struct WorkStats {
    requests: u64,
    /// The [`Occupancy`], integrated over nanoseconds.
    busy: u128,
    blocked: u128,
    waited: u128,
    deepest: usize,
    /// What to add to `requests` if services that cross the window's edges, or the load's end, count
    /// in proportion. With whole services, throughput could exceed capacity.
    edges: f64,
    rejected: u64,
    /// The rejected requests that found no token.
    rate_limited: u64,
    expired: u64,
    refused: u64,
    withdrawn: u64,
}

impl WorkStats {
    #[inline]
    fn add(&mut self, window: Window, span: Window, load_end: Nanos, occupancy: Occupancy) {
        let time = u128::from(window.overlap(span.from, span.until.min(load_end)));
        self.busy += time * occupancy.busy as u128;
        self.blocked += time * occupancy.blocked as u128;
        if occupancy.waiting > 0 {
            self.waited += time * occupancy.waiting as u128;
            if window.overlap(span.from, span.until) > 0 || window.contains(span.from) {
                self.deepest = self.deepest.max(occupancy.waiting);
            }
        }
    }
}

/// Follows one replica's services and mailbox. All times are those at which things were due.
#[derive(Debug)]
pub(crate) struct WorkMeter {
    occupancy: Occupancy,
    /// Since when it has had that.
    since: Nanos,
    windows: Windowed<WorkStats>,
    /// All served requests, and those of them that arrived after the load's end.
    served: u64,
    arrived_later: u64,
    trend: QueueTrend,
    /// The workers' busy time from the start of the run until `since`.
    busy_so_far: u128,
}

impl WorkMeter {
    pub fn new(measurement: &Measurement) -> Self {
        Self {
            occupancy: Occupancy::default(),
            since: 0,
            windows: Windowed::new(measurement, |_| WorkStats::default()),
            served: 0,
            arrived_later: 0,
            trend: QueueTrend::default(),
            busy_so_far: 0,
        }
    }

    /// Counts a service that was completed, of a request that had `arrived` then.
    #[inline]
    pub fn served(&mut self, group: &mut GroupMeter, arrived: Nanos, began: Nanos, ended: Nanos) {
        if !group.activity.covers(ended) {
            return;
        }
        let load_end = group.activity.load_end();
        self.served += 1;
        self.arrived_later += u64::from(arrived > load_end);
        self.windows.each(|window, work| {
            // Nearly every service lies wholly inside.
            if window.from <= began && ended < window.until && ended <= load_end {
                work.requests += 1;
                return;
            }
            let counted = u64::from(window.contains(began));
            let inside = window.overlap(began, ended.min(load_end));
            work.requests += counted;
            work.edges +=
                inside as f64 / ended.saturating_sub(began).max(1) as f64 - counted as f64;
        });
    }

    /// Counts this many requests that took no time.
    #[inline]
    pub fn served_at_once(&mut self, group: &mut GroupMeter, at: Nanos, requests: u64) {
        if !group.activity.covers(at) {
            return;
        }
        let is_late = at > group.activity.load_end();
        self.served += requests;
        self.arrived_later += if is_late { requests } else { 0 };
        self.windows.count(at, |work| {
            work.requests += requests;
            if is_late {
                work.edges -= requests as f64;
            }
        });
    }

    pub fn expired(&mut self, group: &mut GroupMeter, at: Nanos) {
        if group.activity.covers(at) {
            self.windows.count(at, |work| work.expired += 1);
        }
    }

    pub fn rejected(&mut self, group: &mut GroupMeter, at: Nanos) {
        if group.activity.covers(at) {
            self.windows.count(at, |work| work.rejected += 1);
        }
    }

    pub fn rate_limited(&mut self, group: &mut GroupMeter, at: Nanos) {
        self.rejected(group, at);
        if group.activity.covers(at) {
            self.windows.count(at, |work| work.rate_limited += 1);
        }
    }

    /// The workers' busy time since the run began, in nanoseconds.
    pub fn busy_time(&self, now: Nanos) -> u128 {
        self.busy_so_far + u128::from(now.saturating_sub(self.since)) * self.occupancy.busy as u128
    }

    /// Counts a request that a crash kept from being served.
    pub fn refused(&mut self, group: &mut GroupMeter, at: Nanos) {
        if group.activity.covers(at) {
            self.windows.count(at, |work| work.refused += 1);
        }
    }

    /// Counts a request whose caller gave up while it waited for room.
    pub fn withdrawn(&mut self, at: Nanos) {
        self.windows.count(at, |work| work.withdrawn += 1);
    }

    /// Notes what the replica is doing from now on.
    #[inline]
    pub fn set(&mut self, group: &mut GroupMeter, at: Nanos, occupancy: Occupancy) {
        if occupancy != self.occupancy {
            self.change(group, at, occupancy);
        }
    }

    fn change(&mut self, group: &mut GroupMeter, at: Nanos, occupancy: Occupancy) {
        let (from, until) = (self.since, at.max(self.since));
        let held = std::mem::replace(&mut self.occupancy, occupancy);
        self.since = until;
        self.busy_so_far += u128::from(until - from) * held.busy as u128;
        let load_end = group.activity.load_end();
        if held.waiting + occupancy.waiting > 0 {
            let measure_until = self.windows.measured().0.until;
            self.trend
                .hold(held.waiting, until.min(load_end).min(measure_until));
        }
        if held.busy + held.waiting > 0 && from <= group.activity.cutoff() {
            let until = group.activity.clip(until);
            self.windows
                .each(|window, work| work.add(window, Window { from, until }, load_end, held));
            if held.waiting > 0 {
                group.depth(from, until, held.waiting);
            }
        }
    }

    /// What was left to do at the load's `end`, after this `work` in the measured span.
    fn backlog(&self, end: Nanos, (span, work): &(Window, WorkStats), workers: f64) -> Backlog {
        Backlog {
            arrived_in_time: self.served - self.arrived_later,
            arrived_later: self.arrived_later,
            served: work.requests,
            shed: work.rejected + work.expired + work.withdrawn,
            busy: work.busy,
            available: (span.overlap(0, end) as f64 * workers).round() as u128,
            span: span.overlap(0, end),
            ..self
                .trend
                .backlog(self.occupancy.waiting, end.min(span.until))
        }
    }

    /// Adds the replica's work to the metrics of its group, or writes its own.
    pub fn write_to(&self, scope: &ReplicaScope, stats: &mut Stats) {
        let group = scope.group;
        let mut windows = self.windows.clone();
        let is_under_way = self.occupancy != Occupancy::default();
        if is_under_way {
            let until = scope
                .now
                .min(group.activity.cutoff())
                .max(group.activity.end());
            let span = Window {
                from: self.since.min(until),
                until,
            };
            windows.each(|window, work| {
                work.add(window, span, group.activity.load_end(), self.occupancy)
            });
        }
        let end = scope.covered_until(is_under_way);
        // Unlimited workers have no busy share.
        let limit = scope.config.workers().limit().unwrap_or(0) as f64;
        if scope.is_whole_group() && group.activity.has_open_load() {
            let workers = limit * scope.presence.share(windows.measured().0, end);
            let backlog = stats.backlogs.entry(group.name.clone()).or_default();
            backlog.merge(self.backlog(end, windows.measured(), workers));
        }
        for (id, window, work) in windows.iter() {
            let actor = stats.under(id, scope.name);
            let replicas = scope.presence.share(window, end);
            actor.count("requests", work.requests);
            actor.count("rejected", work.rejected);
            if scope.config.rate_limit.is_some() {
                actor.count("rate_limited", work.rate_limited);
            }
            actor.count("expired", work.expired);
            actor.count("refused", work.refused);
            actor.per_second(
                "throughput",
                (work.requests as f64 + work.edges).max(0.0),
                None,
            );
            actor.time_average("utilization", Unit::Share, work.busy, limit * replicas);
            if scope.is_whole_group() {
                actor.highest_share("utilization_max", work.busy, limit * replicas);
            }
            if group.is_service() {
                actor.time_average("blocked", Unit::Share, work.blocked, limit * replicas);
            }
            actor.time_average("mailbox.mean", Unit::Number, work.waited, replicas);
            actor.peak("mailbox.max", work.deepest as u64);
            actor.mark_work(&["requests", "throughput", "utilization"]);
            actor.last_until(end);
        }
    }
}
