//! Builds the tree of requests from the spans of each trace.
//!
//! A request begins where a span belongs to another service than its parent, or receives what its parent sent.
//! Clocks of different hosts may differ by more than a span lasts. So a call is placed by its caller's span
//! where there is one, and only durations are compared across hosts.

mod links;
mod parents;
mod remotes;

use self::parents::Family;
use super::oddities::{Oddities, Oddity};
use super::recording::{Recording, Relation, RequestPlace, TracedRequest};
use super::span::{NameId, SpanKind, SpanStatus, SpanStore, TraceSpan};
use crate::value::Nanos;

/// The crowd that a real system's visits are counted for.
pub(super) const MAIN_CROWD: &str = "clients.main";
const DEEPEST_CALL: usize = 200;
/// A call is not waited for if more than this share of it comes after its parent's end.
const MOST_OVERHANG: f64 = 0.2;

pub(super) fn build(mut store: SpanStore, is_simulated: bool) -> (Recording, Oddities) {
    links::join_linked_traces(&mut store);
    let mut builder = TreeBuilder {
        recording: Recording {
            names: store.names,
            is_simulated,
            ..Recording::default()
        },
        oddities: store.oddities,
        family: Family::default(),
        has_addresses: false,
    };
    for mut bucket in store.buckets {
        bucket.sort_unstable_by_key(|span| (span.trace, span.start, span.id));
        for trace in bucket.chunk_by(|one, other| one.trace == other.trace) {
            builder.add_trace(trace);
        }
    }
    if builder.has_addresses {
        remotes::tell_apart(&mut builder.recording);
    }
    let Recording {
        visits, requests, ..
    } = &mut builder.recording;
    visits.sort_unstable_by_key(|&visit| (requests[visit as usize].start, visit));
    (builder.recording, builder.oddities)
}

/// A request that has yet to get its children.
struct Sprout {
    request: TracedRequest,
    /// The place of its first span. A service that is not traced has none.
    span: Option<usize>,
}

struct TreeBuilder {
    recording: Recording,
    oddities: Oddities,
    family: Family,
    /// Whether a call to a service that is not traced has told its address.
    has_addresses: bool,
}

impl TreeBuilder {
    fn add_trace(&mut self, spans: &[TraceSpan]) {
        self.family.link(spans, &mut self.oddities);
        let mut unreached = self.family.members;
        let Some(&root) = self.family.roots.first() else {
            return self.oddities.add(Oddity::Unreachable, unreached);
        };
        // An actor's timer begins a tree too, but no visit.
        if self.recording.is_simulated && spans[root].kind != SpanKind::Visit {
            return;
        }
        let visit = self.recording.requests.len() as RequestPlace;
        self.recording.visits.push(visit);
        let first_calls = self.begin_visit(spans, root, &mut unreached);
        let mut level = self.add_children(visit, first_calls);
        for _ in 0..DEEPEST_CALL {
            for (place, span) in std::mem::take(&mut level) {
                let calls = self.calls_of(place, spans, span, &mut unreached);
                level.extend(self.add_children(place, calls));
            }
        }
        self.oddities.add(Oddity::Unreachable, unreached);
    }

    /// Adds the visit, and gives its calls. Unless the trace has a span for the visit, that is one call to its root.
    fn begin_visit(
        &mut self,
        spans: &[TraceSpan],
        root: usize,
        unreached: &mut usize,
    ) -> Vec<Sprout> {
        let place = self.recording.requests.len() as RequestPlace;
        let first = &spans[root];
        let mut visit = request_of(first, Relation::Visit);
        let mut calls = if first.kind == SpanKind::Visit {
            visit.instance = NameId::NONE;
            self.recording.requests.push(visit);
            self.calls_of(place, spans, root, unreached)
        } else {
            visit.service = self.recording.names.id(MAIN_CROWD);
            visit.instance = NameId::NONE;
            self.recording.requests.push(visit);
            let request = request_of(first, Relation::Call);
            vec![Sprout {
                request,
                span: Some(root),
            }]
        };
        calls.extend(self.family.roots[1..].iter().map(|&orphan| Sprout {
            request: TracedRequest {
                call_offset: spans[orphan].start.saturating_sub(first.start),
                ..request_of(&spans[orphan], Relation::Message)
            },
            span: Some(orphan),
        }));
        calls
    }

    /// Gives the places of the children that have spans, each with that of its first span.
    fn add_children(
        &mut self,
        parent: RequestPlace,
        mut calls: Vec<Sprout>,
    ) -> Vec<(RequestPlace, usize)> {
        calls.sort_by_key(|call| call.request.call_offset);
        let requests = &mut self.recording.requests;
        let places = requests.len() as RequestPlace..(requests.len() + calls.len()) as RequestPlace;
        requests[parent as usize].children = places.clone();
        let with_spans = places
            .zip(&calls)
            .filter_map(|(place, call)| Some((place, call.span?)));
        let with_spans = with_spans.collect();
        requests.extend((calls.into_iter()).map(|call| TracedRequest {
            parent,
            ..call.request
        }));
        with_spans
    }

    /// Goes through the spans of one request, which begin with `first`, to where they lead to other requests.
    fn calls_of(
        &mut self,
        place: RequestPlace,
        spans: &[TraceSpan],
        first: usize,
        unreached: &mut usize,
    ) -> Vec<Sprout> {
        let mut calls = Vec::new();
        let mut own_spans = vec![first];
        let mut last_end = 0;
        while let Some(own) = own_spans.pop() {
            *unreached -= 1;
            let span = &spans[own];
            let children = &self.family.children[own];
            last_end = last_end.max(span.end());
            let is_remote = |child: &&usize| begins_request(&spans[**child], span);
            let is_sole_call =
                span.kind.is_outgoing() && children.iter().filter(is_remote).count() == 1;
            for child in children {
                if !is_remote(&child) {
                    own_spans.push(*child);
                    continue;
                }
                let mut request = request_of(&spans[*child], relation(&spans[*child], span));
                if is_sole_call {
                    request.take_call_from(span);
                } else {
                    request.call_offset = spans[*child].start.saturating_sub(request.queued);
                }
                calls.push(Sprout {
                    request,
                    span: Some(*child),
                });
            }
            if own != first && children.is_empty() {
                let request = self.request_within(span);
                calls.extend(request.map(|request| Sprout {
                    request,
                    span: None,
                }));
            }
        }
        let request = &mut self.recording.requests[place as usize];
        // A consumer's span may cover only the receipt of its message.
        if request.relation == Relation::Message {
            request.duration = last_end - request.start;
        }
        let start = request.start;
        let duration = request.duration;
        for call in &mut calls {
            self.place_call(&mut call.request, start, duration);
        }
        calls
    }

    /// What a span without children stands for: work, or a call to a service that is not traced.
    fn request_within(&mut self, span: &TraceSpan) -> Option<TracedRequest> {
        let (relation, service) = match (span.kind, span.peer) {
            (SpanKind::Work, _) => (Relation::Work, span.service),
            (SpanKind::Client, NameId::NONE) => {
                let name = format!("{}-remote", &self.recording.names[span.service]);
                let name = name.replacen("clients.", "services.", 1);
                (Relation::Call, self.recording.names.id(&name))
            }
            (SpanKind::Client, peer) => (Relation::Call, peer),
            _ => return None,
        };
        self.has_addresses |= span.address != NameId::NONE;
        Some(TracedRequest {
            service,
            instance: NameId::NONE,
            address: span.address,
            call_offset: span.start,
            has_client_span: true,
            queued: 0,
            call_duration: span.duration,
            ..request_of(span, relation)
        })
    }

    /// Makes a call's `call_offset`, which is a time of day so far, count from its parent's `start`.
    fn place_call(&mut self, call: &mut TracedRequest, start: Nanos, duration: Nanos) {
        let is_early = call.call_offset < start;
        call.call_offset = call.call_offset.saturating_sub(start);
        let overhang = call.call_end().saturating_sub(duration);
        if call.relation != Relation::Call {
            return;
        }
        let hangs_over = overhang as f64 > call.call_duration as f64 * MOST_OVERHANG;
        if hangs_over && (call.has_client_span || call.call_duration > duration) {
            self.oddities.count(Oddity::OutlivesParent);
            call.relation = Relation::Message;
            return;
        }
        self.oddities
            .add(Oddity::Skewed, usize::from(is_early || hangs_over));
        call.call_duration = call.call_duration.min(duration);
        call.call_offset = call.call_offset.min(duration - call.call_duration);
    }
}

fn begins_request(span: &TraceSpan, parent: &TraceSpan) -> bool {
    span.service != parent.service
        || span.kind == SpanKind::Consumer
        || span.kind == SpanKind::Server
            && (parent.kind.is_outgoing() || span.instance != parent.instance)
}

fn relation(span: &TraceSpan, parent: &TraceSpan) -> Relation {
    if span.kind == SpanKind::Consumer || parent.kind == SpanKind::Producer {
        Relation::Message
    } else {
        Relation::Call
    }
}

/// The request that begins with this span, as far as its own service saw it.
fn request_of(span: &TraceSpan, relation: Relation) -> TracedRequest {
    TracedRequest {
        service: span.service,
        endpoint: span.name,
        instance: span.instance,
        relation,
        status: span.status,
        start: span.start,
        duration: span.duration,
        queued: span.waited,
        call_duration: span.waited + span.duration,
        ..TracedRequest::default()
    }
}

impl TracedRequest {
    fn take_call_from(&mut self, client: &TraceSpan) {
        self.has_client_span = true;
        self.has_failed_at_caller_only =
            (self.status, client.status) == (SpanStatus::Ok, SpanStatus::Failed);
        self.status = self.status.max(client.status);
        self.call_offset = client.start;
        self.call_duration = client.duration;
        self.pooled = client.waited;
    }
}
