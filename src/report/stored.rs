//! Reads the JSON that a run or a sweep wrote, in this release or an earlier one.

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::migration::migrate;
use super::{Outcome, Report, WarningKind};

/// One report of a file, which may hold many.
pub(crate) struct StoredRun {
    pub vary: Vec<(String, String)>,
    pub seed: Option<u64>,
    /// `None` for a run that reached the limit of a run's length.
    pub report: Option<Report>,
}

/// The keys of a report that tell it from other JSON.
const REQUIRED_KEYS: [&str; 5] = ["version", "scenario", "seed", "outcome", "warnings"];

/// Whether a file is meant to hold reports: by its name, or since no scenario can begin as they do.
pub(crate) fn is_stored(name: &str, text: &str) -> bool {
    text.trim_start().starts_with('{') || name.ends_with(".json") || name.ends_with(".jsonl")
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
            Err(error) if error.is_eof() => {
                Err(format!("it is cut short in what begins at line {}", line()))
            }
            Err(error) if error.is_data() => Err(format!(
                "what begins at line {} is no report, which begins with `{{`",
                line()
            )),
            Err(error) => Err(format!(
                "it is not valid JSON at line {}, column {}",
                error.line(),
                error.column()
            )),
        })
    })
}

fn read(mut fields: Map<String, Value>) -> Result<StoredRun, String> {
    migrate(&mut fields).map_err(|newer| format!("is {newer}"))?;
    if let Some(key) = REQUIRED_KEYS.iter().find(|&&key| !fields.contains_key(key)) {
        return Err(format!(
            "is no report of `run` or `sweep`: it has no `{key}`"
        ));
    }
    let vary = fields
        .remove("vary")
        .and_then(|vary| vary.as_object().cloned());
    let vary = vary.into_iter().flatten().map(|(key, value)| match value {
        Value::String(text) => (key, text),
        other => (key, other.to_string()),
    });
    let seed = fields
        .get("seed")
        .and_then(|seed| seed.as_str()?.parse().ok());
    let is_endless = fields
        .get("warnings")
        .is_some_and(|warnings| warnings[0]["kind"] == json!(WarningKind::TooLong));
    let report = (!is_endless).then(|| Report::deserialize(Value::Object(fields)));
    let report = report.transpose().map_err(|_| {
        "is a report with a key that is missing or has another kind of value; store it again"
            .to_owned()
    })?;
    match report {
        Some(Report {
            outcome: Outcome::Interrupted,
            ..
        }) => Err("is the report of a run that was cut short".to_owned()),
        _ => Ok(StoredRun {
            vary: vary.collect(),
            seed,
            report,
        }),
    }
}
