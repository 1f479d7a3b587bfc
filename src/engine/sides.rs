//! What a fault's `target` or `peer` stands for in a run.

use super::{Fault, RunSetup, TaskId, zone_of};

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

    pub(super) fn target_sides(&self, fault: &Fault) -> impl Iterator<Item = Side> {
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

    /// Whether a fault has this replica among its targets.
    pub(super) fn hits(&self, fault: &Fault, replica: TaskId) -> bool {
        let sides = self.sides_of(replica);
        self.target_sides(fault)
            .any(|side| sides.contains(&Some(side)))
    }
}
