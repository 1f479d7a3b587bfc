//! Reads a report from its JSON, of this version or an earlier one.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::de::Error;
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};

use super::migration::migrate;
use super::{
    ActorHistory, Bottleneck, CallEnds, CheckResult, FaultTime, Host, Lateness, Metrics, Outcome,
    Report, SpanCounts, ThresholdResult, Warning, WindowTime,
};
use crate::value::{Bin, ClockKind, Note, Units};

impl<'de> Deserialize<'de> for Report {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut fields = Map::deserialize(deserializer)?;
        migrate(&mut fields).map_err(|newer| D::Error::custom(format_args!("this is {newer}")))?;
        CurrentVersion::deserialize(Value::Object(fields)).map_err(D::Error::custom)
    }
}

/// The fields of [`Report`] again, since serde cannot derive a reader that migrates first. The
/// compiler holds the two lists equal. A field has a default only if today's JSON may leave it out.
#[derive(Deserialize)]
#[serde(remote = "Report")]
struct CurrentVersion {
    version: u32,
    scenario: String,
    seed: String,
    clock: ClockKind,
    outcome: Outcome,
    digest: Option<String>,
    elapsed: f64,
    metrics: Metrics,
    units: Arc<Units>,
    checks: Vec<CheckResult>,
    thresholds: Vec<ThresholdResult>,
    warnings: Vec<Warning>,
    #[serde(default)]
    windows: Vec<WindowTime>,
    faults: Vec<FaultTime>,
    #[serde(default)]
    unlisted_faults: Option<u64>,
    #[serde(default)]
    calls: BTreeMap<String, CallEnds>,
    bottleneck: Option<Bottleneck>,
    /// A sweep's lines have none.
    #[serde(default)]
    actors: BTreeMap<String, ActorHistory>,
    histograms: BTreeMap<String, Vec<Bin>>,
    lateness: Option<Lateness>,
    #[serde(default)]
    notes: Vec<Note>,
    spans: Option<SpanCounts>,
    #[serde(skip)]
    is_overloaded: bool,
    /// A sweep's lines have none.
    #[serde(default)]
    host: Host,
}
