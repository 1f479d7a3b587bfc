//! A request's way from its arrival at a replica, through the mailbox and a worker, to its handler.

use super::Core;
use super::event::{Event, TieBreak, TiePhase};
use super::hooks::Handling;
use super::keys::{ReplicaKey, RequestKey};
use super::state::{RequestProgress, RunningService};
use crate::engine::Failure;
use crate::value::{NEVER, Nanos};

/// A request that is ready for its handler.
#[derive(Debug, Clone, Copy)]
pub(crate) struct ReadyRequest {
    pub key: RequestKey,
    /// See [`Handling::has_worker`].
    pub has_worker: bool,
}

impl Core {
    /// Takes in a request. One that needs no service time is ready for its handler at once.
    #[inline]
    pub(super) fn deliver(&mut self, key: RequestKey) -> Option<ReadyRequest> {
        let request = &mut self.requests[key];
        request.arrived = self.now;
        let replica = request.replica;
        let call = &self.calls[request.call];
        let is_long_poll = call.kind.is_none();
        let deadline = call.deadline;
        if self.is_cut(key, false) {
            self.lose_request(key);
            return None;
        }
        if self.is_observed {
            self.tell_arrival(key);
        }
        if is_long_poll {
            return self.offer_long_poll(key);
        }
        let replica_state = &self.replicas[replica];
        if replica_state.is_instant && replica_state.is_running && deadline > self.now {
            self.requests[key].began = self.now;
            return self.complete_service(key, false);
        }
        if replica_state.rate_limit.is_some() && !self.take_token(key) {
            return None;
        }
        if !self.replicas[replica].has_free_worker() {
            self.queue(key);
            return None;
        }
        let (began, takes) = self.begin_service(key)?;
        if takes == 0 {
            self.now = began;
            return self.complete_service(key, true);
        }
        self.run_service(key, began, takes);
        self.meter(replica);
        None
    }

    /// Tells whether a request is within its replica's rate limit. If not, it has been turned away.
    #[inline(never)]
    fn take_token(&mut self, key: RequestKey) -> bool {
        let request = &self.requests[key];
        let replica = &mut self.replicas[request.replica];
        if replica.is_down()
            || replica
                .rate_limit
                .as_mut()
                .is_none_or(|bucket| bucket.take(self.now))
        {
            return true;
        }
        if request.is_copy {
            self.discard_copy(key);
        } else {
            replica
                .meter
                .rate_limited(&mut self.groups[replica.group].meter, request.arrived);
            self.refuse(key, Failure::RateLimited);
        }
        false
    }

    /// Drops the network's copy of a request. Rejecting it would fail the original's attempt.
    fn discard_copy(&mut self, key: RequestKey) {
        self.tell_discarded(key, "is a copy, and finds no room");
        self.end_request(key, RequestProgress::Ended);
    }

    /// Hands a long poll to its actor, since it needs no worker. In a pause it must wait.
    pub(super) fn offer_long_poll(&mut self, key: RequestKey) -> Option<ReadyRequest> {
        let request = &mut self.requests[key];
        let replica = &mut self.replicas[request.replica];
        if replica.is_running {
            request.began = self.clock;
            if self.is_observed {
                self.show_service(key, true, false);
            }
            return Some(self.hand_to_actor(key, false));
        }
        match &mut replica.outages {
            Some(outages) if !outages.faults.is_down() => outages.long_polls.push(key),
            _ => self.refuse(key, Failure::Crashed),
        }
        None
    }

    /// Has a request that finds no free worker wait, or turns it away.
    fn queue(&mut self, key: RequestKey) {
        let request = &mut self.requests[key];
        let replica_key = request.replica;
        let replica = &mut self.replicas[request.replica];
        let group = &mut self.groups[replica.group];
        let may_not_wait =
            replica.is_running && group.config.max_wait.is_some_and(|time| time.0 == 0);
        let priority = self.calls[request.call].priority;
        if replica.is_down() {
            return self.refuse(key, Failure::Crashed);
        } else if replica.mailbox.has_room() && may_not_wait {
            replica.meter.rejected(&mut group.meter, request.arrived);
            self.show_service(key, false, false);
            return self.refuse(key, Failure::WaitedTooLong);
        } else if replica.mailbox.has_room() {
            replica.mailbox.push(key, priority);
        } else if request.is_copy {
            return self.discard_copy(key);
        } else if group.config.rejects_when_full() {
            let displaced = replica.mailbox.displace(key, priority);
            let rejected = displaced.unwrap_or(key);
            replica
                .meter
                .rejected(&mut group.meter, self.requests[rejected].arrived);
            if displaced.is_some() {
                self.show_service(rejected, false, false);
            }
            return self.refuse(rejected, Failure::Rejected);
        } else if request.times_out <= self.now {
            return self.end_request(key, RequestProgress::Ended);
        } else {
            request.place = replica.mailbox.wait_for_room(key);
            if request.times_out != NEVER {
                let tie_break = TieBreak::new(TiePhase::Timeouts, replica.salt);
                request.withdrawal = Some(self.agenda.schedule(
                    request.times_out,
                    tie_break,
                    Event::Withdraw(key),
                ));
            }
        }
        self.watch_wait_limit(replica_key);
        self.meter(replica_key);
    }

    /// Removes a request that still waits for room, since its caller has given up.
    pub(super) fn withdraw(&mut self, key: RequestKey) {
        let request = &self.requests[key];
        let replica_key = request.replica;
        let replica = &mut self.replicas[request.replica];
        replica.mailbox.withdraw(request.place);
        replica.meter.withdrawn(self.now);
        self.meter(replica_key);
        self.end_request(key, RequestProgress::Ended);
    }

    /// Sets a timer for when the oldest request will have waited too long, unless one is set.
    #[inline]
    fn watch_wait_limit(&mut self, key: ReplicaKey) {
        let replica = &mut self.replicas[key];
        if let Some(max_wait) = self.groups[replica.group].config.max_wait
            && !replica.has_wait_limit
            && let Some(oldest) = replica.mailbox.oldest()
        {
            replica.has_wait_limit = true;
            let due = self.requests[oldest].arrived.saturating_add(max_wait.0);
            let tie_break = TieBreak {
                // A rejection is a reply, so it goes before the timeouts of calls.
                depth: u16::MAX,
                ..TieBreak::new(TiePhase::Timeouts, replica.salt)
            };
            self.agenda.schedule(due, tie_break, Event::WaitLimit(key));
        }
    }

    pub(super) fn reach_wait_limit(&mut self, key: ReplicaKey) {
        self.reject_overdue(key);
        self.replicas[key].has_wait_limit = false;
        self.watch_wait_limit(key);
        self.meter(key);
    }

    /// Rejects the requests that have waited for `max_wait`.
    pub(super) fn reject_overdue(&mut self, key: ReplicaKey) {
        let group = self.replicas[key].group;
        let max_wait = self.groups[group]
            .config
            .max_wait
            .map_or(NEVER, |time| time.0);
        while let Some(oldest) = self.replicas[key].mailbox.oldest()
            && let arrived = self.requests[oldest].arrived
            && arrived.saturating_add(max_wait) <= self.now
        {
            self.take_from_mailbox(key, true);
            self.replicas[key]
                .meter
                .rejected(&mut self.groups[group].meter, arrived);
            self.show_service(oldest, false, false);
            self.refuse(oldest, Failure::WaitedTooLong);
        }
    }

    /// Removes the oldest request, or else the one whose turn it is, and gives its room to the next.
    #[inline]
    pub(super) fn take_from_mailbox(
        &mut self,
        replica: ReplicaKey,
        oldest: bool,
    ) -> Option<RequestKey> {
        let mailbox = &mut self.replicas[replica].mailbox;
        if let Some(admitted) = mailbox.let_one_in()
            && let Some(withdrawal) = self.requests[admitted].withdrawal.take()
        {
            self.agenda.cancel(withdrawal);
        }
        mailbox.take(oldest)
    }

    /// Has free workers take up what waits for them, and brings the metrics up to date.
    #[inline]
    pub(in crate::engine) fn employ_workers(&mut self, key: ReplicaKey) {
        let replica = &self.replicas[key];
        if replica.mailbox.depth() + replica.steps.len() + replica.idle_waiters.len() > 0
            || replica.takes_messages
        {
            self.take_up_waiting_work(key);
        }
        self.meter(key);
    }

    fn take_up_waiting_work(&mut self, key: ReplicaKey) {
        while self.replicas[key].has_free_worker() {
            if let Some(step) = self.replicas[key].steps.pop_front() {
                self.begin_step(step);
            } else if let Some(request) = self.take_from_mailbox(key, false) {
                self.serve(request);
            } else if !(self.replicas[key].takes_messages && self.begin_next_message(key)) {
                return self.wake_idle_waiters(key);
            }
        }
    }

    /// Gives a request that has waited to a free worker.
    #[inline]
    pub(super) fn serve(&mut self, key: RequestKey) {
        if let Some((began, takes)) = self.begin_service(key) {
            self.run_service(key, began, takes);
        }
    }

    /// Tells when a request's service begins and how long it takes, unless its deadline has passed.
    #[inline(always)]
    fn begin_service(&mut self, key: RequestKey) -> Option<(Nanos, Nanos)> {
        let handling = self.handling(key, true);
        let request = &mut self.requests[key];
        let replica = &mut self.replicas[handling.replica];
        let group = &mut self.groups[handling.group];
        let began = self.now.max(request.arrived).max(replica.freed);
        if self.calls[handling.call].deadline <= began {
            replica.meter.expired(&mut group.meter, began);
            self.show_service(key, false, false);
            self.refuse(key, Failure::Expired);
            return None;
        }
        let random = &mut replica.service_times;
        // A game's actor takes as long for every request.
        let actors = Some(&self.actors[handling.group]).filter(|_| group.kind.is_service());
        let own_time = actors.and_then(|actors| actors.service_time(&handling, began, random));
        let mut takes = own_time.unwrap_or_else(|| group.config.service.draw(random));
        if let Some(outages) = &mut replica.outages {
            takes = outages.faults.stretch(takes);
        }
        request.began = began;
        Some((
            began,
            self.stretched(self.calls[handling.call].origin, takes),
        ))
    }

    #[inline]
    fn run_service(&mut self, key: RequestKey, began: Nanos, takes: Nanos) {
        let replica = self.requests[key].replica;
        self.replicas[replica].workers.serving += 1;
        self.requests[key].place =
            self.schedule_end(replica, began, takes, Event::ServiceEnds(key));
    }

    /// Schedules the end of a service or a step. Gives its place among the replica's running services.
    #[inline]
    pub(super) fn schedule_end(
        &mut self,
        replica: ReplicaKey,
        began: Nanos,
        takes: Nanos,
        event: Event,
    ) -> u32 {
        if self.replicas[replica].processor.is_some() {
            self.share_cores(replica, began, takes, event);
            return 0;
        }
        let replica = &mut self.replicas[replica];
        let ends = began.saturating_add(takes);
        let timer =
            self.agenda
                .schedule(ends, TieBreak::new(TiePhase::Endings, replica.salt), event);
        let Some(outages) = &mut replica.outages else {
            return 0;
        };
        outages.services.insert(RunningService {
            began,
            ends,
            event,
            timer,
        }) as u32
    }

    #[inline]
    pub(super) fn end_service(&mut self, key: RequestKey) -> Option<ReadyRequest> {
        let request = &mut self.requests[key];
        // On shared cores, a service lasts longer than the time that was drawn for it.
        request.service = self.now.saturating_sub(request.began);
        let replica_key = request.replica;
        let place = request.place;
        let replica = &mut self.replicas[replica_key];
        replica.workers.serving -= 1;
        replica.freed = replica.freed.max(self.now);
        self.remove_ended(replica_key, place);
        self.complete_service(key, true)
    }

    /// Forgets a service or a step that has just ended, by the `place` that scheduling its end gave.
    #[inline]
    pub(super) fn remove_ended(&mut self, key: ReplicaKey, place: u32) {
        let replica = &mut self.replicas[key];
        if replica.processor.is_some() {
            self.end_shared_job(key);
        } else if let Some(outages) = &mut replica.outages {
            outages.services.remove(place as usize);
        }
    }

    /// Counts a service that ends now. Gives the request for its handler, unless it is a repeat.
    #[inline(always)]
    fn complete_service(&mut self, key: RequestKey, has_worker: bool) -> Option<ReadyRequest> {
        let request = &self.requests[key];
        let replica_key = request.replica;
        let replica = &mut self.replicas[request.replica];
        let group = &mut self.groups[replica.group];
        replica
            .meter
            .served(&mut group.meter, request.arrived, request.began, self.now);
        group
            .meter
            .count_wait(request.arrived, request.began, self.now);
        let may_repeat = group.dedupes && self.sites[self.calls[request.call].site].is_repeatable;
        if group.has_parts {
            self.count_part_served(key);
        }
        if self.is_observed {
            self.show_service(key, true, false);
        }
        if may_repeat && self.answer_if_repeat(key) {
            self.employ_workers(replica_key);
            return None;
        }
        Some(self.hand_to_actor(key, has_worker))
    }

    #[inline]
    fn hand_to_actor(&mut self, key: RequestKey, has_worker: bool) -> ReadyRequest {
        let request = &mut self.requests[key];
        request.progress = RequestProgress::Handled;
        request.handled = self.clock;
        request.crashes = self.replicas[request.replica].crashes;
        ReadyRequest { key, has_worker }
    }

    #[inline]
    pub(in crate::engine) fn handling(&self, key: RequestKey, has_worker: bool) -> Handling {
        let request = &self.requests[key];
        Handling {
            group: self.replicas[request.replica].group,
            replica: request.replica,
            request: key,
            call: request.call,
            site: self.calls[request.call].site,
            has_worker,
        }
    }

    /// Notes how many workers are busy from now on, and how many requests wait.
    #[inline]
    pub(super) fn meter(&mut self, key: ReplicaKey) {
        let replica = &mut self.replicas[key];
        let workers = replica.workers;
        debug_assert!(
            workers.serving + workers.held <= workers.size,
            "more workers are busy than there are"
        );
        let occupancy = replica.occupancy();
        replica
            .meter
            .set(&mut self.groups[replica.group].meter, self.now, occupancy);
    }
}
