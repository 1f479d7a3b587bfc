//! What a fault's `target` or `peer` stands for in a run.

use super::fault::FaultConfig;
use super::zone_of;
use super::{GroupId, RunSetup, TaskId};

/// Some tasks that one name stands for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Side {
    /// One task, or a whole group by its host.
    Task(TaskId),
    /// By its place among the topology's zones.
    Zone(usize),
}

impl RunSetup {
    pub(super) fn side_named(&self, name: &str) -> Option<Side> {
        match zone_of(name) {
            Some(zone) => self
                .topology
                .zones
                .iter()
                .position(|other| other == zone)
                .map(Side::Zone),
            None => self.names.find(name).map(Side::Task),
        }
    }

    pub(super) fn target_sides(&self, fault: &FaultConfig) -> impl Iterator<Item = Side> {
        fault
            .target
            .names()
            .iter()
            .filter_map(|name| self.side_named(name))
    }

    /// The sides that a task is on: itself, its group, and its zone if it has one.
    pub(super) fn sides_of(&self, task: TaskId) -> [Option<Side>; 3] {
        [
            Some(Side::Task(task)),
            Some(Side::Task(task.group().host())),
            self.zone_of(task).map(Side::Zone),
        ]
    }

    /// The place of a replica's zone. Clients and players are in none.
    pub(super) fn zone_of(&self, task: TaskId) -> Option<usize> {
        let group = self.topology.actors.get(task.group().index())?;
        match group.shards() {
            Some(_) => group.zone_of(task.index() as u16),
            None => group.zone_of(0).filter(|_| task == task.group().host()),
        }
    }

    /// The replicas that are on any of these sides, in ascending order.
    pub(super) fn replicas_on(&self, sides: &[Side]) -> Vec<TaskId> {
        let of_group = |group: GroupId| {
            let spec = self.topology.actors.get(group.index());
            spec.into_iter().flat_map(move |spec| {
                (0..spec.replicas as u16).map(move |number| spec.task(group, number))
            })
        };
        let mut replicas = Vec::new();
        for &side in sides {
            match side {
                Side::Task(task) if task == task.group().host() => {
                    replicas.extend(of_group(task.group()))
                }
                Side::Task(task) => {
                    replicas.extend(self.topology.actors.get(task.group().index()).map(|_| task))
                }
                Side::Zone(zone) => {
                    let groups = self
                        .topology
                        .actors
                        .iter()
                        .map(|spec| self.names.group(&spec.origin.name));
                    replicas.extend(
                        groups
                            .flat_map(of_group)
                            .filter(|&task| self.zone_of(task) == Some(zone)),
                    );
                }
            }
        }
        replicas.sort_unstable();
        replicas.dedup();
        replicas
    }

    /// Whether a fault has this replica among its targets.
    pub(super) fn hits(&self, fault: &FaultConfig, replica: TaskId) -> bool {
        let sides = self.sides_of(replica);
        self.target_sides(fault)
            .any(|side| sides.contains(&Some(side)))
    }
}
