//! What becomes of a request when it reaches a server.

use super::Server;
use crate::engine::message::Envelope;
use crate::engine::serving::network::InFlight;
use crate::engine::{Behavior, Failure, FaultKind, Transit, WhenFull};
use crate::value::Nanos;

impl<A: Behavior> Server<A> {
    /// Takes in each request as of when it was due. On the real clock a late task finds many at
    /// once, which must not queue or be rejected merely for that.
    #[inline(always)]
    pub(super) fn take_in(&mut self, batch: &mut [Envelope<A::Request>]) {
        if batch.len() > 1 && !self.keeps_up(batch.len()) {
            batch.sort_by_key(|envelope| envelope.arrived);
        }
        let mut batch = &*batch;
        while let [first, rest @ ..] = batch {
            let arrived = first.arrived.min(self.outbox.now);
            if self.next <= arrived {
                self.catch_up_late(arrived);
            }
            if self.only_queues_now() {
                self.enqueue(first);
                batch = rest;
                continue;
            }
            if self.keeps_up(batch.len()) {
                self.serve_at_once(std::mem::take(&mut batch));
            } else {
                let others = rest.iter().take_while(|it| it.arrived == first.arrived);
                let together;
                (together, batch) = batch.split_at(1 + others.count());
                together.iter().for_each(|envelope| self.transmit(envelope));
                self.employ_workers(arrived);
            }
            self.next = self.next_event();
        }
    }

    /// How many requests may come without waking the task. While all they can do is join the
    /// queue, that spares a busy actor every other poll; the bound keeps the inbox small.
    #[inline(always)]
    pub(super) fn wake_after(&self) -> usize {
        if self.only_queues_now() { 64 } else { 0 }
    }

    #[inline(always)]
    pub(super) fn only_queues_now(&self) -> bool {
        self.only_queues && self.free_workers == 0 && !self.pool.is_idle()
    }

    /// Admits a request that came while all workers were busy, as of when it came.
    #[inline(always)]
    pub(super) fn enqueue(&mut self, envelope: &Envelope<A::Request>) {
        let arrived = envelope.arrived.min(self.outbox.now);
        self.admit(envelope, Transit::since(arrived));
        self.meter_mailbox(arrived);
    }

    /// Handles what was due before the new requests came.
    #[inline(never)]
    fn catch_up_late(&mut self, until: Nanos) {
        self.catch_up(until);
    }

    /// Whether this many new requests would all be handled at this instant, in order.
    #[inline]
    fn keeps_up(&self, requests: usize) -> bool {
        self.is_instant
            && self.faults.is_calm(self.outbox.now)
            && self.mailbox.oldest().is_none()
            && (self.config.when_full == WhenFull::Wait
                || requests as u64 <= self.config.mailbox + 1)
    }

    /// Has the effect of passing the batch through the mailbox, at half the cost of a request.
    #[inline(never)]
    fn serve_at_once(&mut self, batch: &[Envelope<A::Request>]) {
        let (now, room) = (self.outbox.now, self.config.mailbox as usize + 1);
        let requests = match self.outbox.is_direct && self.outbox.router.is_plain.get() {
            true => self.serve_each::<true>(batch, room),
            false => self.serve_each::<false>(batch, room),
        };
        self.freed = now;
        self.work.served(now, now, now, requests as u64);
        // Only requests that were due together wait for each other, and for no time.
        if let [first, .., last] = batch
            && first.arrived == last.arrived
        {
            self.work.set_depth(now, requests.saturating_sub(1));
            self.work.set_depth(now, 0);
        }
    }

    /// Returns how many were served, long polls aside. Those beyond `room` may have been withdrawn.
    #[inline(never)]
    fn serve_each<const PLAIN: bool>(
        &mut self,
        batch: &[Envelope<A::Request>],
        room: usize,
    ) -> usize {
        let mut requests = 0;
        for envelope in batch {
            let is_long_poll = A::is_long_poll(&envelope.request);
            let is_withdrawn = !PLAIN
                && requests >= room
                && !is_long_poll
                && envelope.times_out <= self.outbox.now;
            let is_expired = !PLAIN && envelope.deadline <= self.outbox.now;
            if !PLAIN && self.thread.is_observed() {
                self.tell_at_once(envelope, !is_withdrawn && !is_expired);
            }
            if is_expired && !is_withdrawn {
                self.skip_expired(envelope, self.outbox.now);
            } else if !is_withdrawn {
                requests += usize::from(!is_long_poll);
                self.handle::<PLAIN>(envelope, self.outbox.now, 0);
                // A reply that is read just after it was written stalls the processor.
                if !PLAIN || requests % 16 == 0 {
                    self.take_effects::<PLAIN>();
                }
            }
        }
        self.take_effects::<PLAIN>();
        requests
    }

    /// Puts a request that was just sent on the network.
    #[inline]
    fn transmit(&mut self, envelope: &Envelope<A::Request>) {
        let transit = Transit::since(envelope.arrived);
        match &mut self.in_flight {
            Some(in_flight) if !self.outbox.is_own(envelope.from.id.client) => {
                match in_flight.loses() {
                    true => self.lose(envelope, transit),
                    false => in_flight.send(envelope.clone(), envelope.arrived),
                }
            }
            _ => self.admit(envelope, transit),
        }
    }

    #[inline(never)]
    pub(super) fn land_request(&mut self, at: Nanos) {
        if let Some((mut envelope, transit)) = self.in_flight.as_mut().and_then(InFlight::land) {
            envelope.arrived = at;
            self.admit(&envelope, transit);
            self.meter_mailbox(at);
        }
    }

    #[inline(always)]
    fn admit(&mut self, envelope: &Envelope<A::Request>, transit: Transit) {
        let now = self.outbox.now;
        if self.outbox.is_cut(envelope.from.id.client, self.outbox.id) {
            return self.lose(envelope, transit);
        }
        if self.thread.is_observed() {
            self.tell_arrival(envelope, transit);
        }
        if self.faults.has(FaultKind::Crash) {
            self.refuse(envelope, Failure::Crashed);
        } else if A::is_long_poll(&envelope.request) {
            debug_assert!(!self.outbox.router.hosting.has_shards());
            self.long_polls.push(envelope.clone(), now);
            self.answer_long_polls();
        } else if self.mailbox.has_room() {
            self.mailbox.push(envelope.clone());
        } else if transit.is_copy {
            self.discard(envelope, "is a copy, and finds no room");
        } else if self.config.when_full == WhenFull::Wait {
            self.mailbox.wait_for_room(envelope.clone(), now);
        } else {
            self.work.rejected(envelope.arrived);
            self.refuse(envelope, Failure::Rejected);
        }
    }

    pub(super) fn answer_long_polls(&mut self) {
        while self.is_started
            && self.faults.is_running()
            && let Some(envelope) = self.long_polls.pop(self.outbox.now)
        {
            let now = self.outbox.now;
            if self.thread.is_observed() {
                self.show_service(&envelope, now, now);
            }
            self.act_as_of(now);
            self.handle::<false>(&envelope, now, 0);
            self.take_effects::<false>();
        }
    }
}
