//! What must hold of Raft's nodes after every event.

use std::collections::BTreeMap;

use parlor::sim::{Builder, Group};

use super::node::{Entry, Node};

pub fn declare(builder: &mut Builder, nodes: Group<Node>) {
    // Remembering each term's leader also catches two that never lead at the same moment.
    let mut leaders = BTreeMap::new();
    builder.invariant("one-leader", move |world| {
        for (number, node) in world.actors(nodes).filter(|(_, node)| node.is_leader()) {
            let first = *leaders.entry(node.term()).or_insert(number);
            if first != number {
                return Err(format!(
                    "nodes {first} and {number} both won term {}",
                    node.term()
                ));
            }
        }
        Ok(())
    });

    // Logs that share an entry share all before it, so it is enough to look at the last.
    let mut committed: Vec<Entry> = Vec::new();
    builder.invariant("committed-stays", move |world| {
        for (number, node) in world.actors(nodes) {
            let own = node.committed_entries();
            let shared = own.len().min(committed.len());
            if own[..shared].last() != committed[..shared].last() {
                return Err(format!("node {number} has committed another entry {} than an earlier node", shared - 1));
            }
            committed.extend_from_slice(&own[shared..]);
        }
        let Some((place, entry)) = committed.iter().enumerate().next_back() else {
            return Ok(());
        };
        let copies = world.persisted(nodes).filter(|(_, disk)| disk.log.get(place) == Some(entry)).count();
        if copies <= nodes.replicas() / 2 {
            let (term, all) = (entry.term, nodes.replicas());
            return Err(format!("entry {place}, of term {term}, was committed, but is on only {copies} of {all} disks"));
        }
        Ok(())
    });
}
