//! Judges how long after each fault's end things were as before. `docs/faults.md` has the rule.
//!
//! A queue's latency wanders too much for single intervals to be judged. So what exceeds the usual
//! level is summed, as in a CUSUM chart. The sum peaks where the trouble ends. Chance makes peaks too,
//! so one counts only if it dwarfs those of the calm time before the fault.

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
/// How many times the noise the excess must reach, in trouble that goes on from the fault.
const LASTING_TROUBLE: f64 = 10.0;
/// The same for trouble that begins after things had calmed down. There are many more times at
/// which chance could start that.
const NEW_TROUBLE: f64 = 100.0;
/// Trouble is over once the sum has fallen from its peak by this share of the noise.
const RELIEF: f64 = 0.2;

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
    let (mut usual, mut calm_since) = (Vec::new(), Some(0));
    let (mut times, mut end) = (Vec::new(), 0);
    for (index, fault) in faults.iter().enumerate() {
        if let Some(since) = calm_since.take() {
            usual.extend(undisturbed(since..fault.start).map(|(_, &counts)| counts));
        }
        end = fault.end.max(end);
        let next = faults.get(index + 1).map_or(NEVER, |it| it.start);
        if next < end {
            continue;
        }
        let first_start = faults[times.len()].start;
        let during = outcomes.within(first_start..end).map(|(_, counts)| counts);
        let back = back_at(&usual, during, end, undisturbed(end..next));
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

/// The time from which the intervals `after` a fault's `end` are like the `calm` ones.
fn back_at<'a>(
    calm: &[OutcomeCounts],
    during: impl Iterator<Item = &'a OutcomeCounts> + Clone,
    end: Nanos,
    after: impl Iterator<Item = (Nanos, &'a OutcomeCounts)> + Clone,
) -> Result<Nanos, NoRecovery> {
    let mut usual = OutcomeCounts::default();
    calm.iter().for_each(|&counts| usual.merge(counts));
    if usual.ok < FEWEST {
        return Err(NoRecovery::TooFew);
    }
    let symptoms = [Symptom::failures(&usual), Symptom::latency(&usual)];
    let ends =
        (symptoms.iter()).filter_map(|symptom| symptom.end(calm, during.clone(), after.clone()));
    let back = ends.max().unwrap_or(end);
    let since = after.clone().filter(|&(until, _)| until > back);
    match since.map(|(_, counts)| counts.count()).sum() {
        FEWEST.. => Ok(back),
        _ if back > end => Err(NoRecovery::Never),
        _ => Err(NoRecovery::TooFew),
    }
}

/// Something that trouble raises, as an amount for each request: failures, or latency.
struct Symptom {
    /// An interval's amount, and the number of requests that make it up.
    read: fn(&OutcomeCounts) -> (f64, f64),
    usual: f64,
    /// The most that still counts as usual.
    limit: f64,
    /// What a single request can add, so that a calm without any noise does not make it all trouble.
    least_noise: f64,
}

impl Symptom {
    fn failures(usual: &OutcomeCounts) -> Self {
        let (failed, all) = (usual.failed as f64, usual.count() as f64);
        Self {
            read: |counts| (counts.failed as f64, counts.count() as f64),
            usual: failed / all,
            limit: (TOLERANCE * failed + DOUBT) / all,
            least_noise: 1.0,
        }
    }

    fn latency(usual: &OutcomeCounts) -> Self {
        let answers = usual.ok as f64;
        let mean = usual.latency as f64 / answers;
        Self {
            read: |counts| (counts.latency as f64, counts.ok as f64),
            usual: mean,
            limit: mean * (TOLERANCE + DOUBT / answers.sqrt()),
            least_noise: mean,
        }
    }

    fn excess(&self, counts: &OutcomeCounts, level: f64) -> f64 {
        let (amount, requests) = (self.read)(counts);
        amount - level * requests
    }

    /// The most by which any stretch of the calm time exceeded the usual level.
    fn noise(&self, calm: &[OutcomeCounts]) -> f64 {
        let (mut sum, mut highest) = (0.0_f64, self.least_noise);
        for counts in calm {
            sum = (sum + self.excess(counts, self.usual)).max(0.0);
            highest = highest.max(sum);
        }
        highest
    }

    /// When the last trouble ended that chance does not explain, if any came after the fault.
    fn end<'a>(
        &self,
        calm: &[OutcomeCounts],
        during: impl Iterator<Item = &'a OutcomeCounts>,
        after: impl Iterator<Item = (Nanos, &'a OutcomeCounts)>,
    ) -> Option<Nanos> {
        let noise = self.noise(calm);
        let add = |sum: f64, counts| sum + self.excess(counts, self.limit);
        let mut sum = during.fold(0.0, |sum, counts| add(sum, counts).max(0.0));
        let (mut peak, mut needed, mut end) = (sum, LASTING_TROUBLE * noise, None);
        for (until, counts) in after {
            sum = add(sum, counts);
            if sum > peak {
                peak = sum;
                if peak > needed {
                    end = Some(until);
                }
            }
            if sum < peak - RELIEF * noise {
                sum = 0.0;
                peak = 0.0;
                needed = NEW_TROUBLE * noise;
            }
        }
        end
    }
}
