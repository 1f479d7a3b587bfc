//! Requests as a service saw them, from their arrival to its answer.

use std::cell::RefCell;

use super::{Measurement, Samples, Stats, Windowed};
use crate::value::{Nanos, Unit};

#[derive(Debug, Default)]
pub(in crate::engine) struct ResponseStats {
    pub wait: Samples,
    pub time: Samples,
    pub errors: u64,
    /// Answers for a caller that had given up.
    pub wasted: u64,
}

/// One for all of a group's replicas on a thread. A request counts when its service began.
#[derive(Debug)]
pub(in crate::engine) struct ResponseMeter(RefCell<Windowed<ResponseStats>>);

impl ResponseMeter {
    pub fn new(group: &str, measurement: &Measurement) -> Self {
        Self(RefCell::new(Windowed::new(measurement, |window| {
            ResponseStats {
                wait: measurement.samples(window, group, "wait"),
                time: measurement.samples(window, group, "time"),
                ..ResponseStats::default()
            }
        })))
    }

    #[inline(always)]
    pub fn count(&self, began: Nanos, count: impl Fn(&mut ResponseStats)) {
        self.0.borrow_mut().count(began, count);
    }

    pub fn write_to(&self, group: &str, stats: &mut Stats) {
        for (window, it) in self.0.borrow_mut().iter_mut() {
            let actor = stats.under(window, group);
            actor.count("errors", it.errors);
            actor.count("wasted", it.wasted);
            actor.distribution("wait", Unit::Seconds, it.wait.distribution());
            actor.distribution("time", Unit::Seconds, it.time.distribution());
        }
    }
}
