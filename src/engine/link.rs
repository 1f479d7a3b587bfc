//! The channels between threads. Messages cross in batches, so that threads meet once for many requests.
//!
//! Batches travel with their types erased, each with the number of its type, so that whoever connects
//! the threads need not know the models.

use std::any::Any;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};

use super::{Stopwatch, ThreadHandle};
use crate::value::Nanos;

/// A batch of any model's messages.
pub(crate) trait AnyBatch: Any + Send {
    /// The batch's bytes, in pieces of at most `most`. A piece that cannot be written in that room is empty, so
    /// that its receiver fails the run.
    #[cfg_attr(not(feature = "nats"), allow(dead_code))]
    fn encode(self: Box<Self>, most: usize) -> Vec<Vec<u8>>;
}

/// A batch as it reaches a thread.
pub(crate) enum ErasedBatch {
    Local(Box<dyn AnyBatch>),
    /// From another process, at this time.
    #[cfg_attr(not(feature = "nats"), allow(dead_code))]
    Encoded(Vec<u8>, Nanos),
}

impl ErasedBatch {
    /// As [`AnyBatch::encode`].
    #[cfg(feature = "nats")]
    pub fn encode(self, most: usize) -> Vec<Vec<u8>> {
        match self {
            Self::Local(batch) => batch.encode(most),
            Self::Encoded(bytes, _) => vec![bytes],
        }
    }
}

/// Takes a batch, with the number of its type, to one thread. It never blocks.
pub(crate) type BatchSender = Arc<dyn Fn(usize, ErasedBatch) + Send + Sync>;

pub(super) type Inbox = UnboundedReceiver<(usize, ErasedBatch)>;

/// How many batches each thread of this process has yet to read. It has no counts for a run on workers.
///
/// A caller does not wait for the requests that a quorum has canceled, so a thread can send faster than
/// another serves. It is slowed down then, or the backlog would grow without bound.
#[derive(Clone, Default)]
pub(super) struct UnreadBatches(Arc<[AtomicU64]>);

impl UnreadBatches {
    /// The backlog that is always allowed, and for how many of the run's clients one more batch is.
    const ALLOWED: u64 = 64;
    const CLIENTS_PER_BATCH: u64 = 32;
    const DELAY: Duration = Duration::from_millis(1);

    /// Counts a batch for a thread, and waits a little if that thread is far behind.
    pub fn add(&self, thread: usize, clients: u64) {
        let unread = self.0.get(thread).map(|count| count.fetch_add(1, Relaxed));
        if unread > Some(Self::ALLOWED + clients / Self::CLIENTS_PER_BATCH) {
            std::thread::sleep(Self::DELAY);
        }
    }

    pub fn remove(&self, thread: usize) {
        if let Some(count) = self.0.get(thread) {
            count.fetch_sub(1, Relaxed);
        }
    }
}

/// One thread of a run, with its ways to and from all threads.
pub(crate) struct Endpoint {
    pub handle: ThreadHandle,
    /// A sender for each thread of the run.
    pub senders: Arc<[BatchSender]>,
    pub(super) inbox: Inbox,
    pub(super) unread: UnreadBatches,
}

impl Endpoint {
    /// Creates an endpoint that has no `senders` yet, and the sender that reaches it.
    pub fn new(handle: ThreadHandle) -> (Self, BatchSender) {
        let (sender, inbox) = unbounded_channel();
        let signal = Arc::clone(&handle.signal);
        let sender = move |channel, batch| {
            // A thread that has ended has no client left to miss this.
            let _ = sender.send((channel, batch));
            signal.notify();
        };
        let endpoint = Self {
            handle,
            senders: Arc::default(),
            inbox,
            unread: UnreadBatches::default(),
        };
        (endpoint, Arc::new(sender))
    }

    /// All the threads of a run that stays in this process.
    pub fn mesh(threads: usize, stopwatch: Option<&Stopwatch>) -> Vec<Self> {
        let handles =
            (0..threads).map(|index| ThreadHandle::new(index, threads, stopwatch.cloned()));
        let (mut endpoints, senders): (Vec<_>, Vec<_>) = handles.map(Self::new).unzip();
        let senders: Arc<[_]> = senders.into();
        let unread = UnreadBatches((0..threads).map(|_| AtomicU64::new(0)).collect());
        for endpoint in &mut endpoints {
            endpoint.unread = unread.clone();
            endpoint.senders = Arc::clone(&senders);
        }
        endpoints
    }
}
