//! How requests and their attempts are named, and why they fail.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::TaskId;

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
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Attempt {
    pub request: RequestId,
    /// Counts from 1.
    pub number: u32,
    /// The client whose visit led to it.
    pub origin: TaskId,
}

/// Why a request got no answer.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, thiserror::Error)]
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
    #[error("rejected: it is over the rate limit")]
    RateLimited,
    #[error("not sent: no connection of the pool became free")]
    NoConnection,
}

pub(crate) type Reply<T> = Result<T, Failure>;
