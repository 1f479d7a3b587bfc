//! Walks through JSON, or JSON lines, and hands on each trace or span as soon as it has been read.
//!
//! The formats wrap their spans in different lists and tables. No key means two things among them, so one walk
//! serves for all, and a file need not be told apart beforehand.

use std::fmt;
use std::io::{self, Read};

use serde::de::{self, DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::error::Category;

use super::FORMATS;
use super::jaeger::JaegerTrace;
use super::otlp::OtlpResourceSpans;
use super::sink::SpanSink;
use super::zipkin::ZipkinSpan;

pub(super) fn read(input: impl Read, sink: &mut SpanSink) -> Result<(), String> {
    let mut json = serde_json::Deserializer::from_reader(input);
    loop {
        match json.end() {
            Ok(()) => return Ok(()),
            Err(error) if error.is_io() => return Err(explain(&error, sink)),
            // More than white space follows.
            Err(_) => JsonWalk(sink)
                .deserialize(&mut json)
                .map_err(|error| explain(&error, sink))?,
        }
    }
}

fn explain(error: &serde_json::Error, sink: &SpanSink) -> String {
    let place = format!("line {}, column {}", error.line(), error.column());
    match error.classify() {
        Category::Eof => format!("it is cut short at {place}"),
        Category::Io if error.io_error_kind() == Some(io::ErrorKind::UnexpectedEof) => {
            format!("its gzip is cut short, at {place} of what it holds")
        }
        Category::Syntax if sink.seen == 0 => format!("this is not JSON: {error}; {FORMATS}"),
        Category::Io | Category::Syntax | Category::Data => error.to_string(),
    }
}

#[derive(Deserialize)]
#[serde(field_identifier, rename_all = "camelCase")]
enum TraceField {
    /// What the APIs of Jaeger and Tempo wrap their answers in.
    #[serde(alias = "result", alias = "trace")]
    Data,
    #[serde(alias = "resource_spans", alias = "batches")]
    ResourceSpans,
    Spans,
    Processes,
    TraceId,
    Id,
    ParentId,
    Name,
    Kind,
    Timestamp,
    Duration,
    LocalEndpoint,
    RemoteEndpoint,
    Tags,
    /// Only version 1 of Zipkin's format has these.
    BinaryAnnotations,
    #[serde(other)]
    Other,
}

/// Takes the spans from a list or a table, at any depth.
struct JsonWalk<'a>(&'a mut SpanSink);

impl<'de> DeserializeSeed<'de> for JsonWalk<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, input: D) -> Result<(), D::Error> {
        input.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for JsonWalk<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("traces of Jaeger, OTLP or Zipkin")
    }

    fn visit_unit<E: de::Error>(self) -> Result<(), E> {
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        while items.next_element_seed(JsonWalk(self.0))?.is_some() {}
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<(), A::Error> {
        let mut jaeger = JaegerTrace::default();
        let mut zipkin = ZipkinSpan::default();
        while let Some(field) = entries.next_key()? {
            match field {
                TraceField::Data => entries.next_value_seed(JsonWalk(self.0))?,
                TraceField::ResourceSpans => entries.next_value_seed(ResourceList(self.0))?,
                TraceField::Spans => {
                    jaeger.spans = entries.next_value::<Option<_>>()?.unwrap_or_default()
                }
                TraceField::Processes => {
                    jaeger.processes = entries.next_value::<Option<_>>()?.unwrap_or_default();
                }
                TraceField::TraceId => zipkin.trace_id = Some(entries.next_value()?),
                TraceField::Id => zipkin.id = entries.next_value()?,
                TraceField::ParentId => zipkin.parent_id = entries.next_value()?,
                TraceField::Name => zipkin.name = entries.next_value()?,
                TraceField::Kind => zipkin.kind = entries.next_value()?,
                TraceField::Timestamp => zipkin.timestamp = entries.next_value()?,
                TraceField::Duration => zipkin.duration = entries.next_value()?,
                TraceField::LocalEndpoint => zipkin.local_endpoint = entries.next_value()?,
                TraceField::RemoteEndpoint => zipkin.remote_endpoint = entries.next_value()?,
                TraceField::Tags => zipkin.tags = entries.next_value()?,
                TraceField::BinaryAnnotations => {
                    return Err(de::Error::custom(
                        "this is version 1 of Zipkin's format; export version 2",
                    ));
                }
                TraceField::Other => drop(entries.next_value::<IgnoredAny>()?),
            }
        }
        let added = if jaeger.spans.is_empty() {
            zipkin.add_to(self.0)
        } else {
            jaeger.add_to(self.0)
        };
        added.map_err(de::Error::custom)
    }
}

/// Takes the spans from OTLP's list of resources.
struct ResourceList<'a>(&'a mut SpanSink);

impl<'de> DeserializeSeed<'de> for ResourceList<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, input: D) -> Result<(), D::Error> {
        input.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for ResourceList<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list of resources with their spans")
    }

    fn visit_unit<E: de::Error>(self) -> Result<(), E> {
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut resources: A) -> Result<(), A::Error> {
        while let Some(resource) = resources.next_element::<OtlpResourceSpans>()? {
            resource.add_to(self.0).map_err(de::Error::custom)?;
        }
        Ok(())
    }
}
