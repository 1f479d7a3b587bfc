//! Runs the threads of a run on threads of this process.

use std::io;
use std::sync::Arc;
use std::sync::mpsc::{self, Sender};
use std::thread;

use super::limits::LimitGuard;
use super::monitor::{Monitor, ROUND};
use super::part::{self, FinishedThread};
use crate::engine::{BatchChannel, Command, RunSetup, Stopwatch, ThreadHandle};
use crate::models::lock::Firm;
use crate::scenario::Scenario;

/// What a thread's thread tells its monitor.
enum ThreadMessage {
    ClientsDone,
    Ended,
}

/// Tells that a thread has ended, however it did.
struct NotifyOnDrop(Sender<ThreadMessage>);

impl Drop for NotifyOnDrop {
    fn drop(&mut self) {
        let _ = self.0.send(ThreadMessage::Ended);
    }
}

/// The threads of a run that this process runs, each with its way to the others.
pub(crate) type Threads = Vec<(ThreadHandle, Option<BatchChannel<Firm>>)>;

/// All the threads of a run that stays in this process.
pub(super) fn local_threads(threads: usize, stopwatch: Option<&Stopwatch>) -> Threads {
    let handles: Vec<_> = (0..threads)
        .map(|part| ThreadHandle::new(part, threads, stopwatch.cloned()))
        .collect();
    let signals: Vec<_> = handles
        .iter()
        .map(|handle| Arc::clone(&handle.signal))
        .collect();
    let links = BatchChannel::mesh(&signals)
        .into_iter()
        .map(|link| (threads > 1).then_some(link));
    handles.into_iter().zip(links).collect()
}

/// Runs each thread on a thread of its own, and watches them from this one.
///
/// `direct` is called every round, with whether all their clients are done. Threads of a run that has
/// several go on until it orders them to finish, or until they stall. A client that waits for a thread
/// outside the crew must have a timeout, or its wait counts as a stall.
pub(crate) fn perform(
    scenario: &Scenario,
    setup: &Arc<RunSetup>,
    endpoints: Threads,
    guard: &mut LimitGuard,
    mut direct: impl FnMut(&mut Monitor, bool),
) -> io::Result<Vec<FinishedThread>> {
    let handles: Vec<_> = endpoints.iter().map(|(handle, _)| handle.clone()).collect();
    let mut monitor = Monitor::new(&handles);
    let (news, inbox) = mpsc::channel();
    thread::scope(|scope| {
        let spawn = |(handle, link): (ThreadHandle, _)| {
            let (setup, notifier) = (Arc::clone(setup), NotifyOnDrop(news.clone()));
            thread::Builder::new()
                .name(format!("parlor-{}", handle.index))
                .spawn_scoped(scope, move || {
                    let done = || drop(notifier.0.send(ThreadMessage::ClientsDone));
                    part::perform(scenario, setup, handle, link, done)
                })
        };
        let threads: io::Result<Vec<_>> = endpoints.into_iter().map(spawn).collect();
        let threads = threads.inspect_err(|_| monitor.command(Command::Halt))?;
        let (mut done, mut ended) = (0, 0);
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
            if ended == handles.len() {
                break;
            }
            // A thread that ends before its time has failed, and others may be waiting for it.
            if guard.check().is_some() || (ended > 0 && !monitor.is_finishing()) {
                monitor.command(Command::Halt);
            }
            let clients_done = done == handles.len();
            if !clients_done && monitor.is_stalled() {
                monitor.command(Command::Stall);
            }
            direct(&mut monitor, clients_done);
        }
        threads.into_iter().map(join).collect()
    })
}

/// Waits for a thread, and passes its panic on.
pub(super) fn join<T>(thread: thread::ScopedJoinHandle<T>) -> T {
    thread
        .join()
        .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::{Check, Ending};
    use crate::run::Limits;
    use crate::run::part::RunStats;

    /// Runs six buyers to the end, and calls `each_round` on the monitor's thread.
    fn watched(endpoints: Threads, mut each_round: impl FnMut()) -> RunStats {
        let scenario: Scenario = "clock = 'real'\n[[buyers]]\ncount = 6".parse().unwrap();
        let setup = part::setup(&scenario, 1, false, None);
        let mut guard = LimitGuard::new(Limits::default());
        let direct = |monitor: &mut Monitor, clients_done| {
            each_round();
            if clients_done {
                monitor.command(Command::Finish);
            }
        };
        part::settle(perform(&scenario, &setup, endpoints, &mut guard, direct).unwrap())
    }

    #[test]
    fn parts_that_finish_while_the_watcher_is_away_have_not_stalled() {
        let endpoints = local_threads(6, Some(&Stopwatch::start()));
        let handles: Vec<_> = endpoints.iter().map(|(handle, _)| handle.clone()).collect();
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
    fn requests_that_reach_no_part_stall_the_run() {
        let stopwatch = Stopwatch::start();
        let mut endpoints = local_threads(2, Some(&stopwatch));
        // The shard is on the first thread. The second has three buyers, and a link to another crew.
        endpoints[1] = local_threads(2, Some(&stopwatch)).remove(1);
        let RunStats { ending, stats, .. } = watched(endpoints, || ());
        assert_eq!(ending, Ending::Stalled);
        assert_eq!(stats.failures(), [(Check::ALL_ANSWERED, 3)]);
    }
}
