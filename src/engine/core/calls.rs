//! A call as its caller sees it: it is made, and later has an outcome or is canceled.

use std::rc::Rc;
use std::task::Poll;

use super::Core;
use super::agenda::DueEvent;
use super::event::{Event, TiePhase};
use super::hooks::Messages;
use super::keys::{CallKey, RequestKey, SiteKey, TaskKey, Wakeup};
use super::routing::ReplicaChoice;
use super::state::{AttemptRole, AttemptState, CallState, CallStatus, CallerPlace, ParentRequest};
use crate::engine::stats::CallStats;
use crate::engine::{Failure, RequestId};
use crate::value::{NEVER, Nanos};

/// All that it takes to make a call. Its content is kept by the model, under
/// [the next key](Core::next_call_key).
#[derive(Debug, Clone, Copy)]
pub(crate) struct NewCall<'a> {
    pub task: TaskKey,
    pub parent: Option<&'a ParentRequest>,
    pub site: SiteKey,
    pub replica: ReplicaChoice,
    /// The kind of request, or `None` for a long poll.
    pub kind: Option<u16>,
    /// Stands for the content in the run's digest.
    pub hash: u64,
}

/// Where the model finds the answer to a call.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Answered {
    pub request: RequestKey,
    /// Whether a repeat of the request may need the same answer, so that it must stay there.
    pub must_stay: bool,
}

impl Core {
    /// The key that the next call or post will have.
    #[inline]
    pub fn next_call_key(&self) -> CallKey {
        CallKey::new(self.calls.next_place())
    }

    /// Begins a call by its site's policy. `wakeup` comes when it has an outcome, which must then be
    /// [taken](Self::take_outcome), unless the call is [canceled](Self::cancel_call).
    #[inline]
    pub fn call(&mut self, new: NewCall, wakeup: Wakeup) -> CallKey {
        let call = self.add_call(new, wakeup, true);
        if !self.try_send_plain(call) {
            self.begin_attempts(call);
        }
        call
    }

    /// Sends a message once, and waits for nothing. What a replica posts while it crashes is lost.
    pub fn post(&mut self, new: NewCall) {
        if self.is_over || self.is_crashing(new.task) {
            return;
        }
        let key = self.add_one_way_call(new);
        let replica = self.calls[key].attempts[AttemptRole::Primary as usize].replica;
        if self.is_observed {
            self.tell_posted(key, self.target_id(new.site, replica));
        }
        self.send_request(key, 1, replica, NEVER);
        self.release_call(key);
    }

    /// Adds a call that nobody waits for, and that therefore has no deadline.
    pub(super) fn add_one_way_call(&mut self, new: NewCall) -> CallKey {
        let key = self.add_call(new, self.tasks[new.task].member.wakeup, false);
        let call = &mut self.calls[key];
        call.status = CallStatus::Over;
        call.deadline = NEVER;
        self.count_call(key, |stats| stats.posted += 1);
        key
    }

    #[inline(always)]
    fn add_call(&mut self, new: NewCall, wakeup: Wakeup, wants_reply: bool) -> CallKey {
        let first_attempt = AttemptState {
            replica: self.first_replica(new.task, new.site, new.replica),
            ..AttemptState::NONE
        };
        let id = self.next_request_id(new.task);
        let task = &self.tasks[new.task];
        let config = &self.sites[new.site].config;
        let inherited_priority = new.parent.map_or(0, |parent| parent.priority);
        let own_deadline = config.deadline.filter(|_| new.kind.is_some());
        let own_deadline = own_deadline.map_or(NEVER, |time| self.now.saturating_add(time.0));
        let key = CallKey::new(
            self.calls.insert(CallState {
                id,
                origin: new.parent.map_or(task.id, |parent| parent.attempt.origin),
                began: self.now,
                deadline: own_deadline.min(new.parent.map_or(NEVER, |parent| parent.deadline)),
                site: new.site,
                caller: CallerPlace::Task(new.task),
                wakeup,
                salt: task.salt,
                status: CallStatus::UnderWay,
                attempts: [first_attempt, AttemptState::NONE],
                timer: None,
                kind: new.kind,
                depth: new
                    .parent
                    .map_or(0, |parent| parent.depth.saturating_add(1)),
                priority: config.priority.map_or(inherited_priority, |own| own as i16),
                wants_reply,
                is_pinned: matches!(new.replica, ReplicaChoice::Only(_)),
                newest_request: None,
                holders: 1,
                details: None,
            }),
        );
        self.digest((id, first_attempt.replica, new.hash));
        if self.is_observed {
            let details = self.calls[key].details.get_or_insert_default();
            details.parent = new.parent.map(|parent| parent.attempt);
        }
        key
    }

    #[inline]
    pub(in crate::engine) fn next_request_id(&mut self, task: TaskKey) -> RequestId {
        let task = &mut self.tasks[task];
        task.calls += 1;
        RequestId {
            client: task.id,
            number: task.calls,
        }
    }

    /// Has another wakeup come for the call's outcome.
    pub fn redirect_call(&mut self, call: CallKey, wakeup: Wakeup) {
        self.calls[call].wakeup = wakeup;
    }

    /// Gives the call's outcome, if it has one by now. Its key then stands for nothing any more.
    ///
    /// The call is counted only now, so that its latency lasts until its caller really has the answer.
    #[inline]
    pub fn take_outcome(&mut self, key: CallKey) -> Poll<Result<Answered, Failure>> {
        let call = &self.calls[key];
        let outcome = match call.status {
            CallStatus::UnderWay | CallStatus::Over => return Poll::Pending,
            CallStatus::Answered(request) => Ok(Answered {
                request,
                must_stay: self.sites[call.site].is_repeatable,
            }),
            CallStatus::Failed(failure) => Err(failure),
        };
        self.now = self.read_clock();
        self.counts.ended_calls += 1;
        match outcome {
            Ok(_) => self.count_answer(key),
            Err(failure) => self.count_failure(key, failure),
        }
        self.calls[key].status = CallStatus::Over;
        self.release_call(key);
        Poll::Ready(outcome)
    }

    /// Ends a call whose caller has no more use for it. What was sent is still served.
    pub fn cancel_call(&mut self, key: CallKey) {
        // An outcome that has come already still counts, as when a quorum's replies tie.
        if self.is_over || self.take_outcome(key).is_ready() {
            return;
        }
        self.cancel_attempts(key);
        self.count_unfinished(key, true);
        self.calls[key].status = CallStatus::Over;
        self.release_call(key);
    }

    /// Lets go of a call. With its last holder it is removed, and all its requests with it.
    #[inline(always)]
    pub(super) fn release_call(&mut self, key: CallKey) {
        let call = &mut self.calls[key];
        call.holders -= 1;
        if call.holders > 0 {
            return;
        }
        debug_assert!(call.status == CallStatus::Over && call.timer.is_none());
        let drops_messages = self.sites[call.site].drops_messages;
        if self.threads > 1 {
            self.tell_threads_of_end(key);
        }
        if drops_messages {
            self.happen_now(TiePhase::Endings, DueEvent::Certain(Event::Discard(key)));
        } else {
            self.remove_call(key);
        }
    }

    #[inline]
    pub(in crate::engine) fn remove_call(&mut self, key: CallKey) {
        let call = &mut self.calls[key];
        call.details = None;
        let mut next = call.newest_request;
        self.calls.remove(key.index());
        while let Some(request) = next {
            next = self.requests[request].older;
            self.requests.remove(request.index());
        }
    }

    /// The keeper of a call's messages, and the last request that was made for it.
    pub(in crate::engine) fn messages_of(
        &self,
        key: CallKey,
    ) -> (Rc<dyn Messages>, Option<RequestKey>) {
        let call = &self.calls[key];
        let messages = &self.messages[self.sites[call.site].group];
        (Rc::clone(messages), call.newest_request)
    }

    /// The request that was made for the same call before this one.
    pub(in crate::engine) fn older_request(&self, key: RequestKey) -> Option<RequestKey> {
        self.requests[key].older
    }

    /// The id of the task's last call, if it has made any.
    #[inline]
    pub fn last_call(&self, task: TaskKey) -> Option<RequestId> {
        let task = &self.tasks[task];
        (task.calls > 0).then_some(RequestId {
            client: task.id,
            number: task.calls,
        })
    }

    /// Why the task's last failed call did.
    pub fn last_failure(&self, task: TaskKey) -> Option<Failure> {
        self.tasks[task].last_failure
    }

    /// Counts something about a call, in the windows in which it began.
    #[inline]
    pub(super) fn count_call(&mut self, key: CallKey, count: impl Fn(&mut CallStats)) {
        let call = &self.calls[key];
        let site = &self.sites[call.site];
        if let Some(kind) = call.kind
            && self.groups[site.group].meter.is_measuring(self.clock)
        {
            self.call_meters[site.first_meter as usize + usize::from(kind)]
                .count(call.began, count);
        }
    }

    #[inline]
    fn count_answer(&mut self, key: CallKey) {
        let call = &self.calls[key];
        let Some(kind) = call.kind else {
            return;
        };
        self.count_latency(call.site, kind, call.id, call.began);
    }

    /// Counts a call that `began` then, and whose caller has its answer now.
    #[inline(always)]
    pub(super) fn count_latency(&mut self, key: SiteKey, kind: u16, id: RequestId, began: Nanos) {
        let site = &self.sites[key];
        let group = &mut self.groups[site.group].meter;
        if !group.is_measuring(self.now) {
            return self.count_without_outcome(key, kind, began, false);
        }
        let latency = self.now - began;
        group.answered(id, began, self.now);
        let meter = &mut self.call_meters[site.first_meter as usize + usize::from(kind)];
        meter.count(began, |stats| stats.latency.record(latency));
    }

    fn count_failure(&mut self, key: CallKey, failure: Failure) {
        let call = &self.calls[key];
        self.counts.failed_calls += 1;
        self.tasks[call.task()].last_failure = Some(failure);
        self.instant_failures.add(call.origin, self.now);
        let group = &mut self.groups[self.sites[call.site].group].meter;
        if !group.is_measuring(self.now) {
            return self.count_unfinished(key, false);
        }
        if call.kind.is_some() {
            group.failed(call.began, self.now);
        }
        let is_unsent = call.attempts_sent() == 0;
        self.count_call(key, |stats| {
            stats.failed += 1;
            stats.unsent += u64::from(is_unsent);
            stats.short_circuited += u64::from(failure == Failure::ShortCircuited);
        });
    }

    /// Counts a call that was canceled, or else that the end of the run has cut short.
    pub(super) fn count_unfinished(&mut self, key: CallKey, is_canceled: bool) {
        let call = &self.calls[key];
        if let Some(kind) = call.kind {
            self.count_without_outcome(call.site, kind, call.began, is_canceled);
        }
    }

    pub(super) fn count_without_outcome(
        &mut self,
        key: SiteKey,
        kind: u16,
        began: Nanos,
        is_canceled: bool,
    ) {
        let site = &self.sites[key];
        let group = &mut self.groups[site.group].meter;
        if group.is_measuring(began) {
            group.unfinished(began);
            let meter = &mut self.call_meters[site.first_meter as usize + usize::from(kind)];
            meter.count(began, |stats| {
                stats.canceled += u64::from(is_canceled);
                stats.cut_short += u64::from(!is_canceled);
            });
        }
    }
}
