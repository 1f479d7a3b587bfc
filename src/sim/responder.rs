//! The way back to a caller.

use std::fmt;
use std::rc::Rc;

use super::values::Message;
use crate::system::{self, Detached};

/// Answers one request with a `T`.
///
/// If it is dropped instead, the caller hears nothing, unless a crash dropped it. A reply to a message
/// that was only [sent](super::Task::send) goes nowhere.
pub struct Responder<T> {
    /// `None` once it has replied.
    request: Option<system::Responder>,
    actor: Rc<Detached<Message<T>>>,
}

impl<T> Responder<T> {
    pub(super) fn new(request: system::Responder, actor: &Rc<Detached<Message<T>>>) -> Self {
        Self {
            request: Some(request),
            actor: Rc::clone(actor),
        }
    }

    /// Sends the reply on its way. It never waits.
    pub fn reply(mut self, reply: T) {
        if let Some(request) = self.request.take() {
            self.actor.answer(request, Message(reply));
        }
    }
}

impl<T> Drop for Responder<T> {
    fn drop(&mut self) {
        if let Some(request) = self.request.take() {
            self.actor.abandon(request);
        }
    }
}

impl<T> fmt::Debug for Responder<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Responder").finish_non_exhaustive()
    }
}
