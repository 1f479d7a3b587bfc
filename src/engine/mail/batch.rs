//! What one thread has for another: requests of the type `Q`, and replies of the type `R`.

use std::any::Any;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::engine::core::{Notice, RemoteReply, RemoteRequest};
use crate::engine::link::{AnyBatch, ErasedBatch};
use crate::value::{NEVER, Nanos};

/// A request or an answer that can reach another thread, or another process.
pub(crate) trait Portable: Serialize + DeserializeOwned + Send + 'static {}

impl<T: Serialize + DeserializeOwned + Send + 'static> Portable for T {}

/// A batch's three lists are handled in order. A call's end must come after its requests, and an answer
/// must be judged before its reply ends the wait.
#[derive(Serialize, Deserialize)]
pub(super) struct Batch<Q, R> {
    pub sender: u16,
    pub requests: Vec<Q>,
    pub notices: Vec<Notice>,
    pub replies: Vec<R>,
}

/// A batch of ordinary calls, whose requests have content of the type `Q` and replies of the type `R`.
pub(super) type CallBatch<Q, R> = Batch<(RemoteRequest, Option<Q>), (RemoteReply, Option<R>)>;

impl<Q, R> Batch<Q, R> {
    pub fn new(sender: u16) -> Self {
        Self {
            sender,
            requests: Vec::new(),
            notices: Vec::new(),
            replies: Vec::new(),
        }
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.requests.len() + self.notices.len() + self.replies.len()
    }

    /// Moves the messages out from this one on, and keeps the room.
    ///
    /// Memory that another core has read is slow to write, and between tokio's atomic operations
    /// each line of it is waited for in full. One copy at the end waits for all at once.
    pub fn take_from(&mut self, first: usize) -> Self {
        fn tail<T>(list: &mut Vec<T>, first: &mut usize) -> Vec<T> {
            let kept = list.len().min(*first);
            *first -= kept;
            list.drain(kept..).collect()
        }
        let first = &mut { first };
        Self {
            sender: self.sender,
            requests: tail(&mut self.requests, first),
            notices: tail(&mut self.notices, first),
            replies: tail(&mut self.replies, first),
        }
    }
}

impl<Q, R> CallBatch<Q, R> {
    /// Moves requests onto this process's clock, as of `now`. They keep their spacing, and the time
    /// that they had left.
    pub fn rebase(&mut self, now: Nanos) {
        let last_sent = self.requests.iter().map(|(request, _)| request.sent).max();
        let last_sent = last_sent.unwrap_or_default();
        for (request, _) in &mut self.requests {
            for time in [&mut request.times_out, &mut request.deadline] {
                if *time != NEVER {
                    *time = now.saturating_add(time.saturating_sub(last_sent));
                }
            }
            request.sent = now.saturating_sub(last_sent - request.sent);
        }
    }
}

impl<Q: Portable, R: Portable> Batch<Q, R> {
    pub fn erase(self) -> ErasedBatch {
        ErasedBatch::Local(Box::new(self))
    }

    /// `None` if it cannot be read.
    pub fn open(batch: ErasedBatch, rebase: fn(&mut Self, Nanos)) -> Option<Self> {
        match batch {
            ErasedBatch::Local(batch) => {
                (batch as Box<dyn Any>).downcast().ok().map(|batch| *batch)
            }
            ErasedBatch::Encoded(bytes, at) => {
                let mut batch = postcard::from_bytes(&bytes).ok()?;
                rebase(&mut batch, at);
                Some(batch)
            }
        }
    }
}

impl<Q: Portable, R: Portable> AnyBatch for Batch<Q, R> {
    fn encode(mut self: Box<Self>, most: usize) -> Vec<Vec<u8>> {
        let bytes = postcard::to_stdvec(&self).unwrap_or_default();
        if bytes.len() <= most {
            return vec![bytes];
        } else if self.len() == 1 {
            return vec![Vec::new()];
        }
        let later = Box::new(self.take_from(self.len() / 2));
        [self.encode(most), later.encode(most)].concat()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::core::ReturnAddress;
    use crate::engine::{RequestId, RequestKey};

    fn of_replies<R>(answers: impl IntoIterator<Item = R>) -> Box<CallBatch<(), R>> {
        let to = ReturnAddress {
            key: RequestKey::new(0),
            number: 1,
            id: RequestId::default(),
        };
        let reply = |answer| (RemoteReply { to, failure: None }, Some(answer));
        Box::new(Batch {
            replies: answers.into_iter().map(reply).collect(),
            ..Batch::new(0)
        })
    }

    #[test]
    fn a_large_batch_is_encoded_in_pieces_that_keep_every_message_in_order() {
        let texts = Vec::from_iter((0..9).map(|number| number.to_string().repeat(40)));
        let pieces = of_replies(texts.clone()).encode(100);
        assert!(pieces.iter().all(|piece| piece.len() <= 100));
        let opened = pieces.into_iter().map(|piece| {
            CallBatch::<(), String>::open(ErasedBatch::Encoded(piece, 0), Batch::rebase)
        });
        let replies = opened.flat_map(|batch| batch.unwrap().replies);
        assert_eq!(
            Vec::from_iter(replies.map(|(_, text)| text.unwrap())),
            texts
        );
    }

    #[test]
    fn what_cannot_cross_is_known_to_be_unreadable() {
        #[derive(Serialize, Deserialize)]
        #[serde(untagged)]
        enum Untagged {
            Text(String),
        }
        fn crosses<R: Portable>(reply: R) -> bool {
            let piece = of_replies([reply]).encode(100).remove(0);
            CallBatch::<(), R>::open(ErasedBatch::Encoded(piece, 0), Batch::rebase).is_some()
        }
        assert!(crosses("short".to_owned()));
        assert!(!crosses("long".repeat(30)));
        assert!(!crosses(Untagged::Text("short".to_owned())));
    }
}
