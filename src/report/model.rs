//! The report as data. Its serialized form is the JSON report, version 2.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// Metrics by name. `None` stands for a metric without samples.
pub(crate) type Metrics = BTreeMap<String, Option<crate::value::Metric>>;

/// What a run found: its metrics, checks and thresholds.
///
/// A `Report` serializes as the JSON report, and deserializes from the JSON of this release or an
/// earlier one.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Report {
    pub(crate) version: u32,
    pub(crate) scenario: String,
    /// Text, because many JSON readers round numbers above 2^53.
    pub(crate) seed: String,
    pub(crate) clock: crate::value::ClockKind,
    pub(crate) outcome: Outcome,
    pub(crate) digest: Option<String>,
    pub(crate) elapsed: f64,
    pub(crate) metrics: Metrics,
    pub(crate) units: Arc<crate::value::Units>,
    pub(crate) checks: Vec<CheckResult>,
    pub(crate) thresholds: Vec<ThresholdResult>,
    pub(crate) warnings: Vec<super::Warning>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) windows: Vec<WindowTime>,
    pub(crate) faults: Vec<FaultTime>,
    /// How many more times faults happened than `faults` has room for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) unlisted_faults: Option<u64>,
    /// Who calls which service, keyed by the prefix of the calls' metrics.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) calls: BTreeMap<String, CallEnds>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) bottleneck: Option<Bottleneck>,
    pub(crate) actors: BTreeMap<String, ActorHistory>,
    /// The shape of each distribution, by what its metrics' names begin with.
    pub(crate) histograms: BTreeMap<String, Vec<crate::value::Bin>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) lateness: Option<Lateness>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) notes: Vec<crate::value::Note>,
    /// What became of the spans of `--otlp`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) spans: Option<SpanCounts>,
    /// Whether a search gave the run up. No such report is shown.
    #[serde(skip)]
    pub(crate) is_overloaded: bool,
    pub(crate) host: Host,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Outcome {
    Passed,
    Failed,
    /// Nothing failed, but a check could not be decided.
    Undecided,
    Interrupted,
}

/// How a check or a threshold came out.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Status {
    /// The check or threshold held.
    Passed,
    /// The check or threshold did not hold.
    Failed,
    /// The check had nothing to judge.
    Idle,
    /// The check gave up before it could tell. The run does not pass.
    Undecided,
}

/// What one check found in a run.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct CheckResult {
    /// The check's name, such as `all-answered`.
    pub name: String,
    /// Whether the check held.
    pub status: Status,
    /// How many cases the check looked at.
    pub judged: u64,
    /// The number of judged cases in which the check did not hold.
    pub violations: u64,
    /// The first few violations, or why the check is undecided.
    pub examples: Vec<Example>,
    /// Whether it belongs to a model that the scenario does not have.
    #[serde(rename = "absent", default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) is_absent: bool,
}

/// One violation of a check.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Example {
    /// The task that found it, such as `clients.web.3`.
    pub task: String,
    /// The number of that task's request, if the violation is about one.
    pub request: Option<u64>,
    /// When it happened, in seconds since the run began.
    pub at: f64,
    /// What went wrong. The message may have several lines.
    pub message: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct ThresholdResult {
    pub metric: String,
    pub bound: String,
    pub value: Option<crate::value::Metric>,
    pub status: Status,
    /// The crowd, actor or kind of request that failed it by doing nothing.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub idle: Option<String>,
}

/// A crowd or a service, and a service that it calls.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct CallEnds {
    pub from: String,
    pub to: String,
}

/// The service that limits the system, or else the busiest.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Bottleneck {
    pub service: String,
    pub state: Constraint,
    /// The utilization of all the service's workers. `None` if the workers are unlimited.
    pub utilization: Option<f64>,
    /// If a pool is the constraint: the metric prefix of the calls that wait for the pool.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub calls: Option<String>,
    /// The services that are short of workers because their workers wait for this service, the
    /// fullest first.
    pub exhausts: Vec<String>,
    /// The causes of any other shortages.
    pub others: Vec<String>,
}

/// How a service limits the system.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Constraint {
    /// The service crashed, and refused requests while it was down.
    Down,
    /// A partition cut the service off, and its callers timed out.
    Unreachable,
    /// The service's rate limit turns requests away.
    RateLimit,
    /// The cores of one of the service's replicas are nearly always busy.
    Cores,
    /// The service could take more, but a caller's attempts wait for connections to it.
    Pool,
    /// The workers of one of the service's replicas are nearly always busy.
    Saturated,
    /// The service's workers are not always busy, yet its requests mostly wait, or go unserved.
    Backlogged,
    /// The service has workers to spare, but its callers run out of workers while they wait for it.
    Slow,
    /// No service is short of workers. This service is merely the busiest.
    Busiest,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct SpanCounts {
    pub exported: u64,
    pub dropped: u64,
}

/// A span that the scenario names.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct WindowTime {
    pub name: String,
    pub from: f64,
    pub until: f64,
}

/// How long after their time the timers of a run on the real clock fired.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Lateness {
    pub p50: f64,
    pub p99: f64,
    pub max: f64,
}

/// One time that a fault happened.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct FaultTime {
    pub kind: String,
    /// The target as the scenario names it, or the replicas that were picked from that target.
    pub target: String,
    /// The groups and replicas that it hits, if its target is a zone or a list.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub actors: Vec<String>,
    /// Whom a partition cuts the target off from, if not everyone.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub peer: Option<String>,
    /// Whether it loses only what the target sends.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub one_way: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub silent: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub wipe: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub factor: Option<f64>,
    /// The fault's offset, in seconds.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub offset: Option<f64>,
    /// The fault's delay, as a scenario writes it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub delay: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub loss: Option<f64>,
    pub at: f64,
    #[serde(rename = "for")]
    pub lasts: f64,
    /// The place of its entry in the file, unless a nemesis began it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub index: Option<usize>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub nemesis: Option<String>,
    /// `None` if its recovery could not be judged.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub recovery: Option<Recovery>,
    /// The recovery time on this occasion, for a fault that repeats. The fault's metric has the
    /// longest recovery time.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub recovered_after: Option<f64>,
}

/// Whether failures and latency came back to their level before a fault.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Recovery {
    Recovered,
    Never,
}

impl FaultTime {
    /// The fault's target, followed by the other side and the direction if the fault is a partition
    /// that has them.
    pub fn sides(&self) -> String {
        let peer = self.peer.as_ref().map(|peer| format!(" from {peer}"));
        let way = if self.one_way { " (one way)" } else { "" };
        format!("{}{}{way}", self.target, peer.unwrap_or_default())
    }

    /// The names of the groups and replicas that it hits.
    pub fn targets(&self) -> &[String] {
        if self.actors.is_empty() {
            std::slice::from_ref(&self.target)
        } else {
            &self.actors
        }
    }

    /// Whether it hits this group, or any of its replicas.
    pub fn hits(&self, group: &str) -> bool {
        self.targets()
            .iter()
            .any(|target| crate::value::is_in_group(target, group))
    }

    /// The fault's kind, with what sets it apart from other faults of that kind.
    pub fn description(&self) -> String {
        let flags = [(self.silent, "silent "), (self.wipe, "wiping ")];
        let flags = String::from_iter(
            flags
                .iter()
                .filter(|(is_set, _)| *is_set)
                .map(|(_, word)| *word),
        );
        format!("{flags}{}", self.kind)
    }

    /// The name of its recovery time, if that could be judged.
    pub fn metric(&self) -> Option<String> {
        self.recovery
            .and(self.index)
            .map(crate::value::recovery_metric)
    }

    pub fn end(&self) -> f64 {
        self.at + self.lasts
    }
}

/// How one actor's requests went over the run.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct ActorHistory {
    pub series: Vec<Point>,
    pub slowest: Vec<crate::value::SlowRequest>,
    /// A cache's `hit_share`, a broker's `backlog` and an autoscaler's `replicas`, whichever the
    /// actor has.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub levels: BTreeMap<String, Vec<Level>>,
}

/// The mean of a figure during one interval of the run, which starts at `at`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Level {
    pub at: f64,
    #[serde(rename = "for")]
    pub lasts: f64,
    /// `None` for a cache that got no lookup.
    pub value: Option<f64>,
}

/// An actor during one interval of the run, which starts at `at`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Point {
    pub at: f64,
    /// The length of the interval. Only the last interval can be shorter than the others.
    #[serde(rename = "for")]
    pub lasts: f64,
    pub sent: u64,
    pub ok: u64,
    pub failed: u64,
    /// The deepest that any shard's mailbox got.
    pub mailbox: u64,
    pub p50: Option<f64>,
    pub p99: Option<f64>,
}

impl Point {
    /// When the last of these ends.
    pub fn end(series: &[Self]) -> f64 {
        series.last().map_or(0.0, |last| last.at + last.lasts)
    }
}

/// The only part of a virtual run's report that differs between runs.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Host {
    pub wall: f64,
    pub threads: usize,
    pub peak_memory: Option<u64>,
}
