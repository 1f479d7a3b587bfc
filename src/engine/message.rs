//! Requests and replies as they travel: plain data that can be copied or sent to another process.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::TaskId;
use crate::value::Nanos;

/// Names a request however often it is sent, be that by retries, hedges or the network's copies.
///
/// Of two requests from one caller, the later is the greater.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct RequestId {
    pub(crate) client: TaskId,
    /// Counts the client's requests, from 1.
    pub(crate) number: u64,
}

impl fmt::Debug for RequestId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "request {} of caller {}",
            self.number,
            self.client.index()
        )
    }
}

/// One sending of a request.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Attempt {
    pub request: RequestId,
    /// Counts from 1.
    pub number: u32,
    /// The client whose visit led to it.
    pub origin: TaskId,
}

/// One attempt at a request, and the way back to its client.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct ReplyTo {
    pub id: RequestId,
    /// The client whose visit led to this request. Unless an actor sent it, that is its sender.
    pub origin: TaskId,
    /// Counts from 1.
    pub attempt: u32,
    pub thread: u16,
    pub key: SlotKey,
    pub flags: RequestFlags,
}

/// Bits rather than `bool`s. An enum around a message would keep its tag in one of those, and the message
/// would then be moved in pieces at odd offsets, which stalls the processor.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct RequestFlags(u16);

impl RequestFlags {
    const REPEATABLE: u16 = 1;
    const LONG_POLL: u16 = 2;

    #[inline]
    pub fn new(is_repeatable: bool, is_long_poll: bool) -> Self {
        Self(
            (u16::from(is_repeatable) * Self::REPEATABLE)
                | (u16::from(is_long_poll) * Self::LONG_POLL),
        )
    }

    /// Whether the request may come again. If not, nobody need remember its answer.
    #[inline]
    pub fn is_repeatable(self) -> bool {
        self.0 & Self::REPEATABLE != 0
    }

    #[inline]
    pub fn is_long_poll(self) -> bool {
        self.0 & Self::LONG_POLL != 0
    }
}

/// All that a reply needs of a [`ReplyTo`] once it is on its client's thread.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct SlotKey {
    /// The client's slot at its thread's router. A later client may take it over.
    pub slot: u32,
    /// Rises with each attempt on that slot, by all its clients.
    pub stamp: u32,
}

impl SlotKey {
    /// That of a message whose sender wants no reply.
    pub const NONE: Self = Self {
        slot: u32::MAX,
        stamp: 0,
    };
}

impl ReplyTo {
    pub fn as_attempt(&self) -> Attempt {
        Attempt {
            request: self.id,
            number: self.attempt,
            origin: self.origin,
        }
    }

    /// Whether this attempt was sent after another on the same slot.
    pub fn is_newer_than(&self, other: &Self) -> bool {
        self.key.stamp.wrapping_sub(other.key.stamp).cast_signed() > 0
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Envelope<R> {
    pub from: ReplyTo,
    pub request: R,
    /// When it reached the actor, or would have on a perfect network.
    pub arrived: Nanos,
    /// When the client stops waiting for this attempt.
    pub times_out: Nanos,
    /// When the whole call is of no more use, and with it all calls that it leads to.
    pub deadline: Nanos,
}

/// Why a request got no answer.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, thiserror::Error)]
#[repr(u64)] // A whole word, so that a reply is moved in words rather than at odd offsets.
pub(crate) enum Failure {
    #[error("timed out")]
    TimedOut,
    #[error("rejected: the mailbox is full")]
    Rejected,
    #[error("failed: the actor crashed")]
    Crashed,
    #[error("rejected: it waited too long")]
    WaitedTooLong,
    #[error("skipped: its deadline has passed")]
    Expired,
    #[error("answered with an error")]
    Errored,
    #[error("not sent: the breaker is open")]
    ShortCircuited,
}

pub(crate) type Reply<T> = Result<T, Failure>;
