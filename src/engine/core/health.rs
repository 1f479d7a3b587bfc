//! Which of a target's replicas its health checks have taken out.
//!
//! No check is sent and no timer is set. Between two changes of a replica's faults all its checks have the same
//! outcome, so they are counted in one step when somebody asks.
//!
//! All replicas of a target are checked at the same instants, which are numbered from 0. Replicas that
//! recover together thus return together, and the first is not handed the load of all.

use std::collections::BTreeMap;
use std::rc::Rc;

use rand::RngExt;

use crate::engine::policy::HealthCheck;
use crate::engine::sides::Side;
use crate::engine::{GroupId, RunSetup, TaskId};
use crate::value::Nanos;

/// What some callers' checks of one replica have found.
#[derive(Debug, Clone, Default)]
struct Checker {
    /// How many faults make the checks fail just now.
    faults: u32,
    /// The number of the first check that has not been counted.
    next_check: u64,
    is_out: bool,
    /// How many checks in a row have spoken against `is_out`.
    in_a_row: u64,
}

impl Checker {
    /// Counts the checks before the one with this number.
    fn count_until(&mut self, check: u64, config: HealthCheck) {
        if check <= self.next_check {
            return;
        }
        let checks = check - std::mem::replace(&mut self.next_check, check);
        let is_failing = self.faults > 0;
        let needed = if self.is_out {
            config.successes
        } else {
            config.failures
        };
        self.in_a_row += checks;
        if is_failing == self.is_out || self.in_a_row >= needed {
            self.is_out = is_failing;
            self.in_a_row = 0;
        }
    }
}

/// The replicas that are out for some callers, as of the check with this number.
type CheckedView = (u64, Option<Rc<[u16]>>);

#[derive(Debug)]
pub(crate) struct Health {
    config: HealthCheck,
    replicas: u16,
    /// When check 0 is made.
    first_check: Nanos,
    /// By replica, for those that have had a fault.
    of_all_callers: BTreeMap<u16, Checker>,
    /// The checkers for each task, group or zone that a partition has cut off from a replica.
    of_cut_off_callers: BTreeMap<Side, BTreeMap<u16, Checker>>,
    /// By those of a caller's sides that have been cut off.
    findings: BTreeMap<[Option<Side>; 3], CheckedView>,
}

impl Health {
    /// `None` if the checks can make no difference, so that routing need not ask.
    pub fn new(
        config: HealthCheck,
        target: GroupId,
        replicas: u16,
        setup: &RunSetup,
    ) -> Option<Self> {
        let name = setup.names.group_name(target.host());
        let may_fail = setup.topology.has_nemesis
            || setup
                .config
                .faults
                .iter()
                .any(|fault| fault.may_fail_checks(name));
        (replicas > 1 && may_fail).then(|| Self {
            config,
            replicas,
            first_check: setup
                .stream(target.host(), "health checks")
                .random_range(0..config.every.0),
            of_all_callers: BTreeMap::new(),
            of_cut_off_callers: BTreeMap::new(),
            findings: BTreeMap::new(),
        })
    }

    /// Notes that a fault begins or ends, which fails a replica's checks by one `caller`, or else by all.
    pub(super) fn change(&mut self, replica: u16, caller: Option<Side>, begins: bool, now: Nanos) {
        let next_check = now
            .saturating_sub(self.first_check)
            .div_ceil(self.config.every.0);
        let change = |checker: &mut Checker| {
            checker.count_until(next_check, self.config);
            checker.faults = if begins {
                checker.faults + 1
            } else {
                checker.faults - 1
            };
        };
        let common = self.of_all_callers.entry(replica).or_default();
        if let Some(caller) = caller {
            let own = self.of_cut_off_callers.entry(caller).or_default();
            change(own.entry(replica).or_insert_with(|| common.clone()));
        } else {
            change(common);
            let own = self.of_cut_off_callers.values_mut();
            own.filter_map(|checkers| checkers.get_mut(&replica))
                .for_each(change);
        }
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
        let mut sides = [None; 3];
        if !self.of_cut_off_callers.is_empty() {
            sides = setup
                .sides_of(caller)
                .map(|side| side.filter(|side| self.of_cut_off_callers.contains_key(side)));
        }
        if let Some((_, unhealthy)) = self
            .findings
            .get(&sides)
            .filter(|finding| finding.0 == last_check)
        {
            return unhealthy.clone();
        }
        let own = self
            .of_cut_off_callers
            .iter_mut()
            .filter(|(side, _)| sides.contains(&Some(**side)));
        let mut out = Vec::new();
        for (&replica, checker) in own
            .flat_map(|(_, checkers)| checkers)
            .chain(&mut self.of_all_callers)
        {
            checker.count_until(last_check + 1, self.config);
            out.extend(checker.is_out.then_some(replica));
        }
        out.sort_unstable();
        out.dedup();
        let are_some_out = (1..usize::from(self.replicas)).contains(&out.len());
        let unhealthy = are_some_out.then(|| Rc::from(out));
        self.findings.insert(sides, (last_check, unhealthy.clone()));
        unhealthy
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The rule as a real checker would follow it, one check at a time.
    #[test]
    fn counting_in_steps_agrees_with_a_counter_for_every_series_of_ten_checks() {
        for (failures, successes) in [(1, 1), (3, 2), (2, 4), (1, 3)] {
            let config = HealthCheck {
                failures,
                successes,
                ..HealthCheck::default()
            };
            for series in 0..1024 {
                let (mut checker, mut is_out, mut in_a_row) = (Checker::default(), false, 0);
                for check in 0..16 {
                    let fails = series & (1 << check) != 0;
                    if checker.faults != u32::from(fails) {
                        checker.count_until(check, config);
                        checker.faults = fails.into();
                    }
                    in_a_row = if fails == is_out { 0 } else { in_a_row + 1 };
                    if in_a_row == if is_out { successes } else { failures } {
                        is_out = !is_out;
                        in_a_row = 0;
                    }
                    let mut asked = checker.clone();
                    asked.count_until(check + 1, config);
                    assert_eq!(asked.is_out, is_out, "{series:b} at {check}");
                }
            }
        }
    }
}
