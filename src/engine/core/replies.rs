//! How a request ends: its actor answers or abandons it, or it is refused before it gets that far.

use super::Core;
use super::keys::RequestKey;
use super::state::{CallerPlace, ParentRequest, RequestProgress};
use crate::engine::{Attempt, Failure};

impl Core {
    /// Sends the reply to a request that an actor was handed. It leaves at once, whoever gives it.
    ///
    /// The model keeps an answer under the request's key, and `outcome` has its hash for the digest.
    #[inline]
    pub fn reply(&mut self, key: RequestKey, outcome: Result<u64, Failure>) {
        if self.is_over {
            return;
        }
        let request = &self.requests[key];
        let replica = request.replica;
        let is_plain = request.is_plain;
        let outcome = if self.is_crashing(replica.task()) {
            Err(Failure::Crashed)
        } else {
            outcome
        };
        self.digest((replica.index(), outcome));
        self.count_response(key, outcome.err());
        if is_plain && outcome.is_ok() {
            self.answer_plain(key);
        } else {
            self.send_response(key, outcome.err());
        }
    }

    /// Sends what an actor has replied to the caller, and to the repeats that wait for it.
    #[inline(never)]
    fn send_response(&mut self, key: RequestKey, failure: Option<Failure>) {
        self.send_reply(key, failure);
        self.answer_repeats(key, true);
        let progress = if failure.is_none() {
            RequestProgress::Answered
        } else {
            RequestProgress::Ended
        };
        self.end_request(key, progress);
    }

    /// Leaves a request without a reply. Its caller learns of that only if a crash is the cause.
    pub fn abandon(&mut self, key: RequestKey) {
        if self.is_over {
            return;
        }
        if self.is_crashing(self.requests[key].replica.task()) {
            return self.reply(key, Err(Failure::Crashed));
        }
        self.tell_abandoned(key);
        self.answer_repeats(key, false);
        self.end_request(key, RequestProgress::Abandoned);
    }

    /// Fails a request that its actor has not seen.
    pub(super) fn refuse(&mut self, key: RequestKey, failure: Failure) {
        let request = &mut self.requests[key];
        request.service = 0;
        request.handled = self.clock;
        if failure == Failure::Crashed && self.calls[request.call].kind.is_some() {
            let replica = &mut self.replicas[request.replica];
            replica
                .meter
                .refused(&mut self.groups[replica.group].meter, self.clock);
        }
        self.count_part_refusal(key, failure);
        self.digest(failure);
        self.send_reply(key, Some(failure));
        self.end_request(key, RequestProgress::Ended);
    }

    /// Counts a service's answer, and whether its caller still wants it.
    #[inline]
    fn count_response(&mut self, key: RequestKey, failure: Option<Failure>) {
        let request = &self.requests[key];
        let call = &self.calls[request.call];
        let group = self.replicas[request.replica].group;
        let is_answer = call.wants_reply || self.sites[call.site].sends_messages;
        if !self.groups[group].meter.is_service() || !is_answer || call.kind.is_none() {
            return;
        }
        if self.groups[group].has_parts {
            self.count_part_response(key, failure);
        }
        let request = &self.requests[key];
        let call = &self.calls[request.call];
        let Some(responses) = self.groups[group].meter.responses_at(self.clock) else {
            return;
        };
        if failure == Some(Failure::Crashed) {
            return responses.count(request.began, |stats| stats.errors += 1);
        }
        let time = self.clock.saturating_sub(request.arrived);
        let is_local = matches!(call.caller, CallerPlace::Task(_));
        let is_wasted = is_local && call.awaited_role(request.number).is_none() && call.wants_reply;
        responses.count(request.began, |stats| {
            stats.time.record(time);
            stats.errors += u64::from(failure.is_some());
            stats.wasted += u64::from(is_wasted);
        });
        if let CallerPlace::Thread(thread) = call.caller {
            self.tell_thread_of_answer(key, thread);
        }
    }

    /// Which attempt at which call a request is.
    #[inline]
    pub fn attempt_of(&self, key: RequestKey) -> Attempt {
        let request = &self.requests[key];
        self.calls[request.call].attempt(request.number)
    }

    /// What the calls that are made for a request inherit from it.
    #[inline]
    pub fn as_parent(&self, key: RequestKey) -> ParentRequest {
        let request = &self.requests[key];
        let call = &self.calls[request.call];
        ParentRequest {
            attempt: call.attempt(request.number),
            deadline: call.deadline,
            depth: call.depth,
            priority: call.priority,
        }
    }
}
