//! Rolling restarts: each replica in turn leaves the routing, drains, is away for a time, and returns.

use super::Core;
use super::event::{Event, TieBreak, TiePhase};
use super::keys::{ReplicaKey, RolloutKey};
use super::roster::DRAIN_CHECK;
use crate::engine::{FaultKind, Stats};
use crate::value::Nanos;

/// One fault of the kind "restart".
#[derive(Debug)]
pub(super) struct Rollout {
    /// Its place among the scenario's faults.
    fault: usize,
    /// How long each replica is away.
    lasts: Nanos,
    /// The replicas whose turn has yet to come, with the next one last.
    remaining: Vec<ReplicaKey>,
    stage: RolloutStage,
    /// When it goes on, or else when it ended.
    due: Nanos,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum RolloutStage {
    Planned,
    Draining { replica: ReplicaKey, since: Nanos },
    Away(ReplicaKey),
    Ended,
}

impl Core {
    pub(super) fn plan_rollouts(&mut self) {
        let setup = self.setup.clone();
        let faults = setup.scheduled_faults().enumerate();
        for (fault, scheduled) in faults.filter(|(_, it)| it.fault.kind == FaultKind::Restart) {
            let is_hit =
                |replica: &ReplicaKey| setup.hits(scheduled.fault, self.tasks[replica.task()].id);
            let remaining = (0..self.replicas.len())
                .rev()
                .map(ReplicaKey::new)
                .filter(is_hit)
                .collect();
            let stage = RolloutStage::Planned;
            self.rollouts.push(Rollout {
                fault,
                lasts: scheduled.lasts,
                remaining,
                stage,
                due: 0,
            });
            self.enter_stage(
                RolloutKey::new(self.rollouts.len() - 1),
                stage,
                scheduled.at,
            );
        }
    }

    pub(super) fn advance_rollout(&mut self, key: RolloutKey) {
        let stage = self.rollouts[key].stage;
        match stage {
            RolloutStage::Planned => self.drain_next_replica(key),
            RolloutStage::Draining { replica, since } if self.has_drained(replica, since) => {
                let returns = self.now.saturating_add(self.rollouts[key].lasts);
                self.take_down(replica, returns);
                self.enter_stage(key, RolloutStage::Away(replica), returns);
            }
            RolloutStage::Draining { .. } => self.enter_stage(key, stage, self.now + DRAIN_CHECK),
            RolloutStage::Away(replica) => {
                let number = self.replicas[replica].number;
                let restarting = &mut self.roster(replica).restarting;
                if let Some(place) = restarting.iter().position(|&other| other == number) {
                    restarting.remove(place);
                }
                self.ask_for_messages(replica);
                self.drain_next_replica(key);
            }
            RolloutStage::Ended => {}
        }
    }

    /// Takes the next replica out of the routing. It passes over those that an autoscaler does not run.
    fn drain_next_replica(&mut self, key: RolloutKey) {
        while let Some(replica) = self.rollouts[key].remaining.pop() {
            let number = self.replicas[replica].number;
            let roster = self.roster(replica);
            if roster.serves(number) {
                roster.restarting.push(number);
                return self.enter_stage(
                    key,
                    RolloutStage::Draining {
                        replica,
                        since: self.now,
                    },
                    self.now,
                );
            }
        }
        self.rollouts[key].stage = RolloutStage::Ended;
    }

    fn enter_stage(&mut self, key: RolloutKey, stage: RolloutStage, due: Nanos) {
        (self.rollouts[key].stage, self.rollouts[key].due) = (stage, due);
        self.agenda
            .schedule(due, TieBreak::new(TiePhase::Faults, 0), Event::Rollout(key));
    }

    /// When a restart next goes on, unless all have ended.
    pub(in crate::engine) fn next_rollout_time(&self) -> Option<Nanos> {
        let under_way = self
            .rollouts
            .iter()
            .filter(|rollout| rollout.stage != RolloutStage::Ended);
        under_way.map(|rollout| rollout.due).min()
    }

    pub(super) fn write_restarts(&self, stats: &mut Stats) {
        stats.restarts.extend(
            self.rollouts
                .iter()
                .map(|rollout| (rollout.fault, rollout.due)),
        );
    }
}
