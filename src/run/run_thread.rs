//! One thread of a run, seen from outside. Rust cannot stop a loop that never awaits, so a thread that
//! ignores the order to halt is left behind, and its task is named.

use std::io;
use std::panic::resume_unwind;
use std::sync::Arc;
use std::sync::mpsc::{self, Sender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tracing::{Dispatch, dispatcher};

use super::monitor::ROUND;
use crate::engine::{
    Check, Ending, Endpoint, FinishedThread, RunSetup, Signal, SnapshotSlot, Violation,
};
use crate::scenario::Scenario;
use crate::value::Time;

/// How long a task of a user's model may go on after the order to halt.
const PATIENCE: Duration = Duration::from_millis(400);
const NEVER_AWAITS: &str =
    "did not stop when told to: it is in a loop that never awaits, or blocks its thread";

/// The runs that [`run_apart`] has left behind. Their threads last as long as the process, and their
/// reports are never shown.
static ABANDONED_RUNS: Mutex<Vec<String>> = Mutex::new(Vec::new());

/// A sentence for each run of a sweep or search that had to be left behind, with its seed and task.
pub(crate) fn abandoned_runs() -> Vec<String> {
    ABANDONED_RUNS.lock().clone()
}

/// What a thread tells its monitor.
pub(super) enum ThreadMessage {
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

pub(super) struct RunThread {
    thread: JoinHandle<io::Result<FinishedThread>>,
    setup: Arc<RunSetup>,
    signal: Arc<Signal>,
    snapshots: Arc<SnapshotSlot>,
    /// Since when it has been in the model's code, though it was told to halt.
    deaf_since: Option<Instant>,
    /// The task that it is stuck in, once it has been given up.
    stuck: Option<Violation>,
}

impl RunThread {
    pub fn start(
        scenario: &Scenario,
        setup: &Arc<RunSetup>,
        endpoint: Endpoint,
        news: Sender<ThreadMessage>,
    ) -> io::Result<Self> {
        let signal = Arc::clone(&endpoint.handle.signal);
        let snapshots = Arc::clone(&endpoint.handle.snapshots);
        let builder = thread::Builder::new().name(format!("parlor-{}", endpoint.handle.index));
        let system = Arc::clone(&scenario.system);
        let own_setup = Arc::clone(setup);
        let notifier = NotifyOnDrop(news);
        // The caller may have a subscriber of its own for this thread, or have silenced it.
        let subscriber = dispatcher::get_default(Dispatch::clone);
        let thread = builder.spawn(move || {
            let _subscriber = dispatcher::set_default(&subscriber);
            let done = || drop(notifier.0.send(ThreadMessage::ClientsDone));
            system.run_thread(own_setup, endpoint, done)
        })?;
        Ok(Self {
            thread,
            setup: Arc::clone(setup),
            signal,
            snapshots,
            deaf_since: None,
            stuck: None,
        })
    }

    /// Looks afresh at whether it is no use to wait for the thread.
    pub fn is_stuck(&mut self) -> bool {
        let running = self.signal.in_model.task();
        let Some((task, at)) = running.filter(|_| self.signal.is_halted()) else {
            self.deaf_since = None;
            self.stuck = None;
            return false;
        };
        if self.deaf_since.get_or_insert_with(Instant::now).elapsed() > PATIENCE {
            self.stuck = Some(Violation {
                task: self.setup.names.name(task).to_string(),
                request: None,
                at,
                message: NEVER_AWAITS.to_owned(),
            });
        }
        self.stuck.is_some()
    }

    /// Waits for the thread, and passes its panic on. Of a stuck one, only its task and its last
    /// snapshot are known.
    pub fn finish(self) -> io::Result<FinishedThread> {
        let Some(violation) = self.stuck else {
            return (self.thread.join()).unwrap_or_else(|panic| resume_unwind(panic));
        };
        let mut finished = FinishedThread::default();
        let stats = &mut finished.result.stats;
        *stats = self.snapshots.read().stats;
        stats.ending = Ending::Halted;
        stats.elapsed = violation.at;
        let mut check = Check::new(Check::TIME_ADVANCES);
        check.fail(violation);
        stats.check(check);
        Ok(finished)
    }
}

/// Makes a virtual run on a new thread, so that the calling one can always be stopped.
pub(super) fn run_apart(
    scenario: &Scenario,
    setup: &Arc<RunSetup>,
    endpoint: Endpoint,
) -> io::Result<FinishedThread> {
    let (news, inbox) = mpsc::channel();
    let mut thread = RunThread::start(scenario, setup, endpoint, news)?;
    while inbox.recv_timeout(ROUND).is_err() && !thread.is_stuck() {}
    if let Some(Violation { task, at, .. }) = &thread.stuck {
        let seed = setup.seed;
        let at = Time(*at);
        (ABANDONED_RUNS.lock()).push(format!("seed {seed}: {task} at {at} {NEVER_AWAITS}"));
    }
    thread.finish()
}
