//! What one thread's core tells another's. It is plain data, so it can cross between processes too.

use serde::{Deserialize, Serialize};

use super::keys::{CallKey, GroupKey, RequestKey, SiteKey};
use crate::engine::{Attempt, Failure, RequestId};
use crate::value::Nanos;

/// A message as it leaves, with the key of its content.
pub(crate) enum RemoteMessage {
    Request(RemoteRequest, CallKey),
    Reply(RemoteReply, RequestKey),
    Notice(Notice),
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct RemoteRequest {
    pub attempt: Attempt,
    /// The attempt's key on its caller's thread.
    pub key: RequestKey,
    pub site: SiteKey,
    /// The replica's number in its group.
    pub replica: u16,
    pub kind: Option<u16>,
    pub wants_reply: bool,
    pub sent: Nanos,
    pub times_out: Nanos,
    pub deadline: Nanos,
    pub priority: i16,
}

/// Finds an attempt on its caller's thread. The key may have been used again since, which the id and
/// the number tell.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct ReturnAddress {
    pub key: RequestKey,
    pub number: u32,
    pub id: RequestId,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct RemoteReply {
    pub to: ReturnAddress,
    pub failure: Option<Failure>,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) enum Notice {
    /// A service has answered an attempt whose service `began` then. Only the caller's thread can tell
    /// whether that work was wasted.
    Answered {
        to: ReturnAddress,
        group: GroupKey,
        began: Nanos,
    },
    /// No more attempts of this call will come, so dedupe can forget it.
    CallEnded(RequestId),
}
