//! A run's spans as OpenTelemetry has them.

use std::time::{Duration, SystemTime};

use opentelemetry::trace::{SpanContext, SpanKind, Status, TraceFlags, TraceState};
use opentelemetry::{InstrumentationScope, KeyValue};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::trace::{SpanData, SpanEvents, SpanLinks};

use crate::engine::{Names, TaskId};
use crate::run::{SpanEnding, SpanRecord, SpanRole};
use crate::scenario::Scenario;
use crate::value::seconds;

pub(super) struct Converter {
    pub names: Names,
    scenario: String,
    seed: u64,
    /// The run's times are laid from here on.
    began: SystemTime,
    scope: InstrumentationScope,
}

impl Converter {
    pub fn new(scenario: &Scenario) -> Self {
        Self {
            names: Names::new(scenario.topology().groups()),
            scenario: scenario.name().to_owned(),
            seed: scenario.seed(),
            began: SystemTime::now(),
            scope: InstrumentationScope::builder("parlor")
                .with_version(env!("CARGO_PKG_VERSION"))
                .build(),
        }
    }

    /// That of all the tasks in this one's group.
    pub fn resource(&self, task: TaskId) -> Resource {
        let namespace = KeyValue::new("service.namespace", self.scenario.clone());
        let run = [
            namespace,
            KeyValue::new("parlor.seed", self.seed.to_string()),
        ];
        Resource::builder()
            .with_service_name(self.service(task))
            .with_attributes(run)
            .build()
    }

    /// A service goes by its bare name, as the real one would.
    fn service(&self, task: TaskId) -> String {
        let group = self.names.group_name(task);
        let bare = group
            .strip_prefix("services.")
            .or(group.strip_prefix("actors."));
        bare.unwrap_or(group).to_owned()
    }

    pub fn span(&self, span: SpanRecord) -> SpanData {
        let mut attributes = vec![KeyValue::new(
            "parlor.task",
            self.names.name(span.task).to_string(),
        )];
        let name = span
            .attempt
            .as_ref()
            .map_or("visit", |(_, request)| operation(request))
            .to_owned();
        if let Some((attempt, request)) = span.attempt {
            let (sender, number) = (
                self.names.name(attempt.request.client),
                attempt.request.number,
            );
            attributes.extend([
                KeyValue::new("parlor.id", format!("{sender}/{number}.{}", attempt.number)),
                KeyValue::new("parlor.attempt", i64::from(attempt.number)),
                KeyValue::new("parlor.request", request),
            ]);
        }
        attributes.extend(
            span.peer
                .map(|it| KeyValue::new("peer.service", self.service(it))),
        );
        attributes.extend(
            (span.queued > 0).then(|| KeyValue::new("parlor.queued", seconds(span.queued))),
        );
        let (outcome, status) = match span.ending {
            SpanEnding::Ok => ("ok", Status::Unset),
            SpanEnding::Failed(why) => (
                "failed",
                Status::error(why.map_or("failed".to_owned(), |it| it.to_string())),
            ),
            SpanEnding::Canceled => ("canceled", Status::Unset),
            SpanEnding::Unfinished => ("unfinished", Status::Unset),
        };
        attributes.push(KeyValue::new("parlor.outcome", outcome));
        SpanData {
            span_context: SpanContext::new(
                span.trace.into(),
                span.id.into(),
                TraceFlags::SAMPLED,
                false,
                TraceState::NONE,
            ),
            parent_span_id: span.parent.into(),
            parent_span_is_remote: span.role == SpanRole::Service,
            span_kind: match span.role {
                SpanRole::Visit => SpanKind::Internal,
                SpanRole::Attempt => SpanKind::Client,
                SpanRole::Post => SpanKind::Producer,
                SpanRole::Service => SpanKind::Server,
            },
            name: name.into(),
            start_time: self.began + Duration::from_nanos(span.from),
            end_time: self.began + Duration::from_nanos(span.to),
            attributes,
            dropped_attributes_count: 0,
            events: SpanEvents::default(),
            links: SpanLinks::default(),
            status,
            instrumentation_scope: self.scope.clone(),
        }
    }
}

/// A request's first word. Collectors group spans by name, so that must hold no data.
fn operation(request: &str) -> &str {
    let word = request
        .split([' ', '(', '{', ':'])
        .next()
        .unwrap_or_default();
    if word.starts_with(char::is_alphabetic) {
        word
    } else {
        "request"
    }
}
