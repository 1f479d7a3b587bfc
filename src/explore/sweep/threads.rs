//! Performs a range of a sweep's runs on threads of this process.

use std::collections::BTreeMap;
use std::ops::{ControlFlow, Range};
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::mpsc::{self, Receiver, Sender, TryRecvError};
use std::thread;
use std::time::Duration;

use super::{Sweep, Trial};
use crate::engine::{Command, ThreadHandle};
use crate::run::RunError;

/// How often finished trials are gathered. Waking for each one would take time from the runs.
const GATHER_EVERY: Duration = Duration::from_millis(10);
/// How many runs each thread may be ahead of the first unfinished one. This bounds memory.
const LEAD: u64 = 1024;

type Finished = (u64, Result<Option<Trial>, RunError>);

/// Performs `runs`, and gives their trials to `take` in order. `take` is called every few
/// milliseconds, with none if need be, and can stop the work.
pub(crate) fn on_threads(
    sweep: &Sweep,
    runs: Range<u64>,
    threads: usize,
    mut take: impl FnMut(Vec<Trial>) -> ControlFlow<()>,
) -> Result<(), RunError> {
    let handles = runs.clone().take(threads).map(|_| ThreadHandle::alone());
    let handles: Vec<_> = handles.collect();
    let lead = LEAD * threads as u64;
    let end = runs.end;
    let next = AtomicU64::new(runs.start);
    // No run from this one on may begin yet.
    let gate = AtomicU64::new(runs.start.saturating_add(lead));
    let work = |handle: &ThreadHandle, finished: &Sender<Finished>| {
        let halted = || handle.signal.is_halted();
        while let Ok(run) = next.fetch_update(SeqCst, SeqCst, |run| (run < end).then(|| run + 1)) {
            while run >= gate.load(SeqCst) && !halted() {
                thread::sleep(GATHER_EVERY);
            }
            if halted() || finished.send((run, sweep.trial(run, handle))).is_err() {
                return;
            }
        }
    };
    let (sender, finished) = mpsc::channel();
    thread::scope(|scope| {
        let spawned = handles.iter().try_for_each(|handle| {
            let sender = sender.clone();
            let gatherer = thread::current();
            let work = move || {
                work(handle, &sender);
                gatherer.unpark();
            };
            thread::Builder::new().spawn_scoped(scope, work).map(drop)
        });
        drop(sender);
        let outcome = spawned.map_err(RunError::from).and_then(|()| {
            gather(&finished, runs, |missing, trials| {
                gate.store(missing.saturating_add(lead), SeqCst);
                take(trials)
            })
        });
        for handle in &handles {
            handle.signal.send(Command::Halt);
        }
        outcome
    })
}

/// Puts finished trials in order, and passes them on with the number of the first that is missing.
fn gather(
    finished: &Receiver<Finished>,
    mut runs: Range<u64>,
    mut take: impl FnMut(u64, Vec<Trial>) -> ControlFlow<()>,
) -> Result<(), RunError> {
    let mut early = BTreeMap::new();
    let mut working = true;
    while working && !runs.is_empty() {
        thread::park_timeout(GATHER_EVERY);
        working = loop {
            match finished.try_recv() {
                Ok((run, trial)) => early.extend(trial?.map(|trial| (run, trial))),
                Err(error) => break error == TryRecvError::Empty,
            }
        };
        let next = || early.remove(&runs.start).inspect(|_| runs.start += 1);
        let trials = std::iter::from_fn(next).collect();
        working &= take(runs.start, trials).is_continue();
    }
    Ok(())
}
