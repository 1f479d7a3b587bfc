//! The way back to a caller.

use std::fmt;
use std::rc::Rc;

use super::values::Message;
use crate::engine::{
    self, Answering, Attempt, Effects, LogSource, LogStamp, RequestId, ResponderKey,
};

/// Answers one request with a `T`.
///
/// If it is dropped instead, the caller hears nothing, unless a crash dropped it. A reply to a message
/// that was only [sent](super::Task::send) goes nowhere.
pub struct Responder<T> {
    request: ResponderKey,
    /// `None` once it has replied.
    actor: Option<Rc<Effects<Message<T>>>>,
}

impl<T> Responder<T> {
    #[inline(always)]
    pub(super) fn new(request: ResponderKey, actor: &Rc<Effects<Message<T>>>) -> Self {
        Self {
            request,
            actor: Some(Rc::clone(actor)),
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
        Answering::attempt(self).request
    }

    /// Which attempt at the request this is, from 1.
    pub fn attempt(&self) -> u32 {
        Answering::attempt(self).number
    }

    /// The caller's number in its group or crowd.
    pub fn caller(&self) -> usize {
        self.id().client.index() as usize
    }

    #[inline(always)]
    fn actor(&self) -> &Effects<Message<T>> {
        self.actor.as_ref().expect("replying uses a responder up")
    }

    #[inline(always)]
    fn end(mut self, reply: Result<Message<T>, engine::Failure>) {
        if let Some(actor) = self.actor.take() {
            actor.reply(self.request, reply);
        }
    }
}

impl<T> Drop for Responder<T> {
    #[inline(always)]
    fn drop(&mut self) {
        if let Some(actor) = self.actor.take() {
            actor.abandon(self.request);
        }
    }
}

impl<T> LogSource for Responder<T> {
    #[inline(always)]
    fn log_stamp(&self) -> LogStamp<'_> {
        self.actor().log_stamp()
    }
}

impl<T> Answering for Responder<T> {
    #[inline(always)]
    fn attempt(&self) -> Attempt {
        self.actor().responder(self.request).attempt()
    }
}

impl<T> fmt::Debug for Responder<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Responder").finish_non_exhaustive()
    }
}
