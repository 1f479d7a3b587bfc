//! Which messages between services and their callers are lost to partitions. The network is simulated
//! at the end that serves, which may be on another thread, so this goes by the schedule of faults.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::sides::Side;
use super::spans::Spans;
use super::{FaultKind, RunSetup, TaskId};
use crate::value::Nanos;

/// A sender and a receiver. `None` stands for anyone, except that the replicas of a zone that is cut off
/// still reach each other.
type Link = (Option<Side>, Option<Side>);

pub(super) struct Partitions {
    setup: Arc<RunSetup>,
    links: FxHashMap<Link, Spans>,
    /// When any of them is cut.
    any: Spans,
}

impl Partitions {
    pub fn new(setup: &Arc<RunSetup>) -> Self {
        let faults = setup.scheduled_faults();
        let mut faults =
            Vec::from_iter(faults.filter(|planned| planned.fault.kind == FaultKind::Partition));
        faults.sort_by_key(|planned| planned.at);
        let (mut links, mut any) = (FxHashMap::<Link, Spans>::default(), Spans::default());
        for planned in faults {
            let (span, fault) = (planned.at..planned.at + planned.lasts, planned.fault);
            let peer = fault.peer().and_then(|peer| setup.side_named(&peer));
            for target in setup.target_sides(fault) {
                links
                    .entry((Some(target), peer))
                    .or_default()
                    .add(span.clone());
                if !fault.one_way {
                    links
                        .entry((peer, Some(target)))
                        .or_default()
                        .add(span.clone());
                }
            }
            any.add(span);
        }
        Self {
            setup: Arc::clone(setup),
            links,
            any,
        }
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.any.as_slice().is_empty()
    }

    pub fn cut(&self, from: TaskId, to: TaskId, now: Nanos) -> bool {
        if from == to || !self.any.contain(now) {
            return false;
        }
        let (senders, receivers) = (self.setup.sides_of(from), self.setup.sides_of(to));
        let is_inside = |side: Side| matches!(side, Side::Zone(_)) && senders[2] == receivers[2];
        let is_cut = |link: Link| match link {
            (Some(side), None) | (None, Some(side)) if is_inside(side) => false,
            _ => self.is_link_cut(link, now),
        };
        let or_anyone =
            |sides: [Option<Side>; 3]| sides.into_iter().filter(Option::is_some).chain([None]);
        or_anyone(senders)
            .any(|sender| or_anyone(receivers).any(|receiver| is_cut((sender, receiver))))
    }

    /// Whether a partition without a `peer` has this task as its target.
    pub fn isolates(&self, task: TaskId, now: Nanos) -> bool {
        self.any.contain(now)
            && self
                .setup
                .sides_of(task)
                .into_iter()
                .any(|side| self.is_link_cut((side, None), now))
    }

    fn is_link_cut(&self, link: Link, now: Nanos) -> bool {
        self.links
            .get(&link)
            .is_some_and(|spans| spans.contain(now))
    }
}
