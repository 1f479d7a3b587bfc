//! Takes the spans of every format into the store.

use rustc_hash::FxHashSet;

use super::attributes::Attributes;
use super::fields::SpanIdHash;
use crate::traces::names::without_ids;
use crate::traces::oddities::Oddity;
use crate::traces::span::{NameId, SpanKind, SpanStore, TraceSpan};
use crate::value::{MAX_RUN, Nanos, YEAR};

/// The most services that a scenario may have.
const MOST_SERVICES: usize = 10_000;
const LONGEST_SERVICE_NAME: usize = 200;

/// What the formats agree on.
pub(super) struct ReadSpan<'a> {
    pub trace: SpanIdHash,
    pub id: SpanIdHash,
    pub parent: SpanIdHash,
    /// The trace and the span that it links to first, if any.
    pub link: Option<(SpanIdHash, SpanIdHash)>,
    pub name: &'a str,
    pub kind: SpanKind,
    /// Zero if it has none.
    pub start: Nanos,
    pub duration: Option<Nanos>,
    pub attributes: &'a Attributes,
}

/// The process that made a span.
#[derive(Clone, Copy, Default)]
pub(super) struct SpanOrigin {
    /// [`NameId::NONE`] if it has no name.
    service: NameId,
    instance: NameId,
}

#[derive(Default)]
pub(super) struct SpanSink {
    pub store: SpanStore,
    /// How many spans have been read, odd ones too.
    pub seen: u64,
    services: FxHashSet<NameId>,
}

impl SpanSink {
    pub fn origin(&mut self, service: &str, instance: &str) -> Result<SpanOrigin, String> {
        Ok(SpanOrigin {
            service: self.service(service)?,
            instance: self.store.names.id(instance),
        })
    }

    fn service(&mut self, name: &str) -> Result<NameId, String> {
        let name = name[..name.floor_char_boundary(LONGEST_SERVICE_NAME)].trim();
        let id = match name {
            "" => NameId::NONE,
            // A crowd in parlor's own export.
            _ if name.starts_with("clients.") => self.store.names.id(name),
            _ => self.store.names.id(&format!("services.{name}")),
        };
        self.services.insert(id);
        if self.services.len() > MOST_SERVICES {
            return Err("the traces have more than 10,000 services".to_owned());
        }
        Ok(id)
    }

    pub fn add(&mut self, span: ReadSpan, origin: SpanOrigin) -> Result<(), String> {
        self.seen += 1;
        let service = match origin.service {
            NameId::NONE => {
                self.store.oddities.count(Oddity::NoService);
                self.service("unknown")?
            }
            service => service,
        };
        let duration = span.duration.filter(|&duration| duration <= YEAR);
        let start = if span.start < MAX_RUN / 2 {
            span.start
        } else {
            0
        };
        (self.store.oddities).add(
            Oddity::NoDuration,
            usize::from(duration.is_none() && start > 0),
        );
        let is_crowd = self.store.names[service].starts_with("clients.");
        let peer = match span.kind {
            SpanKind::Client => self.service(span.attributes.peer())?,
            _ => NameId::NONE,
        };
        // A server's link is to a caller that it does not trust, and not to a sender.
        if let Some((trace, sender)) = span
            .link
            .filter(|_| span.parent.0 == 0 && span.kind != SpanKind::Server)
        {
            self.store.links.insert(span.trace.0, (trace.0, sender.0));
        }
        let names = &mut self.store.names;
        let span = TraceSpan {
            trace: span.trace.0,
            id: span.id.0,
            parent: span.parent.0,
            start,
            duration: duration.unwrap_or(0),
            waited: 0,
            service,
            name: names.id(&without_ids(span.name.trim())),
            instance: match span.attributes.task() {
                _ if is_crowd => NameId::NONE,
                Some(task) => names.id(task),
                None => origin.instance,
            },
            peer,
            address: match span.kind {
                SpanKind::Client => names.id(span.attributes.address()),
                _ => NameId::NONE,
            },
            kind: if is_crowd && span.name == "visit" {
                SpanKind::Visit
            } else {
                span.kind
            },
            status: span.attributes.status,
        };
        self.store.add(span);
        Ok(())
    }
}
