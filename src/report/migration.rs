//! Turns a JSON report of version 1 into one of version 2. No other code knows of version 1.
//!
//! What is not as version 1 wrote it stays as it is, for the reader of reports to refuse.

use serde_json::{Map, Value, json};

use super::own_metrics::is_own;
use super::{Report, Warning, WarningKind};
use crate::value::{Unit, Units, percentile_of, within_of};

/// The actor whose `series` and `slowest` were at the top of a report.
const TOP_ACTOR: &str = "firm";

/// Phrases that only the warnings of one kind had. A warning without any of them was about the
/// scenario itself.
const WORDINGS: [(&str, WarningKind); 9] = [
    (": this report is partial", WarningKind::Partial),
    (" spans were dropped: ", WarningKind::DroppedSpans),
    ("the trace stops ", WarningKind::TraceCut),
    ("more than 500 years", WarningKind::TooLong),
    ("this machine ran timers late", WarningKind::LateTimers),
    (" covers only the rest", WarningKind::HiddenFailures),
    (": the generator fell behind", WarningKind::LateArrivals),
    (" arrivals were dropped", WarningKind::DroppedArrivals),
    (": did nothing in the measured", WarningKind::IdleCrowd),
];

#[derive(Debug, thiserror::Error)]
#[error("a report of version {0}, which needs a newer parlor")]
pub(super) struct NewerVersion(u64);

/// Brings the fields of a run's report, or of a sweep's line, to the current version.
pub(super) fn migrate(report: &mut Map<String, Value>) -> Result<(), NewerVersion> {
    match report.get("version").and_then(Value::as_u64) {
        Some(1) => {
            report.insert("version".to_owned(), json!(2));
            type_warnings(report);
            move_top_actor(report);
            add_units(report);
            report.entry("faults").or_insert(json!([]));
            Ok(())
        }
        Some(version) if version > u64::from(Report::VERSION) => Err(NewerVersion(version)),
        _ => Ok(()),
    }
}

/// A warning was its message alone.
fn type_warnings(report: &mut Map<String, Value>) {
    let warnings = report.get_mut("warnings").and_then(Value::as_array_mut);
    for warning in warnings.into_iter().flatten() {
        if let Some(message) = warning.as_str() {
            *warning = json!(typed(message));
        }
    }
}

fn typed(message: &str) -> Warning {
    let wording = WORDINGS.iter().find(|(words, _)| message.contains(words));
    match wording.map_or(WarningKind::NoEffect, |&(_, kind)| kind) {
        kind @ (WarningKind::NoEffect
        | WarningKind::IdleCrowd
        | WarningKind::LateArrivals
        | WarningKind::DroppedArrivals) => Warning::from_message(kind, message),
        kind => Warning::new(kind, message),
    }
}

/// Early reports had one actor's history at the top level. Only later reports had it under `actors`
/// too.
fn move_top_actor(report: &mut Map<String, Value>) {
    let [mut series, slowest] =
        ["series", "slowest"].map(|key| report.shift_remove(key).unwrap_or(json!([])));
    if report.contains_key("actors") || series == json!([]) && slowest == json!([]) {
        return;
    }
    if let Some(points) = series.as_array_mut() {
        add_lengths(points, report.get("elapsed").and_then(Value::as_f64));
    }
    let actors = json!({ TOP_ACTOR: { "series": series, "slowest": slowest } });
    report.insert("actors".to_owned(), actors);
}

/// Early reports did not say how long a point lasts. A point lasts until the next point, or until
/// the end of the run.
fn add_lengths(points: &mut [Value], elapsed: Option<f64>) {
    let mut end = elapsed;
    for point in points.iter_mut().rev().filter_map(Value::as_object_mut) {
        let start = point.get("at").and_then(Value::as_f64);
        let length = start.zip(end).map(|(start, end)| (end - start).max(0.0));
        point.entry("for").or_insert(json!(length));
        end = start;
    }
}

/// The first reports, and all lines of a sweep, had no `units`.
fn add_units(report: &mut Map<String, Value>) {
    if !report.contains_key("units")
        && let Some(metrics) = report.get("metrics").and_then(Value::as_object)
    {
        let mut units = Units::default();
        for metric in metrics.keys() {
            units.insert(metric.clone(), unit_of(metric, metrics));
        }
        report.insert("units".to_owned(), json!(units));
    }
}

fn unit_of(metric: &str, metrics: &Map<String, Value>) -> Unit {
    let moment = || metric.strip_suffix(".mean").or(metric.strip_suffix(".sd"));
    let distribution = percentile_of(metric).map(|(name, _)| name).or_else(moment);
    if is_own(metric) {
        // A user chose the name, but only a distribution of times was written with fractions.
        let largest = distribution.and_then(|name| metrics.get(&format!("{name}.max")));
        let is_time = largest.is_some_and(Value::is_f64);
        return if is_time { Unit::Seconds } else { Unit::Number };
    }
    if within_of(metric).is_some() {
        return Unit::Share;
    }
    let last_word = distribution.unwrap_or(metric).rsplit('.').next();
    match last_word.unwrap_or_default() {
        "latency" | "visit_time" | "wait" | "time" | "elapsed" | "recovery" => Unit::Seconds,
        "failed_share" | "utilization" | "blocked" => Unit::Share,
        "throughput" | "offered_rate" | "achieved_rate" | "dropped_rate" => Unit::PerSecond,
        _ => Unit::Number,
    }
}
