//! A run's stats under Prometheus's conventions: a few names, with actors and crowds as labels.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use parking_lot::Mutex;
use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, EncodeMetric, MetricEncoder, NoLabelSet};
use prometheus_client::metrics::MetricType;
use prometheus_client::metrics::counter::ConstCounter;
use prometheus_client::metrics::gauge::ConstGauge;

use crate::engine::{Distribution, Snapshot};
use crate::scenario::Scenario;
use crate::value::{MICROSECOND, SECOND, seconds};

/// The kind of thing that a scope's metrics describe.
#[derive(Clone, Copy, PartialEq)]
enum Subject {
    Actor,
    /// The requests of one kind to a game, or the calls from one caller to a service.
    Calls,
    Crowd,
    /// A user's own.
    Model,
}

use Subject::{Actor, Calls, Crowd, Model};

/// The metric families. Each has a subject, a name, a help text, and the names of the metrics in a
/// scope that it is made of. Where a family has several metrics, the label `outcome` tells them
/// apart.
const FAMILIES: [(Subject, &str, &str, &[&str]); 17] = [
    (
        Actor,
        "served_requests",
        "Requests that an actor has served.",
        &["requests"],
    ),
    (
        Actor,
        "rejected_requests",
        "Requests that met a full mailbox, or waited too long.",
        &["rejected"],
    ),
    (
        Actor,
        "expired_requests",
        "Requests that were skipped, past their deadline.",
        &["expired"],
    ),
    (
        Actor,
        "error_replies",
        "Replies with an error.",
        &["errors"],
    ),
    (
        Actor,
        "wasted_replies",
        "Replies that nobody waited for any more.",
        &["wasted"],
    ),
    (
        Actor,
        "request_wait_seconds",
        "Time in a service's mailbox.",
        &["wait"],
    ),
    (
        Actor,
        "request_duration_seconds",
        "Time from a request's arrival to its reply.",
        &["time"],
    ),
    (
        Calls,
        "calls",
        "Calls that have ended.",
        &["ok", "failed", "canceled"],
    ),
    (
        Calls,
        "call_attempts",
        "Attempts, retries and hedges included.",
        &["attempts"],
    ),
    (
        Calls,
        "call_retries",
        "Attempts that followed a failed one.",
        &["retries"],
    ),
    (
        Calls,
        "call_hedges",
        "Attempts beside a slow one.",
        &["hedges"],
    ),
    (
        Calls,
        "call_timeouts",
        "Attempts that timed out.",
        &["timeouts"],
    ),
    (
        Calls,
        "short_circuited_calls",
        "Calls that a breaker stopped.",
        &["short_circuited"],
    ),
    (
        Calls,
        "one_way_messages",
        "Messages that get no reply.",
        &["posted"],
    ),
    (
        Calls,
        "call_duration_seconds",
        "Latency of the calls that were answered.",
        &["latency"],
    ),
    (
        Crowd,
        "visits",
        "Visits that have ended, or were dropped.",
        &["ok", "failed", "dropped"],
    ),
    (
        Crowd,
        "visit_duration_seconds",
        "Length of the visits that went well.",
        &["visit_time"],
    ),
];

type Labels<'a> = Vec<(&'static str, &'a str)>;

enum MetricValue<'a> {
    Counter(u64),
    Gauge(f64),
    Histogram(&'a Distribution),
}

/// The latest snapshot, which a scrape encodes.
#[derive(Debug)]
pub(super) struct RunCollector {
    scenario: Scenario,
    /// The latest snapshot, and whether the run is over.
    pub latest: Mutex<(Snapshot, bool)>,
}

impl RunCollector {
    pub fn new(scenario: &Scenario) -> Self {
        Self {
            scenario: scenario.clone(),
            latest: Mutex::default(),
        }
    }

    /// `None` for a scope that only repeats a part of another, as an endpoint's does.
    fn subject<'a>(
        &'a self,
        scope: &'a str,
        actors: &BTreeSet<&str>,
        crowds: &BTreeSet<&str>,
    ) -> Option<(Subject, Labels<'a>)> {
        let of_kind = || {
            scope
                .rsplit_once('.')
                .filter(|&(actor, _)| actors.contains(actor))
        };
        Some(match self.scenario.topology().calls.get(scope) {
            Some((from, to)) if crowds.contains(&**from) => {
                (Calls, vec![("actor", to), ("crowd", from)])
            }
            Some((from, to)) => (Calls, vec![("actor", to), ("caller", from)]),
            None if actors.contains(scope) => (Actor, vec![("actor", scope)]),
            None if crowds.contains(scope) => (Crowd, vec![("crowd", scope)]),
            None if scope == "model" => (Model, Vec::new()),
            None => {
                of_kind().map(|(actor, kind)| (Calls, vec![("actor", actor), ("kind", kind)]))?
            }
        })
    }
}

impl Collector for RunCollector {
    fn encode(&self, mut encoder: DescriptorEncoder) -> fmt::Result {
        let (snapshot, is_over) = self.latest.lock().clone();
        // Every series is there from the start, so that its first rise counts.
        let mut stats = self
            .scenario
            .system
            .blank_stats(&self.scenario.measurement)
            .into_owned();
        stats.merge(snapshot.stats);
        let topology = self.scenario.topology();
        let actors = topology
            .actors
            .iter()
            .map(|actor| actor.origin.name.as_str())
            .collect();
        let crowds = topology.crowds().collect();

        let mut families = BTreeMap::<_, Vec<(Labels, MetricValue)>>::new();
        let mut add = |name, help, labels, value| {
            families
                .entry((name, help))
                .or_default()
                .push((labels, value))
        };
        for (scope, metrics) in stats.measured() {
            let Some((subject, labels)) = self.subject(scope, &actors, &crowds) else {
                continue;
            };
            let counts = metrics
                .counts()
                .map(|(name, count)| (name, MetricValue::Counter(count)));
            for (name, value) in counts.chain(
                metrics
                    .times()
                    .map(|(name, histogram)| (name, MetricValue::Histogram(histogram))),
            ) {
                let with = |label| [&labels[..], &[(label, name)]].concat();
                match (
                    FAMILIES
                        .iter()
                        .find(|(owner, _, _, names)| *owner == subject && names.contains(&name)),
                    subject,
                    &value,
                ) {
                    (Some(&(_, family, help, [_])), ..) => add(family, help, labels.clone(), value),
                    (Some(&(_, family, help, _)), ..) => add(family, help, with("outcome"), value),
                    (None, Actor | Model, MetricValue::Counter(_)) => add(
                        "model_events",
                        "What a game or a model counts for itself.",
                        with("name"),
                        value,
                    ),
                    (None, Model, _) => add(
                        "model_duration_seconds",
                        "What a model times for itself.",
                        with("name"),
                        value,
                    ),
                    (None, ..) => {}
                }
            }
        }
        for check in stats
            .checks
            .iter()
            .filter(|check| !self.scenario.system.lacks(&check.name))
        {
            let violations = MetricValue::Counter(check.violations);
            add(
                "check_violations",
                "Times that a check did not hold.",
                vec![("check", &check.name)],
                violations,
            );
        }
        for actor in &actors {
            let (waiting, busy) = snapshot
                .actors
                .get(*actor)
                .map_or((0, 0), |state| (state.waiting, state.busy_workers));
            let [waiting, busy] = [waiting, busy].map(|count| MetricValue::Gauge(count as f64));
            add(
                "waiting_requests",
                "Requests that wait for a worker.",
                vec![("actor", actor)],
                waiting,
            );
            add(
                "busy_workers",
                "Workers that have a request.",
                vec![("actor", actor)],
                busy,
            );
        }
        add(
            "run_time_seconds",
            "The run's own time.",
            Vec::new(),
            MetricValue::Gauge(seconds(snapshot.now)),
        );
        add(
            "run_finished",
            "1 once these values are final.",
            Vec::new(),
            MetricValue::Gauge(is_over.into()),
        );

        for ((name, help), series) in &families {
            let mut family =
                encoder.encode_descriptor(name, help, None, series[0].1.metric_type())?;
            for (labels, value) in series {
                value.encode(family.encode_family(labels)?)?;
            }
        }
        Ok(())
    }
}

impl EncodeMetric for MetricValue<'_> {
    fn encode(&self, mut encoder: MetricEncoder) -> fmt::Result {
        match *self {
            Self::Counter(count) => ConstCounter::new(count).encode(encoder),
            Self::Gauge(value) => ConstGauge::new(value).encode(encoder),
            Self::Histogram(samples) => {
                // 1, 2.5 and 5 of each power of ten, from a microsecond to 500 seconds.
                let bounds = (0..9).flat_map(|power| {
                    [2, 5, 10].map(|halves| halves * 10_u64.pow(power) * MICROSECOND / 2)
                });
                let finite =
                    bounds.map(|bound| (seconds(bound), samples.histogram.count_up_to(bound)));
                let mut below = 0;
                let buckets = finite.chain([(f64::INFINITY, samples.count())]);
                let buckets =
                    Vec::from_iter(buckets.map(|(bound, up_to)| {
                        (bound, up_to - std::mem::replace(&mut below, up_to))
                    }));
                encoder.encode_histogram::<NoLabelSet>(
                    samples.sum() as f64 / SECOND as f64,
                    samples.count(),
                    &buckets,
                    None,
                )
            }
        }
    }

    fn metric_type(&self) -> MetricType {
        match self {
            Self::Counter(_) => MetricType::Counter,
            Self::Gauge(_) => MetricType::Gauge,
            Self::Histogram(_) => MetricType::Histogram,
        }
    }
}
