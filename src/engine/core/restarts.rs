//! Rolling restarts: each replica in turn leaves the routing, drains, is away for a time, and returns.

use std::sync::Arc;

use super::Core;
use super::event::Event;
use super::faults::Edge;
use super::keys::{ReplicaKey, RolloutKey};
use super::roster::DRAIN_CHECK;
use crate::engine::FaultConfig;
use crate::value::Nanos;

/// One strike of the kind "restart".
#[derive(Debug)]
pub(super) struct Rollout {
    fault: Arc<FaultConfig>,
    /// The rollout's place among the records of strikes, if it has one.
    record: Option<usize>,
    /// How long each replica is away.
    lasts: Nanos,
    /// The replicas whose turn has yet to come, with the next one last.
    remaining: Vec<ReplicaKey>,
    stage: RolloutStage,
    /// When it entered that stage.
    since: Nanos,
}

#[derive(Debug, Clone, Copy)]
enum RolloutStage {
    Planned,
    Draining(ReplicaKey),
    Away(ReplicaKey),
}

impl Core {
    pub(super) fn begin_rollout(
        &mut self,
        fault: Arc<FaultConfig>,
        mut replicas: Vec<ReplicaKey>,
        lasts: Nanos,
        record: Option<usize>,
    ) {
        replicas.reverse();
        let rollout = Rollout {
            fault,
            record,
            lasts,
            remaining: replicas,
            stage: RolloutStage::Planned,
            since: self.now,
        };
        let key = RolloutKey::new(self.rollouts.insert(rollout));
        self.schedule_for_faults(self.now, Event::Rollout(key));
    }

    pub(super) fn advance_rollout(&mut self, key: RolloutKey) {
        let Rollout {
            stage,
            since,
            lasts,
            ..
        } = self.rollouts[key];
        match stage {
            RolloutStage::Planned => self.drain_next_replica(key),
            RolloutStage::Draining(replica) if self.has_drained(replica, since) => {
                self.enter_stage(key, RolloutStage::Away(replica), lasts);
                self.tell_replica_of_restart(key, replica, true);
            }
            RolloutStage::Draining(_) => {
                self.schedule_for_faults(self.now + DRAIN_CHECK, Event::Rollout(key))
            }
            RolloutStage::Away(replica) => {
                self.tell_replica_of_restart(key, replica, false);
                let number = self.replicas[replica].number;
                let restarting = &mut self.roster(replica).restarting;
                if let Some(place) = restarting.iter().position(|&other| other == number) {
                    restarting.remove(place);
                }
                self.drain_next_replica(key);
            }
        }
    }

    fn tell_replica_of_restart(&mut self, key: RolloutKey, replica: ReplicaKey, begins: bool) {
        let rollout = &self.rollouts[key];
        let edge = Edge {
            fault: Arc::clone(&rollout.fault),
            begins,
            began: rollout.since,
            lasts: Some(rollout.lasts),
        };
        self.hand_edge_to(replica, edge);
    }

    /// Takes the next replica out of the routing. It passes over those that an autoscaler does not run.
    fn drain_next_replica(&mut self, key: RolloutKey) {
        while let Some(replica) = self.rollouts[key].remaining.pop() {
            let number = self.replicas[replica].number;
            let roster = self.roster(replica);
            if roster.serves(number) {
                roster.restarting.push(number);
                return self.enter_stage(key, RolloutStage::Draining(replica), 0);
            }
        }
        let ended = self.rollouts.remove(key.index());
        self.strikes.note_end(ended.record, self.now);
    }

    /// The rollout goes on after this `time`.
    fn enter_stage(&mut self, key: RolloutKey, stage: RolloutStage, time: Nanos) {
        let rollout = &mut self.rollouts[key];
        rollout.stage = stage;
        rollout.since = self.now;
        self.schedule_for_faults(self.now.saturating_add(time), Event::Rollout(key));
    }
}
