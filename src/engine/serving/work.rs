//! How hard an actor worked.

use std::rc::Rc;

use crate::engine::stats::RequestMeter;
use crate::engine::{Measurement, Stats, Windowed};
use crate::value::{Nanos, Unit, Window, Workers};

/// An actor's work in one window.
#[derive(Debug, Clone, Default)]
struct WorkStats {
    requests: u64,
    /// What to add to `requests` if services that cross the window's edges count in proportion.
    /// With whole services, throughput could exceed capacity.
    edges: f64,
    rejected: u64,
    expired: u64,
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
    fn add_depth(&mut self, window: Window, (from, to): (Nanos, Nanos), depth: usize) {
        let time = window.overlap(from, to);
        self.waited += u128::from(time) * depth as u128;
        if time > 0 || window.contains(from) {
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
}

impl WorkMeter {
    pub fn new(measurement: &Measurement, meter: &Rc<RequestMeter>) -> Self {
        Self {
            windows: Windowed::new(measurement, |_| WorkStats::default()),
            meter: Rc::clone(meter),
            depth: 0,
            since: 0,
            workers: (0, 0, 0),
        }
    }

    /// Counts services that were completed.
    #[inline]
    pub fn served(&mut self, began: Nanos, ended: Nanos, count: u64) {
        if self.clip(ended) < ended {
            return;
        }
        self.windows.each(|window, work| {
            // Nearly every service lies wholly inside.
            if window.from <= began && ended < window.until {
                return work.requests += count;
            }
            std::hint::cold_path();
            let is_counted = window.contains(began);
            work.requests += if is_counted { count } else { 0 };
            let inside = window.overlap(began, ended);
            if 0 < inside && inside < ended - began {
                work.edges += inside as f64 / (ended - began) as f64 - f64::from(is_counted);
            }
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
            let to = self.clip(to);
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

    /// Notes that the mailbox holds `depth` requests from now on.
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
        if held > 0 && from <= self.meter.activity.cutoff() {
            let to = self.clip(to);
            self.windows
                .each(|window, work| work.add_depth(window, (from, to), held));
            self.meter.depth(from, to, held);
        }
    }

    #[inline]
    fn clip(&self, time: Nanos) -> Nanos {
        self.meter.activity.clip(time)
    }

    pub fn busy_workers(&self) -> usize {
        self.workers.0
    }

    /// What has lasted since the last change counts up to `now`.
    pub fn write_to(&self, now: Nanos, actors: u64, workers: Workers, stats: &mut Stats) {
        let (mut windows, (busy, blocked, since)) = (self.windows.clone(), self.workers);
        let mut end = self.meter.activity.end();
        if busy + self.depth > 0 {
            end = now.min(self.meter.activity.cutoff()).max(end);
            windows.each(|window, work| {
                work.add_workers(window.overlap(since.min(end), end), busy, blocked);
                work.add_depth(window, (self.since.min(end), end), self.depth);
            });
        }
        // Unlimited workers have no busy share.
        let workers = actors * workers.limit().unwrap_or(0);
        for (window, work) in windows.iter_mut() {
            let actor = stats.under(window, &self.meter.group);
            actor.count("requests", work.requests);
            actor.count("rejected", work.rejected);
            actor.count("expired", work.expired);
            actor.per_second("throughput", work.requests as f64 + work.edges, None);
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
