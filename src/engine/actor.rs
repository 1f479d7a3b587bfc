//! An actor's logic: a state machine with no channel or clock.

use std::fmt::Display;
use std::hash::Hash;
use std::rc::Rc;

use super::jobs::{Detached, Handlers};
use super::message::Reply;
use super::{BackgroundSpan, Failure, JobContext, Names, RequestId, Responder, TaskId};
use crate::value::{Delay, NEVER, Nanos};

/// A model's server. The engine owns its mailbox, service time, faults, dedupe and metrics.
///
/// Messages are hashed into the run's digest. They are displayed in logs and traces, in a few
/// words that give no secret away.
pub(crate) trait Actor: 'static {
    type Request: Clone + Hash + Display;
    type Answer: Clone + Hash + Display;

    /// The kinds of request. Each has its own metrics, under `ACTOR.KIND`.
    const KINDS: &[&str] = &["request"];

    /// Whether [`is_question`](Self::is_question) is ever true.
    const TAKES_QUESTIONS: bool = false;

    /// Whether an answer that is kept for later waits for a sync. The log names the wait after it.
    const SYNCS: bool = false;

    /// Whether it is a service: its replicas are alike, so a retry may go to any of them, and it may
    /// [spawn](Context::spawn) handlers. Its requests are counted by caller, and not by kind.
    const IS_SERVICE: bool = false;

    /// Whether it may be sent messages that get no reply.
    const TAKES_POSTS: bool = false;

    /// Which of [`KINDS`](Self::KINDS) this request is.
    fn kind(_request: &Self::Request) -> usize {
        0
    }

    /// Whether this only waits for news, as a long poll does. A question skips the mailbox and the
    /// metrics, costs no service, and is asked until it is answered, so it must be harmless to repeat.
    fn is_question(_request: &Self::Request) -> bool {
        false
    }

    /// For a service: how long this request occupies a worker, if not as the `service` key says.
    fn service_time(&self, _request: &Self::Request) -> Option<&Delay> {
        None
    }

    /// Called once, before the run begins. It cannot send yet, but may spawn jobs that do.
    fn start(&mut self, _context: &mut Context<Self::Answer>) {}

    /// Handles a request. Its responder may be answered now or kept for later.
    fn handle(
        &mut self,
        request: &Self::Request,
        responder: Responder,
        context: &mut Context<Self::Answer>,
    );

    /// When [`on_timer`](Self::on_timer) is due. `busy` tells whether requests are in the mailbox
    /// or in service.
    fn timer(&self, _busy: bool) -> Nanos {
        NEVER
    }

    fn on_timer(&mut self, _context: &mut Context<Self::Answer>) {}

    /// The work that the timer will end, if a trace should show it.
    fn background(&self) -> Option<BackgroundSpan> {
        None
    }

    /// Forgets what a crash destroys, and hands every kept responder to [`Context::fail`].
    fn crash(&mut self, context: &mut Context<Self::Answer>);

    /// Whether the effect behind this answer survived the crash, so that a repeat of its request
    /// must get the same answer again.
    fn remembers(&self, _request: RequestId, _answer: &Self::Answer) -> bool {
        false
    }
}

/// An actor's view of the world while it handles something. `T` is its kind of answer.
pub(crate) struct Context<'a, T> {
    pub(super) id: TaskId,
    pub(super) now: Nanos,
    pub(super) names: &'a Names,
    pub(super) reply: &'a mut dyn FnMut(Responder, Reply<T>),
    /// Only a service has any.
    pub(super) handlers: Option<&'a mut Handlers<T>>,
}

impl<T> Context<'_, T> {
    pub fn now(&self) -> Nanos {
        self.now
    }

    pub fn names(&self) -> &Names {
        self.names
    }

    /// The actor's own.
    pub fn name(&self) -> impl Display {
        self.names.name(self.id)
    }

    /// Sends an answer on its way. It never blocks.
    #[inline]
    pub fn answer(&mut self, responder: Responder, answer: T) {
        (self.reply)(responder, Ok(answer));
    }

    /// Tells the responder's client that the actor crashed.
    pub fn fail(&mut self, responder: Responder) {
        (self.reply)(responder, Err(Failure::Crashed));
    }

    /// Answers with an error, which the caller may retry.
    pub fn error(&mut self, responder: Responder) {
        (self.reply)(responder, Err(Failure::Errored));
    }

    /// For a service that has jobs of its own, or answers from anywhere.
    pub fn detached(&mut self) -> Rc<Detached<T>> {
        Rc::clone(self.handlers().detached())
    }

    fn handlers(&mut self) -> &mut Handlers<T> {
        self.handlers.as_mut().expect("only a service has handlers")
    }

    /// Has a service go on with a request in an `async` handler. Its answer is sent, or without one
    /// an error. A `blocking` handler keeps the request's worker until then.
    #[inline]
    pub fn spawn<F: Future<Output = Option<T>> + 'static>(
        &mut self,
        responder: Responder,
        blocking: bool,
        handler: impl FnOnce(JobContext) -> F,
    ) {
        self.handlers().spawn(responder, blocking, handler);
    }
}
