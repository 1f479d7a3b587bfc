//! Starts this process's threads of a run, and sees them to their end.

use std::io;
use std::panic::resume_unwind;
use std::sync::Arc;
use std::sync::mpsc;
use std::thread;

use super::limits::LimitGuard;
use super::monitor::{Monitor, ROUND};
use super::run_thread::{RunThread, ThreadMessage};
use crate::engine::{Command, Endpoint, FinishedThread, RunSetup};
use crate::scenario::Scenario;

/// Starts a thread for each endpoint, and monitors them from this one.
///
/// `direct` is called every round, with whether all their clients are done. The threads of a run
/// that has several go on until it tells them to finish, or until they stall. If some of the run's
/// threads are in other processes, a message may yet come from those, so `direct` must find a stall.
pub(crate) fn run_threads(
    scenario: &Scenario,
    setup: &Arc<RunSetup>,
    endpoints: Vec<Endpoint>,
    guard: &mut LimitGuard,
    mut direct: impl FnMut(&mut Monitor, bool),
) -> io::Result<Vec<FinishedThread>> {
    let handles: Vec<_> = endpoints
        .iter()
        .map(|endpoint| endpoint.handle.clone())
        .collect();
    let mut monitor = Monitor::new(&handles);
    let (news, inbox) = mpsc::channel();
    let start = |endpoint| RunThread::start(scenario, setup, endpoint, news.clone());
    let threads: io::Result<Vec<_>> = endpoints.into_iter().map(start).collect();
    let mut threads = threads.inspect_err(|_| monitor.command(Command::Halt))?;
    let mut done = 0;
    let mut ended = 0;
    loop {
        // A thread that is done sleeps like one that has stalled. Only its news tells them apart,
        // so all of that must be in before their sleep is judged.
        let first = inbox.recv_timeout(ROUND);
        for news in first.into_iter().chain(inbox.try_iter()) {
            match news {
                ThreadMessage::ClientsDone => done += 1,
                ThreadMessage::Ended => ended += 1,
            }
        }
        let stuck = threads.iter_mut().map(RunThread::is_stuck);
        if ended + stuck.filter(|&is_stuck| is_stuck).count() >= handles.len() {
            break;
        }
        // A thread that ends before its time has failed, and others may be waiting for it.
        if guard.check().is_some() || (ended > 0 && !monitor.is_finishing()) {
            monitor.command(Command::Halt);
        }
        let clients_done = done == handles.len();
        let has_all_threads = handles.iter().all(|handle| handle.threads == handles.len());
        if has_all_threads && !clients_done && monitor.is_stalled() {
            monitor.command(Command::Stall);
        }
        monitor.nudge();
        direct(&mut monitor, clients_done);
    }
    threads.into_iter().map(RunThread::finish).collect()
}

/// Waits for a thread, and passes its panic on.
pub(super) fn join<T>(thread: thread::ScopedJoinHandle<T>) -> T {
    thread.join().unwrap_or_else(|panic| resume_unwind(panic))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::{Check, Ending, Stats, Stopwatch};
    use crate::run::{Limits, Options, audit, setup};

    /// Runs six buyers to the end, and calls `each_round` on the monitor's thread.
    fn watched(endpoints: Vec<Endpoint>, mut each_round: impl FnMut()) -> Stats {
        let scenario: Scenario = "clock = 'real'\n[[buyers]]\ncount = 6".parse().unwrap();
        let setup = setup(&scenario, 1, false, &Options::default());
        let mut guard = LimitGuard::new(Limits::default());
        let direct = |monitor: &mut Monitor, clients_done| {
            each_round();
            if clients_done {
                monitor.command(Command::Finish);
            }
        };
        audit::conclude(
            &scenario,
            run_threads(&scenario, &setup, endpoints, &mut guard, direct).unwrap(),
        )
    }

    #[test]
    fn threads_that_finish_while_the_monitor_is_away_have_not_stalled() {
        let endpoints = Endpoint::mesh(6, Some(&Stopwatch::start()));
        let handles: Vec<_> = endpoints
            .iter()
            .map(|endpoint| endpoint.handle.clone())
            .collect();
        let mut onlooker = Some(Monitor::new(&handles));
        let result = watched(endpoints, || {
            // The first round lasts until every thread has told its news and fallen asleep.
            if let Some(mut onlooker) = onlooker.take() {
                while !onlooker.is_stalled() {
                    thread::yield_now();
                }
            }
        });
        assert_eq!(result.ending, Ending::Finished);
    }

    #[test]
    fn requests_that_reach_no_thread_stall_the_run() {
        let stopwatch = Stopwatch::start();
        let mut endpoints = Endpoint::mesh(2, Some(&stopwatch));
        // The shard is on the first thread. The second has three buyers, and a link to another run.
        endpoints[1] = Endpoint::mesh(2, Some(&stopwatch)).remove(1);
        let stats = watched(endpoints, || ());
        assert_eq!(stats.ending, Ending::Stalled);
        assert_eq!(stats.failures(), [(Check::ALL_ANSWERED, 3)]);
    }
}
