//! A model's own counters and histograms.

use std::cell::RefCell;

use crate::engine::{Measurement, Samples, Stats, Windowed};
use crate::value::{Nanos, Unit};

const SCOPE: &str = "model";
/// The counter that a user's model has, and that comes first: how often its code ran.
pub(super) const EVENTS: &str = "events";

pub(super) struct ModelMetrics {
    counters: RefCell<Vec<(&'static str, Windowed<u64>)>>,
    histograms: RefCell<Vec<(&'static str, Unit, Windowed<Samples>)>>,
}

impl ModelMetrics {
    pub fn new(
        counters: &[&'static str],
        histograms: &[(&'static str, Unit)],
        measurement: &Measurement,
    ) -> Self {
        let counter = |&name| (name, Windowed::new(measurement, |_| 0));
        let histogram = |&(name, unit)| {
            (
                name,
                unit,
                Windowed::new(measurement, |window| {
                    measurement.samples(window, SCOPE, name)
                }),
            )
        };
        Self {
            counters: RefCell::new(counters.iter().map(counter).collect()),
            histograms: RefCell::new(histograms.iter().map(histogram).collect()),
        }
    }

    #[inline]
    pub fn count(&self, counter: usize, amount: u64, now: Nanos) {
        self.counters.borrow_mut()[counter]
            .1
            .count(now, |count| *count = count.saturating_add(amount));
    }

    pub fn record(&self, histogram: usize, value: u64, now: Nanos) {
        self.histograms.borrow_mut()[histogram]
            .2
            .count(now, |samples| samples.record(value));
    }

    pub fn write_to(&self, stats: &mut Stats) {
        for (name, windows) in &mut *self.counters.borrow_mut() {
            for (window, &mut count) in windows.iter_mut() {
                let model = stats.under(window, SCOPE);
                model.count(name, count);
                model.mark_work(&[EVENTS]);
            }
        }
        for (name, unit, windows) in &mut *self.histograms.borrow_mut() {
            for (window, samples) in windows.iter_mut() {
                stats
                    .under(window, SCOPE)
                    .distribution(name, *unit, samples.distribution());
            }
        }
    }
}
