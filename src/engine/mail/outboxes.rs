//! The messages that wait to leave for other threads, so that they cross in batches.

use std::cell::RefCell;

use super::batch::Batch;
use crate::engine::Engine;

/// A batch this large leaves at once, so that the other thread can work while this one goes on.
const FULL_BATCH: usize = 128;

/// One batch for each thread of the run.
pub(super) struct Outboxes<Q, R>(RefCell<Vec<Batch<Q, R>>>);

impl<Q, R> Outboxes<Q, R> {
    pub fn new(engine: &Engine) -> Self {
        let outbox = |_| Batch::new(engine.handle.index as u16);
        Self(RefCell::new(engine.senders.iter().map(outbox).collect()))
    }

    /// Has `add` put a message into a thread's batch, and gives that to `send` if it is then full.
    #[inline]
    pub fn add(
        &self,
        thread: u16,
        add: impl FnOnce(&mut Batch<Q, R>),
        send: impl FnOnce(usize, Batch<Q, R>),
    ) {
        let outbox = &mut self.0.borrow_mut()[usize::from(thread)];
        add(outbox);
        if outbox.len() >= FULL_BATCH {
            std::hint::cold_path();
            send(thread.into(), outbox.take_from(0));
        }
    }

    /// Gives `send` each batch that is not empty, with its thread.
    pub fn flush(&self, send: impl Fn(usize, Batch<Q, R>)) {
        for (thread, outbox) in self.0.borrow_mut().iter_mut().enumerate() {
            if outbox.len() > 0 {
                send(thread, outbox.take_from(0));
            }
        }
    }
}
