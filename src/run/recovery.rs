//! Judges how long after each fault's end things were as before. `docs/faults.md` has the rule.
//!
//! A queue's latency wanders too much for single intervals to be judged. So what exceeds the usual
//! level is summed from the fault's end on, as in a CUSUM chart. The sum peaks where the trouble ends.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::engine::{Fault, Mergeable, OutcomeCounts, Outcomes, Stats};
use crate::report::{FaultTime, Metrics, Recovery};
use crate::scenario::Scenario;
use crate::value::{Metric, NEVER, Nanos, recovery_metric, seconds};

/// The fewest outcomes that show a level.
const FEWEST: u64 = 10;
/// How many times its usual level still counts as that level.
const TOLERANCE: f64 = 1.5;
/// What is allowed besides, for the error in a level that few outcomes show.
const DOUBT: f64 = 3.0;

/// Why a fault has no recovery time.
#[derive(Debug, Clone, Copy, PartialEq)]
enum NoRecovery {
    Never,
    /// Too few requests came before or after it.
    TooFew,
}

/// The run's faults, earliest first. Their recovery times are added to `metrics`.
pub(super) fn faults(
    scenario: &Scenario,
    seed: u64,
    stats: &Stats,
    metrics: &mut Metrics,
) -> Vec<FaultTime> {
    let mut scheduled = Vec::from_iter(Fault::schedule(&scenario.spec.faults, seed).enumerate());
    scheduled.sort_by_key(|(_, it)| it.at);
    let mut by_subject = BTreeMap::<&str, Vec<_>>::new();
    for (index, it) in &scheduled {
        let game = scenario.topology().games().find(|game| it.fault.hits(game));
        let faults = by_subject.entry(game.unwrap_or(Outcomes::OF_VISITS));
        faults.or_default().push((*index, it.at..it.at + it.lasts));
    }
    let mut recoveries = vec![None; scheduled.len()];
    for (subject, faults) in by_subject {
        let Some(outcomes) = stats.outcomes.get(subject) else {
            continue;
        };
        let (indices, spans): (Vec<_>, Vec<_>) = faults.into_iter().unzip();
        for (index, time) in indices.into_iter().zip(judge(outcomes, &spans)) {
            recoveries[index] = match time {
                Ok(_) => Some(Recovery::Recovered),
                Err(NoRecovery::Never) => Some(Recovery::Never),
                Err(NoRecovery::TooFew) => None,
            };
            let value = time.ok().map(|time| Metric::Real(seconds(time)));
            metrics.insert(recovery_metric(index), value);
        }
    }
    let faults = scheduled.into_iter().map(|(index, it)| {
        metrics.entry(recovery_metric(index)).or_default();
        let recovery = recoveries[index];
        FaultTime {
            kind: it.fault.kind.to_string(),
            target: it.fault.target.clone(),
            peer: it.fault.peer.clone(),
            one_way: it.fault.one_way,
            at: seconds(it.at),
            lasts: seconds(it.lasts),
            index: recovery.and(Some(index)),
            recovery,
        }
    });
    faults.collect()
}

/// The recovery time of each of `faults`, which are in order of their starts, or why it has none.
fn judge(outcomes: &Outcomes, faults: &[Range<Nanos>]) -> Vec<Result<Nanos, NoRecovery>> {
    // What was due in a span, unless it lasted into the fault that ends that span.
    let undisturbed = |span: Range<Nanos>| {
        (outcomes.within(span.clone())).filter(move |(_, it)| it.last_end <= span.end)
    };
    let (mut usual, mut calm_since) = (OutcomeCounts::default(), Some(0));
    let (mut times, mut end) = (Vec::new(), 0);
    for (index, fault) in faults.iter().enumerate() {
        if let Some(since) = calm_since.take() {
            undisturbed(since..fault.start).for_each(|(_, &it)| usual.merge(it));
        }
        end = fault.end.max(end);
        let next = faults.get(index + 1).map_or(NEVER, |it| it.start);
        if next < end {
            continue;
        }
        let back = back_at(&usual, end, undisturbed(end..next));
        // Trouble that lasts into the next fault ends with that one's.
        let carried = outcomes
            .within(end..next)
            .filter(|(_, it)| it.last_end > next);
        let has_backlog = carried.map(|(_, it)| it.count()).sum::<u64>() >= FEWEST;
        if next != NEVER && back.is_err_and(|why| why == NoRecovery::Never || has_backlog) {
            continue;
        }
        let open = &faults[times.len()..=index];
        times.extend(open.iter().map(|fault| back.map(|at| at - fault.end)));
        calm_since = back.ok();
    }
    times
}

/// The time from which the intervals `after` a fault's `end` are at the `usual` level.
fn back_at<'a>(
    usual: &OutcomeCounts,
    end: Nanos,
    after: impl Iterator<Item = (Nanos, &'a OutcomeCounts)> + Clone,
) -> Result<Nanos, NoRecovery> {
    if usual.ok < FEWEST {
        return Err(NoRecovery::TooFew);
    }
    let (ok, failed) = (usual.ok as f64, usual.failed as f64);
    let most_failures = (TOLERANCE * failed + DOUBT) / (ok + failed);
    let most_latency = usual.latency as f64 / ok * (TOLERANCE + DOUBT / ok.sqrt());
    let peak = |excess: &dyn Fn(&OutcomeCounts) -> f64| {
        let (mut sum, mut highest, mut peak) = (0.0, 0.0, end);
        for (until, counts) in after.clone() {
            sum += excess(counts);
            if sum > highest {
                (highest, peak) = (sum, until);
            }
        }
        peak
    };
    let failures = peak(&|it| it.failed as f64 - most_failures * it.count() as f64);
    let back = failures.max(peak(&|it| it.latency as f64 - most_latency * it.ok as f64));
    let since = after.clone().filter(|&(until, _)| until > back);
    match since.map(|(_, it)| it.count()).sum() {
        FEWEST.. => Ok(back),
        _ if back > end => Err(NoRecovery::Never),
        _ => Err(NoRecovery::TooFew),
    }
}
