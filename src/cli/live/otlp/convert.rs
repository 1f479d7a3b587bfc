//! A run's spans as OpenTelemetry has them.

use std::collections::BTreeMap;
use std::time::SystemTime;

use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
use opentelemetry_proto::tonic::common::v1::any_value::Value;
use opentelemetry_proto::tonic::common::v1::{AnyValue, InstrumentationScope, KeyValue};
use opentelemetry_proto::tonic::resource::v1::Resource;
use opentelemetry_proto::tonic::trace::v1::span::SpanKind;
use opentelemetry_proto::tonic::trace::v1::status::StatusCode;
use opentelemetry_proto::tonic::trace::v1::{ResourceSpans, ScopeSpans, Span, SpanFlags, Status};

use crate::engine::{Names, TaskId};
use crate::run::{SpanEnding, SpanRecord, SpanRole};
use crate::scenario::Scenario;
use crate::value::{Nanos, seconds};

/// The flag by which W3C Trace Context marks a trace as sampled.
const SAMPLED: u32 = 1;
/// The requests of the built-in games whose names have more than one word.
const GAME_PHRASES: [&str; 3] = ["what comes after", "new game", "give up"];

pub(super) struct Converter {
    names: Names,
    is_users_model: bool,
    /// The resource attributes that all services share.
    shared_attributes: BTreeMap<String, String>,
    /// When the run began, since the Unix epoch.
    began: Nanos,
}

impl Converter {
    /// parlor's own resource attributes override any of the user's that have the same name.
    pub fn new(scenario: &Scenario, users_attributes: Vec<(String, String)>) -> Self {
        let mut shared_attributes = BTreeMap::from_iter(users_attributes);
        shared_attributes.remove("service.name");
        shared_attributes.insert("service.namespace".to_owned(), scenario.name().to_owned());
        shared_attributes.insert("parlor.seed".to_owned(), scenario.seed().to_string());
        let since_epoch = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        Self {
            names: Names::new(scenario.topology().groups()),
            is_users_model: scenario.program().is_custom,
            shared_attributes,
            began: since_epoch.as_nanos() as Nanos,
        }
    }

    /// Builds one request for all these spans, in which each service is a resource.
    pub fn request(&self, records: &[SpanRecord]) -> ExportTraceServiceRequest {
        let mut by_service = BTreeMap::<_, Vec<_>>::new();
        for record in records {
            let spans = by_service.entry(self.service(record.task)).or_default();
            spans.push(self.span(record));
        }
        let resource_spans = by_service
            .into_iter()
            .map(|(service, spans)| self.resource_spans(service, spans))
            .collect();
        ExportTraceServiceRequest { resource_spans }
    }

    fn resource_spans(&self, service: &str, spans: Vec<Span>) -> ResourceSpans {
        let mut attributes = vec![text("service.name", service)];
        for (key, value) in &self.shared_attributes {
            attributes.push(text(key, value));
        }
        let scope = InstrumentationScope {
            name: "parlor".to_owned(),
            version: env!("CARGO_PKG_VERSION").to_owned(),
            ..InstrumentationScope::default()
        };
        ResourceSpans {
            resource: Some(Resource {
                attributes,
                ..Resource::default()
            }),
            scope_spans: vec![ScopeSpans {
                scope: Some(scope),
                spans,
                ..ScopeSpans::default()
            }],
            ..ResourceSpans::default()
        }
    }

    /// A service goes by its bare name, as the real one would.
    fn service(&self, task: TaskId) -> &str {
        let group = self.names.group_name(task);
        let bare = group
            .strip_prefix("services.")
            .or(group.strip_prefix("actors."));
        bare.unwrap_or(group)
    }

    fn span(&self, record: &SpanRecord) -> Span {
        let kind = match record.role {
            SpanRole::Visit => SpanKind::Internal,
            SpanRole::Attempt => SpanKind::Client,
            SpanRole::Post => SpanKind::Producer,
            SpanRole::Service => SpanKind::Server,
        };
        let mut flags = SAMPLED | SpanFlags::ContextHasIsRemoteMask as u32;
        if record.role == SpanRole::Service {
            flags |= SpanFlags::ContextIsRemoteMask as u32;
        }
        let status = match record.ending {
            SpanEnding::Failed(failure) => Status {
                code: StatusCode::Error.into(),
                message: failure.map_or("failed".to_owned(), |failure| failure.to_string()),
            },
            _ => Status::default(),
        };
        Span {
            trace_id: record.trace.to_be_bytes().into(),
            span_id: record.id.to_be_bytes().into(),
            parent_span_id: match record.parent {
                0 => Vec::new(),
                parent => parent.to_be_bytes().into(),
            },
            flags,
            name: self.name(record).to_owned(),
            kind: kind.into(),
            start_time_unix_nano: self.began.saturating_add(record.from),
            end_time_unix_nano: self.began.saturating_add(record.to),
            attributes: self.attributes(record),
            status: Some(status),
            ..Span::default()
        }
    }

    /// Collectors group spans by name, so a name tells the operation and holds none of its data.
    fn name<'a>(&self, record: &'a SpanRecord) -> &'a str {
        let Some((_, request)) = &record.attempt else {
            return "visit";
        };
        if self.is_users_model {
            return first_word(request);
        }
        // A call to a service carries no data. Its text is its target, such as `api.GET /cart`.
        let group = self.names.group_name(record.task);
        if group.starts_with("services.") || group.starts_with("clients.") {
            return request;
        }
        let mut phrases = GAME_PHRASES.into_iter();
        let phrase = phrases.find(|phrase| request.starts_with(phrase));
        phrase.unwrap_or_else(|| first_word(request))
    }

    fn attributes(&self, record: &SpanRecord) -> Vec<KeyValue> {
        let task = self.names.name(record.task).to_string();
        let mut attributes = vec![text("parlor.task", task)];
        if let Some((attempt, request)) = &record.attempt {
            let sender = self.names.name(attempt.request.client);
            let id = format!("{sender}/{}.{}", attempt.request.number, attempt.number);
            attributes.extend([
                text("parlor.id", id),
                attribute("parlor.attempt", Value::IntValue(attempt.number.into())),
                text("parlor.request", request),
            ]);
        }
        if let Some(peer) = record.peer {
            attributes.push(text("peer.service", self.service(peer)));
        }
        if record.queued > 0 && record.role == SpanRole::Service {
            let queued = Value::DoubleValue(seconds(record.queued));
            attributes.push(attribute("parlor.queued", queued));
        }
        let outcome = match record.ending {
            SpanEnding::Ok => "ok",
            SpanEnding::Failed(_) => "failed",
            SpanEnding::Canceled => "canceled",
            SpanEnding::Unfinished => "unfinished",
        };
        attributes.push(text("parlor.outcome", outcome));
        attributes
    }
}

fn attribute(key: &str, value: Value) -> KeyValue {
    KeyValue {
        key: key.to_owned(),
        value: Some(AnyValue { value: Some(value) }),
        ..KeyValue::default()
    }
}

fn text(key: &str, value: impl Into<String>) -> KeyValue {
    attribute(key, Value::StringValue(value.into()))
}

/// The name of an enum's variant, in a request that is shown by `Debug`.
fn first_word(request: &str) -> &str {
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
