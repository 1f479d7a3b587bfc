//! Tells where a run's figures do not mean what they seem to.

use std::collections::BTreeSet;

use crate::engine::{Stats, WindowId};
use crate::report::Report;
use crate::report::human::{Count, Span};
use crate::scenario::Scenario;

/// The share of arrivals that may be late without moving the 99th percentile.
const TOLERABLY_LATE: f64 = 0.01;
/// Timers are worth a warning once they are late by this share of a latency, and this many seconds.
const NOTABLE_SHARE: f64 = 0.2;
const NOTABLE_LATENESS: f64 = 50e-6;
const MOST_NAMES: usize = 3;

pub(super) fn warnings(scenario: &Scenario, stats: &Stats, report: &Report) -> Vec<String> {
    let crowds = scenario.topology().crowds();
    (scenario.warnings())
        .chain(idle_crowds(scenario, stats, report))
        .chain(crowds.flat_map(|crowd| missed_arrivals(crowd, report)))
        .chain(late_timers(report))
        .chain(report.hidden_failures())
        .collect()
}

/// Names the crowds that did nothing, unless a failed threshold does.
fn idle_crowds(scenario: &Scenario, stats: &Stats, report: &Report) -> Option<String> {
    let named: BTreeSet<_> = report.thresholds.iter().flat_map(|it| &it.idle).collect();
    let mut idle = Vec::from_iter(scenario.topology().crowds().map(str::to_owned));
    idle.retain(|crowd| stats.is_idle(WindowId::MEASURED, crowd) && !named.contains(crowd));
    if idle.len() > MOST_NAMES {
        let others = idle.split_off(MOST_NAMES - 1);
        idle.push(format!("{} more crowds", Count(others.len() as u64)));
    }
    let warning = "did nothing in the measured span; see `start`, `duration` and `measure_from`";
    (!idle.is_empty()).then(|| format!("{}: {warning}", idle.join(", ")))
}

/// Tells where the load was less, or later, than the scenario asked for.
fn missed_arrivals(crowd: &str, report: &Report) -> impl Iterator<Item = String> + use<> {
    let count = |name| report.metric(&format!("{crowd}.{name}")).unwrap_or(0.0);
    let (offered, late, dropped) = (count("offered"), count("late"), count("dropped"));
    let late = (late > offered * TOLERABLY_LATE).then(|| {
        format!(
            "{crowd}: the generator fell behind. {late} of {offered} arrivals began 10 ms late or \
             never, so latency includes this machine's own delay"
        )
    });
    let dropped = (dropped > 0.0).then(|| {
        format!(
            "{crowd}: {dropped} of {offered} arrivals were dropped, beyond `max_active` or the \
             generator's speed"
        )
    });
    late.into_iter().chain(dropped)
}

fn late_timers(report: &Report) -> Option<String> {
    let late = report.lateness.as_ref()?.p99;
    let names = (report.measured_metrics()).filter(|name| name.ends_with(".latency.p99"));
    let latencies = names.filter_map(|name| Some((name, report.metric(name)?)));
    let (name, latency) = latencies.min_by(|a, b| a.1.total_cmp(&b.1))?;
    (late >= NOTABLE_LATENESS.max(latency * NOTABLE_SHARE)).then(|| {
        let [late, latency] = [late, latency].map(Span::from_seconds);
        format!(
            "this machine ran timers late, by {late} at p99, and {name} is {latency}. Much of that \
             is the machine's own delay; `--clock virtual` has none"
        )
    })
}
