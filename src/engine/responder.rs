//! The duty to answer one request.

use super::message::ReplyTo;
use super::{RequestId, TaskId};
use crate::value::Nanos;

#[derive(Debug)]
#[must_use = "a client waits for this answer"]
pub(crate) struct Responder {
    pub(super) from: ReplyTo,
    pub(super) arrived: Nanos,
    /// When its service began, and how long that took.
    pub(super) began: Nanos,
    pub(super) service: Nanos,
    pub(super) handled: Nanos,
    pub(super) deadline: Nanos,
}

impl Responder {
    pub fn id(&self) -> RequestId {
        self.from.id
    }

    /// The client whose visit led to the request.
    pub fn origin(&self) -> TaskId {
        self.from.origin
    }

    pub fn attempt(&self) -> u32 {
        self.from.attempt
    }

    /// Whether the same client sent this one after `other`. The network may reorder them.
    pub fn is_newer_than(&self, other: &Self) -> bool {
        self.from.is_newer_than(&other.from)
    }
}
