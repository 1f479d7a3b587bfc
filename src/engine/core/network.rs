//! The way of a request to its replica, and of the reply back.
//!
//! Both directions are simulated at the replica's end, so they work alike wherever the caller is.

use super::Core;
use super::agenda::DueEvent;
use super::event::{Event, TieBreak, TiePhase};
use super::keys::{CallKey, ReplicaKey, RequestKey};
use super::state::{CallerPlace, RequestProgress, RequestState};
use super::strikes::Strike;
use crate::engine::{Failure, FaultConfig, Network, RandomStream};
use crate::value::Nanos;

/// The places of a replica's two streams of draws for the network.
const REQUESTS: usize = 0;
const REPLIES: usize = 1;

/// How long a message travels, and how long the network's copy of it does, if it makes one.
struct Passage {
    delay: Nanos,
    copy_delay: Option<Nanos>,
}

impl Passage {
    /// This passage over a link that a network fault makes worse, or `None` if the message is lost.
    fn under(self, fault: &FaultConfig, random: &mut RandomStream) -> Option<Self> {
        if fault.loss.is_some_and(|loss| loss.happens(random)) {
            return None;
        }
        let mut later =
            |delay: Nanos| delay + fault.delay.as_ref().map_or(0, |more| more.draw(random));
        Some(Self {
            delay: later(self.delay),
            copy_delay: self.copy_delay.map(later),
        })
    }
}

/// Draws what becomes of one message. It is `None` if that is lost.
fn draw_passage(
    network: &Network,
    crosses_zones: bool,
    random: &mut RandomStream,
) -> Option<Passage> {
    if network.loss.happens(random) {
        return None;
    }
    let is_copied = network.duplicate.happens(random);
    let mut delay = || {
        network.delay.draw(random)
            + if crosses_zones {
                network.between_zones.draw(random)
            } else {
                0
            }
    };
    Some(Passage {
        copy_delay: is_copied.then(&mut delay),
        delay: delay(),
    })
}

impl Core {
    /// Sends an attempt of a call to the replica with this number.
    #[inline]
    pub(super) fn send_request(
        &mut self,
        call: CallKey,
        attempt: u32,
        number: u16,
        times_out: Nanos,
    ) {
        let replica = self.target(self.calls[call].site, number);
        let request = self.add_request(call, attempt, replica, times_out);
        if self.replicas[replica].thread == self.thread {
            self.transmit(request);
        } else {
            self.forward_request(request);
        }
    }

    /// Adds a request, which holds its call until it [ends](Self::end_request).
    #[inline(always)]
    pub(super) fn add_request(
        &mut self,
        call: CallKey,
        number: u32,
        replica: ReplicaKey,
        times_out: Nanos,
    ) -> RequestKey {
        let key = RequestKey::new(self.requests.next_place());
        let state = &mut self.calls[call];
        state.holders += 1;
        self.requests.insert(RequestState {
            call,
            older: state.newest_request.replace(key),
            number,
            replica,
            progress: RequestProgress::Unhandled,
            is_copy: false,
            is_plain: false,
            failure: None,
            sent: self.now,
            arrived: self.now,
            began: self.now,
            service: 0,
            handled: self.now,
            times_out,
            crashes: 0,
            place: 0,
            withdrawal: None,
            remote_key: key,
        });
        key
    }

    /// Lets go of a request's call. The request itself stays as long as that, for dedupe to look at.
    #[inline]
    pub(super) fn end_request(&mut self, key: RequestKey, progress: RequestProgress) {
        let request = &mut self.requests[key];
        request.progress = progress;
        let call = request.call;
        self.release_call(call);
    }

    /// Puts a request for one of this thread's replicas on the network.
    #[inline]
    pub(super) fn transmit(&mut self, key: RequestKey) {
        if self.uses_network(key) {
            self.transmit_on_network(key);
        } else {
            self.deliver_now(key, self.requests[key].replica);
        }
    }

    /// Has a request reach its replica at this instant.
    #[inline(always)]
    pub(super) fn deliver_now(&mut self, key: RequestKey, replica: ReplicaKey) {
        let delivery = Event::Deliver(key);
        if self.stopwatch.is_some() {
            self.route_to_replica(replica, self.now, DueEvent::Certain(delivery));
        } else {
            self.agenda.push_certain(TiePhase::Deliveries, delivery);
        }
    }

    /// A perfect network is not simulated, and a replica's messages to itself need none.
    #[inline]
    fn uses_network(&self, key: RequestKey) -> bool {
        let request = &self.requests[key];
        self.replicas[request.replica].network.is_some()
            && self.calls[request.call].caller != CallerPlace::Task(request.replica.task())
    }

    fn draw_passage(&mut self, key: RequestKey, direction: usize) -> Option<Passage> {
        let request = &self.requests[key];
        let network = &self.setup.config.network;
        let ends = [
            self.calls[request.call].id.client,
            self.tasks[request.replica.task()].id,
        ];
        let crosses_zones = !network.between_zones.is_zero()
            && matches!(ends.map(|task| self.setup.zone_of(task)), [Some(from), Some(to)] if from != to);
        let streams = self.replicas[request.replica].network.as_mut()?;
        let random = &mut streams[direction];
        let mut passage = draw_passage(network, crosses_zones, random)?;
        for &strike in &self.strikes.on_network {
            let Strike { fault, targets, .. } = &self.strikes.in_force[strike];
            let mut sides = ends
                .into_iter()
                .flat_map(|task| self.setup.sides_of(task))
                .flatten();
            if sides.any(|side| targets.contains(&side)) {
                passage = passage.under(fault, random)?;
            }
        }
        Some(passage)
    }

    fn transmit_on_network(&mut self, key: RequestKey) {
        let request = self.requests[key];
        let Some(passage) = self.draw_passage(key, REQUESTS) else {
            return self.lose_request(key);
        };
        let tie_break = TieBreak::new(TiePhase::Deliveries, self.calls[request.call].salt);
        // On a tie the original lands first, and takes the last place in the mailbox.
        self.agenda
            .schedule(request.sent + passage.delay, tie_break, Event::Deliver(key));
        if let Some(delay) = passage.copy_delay {
            let copy = self.add_request(
                request.call,
                request.number,
                request.replica,
                request.times_out,
            );
            self.requests[copy].is_copy = true;
            self.requests[copy].remote_key = request.remote_key;
            self.agenda
                .schedule(request.sent + delay, tie_break, Event::Deliver(copy));
        }
    }

    pub(super) fn lose_request(&mut self, key: RequestKey) {
        if self.is_observed {
            self.tell_request_lost(key);
        }
        self.end_request(key, RequestProgress::Ended);
    }

    /// Whether a partition loses a request, or else its reply.
    #[inline]
    pub(super) fn is_cut(&self, key: RequestKey, is_reply: bool) -> bool {
        if self.partitions.is_empty() {
            return false;
        }
        let request = &self.requests[key];
        let caller = self.calls[request.call].id.client;
        let replica = self.tasks[request.replica.task()].id;
        let (from, to) = if is_reply {
            (replica, caller)
        } else {
            (caller, replica)
        };
        self.partitions.cut(from, to)
    }

    /// Sends the reply to a request: the answer that the model keeps under its key, or a `failure`.
    #[inline]
    pub(super) fn send_reply(&mut self, key: RequestKey, failure: Option<Failure>) {
        let request = &mut self.requests[key];
        request.failure = failure;
        request.sent = self.clock;
        let call = &self.calls[request.call];
        if !call.wants_reply {
            if self.sites[call.site].sends_messages {
                self.acknowledge(key, failure);
            }
            return;
        }
        if self.is_observed {
            self.tell_reply(key);
        }
        if self.is_cut(key, true) || failure == Some(Failure::Crashed) && self.is_silent(key) {
            self.tell_reply_lost(key);
        } else if self.uses_network(key) {
            self.send_reply_on_network(key);
        } else {
            self.hand_reply_over(key, false);
        }
    }

    /// Whether a request's replica is in a silent crash.
    fn is_silent(&self, key: RequestKey) -> bool {
        let outages = &self.replicas[self.requests[key].replica].outages;
        outages
            .as_ref()
            .is_some_and(|outages| outages.faults.is_silent())
    }

    fn send_reply_on_network(&mut self, key: RequestKey) {
        let RequestState { call, replica, .. } = self.requests[key];
        let Some(passage) = self.draw_passage(key, REPLIES) else {
            return self.tell_reply_lost(key);
        };
        let tie_break = TieBreak::new(TiePhase::Endings, self.replicas[replica].salt);
        for (delay, is_copy) in [(Some(passage.delay), false), (passage.copy_delay, true)] {
            if let Some(delay) = delay {
                self.calls[call].holders += 1;
                let event = Event::ReplyLands {
                    request: key,
                    is_copy,
                };
                self.agenda.schedule(self.clock + delay, tie_break, event);
            }
        }
    }

    pub(super) fn land_reply(&mut self, key: RequestKey, is_copy: bool) {
        self.hand_reply_over(key, is_copy);
        self.release_call(self.requests[key].call);
    }

    #[inline]
    fn hand_reply_over(&mut self, key: RequestKey, is_copy: bool) {
        if self.is_observed {
            self.show_reply_landed(key, is_copy);
        }
        match self.calls[self.requests[key].call].caller {
            CallerPlace::Task(_) => self.receive_reply(key),
            CallerPlace::Thread(thread) => self.forward_reply(key, thread),
        }
    }
}
