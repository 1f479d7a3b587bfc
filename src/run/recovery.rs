//! How long a run takes to get over each fault. `docs/faults.md` outlines the rule, and the constants here hold the rest.
//!
//! Failures and latency have bad spells by chance too. So a spell counts only if it goes on from a
//! fault that plainly did something, or dwarfs those of the calm time before the fault.

mod impact;
mod symptom;

use std::collections::BTreeMap;
use std::ops::Range;

use self::symptom::{Symptom, total};
use crate::engine::{FaultRecord, FaultSource, OutcomeCounts, Outcomes, Stats};
use crate::report::{FaultTime, Metrics, Recovery};
use crate::scenario::Scenario;
use crate::value::{Metric, NEVER, Nanos, SECOND, recovery_metric, seconds};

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
pub(super) fn faults(scenario: &Scenario, stats: &Stats, metrics: &mut Metrics) -> Vec<FaultTime> {
    let mut records = Vec::from_iter(&stats.faults);
    records.sort_by_key(|record| (record.at, &record.source));
    let mut faults = Vec::from_iter(
        records
            .iter()
            .map(|record| fault_time(scenario, record, stats.elapsed)),
    );
    let mut by_subject = BTreeMap::<&str, Vec<usize>>::new();
    for (place, fault) in faults.iter().enumerate() {
        let game = scenario.topology().games().find(|game| fault.hits(game));
        by_subject
            .entry(game.unwrap_or(Outcomes::OF_VISITS))
            .or_default()
            .push(place);
    }
    let mut longest = BTreeMap::<usize, Option<Nanos>>::new();
    for (subject, places) in by_subject {
        let Some(outcomes) = stats.outcomes.get(subject) else {
            continue;
        };
        let spans = Vec::from_iter(
            places
                .iter()
                .map(|&place| FaultSpan::of(records[place], stats.elapsed)),
        );
        for (place, time) in places.into_iter().zip(judge(outcomes, &spans)) {
            let fault = &mut faults[place];
            let Some(index) = fault.index.filter(|_| time != Err(NoRecovery::TooFew)) else {
                continue;
            };
            fault.recovery = Some(time.map_or(Recovery::Never, |_| Recovery::Recovered));
            fault.recovered_after = time
                .ok()
                .map(seconds)
                .filter(|_| scenario.spec.faults[index].every.is_some());
            let so_far = longest.entry(index).or_insert(Some(0));
            *so_far = so_far.zip(time.ok()).map(|(so_far, time)| so_far.max(time));
        }
    }
    for index in 0..scenario.spec.faults.len() {
        // The longest recovery may be among those that are not listed.
        let is_partly_listed =
            stats.unlisted_faults > 0 && scenario.spec.faults[index].every.is_some();
        let time = longest
            .get(&index)
            .copied()
            .flatten()
            .filter(|_| !is_partly_listed);
        metrics.insert(
            recovery_metric(index),
            time.map(|time| Metric::Real(seconds(time))),
        );
    }
    faults
}

impl FaultSpan {
    /// A strike that has not ended lasts until the run's `end`.
    fn of(record: &FaultRecord, end: Nanos) -> Self {
        let span = record.at..record.ends.unwrap_or(end).max(record.at);
        let speed = record
            .factor
            .filter(|_| record.kind == "slow")
            .map_or(0.0, f64::recip);
        Self {
            lost: (span.end - span.start) as f64 * (1.0 - speed),
            span,
        }
    }
}

fn fault_time(scenario: &Scenario, record: &FaultRecord, end: Nanos) -> FaultTime {
    let target = record.targets.join(", ");
    let hit = scenario.topology().hit_by(&record.targets);
    let (index, nemesis) = match &record.source {
        FaultSource::Entry(index) => (Some(*index), None),
        FaultSource::Nemesis(name) => (None, Some(name.clone())),
    };
    FaultTime {
        kind: record.kind.clone(),
        actors: Some(hit)
            .filter(|hit| *hit != [target.as_str()])
            .unwrap_or_default(),
        target,
        peer: record.peer.clone(),
        one_way: record.one_way,
        silent: record.silent,
        wipe: record.wipe,
        factor: record.factor,
        offset: record.offset.map(|offset| offset as f64 / SECOND as f64),
        delay: record.delay.clone(),
        loss: record.loss,
        at: seconds(record.at),
        lasts: seconds(record.ends.unwrap_or(end).saturating_sub(record.at)),
        index,
        nemesis,
        recovery: None,
        recovered_after: None,
    }
}

/// The recovery time of each of `faults`, which are in order of their starts, or why it has none.
fn judge(outcomes: &Outcomes, faults: &[FaultSpan]) -> Vec<Result<Nanos, NoRecovery>> {
    // What was due in a span, unless it lasted into the fault that ends that span.
    let undisturbed = |span: Range<Nanos>| {
        (outcomes.within(span.clone())).filter(move |(_, counts)| counts.last_end <= span.end)
    };
    let mut usual = Vec::new();
    let mut calm_since = Some(0);
    let mut times = Vec::new();
    let mut end = 0;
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
            .filter(|(_, counts)| counts.last_end > next);
        let has_backlog = carried.map(|(_, counts)| counts.count()).sum::<u64>() >= FEWEST;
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
    let failures = Symptom::failures(calm);
    let latency = Symptom::latency(calm);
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
