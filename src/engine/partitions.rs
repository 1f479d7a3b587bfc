//! When each actor is cut off, for the actors that it calls. The network is simulated at the end
//! that serves, which may be on another thread, so this goes by the schedule of faults.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::{FaultKind, RunSetup, TaskId};
use crate::value::Nanos;

/// For each actor or whole group: spans of time, in order and apart from each other.
#[derive(Debug)]
pub(super) struct Partitions(FxHashMap<TaskId, Vec<Range<Nanos>>>);

impl Partitions {
    pub fn new(setup: &RunSetup) -> Self {
        let faults = setup.scheduled_faults();
        let mut faults = Vec::from_iter(faults.filter(|it| it.fault.kind == FaultKind::Partition));
        faults.sort_by_key(|it| it.at);
        let mut all = FxHashMap::<_, Vec<Range<Nanos>>>::default();
        for it in faults {
            let Some(target) = setup.names.find(&it.fault.target) else {
                continue;
            };
            let spans = all.entry(target).or_default();
            match spans.last_mut() {
                Some(last) if it.at <= last.end => last.end = last.end.max(it.at + it.lasts),
                _ => spans.push(it.at..it.at + it.lasts),
            }
        }
        Self(all)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn isolate(&self, task: TaskId, now: Nanos) -> bool {
        let targets = [task, task.group().host()];
        targets.iter().filter_map(|it| self.0.get(it)).any(|spans| {
            let next = spans.partition_point(|span| span.end <= now);
            spans.get(next).is_some_and(|span| span.contains(&now))
        })
    }
}
