//! What it takes to answer one request.

use super::message::ReplyTo;
use super::{Attempt, RequestId};
use crate::value::Nanos;

#[derive(Debug, Clone, Copy)]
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
    #[inline]
    pub fn id(&self) -> RequestId {
        self.from.id
    }

    pub fn attempt(&self) -> Attempt {
        self.from.as_attempt()
    }
}
