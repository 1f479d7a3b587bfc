//! Which messages between services and their callers are lost to partitions. The network is simulated
//! at the end that serves, which may be on another thread, so this goes by the schedule of faults.

use rustc_hash::FxHashMap;

use super::spans::Spans;
use super::{FaultKind, RunSetup, TaskId};
use crate::value::Nanos;

/// A task, a whole group by its host, or else anyone.
type Side = Option<TaskId>;

#[derive(Debug, Default)]
pub(super) struct Partitions {
    /// By sender and receiver.
    links: FxHashMap<(Side, Side), Spans>,
    /// When any of them is cut.
    any: Spans,
}

impl Partitions {
    pub fn new(setup: &RunSetup) -> Self {
        let faults = setup.scheduled_faults();
        let mut faults =
            Vec::from_iter(faults.filter(|planned| planned.fault.kind == FaultKind::Partition));
        faults.sort_by_key(|planned| planned.at);
        let mut all = Self::default();
        for planned in faults {
            let (span, target) = (
                planned.at..planned.at + planned.lasts,
                setup.names.find(&planned.fault.target),
            );
            let peer = planned
                .fault
                .peer
                .as_ref()
                .and_then(|peer| setup.names.find(peer));
            all.links
                .entry((target, peer))
                .or_default()
                .add(span.clone());
            if !planned.fault.one_way {
                all.links
                    .entry((peer, target))
                    .or_default()
                    .add(span.clone());
            }
            all.any.add(span);
        }
        all
    }

    pub fn is_empty(&self) -> bool {
        self.links.is_empty()
    }

    pub fn cut(&self, from: TaskId, to: TaskId, now: Nanos) -> bool {
        let sides = |task: TaskId| [Some(task), Some(task.group().host()), None];
        let is_cut = |link| {
            self.links
                .get(&link)
                .is_some_and(|spans: &Spans| spans.contain(now))
        };
        from != to
            && self.any.contain(now)
            && sides(from)
                .into_iter()
                .any(|from| sides(to).into_iter().any(|to| is_cut((from, to))))
    }
}
