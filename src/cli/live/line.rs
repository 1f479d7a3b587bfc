//! One line of figures while a scenario runs: in a progress bar, or printed now and then.

use std::cell::RefCell;
use std::time::Duration;

use crate::cli::console;
use crate::cli::progress::Bar;
use crate::engine::Snapshot;
use crate::report::human::{Counted, Quantity, Span};
use crate::run::{Every, Progress};
use crate::value::{MILLISECOND, Nanos, SECOND, Time, Unit, seconds};

pub(super) type Viewer = Box<dyn Fn(&Progress)>;

/// Shows each [`Progress`] of a run: as a line each `period`, or else as a bar, which stays until
/// this is dropped. `None` if nobody would see that.
pub(super) fn start(period: Option<Time>, quiet: bool) -> Option<Viewer> {
    let last = RefCell::default();
    let Some(Time(period)) = period else {
        let bar = Bar::start(quiet)?;
        return Some(Box::new(move |Progress { snapshot, done, .. }| {
            // Whole seconds keep the bar's line from jittering.
            bar.show(*done, describe(&last, snapshot, SECOND));
        }));
    };
    let every = RefCell::new(Every::after(Duration::from_nanos(period)));
    Some(Box::new(move |Progress { snapshot, .. }| {
        if every.borrow_mut().is_due() {
            console::tell(describe(&last, snapshot, 100 * MILLISECOND));
        }
    }))
}

/// The figures since the `last` snapshot, which this one replaces. The time is cut to a multiple
/// of `step`. Rates are over the run's own time.
fn describe(last: &RefCell<Snapshot>, snapshot: &Snapshot, step: Nanos) -> String {
    let last = last.replace(snapshot.clone());
    let mut figures = vec![
        Span(snapshot.now / step * step).to_string(),
        Counted(snapshot.requests, "request").to_string(),
    ];
    if snapshot.now > last.now {
        let elapsed = seconds(snapshot.now - last.now);
        let rate = |count: u64| Quantity(count as f64 / elapsed, Unit::PerSecond);
        let failed = snapshot.failed.saturating_sub(last.failed);
        let answered = snapshot.requests.saturating_sub(last.requests + failed);
        figures.push(format!("{} answered", rate(answered)));
        figures.push(format!("{} failed", rate(failed)));
    }
    let p99 = snapshot.latency().since(&last.latency()).percentile(990);
    figures.extend(p99.map(|p99| format!("p99 {}", Span(p99))));
    figures.join(" · ")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::{ActorSnapshot, Histogram};

    #[test]
    fn figures_are_of_the_time_since_the_last_line() {
        let last = RefCell::default();
        let firm = ActorSnapshot {
            latency: Histogram::exact(&mut [50_000; 9000]),
            ..ActorSnapshot::default()
        };
        let describe = |millis: u64, requests, failed| {
            let snapshot = Snapshot {
                now: millis * MILLISECOND,
                requests,
                failed,
                actors: [("firm".to_owned(), firm.clone())].into(),
                ..Snapshot::default()
            };
            describe(&last, &snapshot, SECOND)
        };
        assert_eq!(
            describe(1000, 9000, 0),
            "1s · 9,000 requests · 9,000/s answered · 0/s failed · p99 50us"
        );
        assert_eq!(
            describe(1250, 9500, 500),
            "1s · 9,500 requests · 0/s answered · 2,000/s failed"
        );
    }
}
