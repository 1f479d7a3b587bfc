//! Messages between threads. They cross in batches, so that threads meet once for many requests.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, channel};

use super::message::{Envelope, Reply, SlotKey};
use super::{Actor, Signal};

/// A batch this large leaves at once, so that the other thread can work while this one goes on.
const FULL: usize = 128;

/// What one thread has for another.
pub(crate) struct Batch<A: Actor> {
    /// Each with the index of its actor.
    pub requests: Vec<(u16, Envelope<A::Request>)>,
    pub replies: Vec<(SlotKey, Reply<A::Answer>)>,
}

impl<A: Actor> Default for Batch<A> {
    fn default() -> Self {
        Self {
            requests: Vec::new(),
            replies: Vec::new(),
        }
    }
}

impl<A: Actor> Batch<A> {
    fn len(&self) -> usize {
        self.requests.len() + self.replies.len()
    }

    /// Moves the messages out, and keeps the room.
    ///
    /// Memory that another core has read is slow to write, and between tokio's atomic operations
    /// each line of it is waited for in full. One copy at the end waits for all at once.
    fn take(&mut self) -> Self {
        let mut moved = Self::default();
        moved.requests.append(&mut self.requests);
        moved.replies.append(&mut self.replies);
        moved
    }
}

/// The way into a thread. It never blocks.
pub(crate) type BatchSender<A> = Arc<dyn Fn(Batch<A>) + Send + Sync>;

/// One thread's connection to all threads.
pub(crate) struct BatchChannel<A: Actor> {
    inbox: Receiver<Batch<A>>,
    senders: Arc<[BatchSender<A>]>,
    outboxes: Vec<Batch<A>>,
    has_outgoing: bool,
}

impl<A: Actor<Request: Send, Answer: Send>> BatchChannel<A> {
    /// A link for each of the threads that these bells belong to.
    pub fn mesh(signals: &[Arc<Signal>]) -> Vec<Self> {
        let (senders, inboxes): (Vec<_>, Vec<_>) = signals.iter().map(Self::entrance).unzip();
        let senders: Arc<[BatchSender<A>]> = senders.into();
        inboxes
            .into_iter()
            .map(|inbox| Self::new(inbox, Arc::clone(&senders)))
            .collect()
    }

    /// The sender of the thread with this signal, and the inbox that it leads to.
    pub fn entrance(signal: &Arc<Signal>) -> (BatchSender<A>, Receiver<Batch<A>>) {
        let (sender, inbox) = channel();
        let signal = Arc::clone(signal);
        let sender = move |batch| {
            // A thread that has ended has no client left to miss this.
            let _ = sender.send(batch);
            signal.notify();
        };
        (Arc::new(sender), inbox)
    }

    /// `doors` has one for each thread of the run.
    pub fn new(inbox: Receiver<Batch<A>>, senders: Arc<[BatchSender<A>]>) -> Self {
        let outboxes = senders.iter().map(|_| Batch::default()).collect();
        Self {
            inbox,
            senders,
            outboxes,
            has_outgoing: false,
        }
    }
}

impl<A: Actor> BatchChannel<A> {
    /// Adds to the batch for `thread`. Returns whether a [`flush`](Self::flush) must now be arranged.
    #[inline(always)]
    pub(super) fn push(&mut self, thread: usize, add: impl FnOnce(&mut Batch<A>)) -> bool {
        add(&mut self.outboxes[thread]);
        if self.outboxes[thread].len() >= FULL {
            self.dispatch(thread);
        }
        !std::mem::replace(&mut self.has_outgoing, true)
    }

    pub(super) fn flush(&mut self) {
        if std::mem::take(&mut self.has_outgoing) {
            (0..self.senders.len()).for_each(|thread| self.dispatch(thread));
        }
    }

    pub(super) fn receive(&self) -> Option<Batch<A>> {
        self.inbox.try_recv().ok()
    }

    #[inline(never)]
    fn dispatch(&mut self, thread: usize) {
        let outbox = &mut self.outboxes[thread];
        if outbox.len() > 0 {
            self.senders[thread](outbox.take());
        }
    }
}
