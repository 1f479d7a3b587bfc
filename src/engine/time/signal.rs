//! How other threads get the attention of a thread.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU64, Ordering};
use std::thread::{self, Thread};
use std::time::Duration;

use crate::engine::TaskId;
use crate::value::Nanos;

/// What a thread is to do. A later command overrides an earlier one, never the reverse.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Command {
    Run,
    /// Every thread's clients are done: let the actors settle, then end.
    Finish,
    /// No thread can go on: end now, and blame the requests that wait.
    Stall,
    /// End now.
    Halt,
}

/// A flag that a busy thread polls and a sleeping one wakes for. It belongs to one thread.
#[derive(Debug, Default)]
#[repr(align(128))] // Polled for every request, so it shares its cache line with nothing.
pub(crate) struct Signal {
    notified: AtomicBool,
    command: AtomicU8,
    thread: OnceLock<Thread>,
    /// Counts the beginnings and ends of sleeps without a timer, so it is odd during one.
    sleeps: AtomicU64,
    pub in_model: InModel,
}

/// Tells other threads whose code of a user's model is running, in case that code never returns.
#[derive(Debug, Default)]
pub(crate) struct InModel {
    is_running: AtomicBool,
    task: AtomicU64,
    time: AtomicU64,
}

impl InModel {
    #[inline]
    pub(in crate::engine) fn enter(&self, task: TaskId, now: Nanos) {
        self.task.store(task.bits(), Ordering::Relaxed);
        self.time.store(now, Ordering::Relaxed);
        self.is_running.store(true, Ordering::Release);
    }

    #[inline]
    pub(in crate::engine) fn leave(&self) {
        self.is_running.store(false, Ordering::Relaxed);
    }

    /// The task that is running, and the simulated time.
    pub fn task(&self) -> Option<(TaskId, Nanos)> {
        self.is_running.load(Ordering::Acquire).then(|| {
            let task = TaskId::from_bits(self.task.load(Ordering::Relaxed));
            (task, self.time.load(Ordering::Relaxed))
        })
    }
}

impl Signal {
    pub fn notify(&self) {
        // A swap here and in `sleep`, so that either this sees the thread or the thread sees this.
        self.notified.swap(true, Ordering::SeqCst);
        if let Some(thread) = self.thread.get() {
            thread.unpark();
        }
    }

    pub fn send(&self, command: Command) {
        self.command.fetch_max(command as u8, Ordering::SeqCst);
        self.notify();
    }

    pub fn command(&self) -> Command {
        [Command::Run, Command::Finish, Command::Stall, Command::Halt]
            [usize::from(self.command.load(Ordering::SeqCst))]
    }

    /// Whether the run is being cut short. A long loop that never waits must ask.
    #[inline]
    pub fn is_halted(&self) -> bool {
        self.command.load(Ordering::Relaxed) == Command::Halt as u8
    }

    /// The items, until the thread is told to halt. For a long loop that never waits.
    pub fn until_halted<I: IntoIterator>(&self, items: I) -> impl Iterator<Item = I::Item> {
        (items.into_iter()).take_while(|_| !self.is_halted())
    }

    #[inline]
    pub fn is_set(&self) -> bool {
        self.notified.load(Ordering::Relaxed)
    }

    /// Whether the signal was set since the last call.
    #[inline]
    pub fn take(&self) -> bool {
        if !self.is_set() {
            return false;
        }
        std::hint::cold_path();
        self.notified.swap(false, Ordering::SeqCst)
    }

    /// The number of the sleep that the thread is in, if nothing is on its way to end it.
    pub fn endless_sleep(&self) -> Option<u64> {
        let notified = self.notified.load(Ordering::SeqCst);
        Some(self.sleeps.load(Ordering::SeqCst)).filter(|sleeps| sleeps % 2 == 1 && !notified)
    }

    /// Sleeps until the signal notifies, and for `longest` at most. It may return early.
    pub fn sleep(&self, longest: Option<Duration>) {
        self.thread.get_or_init(thread::current);
        match longest {
            _ if self.notified.fetch_or(false, Ordering::SeqCst) => {}
            Some(longest) => thread::park_timeout(longest),
            None => {
                self.sleeps.fetch_add(1, Ordering::SeqCst);
                thread::park();
                self.sleeps.fetch_add(1, Ordering::SeqCst);
            }
        }
    }
}
