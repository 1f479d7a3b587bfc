//! Messages between threads. They cross in batches, so that threads meet once for many requests.
//!
//! Each sharded actor has a channel of its own, by number. Batches travel with their types erased,
//! so that whoever connects the threads need not know the models.

use std::any::Any;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::message::{Envelope, Reply, SlotKey};
use super::{Stopwatch, ThreadHandle};
use crate::value::{NEVER, Nanos};

/// A batch this large leaves at once, so that the other thread can work while this one goes on.
const FULL: usize = 128;

/// A request or an answer that can reach another thread, or another process.
pub(crate) trait Portable: Serialize + DeserializeOwned + Send + 'static {}

impl<T: Serialize + DeserializeOwned + Send + 'static> Portable for T {}

/// What one thread has for another: requests of the kind `Q`, and replies of the kind `R`.
#[derive(Serialize, Deserialize)]
pub(super) struct Batch<Q, R> {
    /// Each with its shard.
    pub requests: Vec<(u16, Envelope<Q>)>,
    pub replies: Vec<(SlotKey, Reply<R>)>,
    /// The attempts that a service has answered, each with when its service began.
    pub served: Vec<(SlotKey, Nanos)>,
}

impl<Q, R> Batch<Q, R> {
    fn new() -> Self {
        Self {
            requests: Vec::new(),
            replies: Vec::new(),
            served: Vec::new(),
        }
    }

    fn len(&self) -> usize {
        self.requests.len() + self.replies.len() + self.served.len()
    }

    /// Moves the messages out, and keeps the room.
    ///
    /// Memory that another core has read is slow to write, and between tokio's atomic operations
    /// each line of it is waited for in full. One copy at the end waits for all at once.
    fn take(&mut self) -> Self {
        let mut moved = Self::new();
        moved.requests.append(&mut self.requests);
        moved.replies.append(&mut self.replies);
        moved.served.append(&mut self.served);
        moved
    }

    /// Moves requests onto this process's clock, as of `now`. They keep their spacing, and the time
    /// that they had left.
    fn rebase(mut self, now: Nanos) -> Self {
        let sent = self.requests.iter().map(|(_, it)| it.arrived).max();
        let sent = sent.unwrap_or_default();
        for (_, envelope) in &mut self.requests {
            for time in [&mut envelope.times_out, &mut envelope.deadline] {
                if *time != NEVER {
                    *time = now.saturating_add(time.saturating_sub(sent));
                }
            }
            envelope.arrived = now.saturating_sub(sent - envelope.arrived);
        }
        self
    }
}

/// A batch of any model's messages.
pub(crate) trait AnyBatch: Any + Send {
    /// Its bytes, in pieces of at most `most`. A piece that cannot be written in that room is empty, so
    /// that its receiver fails the run.
    #[cfg_attr(not(feature = "nats"), allow(dead_code))]
    fn encode(self: Box<Self>, most: usize) -> Vec<Vec<u8>>;
}

impl<Q: Portable, R: Portable> AnyBatch for Batch<Q, R> {
    fn encode(mut self: Box<Self>, most: usize) -> Vec<Vec<u8>> {
        let bytes = postcard::to_stdvec(&self).unwrap_or_default();
        if bytes.len() <= most {
            return vec![bytes];
        } else if self.len() == 1 {
            return vec![Vec::new()];
        }
        // These go first, since each must be judged before its reply ends the wait.
        if self.served.len() < self.len() && !self.served.is_empty() {
            let mut first = Box::new(Self::new());
            first.served = std::mem::take(&mut self.served);
            return [first.encode(most), self.encode(most)].concat();
        }
        let later = Box::new(Self {
            requests: self.requests.split_off(self.requests.len().div_ceil(2)),
            replies: self.replies.split_off(self.replies.len() / 2),
            served: self.served.split_off(self.served.len() / 2),
        });
        [self.encode(most), later.encode(most)].concat()
    }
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

    /// `None` if it cannot be read.
    fn open<Q: Portable, R: Portable>(self) -> Option<Batch<Q, R>> {
        match self {
            Self::Local(batch) => (batch as Box<dyn Any>).downcast().ok().map(|batch| *batch),
            Self::Encoded(bytes, at) => {
                Some(postcard::from_bytes::<Batch<Q, R>>(&bytes).ok()?.rebase(at))
            }
        }
    }
}

/// Takes a channel's number and a batch to one thread. It never blocks.
pub(crate) type BatchSender = Arc<dyn Fn(usize, ErasedBatch) + Send + Sync>;

/// One thread of a run, with its ways to and from all threads.
pub(crate) struct Endpoint {
    pub handle: ThreadHandle,
    /// One for each thread of the run.
    pub senders: Arc<[BatchSender]>,
    /// Those of the channels that are yet to be opened.
    inboxes: std::iter::Enumerate<std::vec::IntoIter<Receiver<ErasedBatch>>>,
}

impl Endpoint {
    /// One that has no `senders` yet, and the way to it.
    pub fn new(handle: ThreadHandle, channels: usize) -> (Self, BatchSender) {
        let (senders, inboxes): (Vec<_>, Vec<_>) = (0..channels).map(|_| mpsc::channel()).unzip();
        let signal = Arc::clone(&handle.signal);
        let sender = move |channel: usize, batch| {
            // A thread that has ended has no client left to miss this.
            let _ = senders.get(channel).map(|sender| sender.send(batch));
            signal.notify();
        };
        let endpoint = Self {
            handle,
            senders: Arc::default(),
            inboxes: inboxes.into_iter().enumerate(),
        };
        (endpoint, Arc::new(sender))
    }

    /// All the threads of a run that stays in this process.
    pub fn mesh(threads: usize, channels: usize, stopwatch: Option<&Stopwatch>) -> Vec<Self> {
        let handles =
            (0..threads).map(|index| ThreadHandle::new(index, threads, stopwatch.cloned()));
        let (mut endpoints, senders): (Vec<_>, Vec<_>) =
            handles.map(|handle| Self::new(handle, channels)).unzip();
        let senders: Arc<[_]> = senders.into();
        for endpoint in &mut endpoints {
            endpoint.senders = Arc::clone(&senders);
        }
        endpoints
    }

    /// Opens the next channel, unless this is the run's only thread.
    pub fn open<Q: Portable, R: Portable>(&mut self) -> Option<BatchChannel<Q, R>> {
        let (number, inbox) = self.inboxes.next().filter(|_| self.handle.threads > 1)?;
        Some(BatchChannel {
            number,
            inbox,
            senders: Arc::clone(&self.senders),
            outboxes: self.senders.iter().map(|_| Batch::new()).collect(),
            has_outgoing: false,
            pack: |batch| ErasedBatch::Local(Box::new(batch)),
            open: ErasedBatch::open,
        })
    }
}

/// One thread's connection to all threads, for one sharded actor.
pub(crate) struct BatchChannel<Q, R> {
    number: usize,
    inbox: Receiver<ErasedBatch>,
    senders: Arc<[BatchSender]>,
    outboxes: Vec<Batch<Q, R>>,
    has_outgoing: bool,
    // Kept as functions, so that only a sharded actor's messages must be `Portable`.
    pack: fn(Batch<Q, R>) -> ErasedBatch,
    open: fn(ErasedBatch) -> Option<Batch<Q, R>>,
}

impl<Q, R> BatchChannel<Q, R> {
    /// Adds to the batch for `thread`. Returns whether a [`flush`](Self::flush) must now be arranged.
    #[inline(always)]
    pub(super) fn push(&mut self, thread: usize, add: impl FnOnce(&mut Batch<Q, R>)) -> bool {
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

    /// The next batch that has come, which is `None` if it cannot be read.
    pub(super) fn receive(&self) -> Option<Option<Batch<Q, R>>> {
        self.inbox.try_recv().ok().map(self.open)
    }

    #[inline(never)]
    fn dispatch(&mut self, thread: usize) {
        let outbox = &mut self.outboxes[thread];
        if outbox.len() > 0 {
            self.senders[thread](self.number, (self.pack)(outbox.take()));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_large_batch_is_encoded_in_pieces_that_keep_every_message_in_order() {
        let key = SlotKey { slot: 0, stamp: 0 };
        let mut batch = Batch::<(), String>::new();
        let texts = Vec::from_iter((0..9).map(|number| number.to_string().repeat(40)));
        batch.replies = texts.iter().map(|it| (key, Ok(it.clone()))).collect();
        let pieces = Box::new(batch).encode(100);
        assert!(pieces.iter().all(|piece| piece.len() <= 100));
        let opened = pieces
            .into_iter()
            .map(|it| ErasedBatch::Encoded(it, 0).open::<(), String>());
        let replies = opened.flat_map(|batch| batch.unwrap().replies);
        assert_eq!(Vec::from_iter(replies.map(|(_, it)| it.unwrap())), texts);
    }

    #[test]
    fn what_cannot_cross_is_known_to_be_unreadable() {
        #[derive(Serialize, Deserialize)]
        #[serde(untagged)]
        enum Untagged {
            Text(String),
        }
        fn crosses<R: Portable>(reply: R) -> bool {
            let mut batch = Batch::<(), R>::new();
            batch.replies.push((SlotKey::NONE, Ok(reply)));
            let piece = Box::new(batch).encode(100).remove(0);
            ErasedBatch::Encoded(piece, 0).open::<(), R>().is_some()
        }
        assert!(crosses("short".to_owned()));
        assert!(!crosses("long".repeat(30)));
        assert!(!crosses(Untagged::Text("short".to_owned())));
    }
}
