//! Calls between threads.
//!
//! The caller's thread keeps the call, with its timeouts and retries. The replica's thread makes a
//! stand-in for it, and serves the request like any other.

use super::Core;
use super::keys::{CallKey, ProcessKey, RequestKey, Wakeup};
use super::remote_message::{Notice, RemoteMessage, RemoteReply, RemoteRequest, ReturnAddress};
use super::state::{AttemptState, CallState, CallStatus, CallerPlace, RequestProgress};
use crate::engine::hash::fold;

impl Core {
    #[inline]
    fn forward(&mut self, request: RequestKey, thread: u16, message: RemoteMessage) {
        let group = self.replicas[self.requests[request].replica].group;
        self.messages[group].forward(thread, message);
        self.ask_for_flush();
    }

    /// Sends a request to the thread of its replica. Its record here only waits for the reply.
    pub(super) fn forward_request(&mut self, key: RequestKey) {
        let request = &self.requests[key];
        let call = &self.calls[request.call];
        let replica = &self.replicas[request.replica];
        let remote = RemoteRequest {
            attempt: call.attempt(request.number),
            key,
            site: call.site,
            replica: replica.number,
            kind: call.kind,
            wants_reply: call.wants_reply,
            sent: request.sent,
            times_out: request.times_out,
            deadline: call.deadline,
            priority: call.priority,
        };
        self.forward(
            key,
            replica.thread,
            RemoteMessage::Request(remote, request.call),
        );
        self.end_request(key, RequestProgress::Remote);
    }

    pub(super) fn forward_reply(&mut self, key: RequestKey, thread: u16) {
        let reply = RemoteReply {
            to: self.return_address(key),
            failure: self.requests[key].failure,
        };
        self.forward(key, thread, RemoteMessage::Reply(reply, key));
    }

    pub(super) fn tell_thread_of_answer(&mut self, key: RequestKey, thread: u16) {
        let request = &self.requests[key];
        let notice = Notice::Answered {
            to: self.return_address(key),
            group: self.replicas[request.replica].group,
            began: request.began,
        };
        self.forward(key, thread, RemoteMessage::Notice(notice));
    }

    /// Tells the threads that have served a call that their dedupe can forget it.
    #[inline]
    pub(super) fn tell_threads_of_end(&mut self, key: CallKey) {
        if !self.is_deduped(key) {
            return;
        }
        let id = self.calls[key].id;
        let mut next = self.calls[key].newest_request;
        while let Some(request) = next {
            let state = &self.requests[request];
            next = state.older;
            if state.progress == RequestProgress::Remote {
                let thread = self.replicas[state.replica].thread;
                self.forward(
                    request,
                    thread,
                    RemoteMessage::Notice(Notice::CallEnded(id)),
                );
            }
        }
    }

    #[inline]
    fn is_deduped(&self, key: CallKey) -> bool {
        let call = &self.calls[key];
        let site = &self.sites[call.site];
        site.is_repeatable && call.kind.is_some() && self.groups[site.group].dedupes
    }

    fn return_address(&self, key: RequestKey) -> ReturnAddress {
        let request = &self.requests[key];
        ReturnAddress {
            key: request.remote_key,
            number: request.number,
            id: self.calls[request.call].id,
        }
    }

    /// Takes in a request from another thread. `keep_content` is given the key for its content.
    #[inline]
    pub(in crate::engine) fn import_request(
        &mut self,
        thread: u16,
        remote: RemoteRequest,
        keep_content: impl FnOnce(CallKey),
    ) {
        // The other thread's clock may be ahead by a hair.
        self.now = remote.sent.min(self.clock);
        let call = self.stand_in(thread, &remote);
        keep_content(call);
        let replica = self.target(remote.site, remote.replica);
        let request = self.add_request(call, remote.attempt.number, replica, remote.times_out);
        let site = &self.sites[remote.site];
        let state = &mut self.requests[request];
        state.remote_key = remote.key;
        state.is_plain = site.is_plain && !site.is_repeatable && remote.wants_reply;
        self.transmit(request);
    }

    /// The record that stands in for another thread's call. With dedupe, all attempts share one.
    #[inline]
    fn stand_in(&mut self, thread: u16, remote: &RemoteRequest) -> CallKey {
        let id = remote.attempt.request;
        if !self.remote_calls.is_empty()
            && let Some(&known) = self.remote_calls.get(&id)
        {
            return known;
        }
        let key = CallKey::new(self.calls.insert(CallState {
            id,
            origin: remote.attempt.origin,
            began: self.now,
            deadline: remote.deadline,
            site: remote.site,
            caller: CallerPlace::Thread(thread),
            // This wakeup never fires, since the call has no caller here.
            wakeup: Wakeup {
                process: ProcessKey::new(0),
                token: 0,
            },
            salt: fold(id.client.bits(), 0) as u32,
            status: CallStatus::Over,
            attempts: [AttemptState::NONE; 2],
            timer: None,
            kind: remote.kind,
            depth: 0,
            priority: remote.priority,
            wants_reply: remote.wants_reply,
            is_pinned: true,
            newest_request: None,
            holders: 0,
            details: None,
        }));
        if self.is_deduped(key) {
            self.calls[key].holders += 1;
            self.remote_calls.insert(id, key);
        }
        key
    }

    /// Takes in a reply from another thread. `keep_content` is given the key for its content, unless the
    /// reply is no longer awaited.
    #[inline]
    pub(in crate::engine) fn import_reply(
        &mut self,
        reply: RemoteReply,
        keep_content: impl FnOnce(RequestKey),
    ) {
        if self.awaits(reply.to) {
            self.now = self.clock;
            keep_content(reply.to.key);
            let request = &mut self.requests[reply.to.key];
            request.failure = reply.failure;
            if request.is_plain && reply.failure.is_none() {
                self.receive_plain_answer(reply.to.key);
            } else {
                self.receive_reply(reply.to.key);
            }
        }
    }

    pub(in crate::engine) fn import_notice(&mut self, notice: Notice) {
        match notice {
            Notice::Answered { to, group, began } if !self.awaits(to) => {
                self.groups[group].meter.count_wasted(began);
            }
            Notice::Answered { .. } => {}
            Notice::CallEnded(id) => {
                if let Some(call) = self.remote_calls.remove(&id) {
                    self.release_call(call);
                }
            }
        }
    }

    #[inline]
    fn awaits(&self, address: ReturnAddress) -> bool {
        self.requests
            .last_at(address.key.index())
            .filter(|request| request.number == address.number)
            .and_then(|request| self.calls.last_at(request.call.index()))
            .is_some_and(|call| {
                call.id == address.id && call.awaited_role(address.number).is_some()
            })
    }
}
