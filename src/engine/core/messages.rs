//! Messages: they wait in one queue that a service's replicas share, and that no crash touches.
//!
//! A message is a call that wants no reply. The broker holds it until it has been handled or given up, and
//! each delivery is one request of that call.

use super::Core;
use super::agenda::DueEvent;
use super::broker::Broker;
use super::calls::NewCall;
use super::event::{Event, TiePhase};
use super::keys::{GroupKey, ReplicaKey, RequestKey};
use super::state::AttemptRole;
use crate::engine::Failure;
use crate::value::NEVER;

impl Core {
    /// Hands a message to the broker of the site's target.
    pub fn send_message(&mut self, new: NewCall) {
        let key = self.add_one_way_call(new);
        let group = self.sites[new.site].group;
        if self.is_observed {
            self.tell_posted(key, self.target_id(new.site, 0).group().host());
        }
        let now = self.now;
        let broker = self.broker(group);
        broker.meter.windows.count(now, |stats| stats.sent += 1);
        broker.queue.push_back(key);
        self.announce_messages(group);
    }

    fn broker(&mut self, group: GroupKey) -> &mut Broker {
        (self.groups[group].broker.as_mut()).expect("a service that is sent messages has a broker")
    }

    /// Has the waiting replicas take messages, after all faults of this instant. When they crash together,
    /// a message would otherwise use up its deliveries by going from each to the next.
    fn announce_messages(&mut self, group: GroupKey) {
        self.meter_backlog(group);
        let broker = self.broker(group);
        if !broker.consumers.is_empty() && !std::mem::replace(&mut broker.is_offer_due, true) {
            self.happen_now(
                TiePhase::Deliveries,
                DueEvent::Certain(Event::OfferMessages(group)),
            );
        }
    }

    pub(super) fn offer_messages(&mut self, group: GroupKey) {
        self.broker(group).is_offer_due = false;
        while self.broker(group).backlog() > 0
            && let Some(replica) = self.broker(group).consumers.pop_front()
        {
            let number = self.replicas[replica].number;
            self.broker(group).is_listed[usize::from(number)] = false;
            // One message at a time, so that the replicas take turns.
            if self.replicas[replica].has_free_worker() && self.begin_next_message(replica) {
                self.meter(replica);
                self.list_as_consumer(replica);
            }
        }
    }

    /// Has a replica that may have just become ready take messages, if its group gets any.
    pub(super) fn ask_for_messages(&mut self, key: ReplicaKey) {
        if self.replicas[key].takes_messages {
            self.list_as_consumer(key);
            self.announce_messages(self.replicas[key].group);
        }
    }

    fn list_as_consumer(&mut self, key: ReplicaKey) {
        let group = self.replicas[key].group;
        let number = self.replicas[key].number;
        let broker = self.broker(group);
        if !std::mem::replace(&mut broker.is_listed[usize::from(number)], true) {
            broker.consumers.push_back(key);
        }
    }

    /// Gives a free worker the oldest message, and tells whether there was one for it.
    #[inline(never)]
    pub(super) fn begin_next_message(&mut self, replica: ReplicaKey) -> bool {
        if !self.is_ready(replica) {
            return false;
        }
        let group = self.replicas[replica].group;
        let Some(message) = self.broker(group).queue.pop_front() else {
            self.list_as_consumer(replica);
            return false;
        };
        self.meter_backlog(group);
        self.replicas[replica].messages_in_hand += 1;
        let key = self.add_request(message, 1, replica, NEVER);
        let call = &mut self.calls[message];
        let deliveries = &mut call.attempts[AttemptRole::Primary as usize].number;
        *deliveries += 1;
        self.requests[key].is_copy = *deliveries > 1;
        self.requests[key].sent = call.began;
        if self.is_observed {
            self.tell_arrival(key);
        }
        self.serve(key);
        true
    }

    /// Ends one delivery. After a `failure`, the message is the next in the queue again, or a dead letter.
    #[inline(never)]
    pub(super) fn acknowledge(&mut self, key: RequestKey, failure: Option<Failure>) {
        let message = self.requests[key].call;
        let replica = &mut self.replicas[self.requests[key].replica];
        replica.messages_in_hand -= 1;
        let group = replica.group;
        self.show_handled(key, failure);
        let call = &self.calls[message];
        let sent = call.began;
        let deliveries = call.attempts_sent();
        let lag = self.clock.saturating_sub(sent);
        let broker = self.broker(group);
        if failure.is_none() {
            broker
                .meter
                .windows
                .count(sent, |stats| stats.lag.record(lag));
        } else if deliveries > broker.redeliveries {
            broker
                .meter
                .windows
                .count(sent, |stats| stats.dead_letters += 1);
            self.tell_discarded(key, "has had its last delivery, and is a dead letter");
        } else {
            broker
                .meter
                .windows
                .count(sent, |stats| stats.redelivered += 1);
            broker.queue.push_front(message);
            return self.announce_messages(group);
        }
        self.release_call(message);
    }

    fn meter_backlog(&mut self, key: GroupKey) {
        let group = &mut self.groups[key];
        if let Some(broker) = &mut group.broker {
            broker
                .meter
                .set_backlog(&group.meter.activity, self.now, broker.queue.len());
        }
    }
}
