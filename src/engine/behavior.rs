//! An actor as its server sees it: a state machine with no channel or clock.

use std::fmt::Display;
use std::hash::Hash;

use super::{RandomStream, RequestId, ResponderKey};
use crate::value::Nanos;

/// What an actor does. The engine owns its mailbox, service time, faults, dedupe and metrics.
///
/// It replies and starts jobs through its [`Effects`](super::Effects). Messages are hashed into the
/// run's digest, and displayed in logs and traces.
pub(crate) trait Behavior: 'static {
    type Request: Clone + Hash + Display;
    type Answer: Clone + Hash + Display;

    /// The kinds of request. Each has its own metrics, under `ACTOR.KIND`.
    const KINDS: &[&str];

    /// Which of [`KINDS`](Self::KINDS) this request is, if there are any.
    fn kind(request: &Self::Request) -> usize;

    /// Whether this only waits for news. It then skips the mailbox and the metrics, costs no service,
    /// and is sent again until it is answered: to a service, for about an hour.
    fn is_long_poll(request: &Self::Request) -> bool;

    /// How long this request occupies a worker, if not as the `service` key says.
    fn service_time(&self, request: &Self::Request, random: &mut RandomStream) -> Option<Nanos>;

    /// Called when the run begins, and when each crash has ended.
    fn start(&mut self);

    /// Handles a request. Its responder may be answered now or kept for later.
    fn handle(&mut self, request: &Self::Request, responder: ResponderKey);

    /// When [`on_timer`](Self::on_timer) is due. `is_busy` tells whether any request waits or has a
    /// worker.
    fn timer(&self, is_busy: impl FnOnce() -> bool) -> Nanos;

    /// Sets off the first timer that is due by this time.
    fn on_timer(&mut self, at: Nanos, is_busy: bool);

    /// Forgets what a crash at this time destroys, with every responder that it has kept.
    fn crash(&mut self, at: Nanos);

    /// Whether the effect behind this answer survived the crash, so that a repeat of its request
    /// must get the same answer again.
    fn remembers(&self, request: RequestId, answer: &Self::Answer) -> bool;
}
