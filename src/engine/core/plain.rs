//! A shortcut for plain calls: those with no timeout, deadline, hedge, breaker, budget or pool, on a perfect
//! network, that nobody observes. Their first attempt and its answer need none of the decisions in
//! `attempts` and `network`, so these functions only write down what those would come to.
//!
//! A failure leaves the shortcut, and may be retried as usual. An observed run never takes it, and
//! the tests hold that to the same report.

use super::Core;
use super::keys::{CallKey, RequestKey};
use super::state::{AttemptRole, CallStatus, CallerPlace, RequestProgress};
use crate::engine::policy::Permit;
use crate::value::NEVER;

impl Core {
    /// Sends a new call's first attempt, if the call is plain. Tells whether it was.
    #[inline]
    pub(super) fn try_send_plain(&mut self, key: CallKey) -> bool {
        let call = &mut self.calls[key];
        let site = call.site;
        if !self.sites[site].is_plain || call.deadline != NEVER || call.kind.is_none() {
            return false;
        }
        let attempt = &mut call.attempts[AttemptRole::Primary as usize];
        attempt.permit = Some(Permit::Ordinary);
        attempt.number = 1;
        let number = attempt.replica;
        let replica = self.target(site, number);
        let request = self.add_request(key, 1, replica, NEVER);
        self.requests[request].is_plain = true;
        if self.replicas[replica].thread == self.thread {
            self.deliver_now(request, replica);
        } else {
            self.forward_request(request);
        }
        true
    }

    /// Hands the answer to a plain request to its caller, and ends the request.
    #[inline(always)]
    pub(super) fn answer_plain(&mut self, key: RequestKey) {
        match self.calls[self.requests[key].call].caller {
            CallerPlace::Task(_) => self.receive_plain_answer(key),
            CallerPlace::Thread(thread) => self.forward_reply(key, thread),
        }
        self.end_request(key, RequestProgress::Answered);
    }

    /// Ends a plain call with the answer to this request, unless the call has been canceled.
    #[inline(always)]
    pub(super) fn receive_plain_answer(&mut self, key: RequestKey) {
        let call = &mut self.calls[self.requests[key].call];
        if call.status == CallStatus::UnderWay {
            call.attempts[AttemptRole::Primary as usize].permit = None;
            call.status = CallStatus::Answered(key);
            let task = call.task();
            let wakeup = call.wakeup;
            self.wake(task, wakeup);
        }
    }
}
