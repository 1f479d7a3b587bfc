//! The JSON of Zipkin's API, version 2.

use serde::Deserialize;

use super::attributes::{AttributeKey, Attributes};
use super::fields::{Scalar, SpanIdHash, Ticks};
use super::sink::{ReadSpan, SpanSink};
use crate::traces::span::SpanKind;

/// `json.rs` fills it, since only its keys tell a span from the other tables of a file.
#[derive(Default)]
pub(super) struct ZipkinSpan {
    pub trace_id: Option<SpanIdHash>,
    pub id: SpanIdHash,
    pub parent_id: SpanIdHash,
    pub name: Option<String>,
    pub kind: SpanKind,
    pub timestamp: Ticks,
    pub duration: Ticks,
    pub local_endpoint: Option<ZipkinEndpoint>,
    pub remote_endpoint: Option<ZipkinEndpoint>,
    pub tags: Attributes,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct ZipkinEndpoint {
    service_name: Option<String>,
    ipv4: Option<String>,
    ipv6: Option<String>,
}

impl ZipkinSpan {
    /// Adds nothing if the table was no span.
    pub fn add_to(mut self, sink: &mut SpanSink) -> Result<(), String> {
        let Some(trace) = self.trace_id else {
            return Ok(());
        };
        if let Some(peer) = self
            .remote_endpoint
            .and_then(|endpoint| endpoint.service_name)
        {
            self.tags.note(AttributeKey::Peer(0), Scalar::Text(&peer));
        }
        let local = self.local_endpoint.unwrap_or_default();
        let address = local.ipv4.or(local.ipv6).unwrap_or_default();
        let origin = sink.origin(&local.service_name.unwrap_or_default(), &address)?;
        let span = ReadSpan {
            trace,
            id: self.id,
            parent: self.parent_id,
            link: None,
            name: self.name.as_deref().unwrap_or_default(),
            kind: self.kind,
            start: self.timestamp.microseconds_as_nanos().unwrap_or(0),
            duration: self.duration.microseconds_as_nanos(),
            attributes: &self.tags,
        };
        sink.add(span, origin)
    }
}
