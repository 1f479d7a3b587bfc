//! The JSON that Jaeger's interface and its query API export.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::attributes::Attributes;
use super::fields::{SpanIdHash, Ticks, or_default};
use super::sink::{ReadSpan, SpanOrigin, SpanSink};
use crate::traces::span::SpanKind;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct JaegerSpan {
    #[serde(rename = "traceID")]
    trace_id: SpanIdHash,
    #[serde(rename = "spanID")]
    span_id: SpanIdHash,
    #[serde(rename = "parentSpanID")]
    parent_span_id: SpanIdHash,
    #[serde(deserialize_with = "or_default")]
    operation_name: String,
    #[serde(deserialize_with = "or_default")]
    references: Vec<JaegerReference>,
    start_time: Ticks,
    duration: Ticks,
    tags: Attributes,
    #[serde(rename = "processID", deserialize_with = "or_default")]
    process_id: String,
    process: Option<Box<JaegerProcess>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct JaegerReference {
    ref_type: ReferenceKind,
    #[serde(rename = "traceID")]
    trace_id: SpanIdHash,
    #[serde(rename = "spanID")]
    span_id: SpanIdHash,
}

#[derive(Default, Deserialize, PartialEq, Eq, PartialOrd, Ord, Clone, Copy)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
enum ReferenceKind {
    #[default]
    ChildOf,
    FollowsFrom,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct JaegerProcess {
    #[serde(deserialize_with = "or_default")]
    service_name: String,
    tags: Attributes,
}

impl JaegerProcess {
    fn origin(&self, sink: &mut SpanSink) -> Result<SpanOrigin, String> {
        sink.origin(&self.service_name, self.tags.instance())
    }
}

#[derive(Default)]
pub(super) struct JaegerTrace {
    pub spans: Vec<JaegerSpan>,
    pub processes: BTreeMap<String, JaegerProcess>,
}

impl JaegerTrace {
    pub fn add_to(self, sink: &mut SpanSink) -> Result<(), String> {
        let mut origins = BTreeMap::new();
        for (id, process) in &self.processes {
            origins.insert(id, process.origin(sink)?);
        }
        for span in &self.spans {
            let origin = match (origins.get(&span.process_id), &span.process) {
                (Some(&origin), _) => origin,
                (None, Some(process)) => process.origin(sink)?,
                (None, None) => SpanOrigin::default(),
            };
            sink.add(span.common(), origin)?;
        }
        Ok(())
    }
}

impl JaegerSpan {
    fn common(&self) -> ReadSpan<'_> {
        let references = self.references.iter();
        let parent = references
            .filter(|reference| [self.trace_id, SpanIdHash(0)].contains(&reference.trace_id))
            .min_by_key(|reference| reference.ref_type);
        let is_unawaited =
            parent.is_some_and(|parent| parent.ref_type == ReferenceKind::FollowsFrom);
        ReadSpan {
            trace: self.trace_id,
            id: self.span_id,
            parent: parent.map_or(self.parent_span_id, |parent| parent.span_id),
            link: self
                .references
                .first()
                .map(|link| (link.trace_id, link.span_id)),
            name: &self.operation_name,
            kind: if is_unawaited {
                SpanKind::Consumer
            } else {
                self.tags.kind
            },
            start: self.start_time.microseconds_as_nanos().unwrap_or(0),
            duration: self.duration.microseconds_as_nanos(),
            attributes: &self.tags,
        }
    }
}
