//! What the core tells the log and the observer. None of it changes a run.

use std::fmt::Display;

use super::Core;
use super::faults::Edge;
use super::keys::{CallKey, ReplicaKey, RequestKey, TaskKey};
use crate::engine::message::Reply;
use crate::engine::{
    Content, Failure, GroupKind, LogStamp, Observation, ServiceSpan, TaskId, Transit, note,
};
use crate::value::Nanos;

impl Core {
    /// Tells the observer, if there is one, what `task` saw at the time `at`.
    #[inline]
    pub fn show(&self, task: TaskId, at: Nanos, observation: Observation<'_>) {
        if let Some(observer) = &self.setup.observer {
            observer.see(&self.setup.names, task, at, observation);
        }
    }

    /// For a line that a task's own code logs.
    pub fn stamp(&self, task: TaskKey) -> LogStamp<'_> {
        LogStamp {
            time: self.now,
            ..self.clock_stamp(self.tasks[task].id)
        }
    }

    fn clock_stamp(&self, task: TaskId) -> LogStamp<'_> {
        LogStamp {
            time: self.clock,
            task,
            names: &self.setup.names,
        }
    }

    /// The task of the replica that a request is for.
    pub fn replica_id(&self, key: RequestKey) -> TaskId {
        self.tasks[self.requests[key].replica.task()].id
    }

    fn replica_stamp(&self, key: RequestKey) -> LogStamp<'_> {
        self.clock_stamp(self.replica_id(key))
    }

    fn with_request(&self, call: CallKey, mut show: impl FnMut(&dyn Display)) {
        let group = self.sites[self.calls[call].site].group;
        self.messages[group].show_request(call, &mut show);
    }

    fn with_reply(&self, key: RequestKey, mut show: impl FnMut(Reply<&dyn Display>)) {
        let request = &self.requests[key];
        match request.failure {
            Some(failure) => show(Err(failure)),
            None => {
                let messages = &self.messages[self.replicas[request.replica].group];
                messages.show_reply(key, &mut |answer| show(Ok(answer)));
            }
        }
    }

    pub(super) fn show_visit(&self, key: TaskKey, observation: Observation<'_>) {
        let task = &self.tasks[key];
        if self.crowds[task.member.crowd].stats.is_some() {
            self.show(task.id, self.now, observation);
        }
    }

    pub(super) fn tell_sent(&self, key: CallKey, number: u32, replica: u16) {
        let call = &self.calls[key];
        let names = &self.setup.names;
        let is_service = self.groups[self.sites[call.site].group].kind.is_service();
        let to = || tracing::field::display(names.name(self.target_id(call.site, replica)));
        let parent = call.details.as_ref().and_then(|details| details.parent);
        self.with_request(key, |request| {
            note!(
                debug,
                self.clock_stamp(call.id.client),
                origin = names.origin(call.origin, call.id.client),
                request = call.id.number,
                attempt = number,
                to = is_service.then(to),
                "sends: {request}"
            );
            let sends = Observation::Sends(call.attempt(number), request, parent.as_ref());
            self.show(call.id.client, self.now, sends);
        });
    }

    pub(super) fn tell_posted(&self, key: CallKey, to: TaskId) {
        let call = &self.calls[key];
        let names = &self.setup.names;
        let parent = call.details.as_ref().and_then(|details| details.parent);
        self.with_request(key, |request| {
            note!(
                debug,
                self.stamp(call.task()),
                origin = names.origin(call.origin, call.id.client),
                request = call.id.number,
                to = %names.name(to),
                "sends one way: {request}"
            );
            let posts = Observation::Posts(call.attempt(1), request, parent.as_ref());
            self.show(call.id.client, self.now, posts);
        });
    }

    /// Tells how an attempt ended. Without an `outcome`, it was canceled.
    pub(super) fn tell_ended(
        &self,
        key: CallKey,
        number: u32,
        outcome: Option<Result<RequestKey, Failure>>,
    ) {
        let attempt = self.calls[key].attempt(number);
        let show = |observation: Observation<'_>| {
            self.show(attempt.request.client, self.clock, observation)
        };
        match outcome {
            Some(Ok(request)) => self.with_reply(request, |reply| {
                self.tell_caller(
                    key,
                    number,
                    format_args!("receives: {}", Content::Reply(reply)),
                );
                show(Observation::Hears(attempt, reply));
            }),
            Some(Err(failure)) => {
                self.tell_caller(key, number, failure);
                show(Observation::Hears(attempt, Err(failure)));
            }
            None => {
                self.tell_caller(key, number, "no longer waits for this attempt");
                show(Observation::Cancels(attempt));
            }
        }
    }

    /// Logs why a call's next attempt is not sent, and gives that back.
    pub(super) fn hold_back(&self, key: CallKey, why: Failure) -> Failure {
        self.tell_caller(key, self.calls[key].attempts_sent() + 1, why);
        why
    }

    fn tell_caller(&self, key: CallKey, attempt: u32, what: impl Display) {
        let call = &self.calls[key];
        note!(
            debug,
            self.clock_stamp(call.id.client),
            origin = self.setup.names.origin(call.origin, call.id.client),
            request = call.id.number,
            attempt,
            "{what}"
        );
    }

    pub(super) fn tell_arrival(&self, key: RequestKey) {
        let request = &self.requests[key];
        let verb = if request.is_copy {
            "receives a copy"
        } else {
            "receives"
        };
        self.with_request(request.call, |content| {
            note!(debug, self.replica_stamp(key) => self.attempt_of(key), "{verb}: {content}");
        });
        self.show_request(key, false);
    }

    pub(super) fn tell_request_lost(&self, key: RequestKey) {
        self.tell_discarded(key, "is lost");
        self.show_request(key, true);
    }

    pub(super) fn tell_discarded(&self, key: RequestKey, why: &str) {
        note!(debug, self.replica_stamp(key) => self.attempt_of(key), "the request {why}");
    }

    fn show_request(&self, key: RequestKey, is_lost: bool) {
        let request = &self.requests[key];
        let transit = Transit {
            sent: request.sent,
            is_copy: request.is_copy,
            is_lost,
        };
        self.with_request(request.call, |content| {
            let message =
                Observation::Message(self.attempt_of(key), transit, Content::Request(content));
            self.show(self.replica_id(key), request.arrived, message);
        });
    }

    /// Tells of a request that has had its service, or that leaves the mailbox without any.
    pub(super) fn show_service(&self, key: RequestKey, has_begun: bool, is_cut_by_crash: bool) {
        if self.setup.observer.is_none() {
            return;
        }
        let request = &self.requests[key];
        let is_service = self.groups[self.replicas[request.replica].group]
            .kind
            .is_service();
        let span = ServiceSpan {
            arrived: request.arrived,
            began: has_begun.then_some(request.began),
            handled: is_service.then_some(self.clock),
            cut: is_cut_by_crash,
        };
        self.with_request(request.call, |content| {
            let served = Observation::Served(self.attempt_of(key), span, content);
            self.show(self.replica_id(key), self.now, served);
        });
    }

    pub(super) fn tell_repeated(&self, key: RequestKey) {
        let stamp = self.replica_stamp(key);
        let attempt = self.attempt_of(key);
        note!(debug, stamp => attempt, "has seen this request, and repeats its answer");
    }

    pub(super) fn tell_ignored(&self, key: RequestKey) {
        self.tell_discarded(key, "repeats one that was dropped");
        let handled = self.requests[key].handled;
        self.show(
            self.replica_id(key),
            handled,
            Observation::Ignores(self.attempt_of(key)),
        );
    }

    pub(super) fn tell_abandoned(&self, key: RequestKey) {
        let call = &self.calls[self.requests[key].call];
        if call.wants_reply && call.kind.is_some() {
            note!(info, self.replica_stamp(key) => self.attempt_of(key), "drops a request without a reply");
        }
    }

    pub(super) fn tell_reply(&self, key: RequestKey) {
        let request = &self.requests[key];
        let stamp = self.replica_stamp(key);
        let attempt = self.attempt_of(key);
        let kept = self.clock - request.handled;
        // A shard keeps an answer only until its sync.
        let syncs = self.groups[self.replicas[request.replica].group].kind == GroupKind::Shards;
        self.with_reply(key, |reply| {
            match reply {
                Ok(answer) => note!(
                    debug,
                    stamp => attempt,
                    queued = request.handled.saturating_sub(request.arrived + request.service),
                    served = request.service,
                    synced = syncs.then_some(kept),
                    waited = (!syncs && kept > 0).then_some(kept),
                    "answers: {answer}"
                ),
                Err(failure) => note!(debug, stamp => attempt, "{failure}"),
            }
            self.show(
                stamp.task,
                self.clock,
                Observation::Replies(attempt, request.handled, reply),
            );
        });
    }

    /// Ends the handling of a message, which is its reply to the broker.
    pub(super) fn show_handled(&self, key: RequestKey, failure: Option<Failure>) {
        let reply = failure.map_or(Ok(&"ok" as &dyn Display), Err);
        let replies = Observation::Replies(self.attempt_of(key), self.requests[key].handled, reply);
        self.show(self.replica_id(key), self.clock, replies);
    }

    pub(super) fn tell_reply_lost(&self, key: RequestKey) {
        if self.is_observed {
            note!(debug, self.replica_stamp(key) => self.attempt_of(key), "the reply is lost");
            self.show_reply(key, false, true);
        }
    }

    pub(super) fn show_reply_landed(&self, key: RequestKey, is_copy: bool) {
        self.show_reply(key, is_copy, false);
    }

    fn show_reply(&self, key: RequestKey, is_copy: bool, is_lost: bool) {
        let transit = Transit {
            sent: self.requests[key].sent,
            is_copy,
            is_lost,
        };
        self.with_reply(key, |reply| {
            let message =
                Observation::Message(self.attempt_of(key), transit, Content::Reply(reply));
            self.show(self.replica_id(key), self.clock, message);
        });
    }

    /// Logs the decision of the autoscaler of this replica's group.
    pub(super) fn tell_scaled(
        &self,
        replica: ReplicaKey,
        busy_share: f64,
        current: u16,
        wanted: u16,
    ) {
        let stamp = self.clock_stamp(self.tasks[replica.task()].id.group().host());
        note!(
            info,
            stamp,
            "is {:.0}% busy, and scales from {current} to {wanted} replicas",
            busy_share * 100.0
        );
    }

    /// An observer hears of a strike as soon as it is known how long that lasts.
    pub(super) fn tell_fault(&self, replica: ReplicaKey, edge: &Edge) {
        let stamp = self.clock_stamp(self.tasks[replica.task()].id);
        let kind = edge.fault.kind;
        if edge.begins {
            note!(warn, stamp, lasts = edge.lasts, "{kind} begins");
        } else {
            note!(warn, stamp, "{kind} ends");
        }
        if edge.begins == edge.lasts.is_some() {
            let lasts = edge.lasts.unwrap_or(self.now.saturating_sub(edge.began));
            self.show(stamp.task, edge.began, Observation::Fault { kind, lasts });
        }
    }
}
