//! Finds the replicas that wait for each other, once a run has nothing left to happen.

use std::collections::BTreeMap;

use super::Core;
use super::keys::{ReplicaKey, TaskKey};
use super::state::CallStatus;

/// How many replicas of a circle are named.
const MOST_NAMES: usize = 12;

impl Core {
    /// Fails the run if replicas wait for each other in a circle.
    pub(super) fn blame_deadlock(&mut self) {
        let Some(circle) = self.find_circle() else {
            return;
        };
        let name = |replica: usize| self.name_of(TaskKey::new(replica));
        let mut others = Vec::from_iter(
            circle[1..]
                .iter()
                .take(MOST_NAMES)
                .map(|&replica| name(replica)),
        );
        if circle.len() > MOST_NAMES + 1 {
            others.push(format!("a chain of {} more", circle.len() - MOST_NAMES - 1));
        }
        others.push(name(circle[0]));
        let message = format!(
            "deadlock: {} waits for {}. Their workers or connections are all held by requests that wait; add \
             some, set `blocking = false`, or give the calls a `timeout`",
            name(circle[0]),
            others.join(", which waits for ")
        );
        self.blame(name(circle[0]), None, &message);
    }

    /// The places of some replicas of which each waits for the next, and the last for the first.
    fn find_circle(&self) -> Option<Vec<usize>> {
        let open_calls = self
            .calls
            .last_records()
            .filter(|call| call.status == CallStatus::UnderWay);
        let waits_for: BTreeMap<usize, ReplicaKey> = open_calls
            .filter_map(|call| {
                Some((
                    self.replica_of(call.task())?.index(),
                    self.requests[call.newest_request?].replica,
                ))
            })
            .collect();
        let mut path = Vec::new();
        let mut places = BTreeMap::new();
        let mut replica = *waits_for.keys().next()?;
        while *places.entry(replica).or_insert(path.len()) == path.len() {
            path.push(replica);
            replica = waits_for.get(&replica)?.index();
        }
        Some(path.split_off(places[&replica]))
    }
}
