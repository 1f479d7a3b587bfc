//! Merges the results of a run's threads, and audits their actors side by side.

use std::thread;

use super::threads::join;
use crate::engine::{Audit, EvidenceSet, FinishedThread, RunStats, Stats};
use crate::scenario::Scenario;
use crate::value::Nanos;

/// The audits need the evidence of all threads, so on a worker they must wait for the others'.
pub(crate) fn merge(scenario: &Scenario, threads: Vec<FinishedThread>) -> (RunStats, Vec<Audit>) {
    let (results, audits): (Vec<_>, Vec<_>) = threads
        .into_iter()
        .map(|thread| (thread.result, thread.audits))
        .unzip();
    let audits = audits.into_iter().flatten().collect();
    (scenario.system.merge(results), audits)
}

/// Merges all threads of a run, and audits it.
pub(super) fn conclude(scenario: &Scenario, threads: Vec<FinishedThread>) -> Stats {
    // What one thread made, one can audit, and a sweep has a run on every other core.
    let at_once = if threads.len() == 1 { 1 } else { usize::MAX };
    let (mut result, audits) = merge(scenario, threads);
    for audits in audits.chunks(at_once) {
        let findings = audit(audits, &result.evidence, result.stats.elapsed);
        result.stats.merge(findings);
    }
    result.stats
}

/// Returns the checks that the audits judged, for a run that ended at `elapsed`.
///
/// Each gets a thread. Every core made their work, so one alone could take far longer than the run.
pub(crate) fn audit(audits: &[Audit], evidence: &EvidenceSet, elapsed: Nanos) -> Stats {
    let judge = |audit: &Audit| {
        let mut stats = Stats::default();
        stats.elapsed = elapsed;
        audit(evidence, &mut stats);
        stats
    };
    let Some((first, others)) = audits.split_first() else {
        return Stats::default();
    };
    thread::scope(|scope| {
        let spawn = |audit| thread::Builder::new().spawn_scoped(scope, move || judge(audit));
        let threads: Vec<_> = others.iter().map(spawn).collect();
        let mut stats = judge(first);
        for (audit, thread) in others.iter().zip(threads) {
            // A machine that refuses a thread must not cost the run its report.
            stats.merge(thread.map_or_else(|_| judge(audit), join));
        }
        stats
    })
}
