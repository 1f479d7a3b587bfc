//! Reads the JSON that a run or a sweep wrote, in this release or an earlier one.

use serde::Deserialize;
use serde_json::{Map, Value};

use super::{Outcome, Report};
use crate::value::{Unit, percentile_of, within_of};

/// One report of a file, which may hold many.
pub(crate) struct StoredRun {
    pub vary: Vec<(String, String)>,
    /// `None` for a run that reached the limit of a run's length.
    pub report: Option<Report>,
}

/// Whether a file holds reports. No scenario can begin as they do.
pub(crate) fn is_stored(text: &str) -> bool {
    text.trim_start().starts_with('{')
}

/// Each report in turn. An error names the line.
pub(crate) fn stored_runs(text: &str) -> impl Iterator<Item = Result<StoredRun, String>> {
    let mut objects = serde_json::Deserializer::from_str(text).into_iter::<Map<String, Value>>();
    std::iter::from_fn(move || {
        let start = text.len() - text[objects.byte_offset()..].trim_start().len();
        let line = || text[..start].matches('\n').count() + 1;
        Some(match objects.next()? {
            Ok(fields) => {
                read(fields).map_err(|why| format!("what begins at line {} {why}", line()))
            }
            Err(error) => Err(format!("it is not whole JSON: {error}")),
        })
    })
}

fn read(mut fields: Map<String, Value>) -> Result<StoredRun, String> {
    let version = fields.get("version").and_then(Value::as_u64);
    if let Some(version) = version.filter(|&it| it != u64::from(Report::VERSION)) {
        return Err(format!(
            "is a report of version {version}, which needs a newer parlor"
        ));
    }
    let vary = fields.remove("vary").and_then(|it| it.as_object().cloned());
    let vary = vary.into_iter().flatten().map(|(key, value)| match value {
        Value::String(text) => (key, text),
        other => (key, other.to_string()),
    });
    let is_endless = fields
        .get("warnings")
        .is_some_and(|it| it[0] == Report::TOO_LONG);
    let report = (!is_endless).then(|| Report::deserialize(Value::Object(fields)));
    let report = report
        .transpose()
        .map_err(|it| format!("is no report of `run` or `sweep`: {it}"))?;
    let report = report.map(with_lengths);
    match report {
        Some(Report {
            outcome: Outcome::Interrupted,
            ..
        }) => Err("is the report of a run that was cut short".to_owned()),
        _ => Ok(StoredRun {
            vary: vary.collect(),
            report,
        }),
    }
}

/// An older report does not tell how long each point of its series lasts.
fn with_lengths(mut report: Report) -> Report {
    if let Some(series) = &mut report.series {
        let usual = series.get(1).map(|second| second.at);
        series
            .iter_mut()
            .for_each(|it| it.lasts = it.lasts.or(usual));
    }
    report
}

/// The unit that a metric's name suggests. A sweep's lines, and older reports, do not tell it.
pub(crate) fn likely_unit(metric: &str) -> Unit {
    let moment = || metric.strip_suffix(".mean").or(metric.strip_suffix(".sd"));
    let distribution = percentile_of(metric).map(|it| it.0).or_else(moment);
    match distribution
        .unwrap_or(metric)
        .rsplit('.')
        .next()
        .unwrap_or_default()
    {
        _ if within_of(metric).is_some() => Unit::Share,
        "latency" | "visit_time" | "wait" | "time" | "elapsed" | "recovery" => Unit::Seconds,
        _ if distribution.is_some_and(super::own_metrics::is_own) => Unit::Seconds,
        "failed_share" | "utilization" | "blocked" => Unit::Share,
        "throughput" | "offered_rate" | "achieved_rate" | "dropped_rate" => Unit::PerSecond,
        _ => Unit::Number,
    }
}
