//! OTLP as protobuf: requests one after another, each with or without its length in four bytes before it.
//!
//! A request is nothing but a list of resources with their spans. So those are read one at a time, and it
//! does not matter where one request ends.

use std::io::{self, BufRead, Read};

use opentelemetry_proto::tonic::common::v1::KeyValue;
use opentelemetry_proto::tonic::common::v1::any_value::Value;
use opentelemetry_proto::tonic::trace::v1::ResourceSpans;
use opentelemetry_proto::tonic::trace::v1::status::StatusCode;
use prost::Message;

use super::attributes::{AttributeKey, Attributes};
use super::fields::{Scalar, SpanIdHash};
use super::sink::{ReadSpan, SpanSink};
use crate::traces::span::SpanKind;

/// The tag of a request's one field.
const RESOURCE_SPANS: u8 = 0x0a;
const LONGEST_VARINT: usize = 10;

pub(super) fn read(mut input: impl BufRead, sink: &mut SpanSink) -> Result<(), String> {
    let mut offset = 0;
    let mut bytes = Vec::new();
    loop {
        let at = move |why: &dyn std::fmt::Display| format!("{why}, at byte {offset}");
        bytes.clear();
        let start = match next_piece(&mut input, &mut bytes) {
            Ok(Some(start)) => start,
            Ok(None) => return Ok(()),
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => {
                return Err(at(&"it is cut short in the message that begins"));
            }
            Err(error) => return Err(at(&error)),
        };
        let spans = ResourceSpans::decode(&bytes[start..]).map_err(|error| at(&error))?;
        add(spans, sink)?;
        offset += bytes.len();
    }
}

/// Reads the next resource into `bytes`, and tells where in those its message begins.
fn next_piece(input: &mut impl BufRead, bytes: &mut Vec<u8>) -> io::Result<Option<usize>> {
    let mut take = |count: usize, bytes: &mut Vec<u8>| match input
        .by_ref()
        .take(count as u64)
        .read_to_end(bytes)?
    {
        read if read == count => Ok(()),
        _ => Err(io::Error::from(io::ErrorKind::UnexpectedEof)),
    };
    match take(1, bytes) {
        Err(error) if error.get_ref().is_none() && error.kind() == io::ErrorKind::UnexpectedEof => {
            return Ok(None);
        }
        outcome => outcome?,
    }
    if bytes[0] != RESOURCE_SPANS {
        take(4, bytes)?;
    }
    if bytes.last() != Some(&RESOURCE_SPANS) {
        return Err(io::Error::other("this is no OTLP trace"));
    }
    let length_at = bytes.len();
    take(1, bytes)?;
    while bytes[bytes.len() - 1] >= 0x80 && bytes.len() < length_at + LONGEST_VARINT {
        take(1, bytes)?;
    }
    let start = bytes.len();
    let length = prost::decode_length_delimiter(&bytes[length_at..])?;
    take(length, bytes)?;
    Ok(Some(start))
}

fn add(spans: ResourceSpans, sink: &mut SpanSink) -> Result<(), String> {
    let resource = attributes(&spans.resource.unwrap_or_default().attributes);
    let origin = sink.origin(&resource.service, resource.instance())?;
    for span in spans.scope_spans.iter().flat_map(|scope| &scope.spans) {
        let mut attributes = attributes(&span.attributes);
        if (span.status.as_ref()).is_some_and(|status| status.code() == StatusCode::Error) {
            attributes.mark_failed();
        }
        let span = ReadSpan {
            trace: id(&span.trace_id),
            id: id(&span.span_id),
            parent: id(&span.parent_span_id),
            link: span
                .links
                .first()
                .map(|link| (id(&link.trace_id), id(&link.span_id))),
            name: &span.name,
            kind: SpanKind::of_number(span.kind as u64),
            start: span.start_time_unix_nano,
            duration: span
                .end_time_unix_nano
                .checked_sub(span.start_time_unix_nano),
            attributes: &attributes,
        };
        sink.add(span, origin)?;
    }
    Ok(())
}

fn id(bytes: &[u8]) -> SpanIdHash {
    SpanIdHash::of_number(
        bytes
            .iter()
            .fold(0, |number, &byte| number << 8 | u128::from(byte)),
    )
}

fn attributes(pairs: &[KeyValue]) -> Attributes {
    let mut attributes = Attributes::default();
    for pair in pairs {
        let value = match pair.value.as_ref().and_then(|any| any.value.as_ref()) {
            Some(Value::StringValue(text)) => Scalar::Text(text),
            Some(Value::BoolValue(flag)) => Scalar::Flag(*flag),
            Some(&Value::IntValue(number @ 0..)) => Scalar::Whole(number as u64),
            _ => Scalar::Absent,
        };
        attributes.note(AttributeKey::of(&pair.key), value);
    }
    attributes
}
