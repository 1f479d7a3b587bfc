//! How hard an actor worked.

use std::rc::Rc;

use crate::engine::stats::{QueueTrend, RequestMeter};
use crate::engine::{Backlog, Measurement, Stats, Windowed};
use crate::value::{Nanos, Unit, Window, Workers};

/// An actor's work in one window.
#[derive(Debug, Clone, Default)]
struct WorkStats {
    requests: u64,
    /// What to add to `requests` if services that cross the window's edges, or the load's end, count
    /// in proportion. With whole services, throughput could exceed capacity.
    edges: f64,
    rejected: u64,
    expired: u64,
    refused: u64,
    withdrawn: u64,
    /// Nanoseconds for which workers were taken.
    busy: u128,
    /// The part of those in which they only waited.
    blocked: u128,
    /// Nanoseconds spent in the mailbox, summed over requests.
    waited: u128,
    deepest: usize,
}

impl WorkStats {
    #[inline]
    fn add_workers(&mut self, time: Nanos, busy: usize, blocked: usize) {
        self.busy += u128::from(time) * busy as u128;
        self.blocked += u128::from(time) * blocked as u128;
    }

    #[inline]
    fn add_depth(&mut self, window: Window, from: Nanos, to: Nanos, depth: usize, load_end: Nanos) {
        self.waited += u128::from(window.overlap(from, to.min(load_end))) * depth as u128;
        if window.overlap(from, to) > 0 || window.contains(from) {
            self.deepest = self.deepest.max(depth);
        }
    }
}

/// Follows one actor's services and mailbox. All times are those at which things were due.
#[derive(Debug)]
pub(super) struct WorkMeter {
    windows: Windowed<WorkStats>,
    meter: Rc<RequestMeter>,
    depth: usize,
    /// Since when the mailbox has had that depth.
    since: Nanos,
    /// How many workers are busy, how many of them are blocked, and since when.
    workers: (usize, usize, Nanos),
    trend: QueueTrend,
    measure_until: Nanos,
    /// The served requests that arrived after the load's end, and all served requests.
    arrived_later: u64,
    served: u64,
}

impl WorkMeter {
    pub fn new(measurement: &Measurement, meter: &Rc<RequestMeter>) -> Self {
        Self {
            windows: Windowed::new(measurement, |_| WorkStats::default()),
            meter: Rc::clone(meter),
            depth: 0,
            since: 0,
            workers: (0, 0, 0),
            trend: QueueTrend::default(),
            measure_until: measurement.measured().until,
            arrived_later: 0,
            served: 0,
        }
    }

    /// Counts services that were completed, of requests that had `arrived` then.
    #[inline]
    pub fn served(&mut self, arrived: Nanos, began: Nanos, ended: Nanos, count: u64) {
        if self.clip(ended) < ended {
            return;
        }
        let load_end = self.load_end();
        self.served += count;
        if arrived > load_end {
            self.arrived_later += count;
        }
        self.windows.each(|window, work| {
            // Nearly every service lies wholly inside.
            if window.from <= began && ended < window.until && ended <= load_end {
                return work.requests += count;
            }
            std::hint::cold_path();
            let counted = if window.contains(began) { count } else { 0 };
            let inside = window.overlap(began, ended.min(load_end));
            work.requests += counted;
            work.edges += inside as f64 / (ended - began).max(1) as f64 - counted as f64;
        });
    }

    /// Notes how many workers are busy from now on, and how many of them are blocked.
    #[inline]
    pub fn set_workers(&mut self, at: Nanos, workers: (usize, usize)) {
        if workers != (self.workers.0, self.workers.1) {
            self.change_workers(at, workers);
        }
    }

    #[inline]
    fn change_workers(&mut self, at: Nanos, (busy, blocked): (usize, usize)) {
        let to = at.max(self.workers.2);
        let (busy, blocked, from) = std::mem::replace(&mut self.workers, (busy, blocked, to));
        if busy > 0 && from < to {
            let to = self.clip(to).min(self.load_end());
            self.windows
                .each(|window, work| work.add_workers(window.overlap(from, to), busy, blocked));
        }
    }

    pub fn expired(&mut self, at: Nanos) {
        if self.clip(at) == at {
            self.windows.count(at, |work| work.expired += 1);
        }
    }

    pub fn rejected(&mut self, at: Nanos) {
        if self.clip(at) == at {
            self.windows.count(at, |work| work.rejected += 1);
        }
    }

    /// Counts a request that a crash kept from being served.
    pub fn refused(&mut self, at: Nanos) {
        if self.clip(at) == at {
            self.windows.count(at, |work| work.refused += 1);
        }
    }

    /// Notes that one request stopped waiting at this time, since its caller gave up.
    pub fn withdrawn(&mut self, at: Nanos) {
        self.windows.count(at, |work| work.withdrawn += 1);
        self.set_depth(at, self.depth.saturating_sub(1));
    }

    /// Notes that `depth` requests wait from now on, for a worker or for room in the mailbox.
    #[inline(always)]
    pub fn set_depth(&mut self, at: Nanos, depth: usize) {
        if depth != self.depth {
            self.change_depth(at, depth);
        }
    }

    fn change_depth(&mut self, at: Nanos, depth: usize) {
        let (from, to) = (self.since, at.max(self.since));
        let held = std::mem::replace(&mut self.depth, depth);
        self.since = to;
        let load_end = self.load_end();
        (self.trend).hold(held, to.min(load_end).min(self.measure_until));
        if held > 0 && from <= self.meter.activity.cutoff() {
            let to = self.clip(to);
            self.windows
                .each(|window, work| work.add_depth(window, from, to, held, load_end));
            self.meter.depth(from, to, held);
        }
    }

    #[inline]
    fn clip(&self, time: Nanos) -> Nanos {
        self.meter.activity.clip(time)
    }

    #[inline]
    fn load_end(&self) -> Nanos {
        self.meter.activity.load_end()
    }

    /// What was left to do at the load's `end`, after this `work` in the measured span.
    fn backlog(&self, end: Nanos, (span, work): &(Window, WorkStats), workers: u64) -> Backlog {
        let mut trend = self.trend;
        trend.hold(self.depth, end.min(self.measure_until));
        let waiting = trend.length() as u64;
        Backlog {
            waiting,
            growing: if trend.is_growing() { waiting } else { 0 },
            arrived_in_time: self.served - self.arrived_later,
            arrived_later: self.arrived_later,
            served: work.requests,
            shed: work.rejected + work.expired + work.withdrawn,
            busy: work.busy,
            available: u128::from(span.overlap(0, end)) * u128::from(workers),
        }
    }

    pub fn busy_workers(&self) -> usize {
        self.workers.0
    }

    /// What has lasted since the last change counts up to `now`.
    pub fn write_to(&self, now: Nanos, actors: u64, workers: Workers, stats: &mut Stats) {
        let (mut windows, (busy, blocked, since)) = (self.windows.clone(), self.workers);
        let (mut end, load_end) = (self.meter.activity.end(), self.load_end());
        if busy + self.depth > 0 {
            end = now.min(self.meter.activity.cutoff()).max(end);
            windows.each(|window, work| {
                work.add_workers(window.overlap(since, end.min(load_end)), busy, blocked);
                work.add_depth(window, self.since.min(end), end, self.depth, load_end);
            });
        }
        let end = end.min(load_end);
        // Unlimited workers have no busy share.
        let workers = actors * workers.limit().unwrap_or(0);
        if self.meter.activity.has_open_load() {
            let group = stats.backlogs.entry(self.meter.group.clone()).or_default();
            group.merge(self.backlog(end, windows.measured(), workers));
        }
        for (window, work) in windows.iter_mut() {
            let actor = stats.under(window, &self.meter.group);
            actor.count("requests", work.requests);
            actor.count("rejected", work.rejected);
            actor.count("expired", work.expired);
            actor.count("refused", work.refused);
            actor.per_second(
                "throughput",
                (work.requests as f64 + work.edges).max(0.0),
                None,
            );
            actor.time_average("utilization", Unit::Share, work.busy, workers);
            if self.meter.responses.is_some() {
                actor.time_average("blocked", Unit::Share, work.blocked, workers);
            }
            actor.time_average("mailbox.mean", Unit::Number, work.waited, actors);
            actor.peak("mailbox.max", work.deepest as u64);
            actor.mark_work(&["requests", "throughput", "utilization"]);
            actor.last_until(end);
        }
    }
}
