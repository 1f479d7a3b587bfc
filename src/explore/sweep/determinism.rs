//! Finds out whether a user's model repeats.

use std::collections::{BTreeMap, BTreeSet};

use parking_lot::Mutex;
use tracing::Dispatch;

use super::lockstep::{example, first_differing_event};
use crate::engine::ThreadHandle;
use crate::report::{Example, Report};
use crate::run::{self, RunError};
use crate::scenario::Scenario;

/// One run in this many is made twice, whatever its outcome.
const SAMPLE_EVERY: u64 = 32;
/// How many pairs of replays look for a difference, which may show only now and then.
const MOST_PAIRS: usize = 4;

pub(super) fn is_sampled(run: u64) -> bool {
    run.is_multiple_of(SAMPLE_EVERY)
}

/// The earliest run so far with each failure, by combination and name.
#[derive(Debug, Default)]
pub(super) struct FirstFailures(Mutex<BTreeMap<(usize, String), u64>>);

impl FirstFailures {
    /// Notes a run's failures, and tells whether no earlier run is known to have one of them.
    pub fn admit(&self, combination: usize, run: u64, failures: &[String]) -> bool {
        let mut firsts = self.0.lock();
        let mut is_first = false;
        for name in failures {
            let first = firsts.entry((combination, name.clone())).or_insert(run);
            *first = run.min(*first);
            is_first |= *first == run;
        }
        is_first
    }
}

/// Makes the run of `report` again, and tells how the two differ, if they do. The result means
/// nothing once `handle` is halted.
pub(super) fn divergence(
    scenario: &Scenario,
    seed: u64,
    report: &Report,
    handle: &ThreadHandle,
) -> Result<Option<Example>, RunError> {
    let simulate = || run::simulate(scenario, seed, handle);
    let versions = match tracing::dispatcher::with_default(&Dispatch::none(), simulate) {
        Err(RunError::Scenario(_)) => Some(["it ends", Report::TOO_LONG].map(str::to_owned)),
        again => difference(report, &again?),
    };
    let Some(versions) = versions else {
        return Ok(None);
    };
    for _ in 0..MOST_PAIRS {
        if let Some(found) = first_differing_event(scenario, seed, handle)? {
            return Ok(Some(found));
        }
    }
    let lead =
        "two runs of this seed ended differently, though further replays had the same events";
    Ok(Some(example("model", report.elapsed, lead, versions)))
}

/// What two reports say of the first metric or check that differs, or else their digests.
fn difference(one: &Report, other: &Report) -> Option<[String; 2]> {
    if (&one.digest, &one.checks, &one.metrics) == (&other.digest, &other.checks, &other.metrics) {
        return None;
    }
    let names = BTreeSet::from_iter(one.metrics.keys().chain(other.metrics.keys()));
    let metric = (names.into_iter()).find(|name| one.metric(name) != other.metric(name));
    let check = (one.checks.iter().zip(&other.checks)).position(|(a, b)| a != b);
    Some([one, other].map(|report| match (metric, check) {
        (Some(name), _) => match report.metric(name) {
            Some(value) => format!("{name} is {value}"),
            None => format!("{name} has no samples"),
        },
        (None, Some(index)) => {
            let check = &report.checks[index];
            let name = &check.name;
            let violations = check.violations;
            let judged = check.judged;
            let first = check
                .examples
                .first()
                .map(|example| format!(": {}", example.message));
            let first = first.unwrap_or_default();
            format!("{name} fails {violations} of {judged} times{first}")
        }
        (None, None) => format!("the digest is {}", report.digest.as_deref().unwrap_or("")),
    }))
}
