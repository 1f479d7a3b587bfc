//! Performs the parts of a run on threads of this process.

use std::io;
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread;

use super::Options;
use super::part::{self, Part};
use super::watch::{Guard, Progress, ROUND, Watch};
use crate::engine::{Link, Order, Place, Pulse, Setting, Stopwatch};
use crate::scenario::Scenario;

/// What a part's thread tells its watcher.
enum News {
    ClientsDone,
    Ended,
}

/// Tells that a thread has ended, however it did.
struct Farewell(Sender<News>);

impl Drop for Farewell {
    fn drop(&mut self) {
        let _ = self.0.send(News::Ended);
    }
}

/// Performs a run in `parts` parts, and watches them from this thread.
pub(super) fn perform(
    scenario: &Scenario,
    setting: &Arc<Setting>,
    parts: usize,
    options: &Options,
    guard: &mut Guard,
) -> io::Result<Vec<Part>> {
    let stopwatch = Stopwatch::start(scenario.clock());
    let places: Vec<_> = (0..parts)
        .map(|part| Place::new(part, parts, stopwatch.clone()))
        .collect();
    let bells: Vec<_> = places.iter().map(|place| Arc::clone(&place.bell)).collect();
    let (news, inbox) = mpsc::channel();
    let mut watch = Watch::new(&places);
    thread::scope(|scope| {
        let spawn = |(place, link): (&Place, Link<_>)| {
            let (setting, place, farewell) =
                (Arc::clone(setting), place.clone(), Farewell(news.clone()));
            thread::Builder::new()
                .name(format!("parlor-{}", place.part))
                .spawn_scoped(scope, move || {
                    let done = || drop(farewell.0.send(News::ClientsDone));
                    part::perform(scenario, setting, place, (parts > 1).then_some(link), done)
                })
        };
        let threads: io::Result<Vec<_>> =
            places.iter().zip(Link::mesh(&bells)).map(spawn).collect();
        let threads = threads.inspect_err(|_| watch.order(Order::Halt))?;
        let (mut done, mut ended) = (0, 0);
        while ended < parts {
            match inbox.recv_timeout(ROUND) {
                Ok(News::ClientsDone) => done += 1,
                Ok(News::Ended) => ended += 1,
                Err(RecvTimeoutError::Timeout | RecvTimeoutError::Disconnected) => {}
            }
            if done == parts {
                watch.order(Order::Finish);
            }
            // A part that ends before its time has failed, and others may be waiting for it.
            if ended < parts && (guard.check().is_some() || (ended > 0 && done < parts)) {
                watch.order(Order::Halt);
            } else if watch.is_stalled() {
                watch.order(Order::Stall);
            }
            if let Some(show) = options.progress
                && let Some(pulse) = watch.pulse()
            {
                show(progress(scenario, &pulse));
            }
        }
        let join = |thread: thread::ScopedJoinHandle<_>| {
            thread
                .join()
                .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        };
        threads.into_iter().map(join).collect()
    })
}

fn progress(scenario: &Scenario, pulse: &Pulse) -> Progress {
    let spec = scenario.spec();
    let by_time = spec
        .expected_time()
        .map(|time| pulse.now as f64 / time as f64);
    let by_work = spec
        .expected_requests()
        .map(|requests| pulse.requests as f64 / requests);
    Progress {
        now: pulse.now,
        requests: pulse.requests,
        p99: pulse.latency.quantile(0.99),
        done: by_time
            .into_iter()
            .chain(by_work)
            .reduce(f64::max)
            .map(|done| done.min(1.0)),
    }
}
