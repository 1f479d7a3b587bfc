//! Gives a repeated request its first answer again.
//!
//! A retry, a hedge and a copy are all requests of the same call, and a call keeps its requests for as
//! long as another could come. So the earlier requests are the only record that dedupe needs.

use super::Core;
use super::keys::RequestKey;
use super::state::RequestProgress;

impl Core {
    /// Deals with a request if its replica has seen its call before, and tells whether it has.
    pub(super) fn answer_if_repeat(&mut self, key: RequestKey) -> bool {
        let Some(first) = self.first_handling(key) else {
            return false;
        };
        self.requests[key].handled = self.clock;
        match self.requests[first].progress {
            RequestProgress::Handled => self.requests[key].progress = RequestProgress::Repeating,
            RequestProgress::Answered => {
                self.tell_repeated(key);
                self.repeat_reply(first, key);
            }
            _ => self.ignore_repeat(key),
        }
        true
    }

    /// The request of the same call that this one's replica has handled, if that still stands.
    fn first_handling(&mut self, key: RequestKey) -> Option<RequestKey> {
        use RequestProgress::{Abandoned, Answered, Handled};
        let first = (self.siblings(key)).find(|&other| {
            matches!(
                self.requests[other].progress,
                Handled | Answered | Abandoned
            )
        })?;
        let request = &self.requests[first];
        let has_crashed_since = request.crashes != self.replicas[request.replica].crashes;
        let stands = match request.progress {
            Answered if has_crashed_since => {
                let handling = self.handling(first, false);
                let id = self.calls[request.call].id;
                self.actors[handling.group].remembers(&handling, id, self.now)
            }
            Abandoned => !has_crashed_since,
            _ => true,
        };
        if !stands {
            self.requests[first].progress = RequestProgress::Ended;
        }
        stands.then_some(first)
    }

    /// Ends the repeats that waited for a request: with the same reply, if it `has_reply`.
    #[inline]
    pub(super) fn answer_repeats(&mut self, key: RequestKey, has_reply: bool) {
        let request = &self.requests[key];
        if request.older.is_none() && self.calls[request.call].newest_request == Some(key) {
            return;
        }
        let is_waiting =
            |&other: &RequestKey| self.requests[other].progress == RequestProgress::Repeating;
        for repeat in Vec::from_iter(self.siblings(key).filter(is_waiting))
            .into_iter()
            .rev()
        {
            if has_reply {
                self.repeat_reply(key, repeat);
            } else {
                self.ignore_repeat(repeat);
            }
        }
    }

    fn repeat_reply(&mut self, first: RequestKey, repeat: RequestKey) {
        let request = &self.requests[first];
        let failure = request.failure;
        if failure.is_none() {
            self.messages[self.replicas[request.replica].group].copy_reply(first, repeat);
        }
        self.send_reply(repeat, failure);
        self.end_request(repeat, RequestProgress::Ended);
    }

    fn ignore_repeat(&mut self, key: RequestKey) {
        self.tell_ignored(key);
        self.end_request(key, RequestProgress::Ended);
    }

    /// The other requests of the same call to the same replica, newest first.
    fn siblings(&self, key: RequestKey) -> impl Iterator<Item = RequestKey> {
        let request = &self.requests[key];
        let newest = self.calls[request.call].newest_request;
        let all = std::iter::successors(newest, |&other| self.requests[other].older);
        all.filter(move |&other| other != key && self.requests[other].replica == request.replica)
    }
}
