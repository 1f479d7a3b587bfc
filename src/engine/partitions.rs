//! Which messages are lost to the partitions and splits that are in force.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::fault::{FaultConfig, FaultKind};
use super::sides::Side;
use super::{RunSetup, TaskId};

/// A sender and a receiver. `None` stands for anyone, except that the replicas of a zone that is cut off
/// still reach each other.
type Link = (Option<Side>, Option<Side>);

pub(super) struct Partitions {
    setup: Arc<RunSetup>,
    /// How many partitions cut each link, since they may overlap. No count is zero.
    cuts: FxHashMap<Link, u32>,
    /// For each split: the replicas that it hits, in ascending order.
    splits: Vec<Vec<TaskId>>,
}

impl Partitions {
    pub fn new(setup: &Arc<RunSetup>) -> Self {
        Self {
            setup: Arc::clone(setup),
            cuts: FxHashMap::default(),
            splits: Vec::new(),
        }
    }

    /// Puts a partition or a split of these `targets` into force, or else ends it.
    pub fn change(&mut self, fault: &FaultConfig, targets: &[Side], begins: bool) {
        if fault.kind == FaultKind::Split {
            let replicas = self.setup.replicas_on(targets);
            if begins {
                self.splits.push(replicas);
            } else if let Some(place) = self.splits.iter().position(|split| *split == replicas) {
                self.splits.swap_remove(place);
            }
            return;
        }
        let peer = fault.peer().and_then(|peer| self.setup.side_named(&peer));
        for &target in targets {
            let way_back = (!fault.one_way).then_some((peer, Some(target)));
            for link in [(Some(target), peer)].into_iter().chain(way_back) {
                let count = self.cuts.entry(link).or_default();
                *count = if begins { *count + 1 } else { *count - 1 };
                if *count == 0 {
                    self.cuts.remove(&link);
                }
            }
        }
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.cuts.is_empty() && self.splits.is_empty()
    }

    pub fn cut(&self, from: TaskId, to: TaskId) -> bool {
        if from == to || self.is_empty() {
            return false;
        }
        let parts = |split: &Vec<TaskId>| {
            split.binary_search(&from).is_ok() != split.binary_search(&to).is_ok()
        };
        if from.group() == to.group() && self.splits.iter().any(parts) {
            return true;
        }
        let (senders, receivers) = (self.setup.sides_of(from), self.setup.sides_of(to));
        let is_inside = |side: Side| matches!(side, Side::Zone(_)) && senders[2] == receivers[2];
        let is_cut = |link: Link| match link {
            (Some(side), None) | (None, Some(side)) if is_inside(side) => false,
            _ => self.cuts.contains_key(&link),
        };
        let or_anyone =
            |sides: [Option<Side>; 3]| sides.into_iter().filter(Option::is_some).chain([None]);
        or_anyone(senders)
            .any(|sender| or_anyone(receivers).any(|receiver| is_cut((sender, receiver))))
    }

    /// Whether a partition without a `peer` has this task as its target.
    pub fn isolates(&self, task: TaskId) -> bool {
        !self.cuts.is_empty()
            && self
                .setup
                .sides_of(task)
                .into_iter()
                .any(|side| self.cuts.contains_key(&(side, None)))
    }
}
