//! Joins the trace that a consumer begins to that of the span which sent its message.

use std::iter::successors;

use rustc_hash::FxHashSet;

use super::DEEPEST_CALL;
use crate::traces::span::{SpanKind, SpanStore};

/// A trace whose link leads to no span of the store stays a visit of its own.
pub(super) fn join_linked_traces(store: &mut SpanStore) {
    let mut links = std::mem::take(&mut store.links);
    if links.is_empty() {
        return;
    }
    let mut missing = FxHashSet::from_iter(links.values().copied());
    for span in store.buckets.iter().flatten() {
        missing.remove(&(span.trace, span.id));
    }
    links.retain(|&trace, link| link.0 != trace && !missing.contains(link));
    let mut linked = Vec::new();
    for bucket in &mut store.buckets {
        linked.extend(bucket.extract_if(.., |span| links.contains_key(&span.trace)));
    }
    for mut span in linked {
        if span.parent == 0 {
            span.parent = links[&span.trace].1;
            span.kind = SpanKind::Consumer;
        }
        let senders = successors(Some(span.trace), |trace| Some(links.get(trace)?.0));
        span.trace = senders.take(DEEPEST_CALL).last().unwrap_or(span.trace);
        store.add(span);
    }
}
