//! What a server tells the log and the observer.

use super::Server;
use crate::engine::message::Envelope;
use crate::engine::{Behavior, Content, Event, ServiceSpan, Transit, note};
use crate::value::Nanos;

impl<A: Behavior> Server<A> {
    #[cold]
    pub(super) fn tell_arrival(&self, envelope: &Envelope<A::Request>, transit: Transit) {
        let what = if transit.is_copy {
            "receives a copy"
        } else {
            "receives"
        };
        note!(debug, self.outbox => self.responder(envelope), "{what}: {}", envelope.request);
        self.show_request(envelope, transit);
    }

    /// Tells of a request that is dealt with as it arrives.
    #[cold]
    pub(super) fn tell_at_once(&self, envelope: &Envelope<A::Request>, is_served: bool) {
        let now = self.outbox.now;
        self.tell_arrival(envelope, Transit::since(envelope.arrived));
        if is_served {
            self.show_service(envelope, now, now);
        }
    }

    #[cold]
    pub(super) fn lose(&self, envelope: &Envelope<A::Request>, transit: Transit) {
        self.discard(envelope, "is lost");
        self.show_request(envelope, transit.lost());
    }

    #[cold]
    pub(super) fn discard(&self, envelope: &Envelope<A::Request>, why: &str) {
        note!(debug, self.outbox => self.responder(envelope), "the request {why}");
    }

    #[cold]
    pub(super) fn ignore_outdated(&self, envelope: &Envelope<A::Request>) {
        self.discard(envelope, "is outdated");
        self.show(self.outbox.now, Event::Ignores(envelope.from.as_attempt()));
    }

    #[cold]
    pub(super) fn show_service(&self, envelope: &Envelope<A::Request>, began: Nanos, ended: Nanos) {
        self.show_span(envelope, Some(began), ended, false);
    }

    pub(super) fn show(&self, at: Nanos, event: Event<'_>) {
        self.thread.show(self.outbox.id, at, event);
    }

    fn show_request(&self, envelope: &Envelope<A::Request>, transit: Transit) {
        let content = Content::Request(&envelope.request);
        let event = Event::Message(envelope.from.as_attempt(), transit, content);
        self.show(envelope.arrived, event);
    }

    /// `cut` tells that a crash dropped the request.
    pub(super) fn show_span(
        &self,
        envelope: &Envelope<A::Request>,
        began: Option<Nanos>,
        at: Nanos,
        cut: bool,
    ) {
        let span = ServiceSpan {
            arrived: envelope.arrived,
            began,
            handled: self.outbox.is_service.then_some(self.outbox.now),
            cut,
        };
        let event = Event::Served(envelope.from.as_attempt(), span, &envelope.request);
        self.show(at, event);
    }
}
