//! Puts faults into force and ends them, whether a timetable or a nemesis asks for that.
//!
//! Every thread goes through the same strikes, so all agree on partitions and on health. A replica takes in the
//! strikes that hit it as an event of its own, since its model may have to crash or start it.

use std::sync::Arc;

use slab::Slab;

use super::Core;
use super::agenda::TimerKey;
use super::event::{Event, TieBreak, TiePhase};
use super::faults::Edge;
use super::keys::{FaultKey, GroupKey, ReplicaKey, StrikeKey, Wakeup};
use crate::engine::sides::Side;
use crate::engine::timetable::Timetable;
use crate::engine::{FaultConfig, FaultKind, FaultRecord, FaultSource, RunSetup, Stats, TaskId};
use crate::value::Nanos;

/// A fault that is in force.
#[derive(Debug)]
pub(super) struct Strike {
    pub fault: Arc<FaultConfig>,
    pub targets: Vec<Side>,
    began: Nanos,
    /// `None` if a nemesis decides that.
    lasts: Option<Nanos>,
    /// The strike's place among the records, if it has one.
    record: Option<usize>,
}

#[derive(Debug)]
pub(super) struct Strikes {
    timetables: Vec<Timetable>,
    pub in_force: Slab<Strike>,
    /// The strikes of the kind "network", oldest first.
    pub on_network: Vec<StrikeKey>,
    records: Vec<FaultRecord>,
    /// How many strikes found no room among the records.
    unrecorded: u64,
    /// The latest time for which anything about faults has been scheduled.
    horizon: Option<Nanos>,
    /// Whether the run only waits for its audit, so that a fault which repeats has nobody left to hit.
    pub are_repeats_over: bool,
    pub may_hit_clocks: bool,
    pub may_hit_network: bool,
    pub may_cut_links: bool,
}

impl Strikes {
    pub fn new(setup: &RunSetup) -> Self {
        let may_have = |kind| {
            setup.topology.has_nemesis || setup.config.faults.iter().any(|fault| fault.kind == kind)
        };
        Self {
            timetables: Timetable::all(setup),
            in_force: Slab::new(),
            on_network: Vec::new(),
            records: Vec::new(),
            unrecorded: 0,
            horizon: None,
            are_repeats_over: false,
            may_hit_clocks: may_have(FaultKind::Clock),
            may_hit_network: may_have(FaultKind::Network),
            may_cut_links: may_have(FaultKind::Partition) || may_have(FaultKind::Split),
        }
    }

    pub fn note_end(&mut self, record: Option<usize>, ends: Nanos) {
        if let Some(place) = record {
            self.records[place].ends = Some(ends);
        }
    }
}

impl Core {
    /// Schedules the first strike of each fault. Those at the very start are in force before any replica starts.
    pub(super) fn plan_faults(&mut self) {
        for key in (0..self.strikes.timetables.len()).map(FaultKey::new) {
            match self.strikes.timetables[key].next() {
                Some(0) => self.strike(key),
                Some(at) => self.schedule_for_faults(at, Event::Strike(key)),
                None => {}
            }
        }
    }

    pub(super) fn schedule_for_faults(&mut self, due: Nanos, event: Event) {
        self.extend_faults_to(due);
        self.agenda
            .schedule(due, TieBreak::new(TiePhase::Faults, 0), event);
    }

    /// Keeps the run from settling before this time.
    pub fn extend_faults_to(&mut self, time: Nanos) {
        self.strikes.horizon = self.strikes.horizon.max(Some(time));
    }

    /// The faults go on at least until this time. A fault that repeats moves it on with each strike.
    pub fn faults_horizon(&self) -> Option<Nanos> {
        self.strikes.horizon
    }

    /// Resumes code that belongs to no task, after the faults of that instant.
    pub fn set_alarm(&mut self, wakeup: Wakeup, due: Nanos) -> TimerKey {
        self.agenda.schedule(
            due,
            TieBreak::new(TiePhase::Endings, 0),
            Event::Alarm(wakeup),
        )
    }

    /// Has an entry of `[[faults]]` strike now.
    pub(super) fn strike(&mut self, key: FaultKey) {
        let timetable = &mut self.strikes.timetables[key];
        if self.strikes.are_repeats_over && timetable.fault.every.is_some() {
            return;
        }
        let fault = Arc::clone(&timetable.fault);
        let lasts = timetable.take();
        let mut targets = Vec::from_iter(self.setup.target_sides(&fault));
        if let Some(count) = fault.pick {
            let picked = timetable.pick(self.setup.replicas_on(&targets), count as usize);
            targets = picked.into_iter().map(Side::Task).collect();
        }
        if let Some(next) = timetable.next() {
            self.schedule_for_faults(next, Event::Strike(key));
        }
        self.begin_strike(FaultSource::Entry(key.index()), fault, targets, Some(lasts));
    }

    /// Begins a fault that lasts until it is [healed](Self::heal). A rolling restart ends by itself, and has no key.
    pub fn begin_fault(&mut self, nemesis: &str, fault: FaultConfig) -> Option<StrikeKey> {
        let targets = self.setup.target_sides(&fault).collect();
        let lasts = (fault.kind == FaultKind::Restart).then(|| fault.lasts.mean());
        self.begin_strike(
            FaultSource::Nemesis(nemesis.to_owned()),
            Arc::new(fault),
            targets,
            lasts,
        )
    }

    fn begin_strike(
        &mut self,
        source: FaultSource,
        fault: Arc<FaultConfig>,
        targets: Vec<Side>,
        lasts: Option<Nanos>,
    ) -> Option<StrikeKey> {
        let record = self.record_strike(source, &fault, &targets);
        if fault.kind == FaultKind::Restart {
            let replicas = self.setup.replicas_on(&targets).into_iter();
            let replicas = replicas.map(|replica| self.replica_key(replica)).collect();
            self.begin_rollout(fault, replicas, lasts.unwrap_or(0), record);
            return None;
        }
        let strike = Strike {
            fault,
            targets,
            began: self.now,
            lasts,
            record,
        };
        self.apply(&strike, true);
        let is_on_network = strike.fault.kind == FaultKind::Network;
        let key = StrikeKey::new(self.strikes.in_force.insert(strike));
        self.strikes.on_network.extend(is_on_network.then_some(key));
        if let Some(ends) = lasts.map(|lasts| self.now.saturating_add(lasts)) {
            self.strikes.note_end(record, ends);
            self.schedule_for_faults(ends, Event::Heal(key));
        }
        Some(key)
    }

    pub fn heal(&mut self, key: StrikeKey) {
        let strike = self.strikes.in_force.remove(key.index());
        self.strikes.on_network.retain(|&other| other != key);
        self.strikes.note_end(strike.record, self.now);
        self.apply(&strike, false);
    }

    /// Tells all that a strike concerns of its beginning or its end.
    fn apply(&mut self, strike: &Strike, begins: bool) {
        let Strike {
            fault,
            targets,
            began,
            lasts,
            ..
        } = strike;
        let replicas = self.setup.replicas_on(targets);
        if matches!(fault.kind, FaultKind::Partition | FaultKind::Split) {
            self.partitions.change(fault, targets, begins);
        }
        if fault.kind.fails_checks() {
            let peer = fault.peer().and_then(|peer| self.setup.side_named(&peer));
            self.change_health(&replicas, peer, begins);
            // A check needs both directions, so it is the same which side a partition names first.
            let peers = self.setup.replicas_on(peer.as_slice());
            for &target in targets {
                self.change_health(&peers, Some(target), begins);
            }
        }
        for replica in replicas {
            let edge = Edge {
                fault: Arc::clone(fault),
                begins,
                began: *began,
                lasts: *lasts,
            };
            self.hand_edge_to(self.replica_key(replica), edge);
        }
    }

    /// Has these replicas begin or cease to fail the checks of one `caller`, or else of all.
    fn change_health(&mut self, replicas: &[TaskId], caller: Option<Side>, begins: bool) {
        for replica in replicas {
            if let Some(health) = &mut self.groups[GroupKey::new(replica.group().index())].health {
                health.change(replica.index() as u16, caller, begins, self.now);
            }
        }
    }

    fn replica_key(&self, replica: TaskId) -> ReplicaKey {
        let spec = &self.setup.topology.actors[replica.group().index()];
        let number = spec.shards().map_or(0, |_| replica.index() as usize);
        ReplicaKey::new(spec.first_replica + number)
    }

    /// Gives the place of the strike's record, unless there is no room for one. One thread keeps them for all.
    fn record_strike(
        &mut self,
        source: FaultSource,
        fault: &FaultConfig,
        targets: &[Side],
    ) -> Option<usize> {
        if self.thread > 0 {
            return None;
        }
        let is_listed = matches!(source, FaultSource::Entry(_)) && fault.every.is_none();
        if self.strikes.records.len() >= FaultRecord::MOST && !is_listed {
            self.strikes.unrecorded += 1;
            return None;
        }
        let name = |replica| self.setup.names.name(replica).to_string();
        let names = match fault.pick {
            Some(_) => self
                .setup
                .replicas_on(targets)
                .into_iter()
                .map(name)
                .collect(),
            None => fault.target.names().to_vec(),
        };
        self.strikes
            .records
            .push(FaultRecord::new(source, fault, names, self.now));
        Some(self.strikes.records.len() - 1)
    }

    pub(super) fn write_faults(&self, stats: &mut Stats) {
        stats.faults.extend(self.strikes.records.iter().cloned());
        stats.unlisted_faults += self.strikes.unrecorded;
        for replica in &self.replicas {
            if replica
                .outages
                .as_ref()
                .is_some_and(|outages| outages.faults.has_taken_time)
            {
                stats
                    .slowable_groups
                    .insert(self.groups[replica.group].meter.name.clone());
            }
        }
    }
}
