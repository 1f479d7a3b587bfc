//! OTLP as JSON.
//!
//! The official types read only the specification's form, and refuse Tempo's, which has ids in base64 and
//! kinds by name. They also keep every attribute. So JSON has these few, and protobuf the official ones.

use serde::Deserialize;

use super::attributes::Attributes;
use super::fields::{SpanIdHash, Ticks, or_default};
use super::sink::{ReadSpan, SpanSink};
use crate::traces::span::SpanKind;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct OtlpResourceSpans {
    #[serde(deserialize_with = "or_default")]
    resource: OtlpResource,
    #[serde(
        alias = "scope_spans",
        alias = "instrumentationLibrarySpans",
        deserialize_with = "or_default"
    )]
    scope_spans: Vec<OtlpScopeSpans>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct OtlpResource {
    attributes: Attributes,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct OtlpScopeSpans {
    #[serde(deserialize_with = "or_default")]
    spans: Vec<OtlpSpan>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct OtlpSpan {
    #[serde(alias = "trace_id")]
    trace_id: SpanIdHash,
    #[serde(alias = "span_id")]
    span_id: SpanIdHash,
    #[serde(alias = "parent_span_id")]
    parent_span_id: SpanIdHash,
    #[serde(deserialize_with = "or_default")]
    name: String,
    kind: SpanKind,
    #[serde(alias = "start_time_unix_nano")]
    start_time_unix_nano: Ticks,
    #[serde(alias = "end_time_unix_nano")]
    end_time_unix_nano: Ticks,
    attributes: Attributes,
    #[serde(deserialize_with = "or_default")]
    status: OtlpStatus,
    #[serde(deserialize_with = "or_default")]
    links: Vec<OtlpLink>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct OtlpLink {
    #[serde(alias = "trace_id")]
    trace_id: SpanIdHash,
    #[serde(alias = "span_id")]
    span_id: SpanIdHash,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct OtlpStatus {
    code: serde_json::Value,
}

impl OtlpResourceSpans {
    pub fn add_to(self, sink: &mut SpanSink) -> Result<(), String> {
        let resource = self.resource.attributes;
        let origin = sink.origin(&resource.service, resource.instance())?;
        for mut span in self.scope_spans.into_iter().flat_map(|scope| scope.spans) {
            if span.status.code == 2 || span.status.code == "STATUS_CODE_ERROR" {
                span.attributes.mark_failed();
            }
            let start = span.start_time_unix_nano.0.unwrap_or(0);
            let span = ReadSpan {
                trace: span.trace_id,
                id: span.span_id,
                parent: span.parent_span_id,
                link: span.links.first().map(|link| (link.trace_id, link.span_id)),
                name: &span.name,
                kind: span.kind,
                start,
                duration: span
                    .end_time_unix_nano
                    .0
                    .and_then(|end| end.checked_sub(start)),
                attributes: &span.attributes,
            };
            sink.add(span, origin)?;
        }
        Ok(())
    }
}
