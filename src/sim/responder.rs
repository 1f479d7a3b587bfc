//! The way back to a caller.

use std::fmt;
use std::rc::Rc;

use super::values::Message;
use crate::engine::{self, Answering, Attempt, Effects, LogSource, LogStamp, RequestId};

/// Answers one request with a `T`.
///
/// If it is dropped instead, the caller hears nothing, unless a crash dropped it. A reply to a message
/// that was only [sent](super::Task::send) goes nowhere.
pub struct Responder<T> {
    /// `None` once it has replied.
    request: Option<engine::Responder>,
    actor: Rc<Effects<Message<T>>>,
}

impl<T> Responder<T> {
    #[inline(always)]
    pub(super) fn new(request: engine::Responder, actor: &Rc<Effects<Message<T>>>) -> Self {
        Self {
            request: Some(request),
            actor: Rc::clone(actor),
        }
    }

    /// Sends the reply on its way. It never waits.
    #[inline(always)]
    pub fn reply(self, reply: T) {
        self.end(Ok(Message(reply)));
    }

    /// Answers with an error. Unless the caller has `retries` left, its call fails with
    /// [`Failure::Errored`](super::Failure::Errored). A long poll does at once.
    pub fn fail(self) {
        self.end(Err(engine::Failure::Errored));
    }

    /// Names the request. Its retries and copies have the same id.
    #[inline]
    pub fn id(&self) -> RequestId {
        self.request().id()
    }

    /// Which attempt at the request this is, from 1.
    pub fn attempt(&self) -> u32 {
        self.request().attempt().number
    }

    /// The caller's number in its group or crowd.
    pub fn caller(&self) -> usize {
        self.id().client.index() as usize
    }

    #[inline(always)]
    fn end(mut self, reply: Result<Message<T>, engine::Failure>) {
        if let Some(request) = self.request.take() {
            self.actor.reply(request, reply);
        }
    }

    #[inline(always)]
    fn request(&self) -> &engine::Responder {
        self.request.as_ref().expect("replying uses a responder up")
    }
}

impl<T> Drop for Responder<T> {
    #[inline(always)]
    fn drop(&mut self) {
        if let Some(request) = self.request.take() {
            self.actor.abandon(request);
        }
    }
}

impl<T> LogSource for Responder<T> {
    #[inline(always)]
    fn log_stamp(&self) -> LogStamp<'_> {
        self.actor.log_stamp()
    }
}

impl<T> Answering for Responder<T> {
    #[inline(always)]
    fn attempt(&self) -> Attempt {
        self.request().attempt()
    }
}

impl<T> fmt::Debug for Responder<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Responder").finish_non_exhaustive()
    }
}
