//! Judges how long after each fault's end things were as before. `docs/faults.md` has the rule.
//!
//! Failures and latency have bad spells by chance too. So a spell counts only if it goes on from a
//! fault that plainly did something, or dwarfs those of the calm time before the fault.

mod impact;
mod symptom;

use std::collections::BTreeMap;
use std::ops::Range;

use self::symptom::{Symptom, total};
use crate::engine::{Fault, OutcomeCounts, Outcomes, Stats};
use crate::report::{FaultTime, Metrics, Recovery};
use crate::scenario::Scenario;
use crate::value::{Metric, NEVER, Nanos, is_in_group, recovery_metric, seconds};

/// The fewest outcomes that show a level.
const FEWEST: u64 = 10;

/// When a fault lasted.
struct FaultSpan {
    span: Range<Nanos>,
    /// How much working time it can have taken from its target, in nanoseconds.
    lost: f64,
}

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
    for (index, it) in &mut scheduled {
        // A rolling restart lasts until its last replica is back.
        it.lasts = stats
            .restarts
            .get(index)
            .map_or(it.lasts, |end| end.saturating_sub(it.at));
    }
    let topology = scenario.topology();
    let mut by_subject = BTreeMap::<&str, Vec<_>>::new();
    for (index, it) in &scheduled {
        let hit = topology.hit_by(it.fault);
        let game = topology
            .games()
            .find(|game| hit.iter().any(|name| is_in_group(name, game)));
        let faults = by_subject.entry(game.unwrap_or(Outcomes::OF_VISITS));
        let speed = it.fault.factor.map_or(0.0, f64::recip);
        let span = FaultSpan {
            span: it.at..it.at + it.lasts,
            lost: it.lasts as f64 * (1.0 - speed),
        };
        faults.or_default().push((*index, span));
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
            target: it.fault.target.to_string(),
            actors: Some(topology.hit_by(it.fault))
                .filter(|hit| *hit != [it.fault.target.to_string()])
                .unwrap_or_default(),
            peer: it.fault.peer(),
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
fn judge(outcomes: &Outcomes, faults: &[FaultSpan]) -> Vec<Result<Nanos, NoRecovery>> {
    // What was due in a span, unless it lasted into the fault that ends that span.
    let undisturbed = |span: Range<Nanos>| {
        (outcomes.within(span.clone())).filter(move |(_, it)| it.last_end <= span.end)
    };
    let (mut usual, mut calm_since) = (Vec::new(), Some(0));
    let (mut times, mut end) = (Vec::new(), 0);
    for (index, FaultSpan { span: fault, .. }) in faults.iter().enumerate() {
        if let Some(since) = calm_since.take() {
            usual.extend(undisturbed(since..fault.start).map(|(_, &counts)| counts));
        }
        end = fault.end.max(end);
        let next = faults.get(index + 1).map_or(NEVER, |next| next.span.start);
        if next < end {
            continue;
        }
        let open = &faults[times.len()..=index];
        let after = Vec::from_iter(undisturbed(end..next).map(|(until, &counts)| (until, counts)));
        let back = back_at(outcomes, &usual, open, end, &after);
        // Trouble that lasts into the next fault ends with that one's.
        let carried = outcomes
            .within(end..next)
            .filter(|(_, it)| it.last_end > next);
        let has_backlog = carried.map(|(_, it)| it.count()).sum::<u64>() >= FEWEST;
        if next != NEVER && back.is_err_and(|why| why == NoRecovery::Never || has_backlog) {
            continue;
        }
        times.extend(open.iter().map(|fault| back.map(|at| at - fault.span.end)));
        calm_since = back.ok();
    }
    times
}

/// The time from which the intervals `after` the `end` of some faults are like the `calm` ones.
fn back_at(
    outcomes: &Outcomes,
    calm: &[OutcomeCounts],
    faults: &[FaultSpan],
    end: Nanos,
    after: &[(Nanos, OutcomeCounts)],
) -> Result<Nanos, NoRecovery> {
    if total(calm).ok < FEWEST {
        return Err(NoRecovery::TooFew);
    }
    let start = faults[0].span.start;
    let during = Vec::from_iter(outcomes.within(start..end).map(|(_, &counts)| counts));
    let (failures, latency) = (Symptom::failures(calm), Symptom::latency(calm));
    // A fault that takes less time away than a request needs leaves no backlog to speak of.
    let is_large = faults.iter().map(|fault| fault.lost).sum::<f64>() > latency.usual;
    let has_failed = is_large && impact::has_failed(&failures, &during);
    let has_stalled = || (faults.iter()).any(|fault| impact::has_stalled(outcomes, &fault.span));
    let has_delayed =
        has_failed || (is_large && (impact::has_slowed(calm, &during) || has_stalled()));

    let mut spells = failures.spells(calm, &during, after, has_failed);
    spells.extend(latency.spells(calm, &during, after, has_delayed));
    spells.sort_by_key(|spell| spell.start);
    // The requests that met the fault may still be retried, and bring the trouble back.
    let last_retry = total(&during).last_end;
    let mut back = end;
    for spell in spells {
        // What comes after a calm as long as the trouble was has another cause.
        if spell.start <= back.max(last_retry).saturating_add(back - start) {
            back = back.max(spell.end);
        }
    }
    let since = after.iter().filter(|&&(until, _)| until > back);
    match since.map(|(_, counts)| counts.count()).sum() {
        FEWEST.. => Ok(back),
        _ if back > end => Err(NoRecovery::Never),
        _ => Err(NoRecovery::TooFew),
    }
}
