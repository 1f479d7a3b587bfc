//! Turns a run's tallies into its report.

use std::collections::BTreeMap;

use super::part::{self, Tally};
use crate::engine::{Check, Ending, Sheet};
use crate::report::{
    CheckResult, Example, FaultTime, Host, Outcome, Point, Report, SlowRequest, Status,
    ThresholdResult,
};
use crate::scenario::{Scenario, ScenarioError};
use crate::value::{ClockKind, KeyPath, Metric, Problem, seconds};

/// The share of arrivals that may be late without moving the 99th percentile.
const TOLERABLY_LATE: f64 = 0.01;

type Metrics = BTreeMap<String, Option<Metric>>;

pub(crate) fn report(
    scenario: &Scenario,
    seed: u64,
    tally: Tally,
    host: Host,
) -> Result<Report, ScenarioError> {
    if tally.ending == Ending::TooLong {
        let problem = Problem::new(
            KeyPath::root(),
            "the run would last more than 500 years, the limit",
        );
        return Err(scenario.explain(problem.help("shorten its delays, or set a `duration`")));
    }
    let mut sheet = scenario.spec().blank_sheet();
    sheet.merge(tally.sheet);
    let metrics = sheet.metrics(scenario.spec().measure_from.0);
    let checks: Vec<_> = sheet.checks.iter().map(check).collect();
    let thresholds = thresholds(scenario, &metrics);
    let mut statuses = checks
        .iter()
        .map(|it| it.status)
        .chain(thresholds.iter().map(|it| it.status));
    let outcome = match tally.ending {
        Ending::Halted => Outcome::Interrupted,
        Ending::Finished if statuses.all(|status| status != Status::Failed) => Outcome::Passed,
        _ => Outcome::Failed,
    };
    Ok(Report {
        version: Report::VERSION,
        scenario: scenario.name().to_owned(),
        seed: seed.to_string(),
        clock: scenario.clock(),
        outcome,
        digest: (scenario.clock() == ClockKind::Virtual).then(|| format!("{:016x}", tally.digest)),
        elapsed: seconds(sheet.elapsed),
        checks,
        thresholds,
        warnings: warnings(scenario, &metrics),
        faults: faults(scenario, seed),
        slowest: slowest(&sheet),
        series: Some(series(&sheet)),
        histograms: sheet.histograms(),
        notes: sheet.notes,
        metrics,
        host,
    })
}

/// Tells where the load was less, or later, than the scenario asked for.
fn warnings(scenario: &Scenario, metrics: &Metrics) -> Vec<String> {
    let mut warnings = Vec::new();
    for role in scenario.spec().buyers.iter().map(|crowd| crowd.role().name) {
        let count = |name| {
            metrics
                .get(&format!("{role}.{name}"))
                .copied()
                .flatten()
                .map_or(0.0, Metric::get)
        };
        let (offered, late, dropped) = (count("offered"), count("late"), count("dropped"));
        if late > offered * TOLERABLY_LATE {
            warnings.push(format!(
                "{role}: the generator fell behind. {late} of {offered} arrivals began 10 ms late or \
                 never, so latency includes this machine's own delay"
            ));
        }
        if dropped > 0.0 {
            warnings.push(format!(
                "{role}: {dropped} of {offered} arrivals were dropped, beyond `max_active` or the \
                 generator's speed"
            ));
        }
    }
    warnings
}

fn check(check: &Check) -> CheckResult {
    let status = match (check.judged, check.violations) {
        (_, 1..) => Status::Failed,
        (0, _) => Status::Idle,
        _ => Status::Passed,
    };
    let examples = check.examples.iter().map(|it| Example {
        task: it.task.clone(),
        request: it.request,
        at: seconds(it.at),
        message: it.message.clone(),
    });
    let Check {
        judged, violations, ..
    } = *check;
    CheckResult {
        name: check.name.to_string(),
        status,
        judged,
        violations,
        examples: examples.collect(),
    }
}

fn thresholds(scenario: &Scenario, metrics: &Metrics) -> Vec<ThresholdResult> {
    let results = scenario.thresholds().iter().map(|threshold| {
        let value = metrics.get(&threshold.metric).copied().flatten();
        let holds = value.is_some_and(|value| threshold.bound.holds(value.get()));
        ThresholdResult {
            metric: threshold.metric.clone(),
            bound: threshold.bound.to_string(),
            value,
            status: if holds {
                Status::Passed
            } else {
                Status::Failed
            },
        }
    });
    results.collect()
}

fn faults(scenario: &Scenario, seed: u64) -> Vec<FaultTime> {
    let setting = part::setting(scenario, seed, false, None);
    let faults = setting.outages().map(|it| FaultTime {
        kind: it.fault.kind.to_string(),
        target: it.fault.target.clone(),
        at: seconds(it.at),
        lasts: seconds(it.lasts),
    });
    let mut faults = Vec::from_iter(faults);
    faults.sort_by(|a, b| a.at.total_cmp(&b.at));
    faults
}

fn slowest(sheet: &Sheet) -> Vec<SlowRequest> {
    let slowest = sheet.slowest.iter().map(|it| SlowRequest {
        task: it.task.clone(),
        request: it.request,
        at: seconds(it.due),
        latency: seconds(it.latency),
    });
    slowest.collect()
}

fn series(sheet: &Sheet) -> Vec<Point> {
    let points = sheet.series.iter().map(|(at, stretch)| {
        let quantile = |share| stretch.latency.as_ref()?.quantile(share).map(seconds);
        Point {
            at: seconds(at),
            sent: stretch.sent,
            ok: stretch.ok,
            failed: stretch.failed,
            mailbox: stretch.deepest,
            p50: quantile(0.5),
            p99: quantile(0.99),
        }
    });
    points.collect()
}
