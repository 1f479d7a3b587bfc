//! How hard an actor worked.

use std::rc::Rc;

use crate::engine::stats::RequestMeter;
use crate::engine::{Measurement, Stats, Windowed};
use crate::value::{Nanos, Unit};

/// An actor's work in one window.
#[derive(Debug, Default)]
struct WorkStats {
    requests: u64,
    /// What to add to `requests` if services that cross the window's edges count in proportion.
    /// With whole services, throughput could exceed capacity.
    edges: f64,
    rejected: u64,
    /// Nanoseconds spent in service.
    busy: u128,
    /// Nanoseconds spent in the mailbox, summed over requests.
    waited: u128,
    deepest: usize,
}

/// Follows one actor's services and mailbox. All times are those at which things were due.
#[derive(Debug)]
pub(super) struct WorkMeter {
    windows: Windowed<WorkStats>,
    meter: Rc<RequestMeter>,
    depth: usize,
    /// Since when the mailbox has had that depth.
    since: Nanos,
}

impl WorkMeter {
    pub fn new(measurement: &Measurement, meter: &Rc<RequestMeter>) -> Self {
        Self {
            windows: Windowed::new(measurement, |_| WorkStats::default()),
            meter: Rc::clone(meter),
            depth: 0,
            since: 0,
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

    #[inline]
    pub fn busy(&mut self, from: Nanos, to: Nanos) {
        let to = self.clip(to);
        (self.windows).each(|window, work| work.busy += u128::from(window.overlap(from, to)));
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
            self.windows.each(|window, work| {
                let time = window.overlap(from, to);
                work.waited += u128::from(time) * held as u128;
                if time > 0 || window.contains(from) {
                    work.deepest = work.deepest.max(held);
                }
            });
            self.meter.depth(from, to, held);
        }
    }

    /// How far up to `time` metrics reach.
    #[inline]
    fn clip(&self, time: Nanos) -> Nanos {
        let time = time.min(self.meter.activity.cutoff());
        self.meter.activity.reach(time);
        time
    }

    pub fn write_to(&mut self, actors: u64, stats: &mut Stats) {
        for (window, work) in self.windows.iter_mut() {
            let actor = stats.under(window, &self.meter.group);
            actor.count("requests", work.requests);
            actor.count("rejected", work.rejected);
            actor.per_second("throughput", work.requests as f64 + work.edges, None);
            actor.time_average("utilization", Unit::Share, work.busy, actors);
            actor.time_average("mailbox.mean", Unit::Number, work.waited, actors);
            actor.peak("mailbox.max", work.deepest as u64);
            actor.mark_work(&["requests", "throughput", "utilization"]);
            actor.last_until(self.meter.activity.end());
        }
    }
}
