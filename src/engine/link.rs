//! Messages between parts. They cross in batches, so that threads meet once for many requests.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, channel};

use super::message::{Envelope, Reply, Wait};
use super::{Actor, Bell};

/// A batch this large leaves at once, so that the other part can work while this one goes on.
const FULL: usize = 128;

/// What one part has for another.
pub(crate) struct Batch<A: Actor> {
    /// Each with the index of its actor.
    pub requests: Vec<(u16, Envelope<A::Request>)>,
    pub replies: Vec<(Wait, Reply<A::Answer>)>,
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

/// The way into a part. It never blocks.
pub(crate) type Door<A> = Arc<dyn Fn(Batch<A>) + Send + Sync>;

/// One part's connection to all parts.
pub(crate) struct Link<A: Actor> {
    inbox: Receiver<Batch<A>>,
    doors: Arc<[Door<A>]>,
    outboxes: Vec<Batch<A>>,
    has_outgoing: bool,
}

impl<A: Actor<Request: Send, Answer: Send>> Link<A> {
    /// A link for each of the parts that these bells belong to.
    pub fn mesh(bells: &[Arc<Bell>]) -> Vec<Self> {
        let (doors, inboxes): (Vec<_>, Vec<_>) = bells.iter().map(Self::entrance).unzip();
        let doors: Arc<[Door<A>]> = doors.into();
        inboxes
            .into_iter()
            .map(|inbox| Self::new(inbox, Arc::clone(&doors)))
            .collect()
    }

    /// The door of the part with this bell, and the inbox that it leads to.
    pub fn entrance(bell: &Arc<Bell>) -> (Door<A>, Receiver<Batch<A>>) {
        let (sender, inbox) = channel();
        let bell = Arc::clone(bell);
        let door = move |batch| {
            // A part that has ended has no client left to miss this.
            let _ = sender.send(batch);
            bell.ring();
        };
        (Arc::new(door), inbox)
    }

    /// `doors` has one for each part of the run.
    pub fn new(inbox: Receiver<Batch<A>>, doors: Arc<[Door<A>]>) -> Self {
        let outboxes = doors.iter().map(|_| Batch::default()).collect();
        Self {
            inbox,
            doors,
            outboxes,
            has_outgoing: false,
        }
    }
}

impl<A: Actor> Link<A> {
    /// Adds to the batch for `part`. Returns whether a [`flush`](Self::flush) must now be arranged.
    #[inline(always)]
    pub(super) fn push(&mut self, part: usize, add: impl FnOnce(&mut Batch<A>)) -> bool {
        add(&mut self.outboxes[part]);
        if self.outboxes[part].len() >= FULL {
            self.dispatch(part);
        }
        !std::mem::replace(&mut self.has_outgoing, true)
    }

    pub(super) fn flush(&mut self) {
        if std::mem::take(&mut self.has_outgoing) {
            (0..self.doors.len()).for_each(|part| self.dispatch(part));
        }
    }

    pub(super) fn receive(&self) -> Option<Batch<A>> {
        self.inbox.try_recv().ok()
    }

    #[inline(never)]
    fn dispatch(&mut self, part: usize) {
        let outbox = &mut self.outboxes[part];
        if outbox.len() > 0 {
            self.doors[part](outbox.take());
        }
    }
}
