//! How other threads get the attention of a part.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU8, Ordering};
use std::thread::{self, Thread};
use std::time::Duration;

/// What a part is to do. A later order overrides an earlier one, never the reverse.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Order {
    Run,
    /// Every part's clients are done: let the actors settle, then end.
    Finish,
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
}

impl Bell {
    pub fn ring(&self) {
        self.rung.store(true, Ordering::SeqCst);
        if let Some(thread) = self.thread.get() {
            thread.unpark();
        }
    }

    pub fn give(&self, order: Order) {
        self.order.fetch_max(order as u8, Ordering::SeqCst);
        self.ring();
    }

    pub fn order(&self) -> Order {
        [Order::Run, Order::Finish, Order::Halt][usize::from(self.order.load(Ordering::SeqCst))]
    }

    /// Whether the bell rang since the last call.
    #[inline]
    pub(super) fn answer(&self) -> bool {
        self.rung.load(Ordering::Relaxed) && self.rung.swap(false, Ordering::SeqCst)
    }

    /// Sleeps until the bell rings, and for `longest` at most. It may return early.
    pub(super) fn sleep(&self, longest: Duration) {
        self.thread.get_or_init(thread::current);
        if !self.rung.load(Ordering::SeqCst) {
            thread::park_timeout(longest);
        }
    }
}
