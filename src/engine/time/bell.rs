//! How other threads get the attention of a part.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU64, Ordering};
use std::thread::{self, Thread};
use std::time::Duration;

/// What a part is to do. A later order overrides an earlier one, never the reverse.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Order {
    Run,
    /// Every part's clients are done: let the actors settle, then end.
    Finish,
    /// No part can go on: end now, and blame the requests that wait.
    Stall,
    /// End now.
    Halt,
}

/// A flag that a busy part polls and a sleeping one wakes for. It belongs to one thread.
#[derive(Debug, Default)]
#[repr(align(128))] // Polled for every request, so it shares its cache line with nothing.
pub(crate) struct Bell {
    rung: AtomicBool,
    order: AtomicU8,
    thread: OnceLock<Thread>,
    /// Counts the beginnings and ends of sleeps without a timer, so it is odd during one.
    naps: AtomicU64,
}

impl Bell {
    pub fn ring(&self) {
        // A swap here and in `sleep`, so that either this sees the thread or the thread sees this.
        self.rung.swap(true, Ordering::SeqCst);
        if let Some(thread) = self.thread.get() {
            thread.unpark();
        }
    }

    pub fn give(&self, order: Order) {
        self.order.fetch_max(order as u8, Ordering::SeqCst);
        self.ring();
    }

    pub fn order(&self) -> Order {
        [Order::Run, Order::Finish, Order::Stall, Order::Halt]
            [usize::from(self.order.load(Ordering::SeqCst))]
    }

    /// The items, until the part is ordered to halt. For a long loop that never waits.
    pub fn until_halted<I: IntoIterator>(&self, items: I) -> impl Iterator<Item = I::Item> {
        (items.into_iter()).take_while(|_| self.order() != Order::Halt)
    }

    #[inline]
    pub(super) fn is_rung(&self) -> bool {
        self.rung.load(Ordering::Relaxed)
    }

    /// Whether the bell rang since the last call.
    #[inline]
    pub(super) fn answer(&self) -> bool {
        if !self.is_rung() {
            return false;
        }
        std::hint::cold_path();
        self.rung.swap(false, Ordering::SeqCst)
    }

    /// The number of the sleep that the part is in, if nothing is on its way to end it.
    pub fn endless_nap(&self) -> Option<u64> {
        let rung = self.rung.load(Ordering::SeqCst);
        Some(self.naps.load(Ordering::SeqCst)).filter(|naps| naps % 2 == 1 && !rung)
    }

    /// Sleeps until the bell rings, and for `longest` at most. It may return early.
    pub(super) fn sleep(&self, longest: Option<Duration>) {
        self.thread.get_or_init(thread::current);
        match longest {
            _ if self.rung.fetch_or(false, Ordering::SeqCst) => {}
            Some(longest) => thread::park_timeout(longest),
            None => {
                self.naps.fetch_add(1, Ordering::SeqCst);
                thread::park();
                self.naps.fetch_add(1, Ordering::SeqCst);
            }
        }
    }
}
