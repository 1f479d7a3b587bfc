//! Which of a target's replicas its health checks have taken out.
//!
//! Faults are drawn before a run begins, so the outcome of every check is known in advance. No check is
//! sent and no timer is set: a replica's health is a function of the time, on which all threads and
//! workers agree.
//!
//! All replicas of a target are checked at the same instants, which are numbered from 0. Replicas that
//! recover together thus return together, and the first is not handed the load of all.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::rc::Rc;

use rand::RngExt;

use crate::engine::policy::HealthCheck;
use crate::engine::sides::Side;
use crate::engine::spans::Spans;
use crate::engine::{FaultKind, GroupId, RunSetup, TaskId};
use crate::value::Nanos;

/// The checks that one fault makes fail.
#[derive(Debug)]
struct FailedChecks {
    /// `None` for all of the target's replicas.
    replica: Option<u16>,
    /// For a partition with a `peer`: the one task, group or zone whose checks fail.
    caller: Option<Side>,
    checks: Range<u64>,
}

#[derive(Debug)]
pub(crate) struct Health {
    config: HealthCheck,
    replicas: u16,
    /// When check 0 is made.
    first_check: Nanos,
    outages: Vec<FailedChecks>,
    /// The callers that any outage names.
    cut_off: BTreeSet<Side>,
    /// By those of a caller's sides that are among them. Each is made on first use.
    views: BTreeMap<[Option<Side>; 3], View>,
}

impl Health {
    /// `None` if the checks can make no difference, so that routing need not ask.
    pub fn new(
        config: HealthCheck,
        target: GroupId,
        replicas: u16,
        setup: &RunSetup,
    ) -> Option<Self> {
        if replicas == 1 || setup.config.faults.is_empty() {
            return None;
        }
        let mut random = setup.stream(target.host(), "health checks");
        let first_check = random.random_range(0..config.every.0);
        let first_from = |time: Nanos| time.saturating_sub(first_check).div_ceil(config.every.0);

        let mut outages = Vec::new();
        for scheduled in setup.scheduled_faults() {
            let fault = scheduled.fault;
            let checks = first_from(scheduled.at)..first_from(scheduled.at + scheduled.lasts);
            // A replica that restarts is out of the routing anyway.
            if matches!(fault.kind, FaultKind::Slow | FaultKind::Restart) || checks.is_empty() {
                continue;
            }
            let peer = fault.peer().and_then(|peer| setup.side_named(&peer));
            // A check needs both directions, so it is the same which side a partition names first.
            let pairs = setup
                .target_sides(fault)
                .flat_map(|hit| [(Some(hit), peer), (peer, Some(hit))]);
            for (checked, caller) in pairs {
                let failing = checked
                    .into_iter()
                    .flat_map(|side| replicas_on(side, target, replicas, setup));
                outages.extend(failing.map(|replica| FailedChecks {
                    replica,
                    caller,
                    checks: checks.clone(),
                }));
            }
        }
        (!outages.is_empty()).then(|| Self {
            config,
            replicas,
            first_check,
            cut_off: outages.iter().filter_map(|outage| outage.caller).collect(),
            outages,
            views: BTreeMap::new(),
        })
    }

    /// The replicas that `caller` must not choose at this time, in ascending order. There are none if
    /// every replica is out, since the caller then tries them all.
    pub(crate) fn unhealthy(
        &mut self,
        setup: &RunSetup,
        caller: TaskId,
        now: Nanos,
    ) -> Option<Rc<[u16]>> {
        let last_check = now.checked_sub(self.first_check)? / self.config.every.0;
        let named_as = match self.cut_off.is_empty() {
            true => [None; 3],
            false => setup
                .sides_of(caller)
                .map(|side| side.filter(|side| self.cut_off.contains(side))),
        };
        let view = self.views.entry(named_as).or_insert_with(|| {
            let is_seen = |outage: &&FailedChecks| {
                outage.caller.is_none() || named_as.contains(&outage.caller)
            };
            View::new(self.config, self.outages.iter().filter(is_seen))
        });
        view.unhealthy(last_check, self.replicas)
    }
}

/// The replicas of `group` that are on this side. `None` stands for all of them.
fn replicas_on(side: Side, group: GroupId, replicas: u16, setup: &RunSetup) -> Vec<Option<u16>> {
    match side {
        Side::Task(task) if task.group() != group => Vec::new(),
        Side::Task(task) => vec![(task != group.host()).then(|| task.index() as u16)],
        Side::Zone(zone) => {
            let is_inside =
                |&replica: &u16| setup.zone_of(group.member(replica.into())) == Some(zone);
            (0..replicas).filter(is_inside).map(Some).collect()
        }
    }
}

/// When each replica is out, as some callers see it. Spans count checks.
#[derive(Debug)]
struct View {
    /// For the replicas that a fault singles out.
    singled_out: BTreeMap<u16, Spans>,
    /// For each of the others.
    others: Spans,
    /// The checks at which any replica goes out or returns, in order.
    changes: Vec<u64>,
    /// How many of those had passed when `unhealthy` was listed.
    passed: usize,
    unhealthy: Option<Rc<[u16]>>,
}

impl View {
    fn new<'a>(config: HealthCheck, outages: impl Iterator<Item = &'a FailedChecks>) -> Self {
        let mut failing = BTreeMap::<Option<u16>, Vec<Range<u64>>>::new();
        for outage in outages {
            let checks = failing.entry(outage.replica).or_default();
            checks.push(outage.checks.clone());
        }
        let of_all = failing.remove(&None).unwrap_or_default();
        let out = |own: &[Range<u64>]| {
            let failed = Spans::new(own.iter().chain(&of_all).cloned());
            spans_out(config, &failed)
        };
        let others = out(&[]);
        let singled_out: BTreeMap<_, _> = failing
            .iter()
            .filter_map(|(&replica, own)| Some((replica?, out(own))))
            .collect();
        let spans = singled_out.values().chain([&others]);
        let changes: BTreeSet<_> = spans
            .flat_map(Spans::as_slice)
            .flat_map(|span| [span.start, span.end])
            .collect();
        Self {
            singled_out,
            others,
            changes: changes.into_iter().collect(),
            passed: 0,
            unhealthy: None,
        }
    }

    fn unhealthy(&mut self, last_check: u64, replicas: u16) -> Option<Rc<[u16]>> {
        let passed = self.changes.partition_point(|&check| check <= last_check);
        if passed != self.passed {
            let is_out = |replica: &u16| {
                let spans = self.singled_out.get(replica).unwrap_or(&self.others);
                spans.contain(last_check)
            };
            let out = Vec::from_iter((0..replicas).filter(is_out));
            let are_some_out = (1..usize::from(replicas)).contains(&out.len());
            self.unhealthy = are_some_out.then(|| out.into());
            self.passed = passed;
        }
        self.unhealthy.clone()
    }
}

/// For a replica that fails these checks: the spans from a check that takes it out to the one that
/// brings it back.
fn spans_out(config: HealthCheck, failed: &Spans) -> Spans {
    let mut out: Vec<Range<u64>> = Vec::new();
    for streak in failed.as_slice() {
        let returns = streak.end + config.successes - 1;
        match out.last_mut() {
            // The replica fails again before it is back, so its successes count from zero.
            Some(last) if streak.start <= last.end => last.end = returns,
            _ if streak.end - streak.start >= config.failures => {
                out.push(streak.start + config.failures - 1..returns);
            }
            _ => {}
        }
    }
    Spans::new(out)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The rule as a checker would follow it, one check at a time.
    #[test]
    fn spans_agree_with_a_counter_for_every_series_of_ten_checks() {
        for (failures, successes) in [(1, 1), (3, 2), (2, 4), (1, 3)] {
            let config = HealthCheck {
                failures,
                successes,
                ..HealthCheck::default()
            };
            for series in 0..1024 {
                let fails = |check: &u64| series & (1 << check) != 0;
                let failed = Spans::new((0..10).filter(fails).map(|check| check..check + 1));
                let out = spans_out(config, &failed);
                let (mut is_out, mut in_a_row) = (false, 0);
                for check in 0..16 {
                    in_a_row = if fails(&check) == is_out {
                        0
                    } else {
                        in_a_row + 1
                    };
                    if in_a_row == if is_out { successes } else { failures } {
                        is_out = !is_out;
                        in_a_row = 0;
                    }
                    assert_eq!(out.contain(check), is_out, "{series:b} at {check}");
                }
            }
        }
    }
}
