//! Tells where a run's figures do not mean what they seem to.

use std::collections::BTreeSet;

use super::overloads::overloads;
use crate::engine::{FaultConfig, FaultKind, Stats, WindowId};
use crate::report::human::{Count, Span};
use crate::report::{Outcome, Report, Warning, WarningKind};
use crate::scenario::Scenario;

/// The share of arrivals that may be late without moving the 99th percentile.
const TOLERABLY_LATE: f64 = 0.01;
/// Timers are worth a warning once they are late by this share of a latency, and this many seconds.
const NOTABLE_SHARE: f64 = 0.2;
const NOTABLE_LATENESS: f64 = 50e-6;
const MOST_NAMES: usize = 3;

/// `stats` has all that the run counted. The report of a run in a sweep has only the metrics that
/// will be read, so a warning must not depend on finding a metric there.
pub(super) fn warnings(scenario: &Scenario, stats: &Stats, report: &Report) -> Vec<Warning> {
    let crowds = scenario.topology().crowds();
    // A sweep shows other percentiles than a run does, and warns of those itself.
    let hidden_failures = (scenario.selection.is_none()).then(|| report.hidden_failures());
    (scenario.warnings())
        .chain(overloads(scenario, stats))
        .chain(idle_crowds(scenario, stats, report))
        .chain(crowds.flat_map(|crowd| missed_arrivals(crowd, stats)))
        .chain(harmless_slowdowns(scenario, stats, report))
        .chain(late_timers(report))
        .chain(hidden_failures.into_iter().flatten())
        .collect()
}

/// Tells of each slow fault whose actors took no time that it could stretch. Only a run shows that, since an
/// actor's own code may decide its times.
fn harmless_slowdowns<'a>(
    scenario: &'a Scenario,
    stats: &'a Stats,
    report: &'a Report,
) -> impl Iterator<Item = Warning> {
    let is_harmless = |fault: &FaultConfig| {
        fault.kind == FaultKind::Slow
            && report.outcome != Outcome::Interrupted
            && !stats
                .slowable_groups
                .iter()
                .any(|group| fault.may_hit(group))
    };
    let faults = scenario.spec.faults.iter().enumerate();
    faults
        .filter(move |(_, fault)| is_harmless(fault))
        .map(|(index, fault)| {
            let problem = format!(
                "it slows nothing, as {} spent no time on a `service` or a `sync`",
                fault.target
            );
            Warning::about(WarningKind::NoEffect, &format!("faults.{index}"), problem)
        })
}

/// Names the crowds that did nothing, unless a failed threshold does.
fn idle_crowds(scenario: &Scenario, stats: &Stats, report: &Report) -> Option<Warning> {
    let named: BTreeSet<_> = report
        .thresholds
        .iter()
        .flat_map(|threshold| &threshold.idle)
        .collect();
    let mut idle = Vec::from_iter(scenario.topology().crowds().map(str::to_owned));
    idle.retain(|crowd| stats.is_idle(WindowId::MEASURED, crowd) && !named.contains(crowd));
    if idle.len() > MOST_NAMES {
        let others = idle.split_off(MOST_NAMES - 1);
        idle.push(format!("{} more crowds", Count(others.len() as u64)));
    }
    let problem = "did nothing in the measured span; see `start`, `duration` and `measure_from`";
    let kind = WarningKind::IdleCrowd;
    match &idle[..] {
        [] => None,
        [crowd] => Some(Warning::about(kind, crowd, problem)),
        crowds => Some(Warning::new(
            kind,
            format!("{}: {problem}", crowds.join(", ")),
        )),
    }
}

/// Tells where the load was less, or later, than the scenario asked for.
fn missed_arrivals(crowd: &str, stats: &Stats) -> impl Iterator<Item = Warning> + use<> {
    let scope = stats.measured_scope(crowd);
    let [offered, late, dropped] =
        ["offered", "late", "dropped"].map(|name| scope.map_or(0, |scope| scope.get(name)));
    let late = (late as f64 > offered as f64 * TOLERABLY_LATE).then(|| {
        let problem = format!(
            "the generator fell behind. {late} of {offered} arrivals began 10 ms late or never, so \
             latency includes this machine's own delay"
        );
        Warning::about(WarningKind::LateArrivals, crowd, problem)
    });
    let dropped = (dropped > 0).then(|| {
        let problem = format!(
            "{dropped} of {offered} arrivals were dropped, beyond `max_active` or the generator's \
             speed"
        );
        Warning::about(WarningKind::DroppedArrivals, crowd, problem)
    });
    late.into_iter().chain(dropped)
}

fn late_timers(report: &Report) -> Option<Warning> {
    let late = report.lateness.as_ref()?.p99;
    let names = (report.measured_metrics()).filter(|name| name.ends_with(".latency.p99"));
    let latencies = names.filter_map(|name| Some((name, report.metric(name)?)));
    let (name, latency) = latencies.min_by(|a, b| a.1.total_cmp(&b.1))?;
    (late >= NOTABLE_LATENESS.max(latency * NOTABLE_SHARE)).then(|| {
        let [late, latency] = [late, latency].map(Span::from_seconds);
        let message = format!(
            "this machine ran timers late, by {late} at p99, and {name} is {latency}. Much of that \
             is the machine's own delay; `--clock virtual` has none"
        );
        Warning::new(WarningKind::LateTimers, message)
    })
}
