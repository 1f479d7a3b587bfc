//! Turns a run's stats into its report.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

use super::recovery::faults;
use super::warnings::warnings;
use crate::engine::{Check, Course, Ending, History, Series, Stats};
use crate::report::{
    ActorHistory, CallEnds, CheckResult, Example, Host, Lateness, Level, Metrics, Outcome, Point,
    Report, Status, ThresholdResult, WindowTime,
};
use crate::scenario::{Scenario, ScenarioError};

use crate::value::{ClockKind, KeyPath, Problem, seconds};

/// For a run that `began` then, on this many threads. Its caller knows the peak of memory.
pub(crate) fn report(
    scenario: &Scenario,
    seed: u64,
    mut counted: Stats,
    began: Instant,
    threads: usize,
) -> Result<Report, ScenarioError> {
    let wall = began.elapsed().as_secs_f64();
    if counted.ending == Ending::TooLong {
        let problem = Problem::new(KeyPath::root(), Report::TOO_LONG);
        return Err(scenario.explain(problem.help("shorten its delays, or set a `duration`")));
    }
    if let Some([caller, target]) = &counted.endless_call {
        let group = scenario
            .topology()
            .actors
            .iter()
            .find(|group| group.origin.name == *caller);
        let at = group.map_or(KeyPath::root(), |group| group.origin.path());
        let call = format!("call from `{caller}` to `{target}`");
        let checked =
            scenario
                .spec
                .run_config()
                .check_nothing_is_lost(&at, &call, &[caller, target]);
        let help = format!(
            "give the `[[actors]]` table of `{caller}` a timeout, such as `timeout = \"200ms\"`, or wrap the call in `task.timeout`"
        );
        checked.map_err(|problem| scenario.explain(problem.help(help)))?;
    }
    let (mut stats, unselected) = match &scenario.selection {
        Some(selection) => (
            selection.blank.clone(),
            counted.split_off_unselected(&selection.blank),
        ),
        None => (
            scenario
                .system
                .blank_stats(&scenario.measurement)
                .into_owned(),
            Stats::default(),
        ),
    };
    stats.merge(counted);
    let mut metrics = stats.metrics(&scenario.measurement);
    let faults = faults(scenario, &stats, &mut metrics);
    let checks =
        (stats.checks.iter()).map(|counted| check(counted, scenario.system.lacks(&counted.name)));
    let checks = Vec::from_iter(checks);
    let thresholds = thresholds(scenario, &stats, &metrics);
    let statuses = checks.iter().map(|check| check.status);
    let statuses =
        Vec::from_iter(statuses.chain(thresholds.iter().map(|threshold| threshold.status)));
    let outcome = match stats.ending {
        Ending::Halted => Outcome::Interrupted,
        _ if statuses.contains(&Status::Failed) => Outcome::Failed,
        Ending::Finished if statuses.contains(&Status::Undecided) => Outcome::Undecided,
        Ending::Finished => Outcome::Passed,
        _ => Outcome::Failed,
    };
    let histories = std::mem::take(&mut stats.histories).into_iter();
    let actors = BTreeMap::from_iter(histories.map(|(actor, recorded)| (actor, history(recorded))));
    let mut report = Report {
        version: Report::VERSION,
        scenario: scenario.name().to_owned(),
        seed: seed.to_string(),
        clock: scenario.clock(),
        outcome,
        digest: (scenario.clock() == ClockKind::Virtual).then(|| format!("{:016x}", stats.digest)),
        elapsed: seconds(stats.elapsed),
        checks,
        thresholds,
        warnings: Vec::new(),
        windows: windows(scenario),
        faults,
        unlisted_faults: Some(stats.unlisted_faults).filter(|&count| count > 0),
        calls: BTreeMap::new(),
        bottleneck: None,
        actors,
        units: Arc::clone(&scenario.units),
        histograms: BTreeMap::new(),
        lateness: lateness(&stats),
        notes: std::mem::take(&mut stats.notes),
        metrics,
        spans: None,
        is_overloaded: stats.ending == Ending::Overloaded,
        host: Host {
            wall,
            threads,
            peak_memory: None,
        },
    };
    if scenario.selection.is_none() {
        report.calls = calls(scenario);
        report.histograms = stats.histograms();
        report.bottleneck = report.find_bottleneck();
    }
    // Warnings are about the whole run, whichever metrics will be read.
    stats.rejoin(unselected);
    report.warnings = warnings(scenario, &stats, &report);
    Ok(report)
}

fn check(check: &Check, is_absent: bool) -> CheckResult {
    let status = match (check.judged, check.violations) {
        (_, 1..) => Status::Failed,
        _ if check.is_undecided => Status::Undecided,
        (0, _) => Status::Idle,
        _ => Status::Passed,
    };
    let examples = check.examples.iter().map(|violation| Example {
        task: violation.task.clone(),
        request: violation.request,
        at: seconds(violation.at),
        message: violation.message.clone(),
    });
    CheckResult {
        name: check.name.to_string(),
        status,
        judged: check.judged,
        violations: check.violations,
        examples: examples.collect(),
        is_absent,
    }
}

fn thresholds(scenario: &Scenario, stats: &Stats, metrics: &Metrics) -> Vec<ThresholdResult> {
    let results = scenario.thresholds.iter().map(|threshold| {
        let value = metrics.get(&threshold.metric).copied().flatten();
        // Where nothing happened, a bound holds only by asking for just that.
        let wants_zero = value.is_some_and(|value| threshold.bound.admits_only_zero(value));
        let idle = stats.idle(&scenario.measurement, &threshold.metric, wants_zero);
        let holds = idle.is_none() && value.is_some_and(|value| threshold.bound.holds(value.get()));
        ThresholdResult {
            metric: threshold.metric.clone(),
            bound: threshold.bound.to_string(),
            value,
            idle: idle.map(str::to_owned),
            status: if holds {
                Status::Passed
            } else {
                Status::Failed
            },
        }
    });
    results.collect()
}

fn windows(scenario: &Scenario) -> Vec<WindowTime> {
    let mut windows = Vec::from_iter(&scenario.spec.windows);
    windows.sort_by_key(|(_, window)| (window.from, window.until));
    let windows = windows.into_iter().map(|(name, window)| WindowTime {
        name: name.clone(),
        from: seconds(window.from),
        until: seconds(window.until),
    });
    windows.collect()
}

fn calls(scenario: &Scenario) -> BTreeMap<String, CallEnds> {
    let calls = scenario.topology().calls.clone().into_iter();
    (calls.map(|(name, (from, to))| (name, CallEnds { from, to }))).collect()
}

fn lateness(stats: &Stats) -> Option<Lateness> {
    let percentile = |thousandths| stats.lateness.percentile(thousandths).map(seconds);
    Some(Lateness {
        p50: percentile(500)?,
        p99: percentile(990)?,
        max: percentile(1000)?,
    })
}

fn history(history: History) -> ActorHistory {
    ActorHistory {
        series: series(history.series),
        slowest: history.slowest,
        levels: history
            .courses
            .into_iter()
            .map(|(name, course)| (name, levels(course)))
            .collect(),
    }
}

fn levels(course: Course) -> Vec<Level> {
    let intervals = course.into_intervals();
    intervals
        .map(|(at, lasts, value)| Level {
            at: seconds(at),
            lasts: seconds(lasts),
            value,
        })
        .collect()
}

fn series(series: Series) -> Vec<Point> {
    let points = series.into_intervals().map(|(at, lasts, interval)| {
        let percentile = |thousandths| interval.latency.percentile(thousandths).map(seconds);
        Point {
            at: seconds(at),
            lasts: seconds(lasts),
            sent: interval.sent,
            ok: interval.ok,
            failed: interval.failed,
            mailbox: interval.deepest,
            p50: percentile(500),
            p99: percentile(990),
        }
    });
    points.collect()
}
