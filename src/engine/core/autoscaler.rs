//! Measures how busy a group is, and starts and removes replicas as its [`ScalingRule`] decides.
//!
//! The core has a record for each replica that there may ever be. As in Kubernetes, those that are down are
//! the first to be removed, and a new one starts where no fault is, if it can.

use std::collections::{BTreeMap, VecDeque};

use super::Core;
use super::event::{Event, TieBreak, TiePhase};
use super::keys::{GroupKey, ReplicaKey};
use super::roster::DRAIN_CHECK;
use crate::engine::AutoscaleConfig;
use crate::engine::policy::ScalingRule;
use crate::engine::stats::ReplicaCount;
use crate::value::{NEVER, Nanos};

#[derive(Debug)]
pub(super) struct Autoscaler {
    rule: ScalingRule,
    first_replica: ReplicaKey,
    next_decision: Nanos,
    /// For each replica that serves: a time, and how long it had been busy by then.
    readings: BTreeMap<u16, (Nanos, f64)>,
    /// When each replica that is starting will serve.
    starting: VecDeque<Nanos>,
    /// The replicas that have been removed but may still have work, each with the time of its removal.
    draining: Vec<(u16, Nanos)>,
    pub count: ReplicaCount,
}

impl Autoscaler {
    pub fn new(config: AutoscaleConfig, at_start: u16, first_replica: ReplicaKey) -> Self {
        Self {
            rule: ScalingRule::new(config, at_start),
            first_replica,
            next_decision: config.every.0,
            readings: (0..at_start).map(|number| (number, (0, 0.0))).collect(),
            starting: VecDeque::new(),
            draining: Vec::new(),
            count: ReplicaCount::new(at_start, config.max as u16),
        }
    }

    fn replica(&self, number: u16) -> ReplicaKey {
        ReplicaKey::new(self.first_replica.index() + usize::from(number))
    }

    fn serving(&self) -> u16 {
        self.readings.len() as u16
    }
}

impl Core {
    /// Does all that is due for a group's autoscaler.
    pub(super) fn autoscale(&mut self, group: GroupKey) {
        self.autoscaler_timers -= 1;
        let Some(mut scaler) = self.groups[group].autoscaler.take() else {
            return;
        };
        if self.now >= scaler.next_decision {
            scaler.next_decision = self.now.saturating_add(scaler.rule.config.every.0);
            self.decide_replicas(&mut scaler);
        }
        while scaler
            .starting
            .pop_front_if(|serves| *serves <= self.now)
            .is_some()
        {
            self.put_into_service(&mut scaler);
        }
        for (number, since) in std::mem::take(&mut scaler.draining) {
            if self.has_drained(scaler.replica(number), since) {
                scaler.count.set(number, self.now, false);
            } else {
                scaler.draining.push((number, since));
            }
        }
        self.groups[group].autoscaler = Some(scaler);
        // The autoscaler's own timer must not keep a run going that has ended, or that has stalled.
        let has_work = !self.are_clients_done() || self.calls.count() > 0;
        if has_work && self.has_events_besides(self.autoscaler_timers) {
            self.set_autoscaler_timer(group);
        }
    }

    pub(super) fn set_autoscaler_timer(&mut self, group: GroupKey) {
        let Some(scaler) = &self.groups[group].autoscaler else {
            return;
        };
        let drain_check = if scaler.draining.is_empty() {
            NEVER
        } else {
            self.now + DRAIN_CHECK
        };
        let due = scaler
            .next_decision
            .min(*scaler.starting.front().unwrap_or(&NEVER))
            .min(drain_check);
        self.autoscaler_timers += 1;
        self.agenda.schedule(
            due,
            TieBreak::new(TiePhase::Faults, 0),
            Event::Autoscale(group),
        );
    }

    fn decide_replicas(&mut self, scaler: &mut Autoscaler) {
        let (ready, busy_share) = self.read_busy_share(scaler);
        let current = scaler.serving() + scaler.starting.len() as u16;
        let wanted = scaler.rule.decide(self.now, current, ready, busy_share);
        if wanted != current {
            self.tell_scaled(scaler.first_replica, busy_share, current, wanted);
        }
        let serves = self.now.saturating_add(scaler.rule.config.start_up.0);
        scaler
            .starting
            .resize(wanted.saturating_sub(scaler.serving()).into(), serves);
        let mut serving = Vec::from_iter(scaler.readings.keys().copied());
        serving.sort_by_key(|&number| !self.is_ready(scaler.replica(number)));
        for &number in serving.iter().skip(wanted.into()) {
            scaler.readings.remove(&number);
            scaler.draining.push((number, self.now));
        }
        self.update_roster(scaler);
    }

    fn update_roster(&mut self, scaler: &Autoscaler) {
        let serving = scaler.readings.keys().copied();
        self.roster(scaler.first_replica).set_serving(serving);
    }

    /// How many replicas are ready, and how busy they have been on average since the last decision.
    fn read_busy_share(&self, scaler: &mut Autoscaler) -> (u16, f64) {
        let mut ready = 0;
        let mut busy = 0.0;
        let mut elapsed = 0.0;
        for (&number, last_reading) in &mut scaler.readings {
            let replica = ReplicaKey::new(scaler.first_replica.index() + usize::from(number));
            let reading = (self.now, self.busy_time(replica));
            let (then, busy_then) = std::mem::replace(last_reading, reading);
            if self.is_ready(replica) {
                ready += 1;
                busy += reading.1 - busy_then;
                elapsed += (self.now - then) as f64;
            }
        }
        (ready, busy / f64::max(elapsed, 1.0))
    }

    /// For how many nanoseconds all of a replica's cores, or else its workers, would have been busy so far.
    fn busy_time(&self, key: ReplicaKey) -> f64 {
        let replica = &self.replicas[key];
        match &replica.processor {
            Some(processor) => processor.meter.busy_time(self.now),
            None => replica.meter.busy_time(self.now) as f64 / replica.workers.size as f64,
        }
    }

    fn put_into_service(&mut self, scaler: &mut Autoscaler) {
        let numbers = 0..scaler.rule.config.max as u16;
        let mut free = numbers.filter(|number| !scaler.readings.contains_key(number));
        let up = (free.clone()).find(|&number| self.is_up(scaler.replica(number)));
        let number = up.or(free.next()).expect("no more than `max` are started");
        let replica = scaler.replica(number);
        let reading = (self.now, self.busy_time(replica));
        scaler.readings.insert(number, reading);
        scaler.draining.retain(|&(other, _)| other != number);
        scaler.count.set(number, self.now, true);
        self.update_roster(scaler);
        self.ask_for_messages(replica);
    }
}
