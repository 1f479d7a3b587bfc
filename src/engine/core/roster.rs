//! Which replicas of a group are in the routing, where an autoscaler or a rolling restart changes that.

use super::Core;
use super::keys::ReplicaKey;
use crate::value::{MILLISECOND, Nanos, SECOND};

/// How often a replica that drains is looked at.
pub(super) const DRAIN_CHECK: Nanos = 10 * MILLISECOND;
/// How long a replica may take to drain. It is the default grace period of Kubernetes.
const GRACE_PERIOD: Nanos = 30 * SECOND;

#[derive(Debug)]
pub(super) struct Roster {
    /// No replica serves from this number on.
    pub end: u16,
    /// The replicas below `end` that an autoscaler has removed, in ascending order.
    pub removed: Vec<u16>,
    /// The replicas that restarts have taken out, once for each restart.
    pub restarting: Vec<u16>,
    /// By replica: the attempts whose replies are awaited.
    pub open_attempts: Vec<u32>,
}

impl Roster {
    pub fn new(serving: u16, replicas: u16) -> Self {
        Self {
            end: serving,
            removed: Vec::new(),
            restarting: Vec::new(),
            open_attempts: vec![0; replicas.into()],
        }
    }

    /// Has only these replicas serve. Their numbers come in ascending order.
    pub fn set_serving(&mut self, numbers: impl Iterator<Item = u16>) {
        self.end = 0;
        self.removed = Vec::new();
        for number in numbers {
            self.removed.extend(self.end..number);
            self.end = number + 1;
        }
    }

    /// Whether a replica is there, even if a restart has taken it out of the routing.
    pub fn serves(&self, replica: u16) -> bool {
        replica < self.end && self.removed.binary_search(&replica).is_err()
    }

    fn has(&self, replica: u16) -> bool {
        self.serves(replica) && !self.restarting.contains(&replica)
    }
}

impl Core {
    /// The roster of a replica's group, which must have one.
    pub(super) fn roster(&mut self, key: ReplicaKey) -> &mut Roster {
        let roster = self.groups[self.replicas[key].group].roster.as_mut();
        roster.expect("a group whose replicas come and go has a roster")
    }

    /// Whether a replica that left the routing `since` then has nothing left to do, or no more time for it.
    pub(super) fn has_drained(&mut self, key: ReplicaKey, since: Nanos) -> bool {
        let replica = &self.replicas[key];
        let number = replica.number;
        let is_idle = replica.is_idle() && replica.messages_in_hand == 0;
        is_idle && self.roster(key).open_attempts[usize::from(number)] == 0
            || self.now - since >= GRACE_PERIOD
    }

    /// Whether a replica is up, and in the routing.
    pub(super) fn is_ready(&self, key: ReplicaKey) -> bool {
        let replica = &self.replicas[key];
        let roster = self.groups[replica.group].roster.as_ref();
        self.is_up(key) && roster.is_none_or(|roster| roster.has(replica.number))
    }

    /// Whether a replica runs, and is not cut off.
    pub(super) fn is_up(&self, key: ReplicaKey) -> bool {
        let id = self.tasks[key.task()].id;
        self.replicas[key].is_running && !self.partitions.isolates(id)
    }
}
