//! The open slices of visits and handlers, which other slices nest in.

use std::mem;

use rustc_hash::FxHashMap;

use super::rows::TakenRow;
use crate::report::trace::Track;
use crate::run::recorder::{RecordedSpan, SpanId};
use crate::value::Nanos;

/// The open slice of a visit or a handler. It has room for one slice at a time.
pub(super) struct Scope {
    pub row: TakenRow,
    /// `None` while an attempt is open inside it.
    pub free_from: Option<Nanos>,
}

/// Where a method takes `spans`, those are the open spans under one key, oldest first. There are
/// several only if the network has copied a request.
#[derive(Default)]
pub(super) struct OpenScopes(FxHashMap<SpanId, Scope>);

impl OpenScopes {
    pub fn open(&mut self, span: SpanId, row: TakenRow, free_from: Nanos) {
        let free_from = Some(free_from);
        self.0.insert(span, Scope { row, free_from });
    }

    pub fn oldest(&mut self, spans: &[RecordedSpan]) -> Option<&mut Scope> {
        self.0.get_mut(&spans.first()?.id)
    }

    /// The scope that a slice which begins at `from` surely belongs in, if the slice fits there.
    pub fn with_room(&mut self, spans: &[RecordedSpan], from: Nanos) -> Option<&mut Scope> {
        let [only] = spans else { return None };
        let scope = self.0.get_mut(&only.id)?;
        scope.free_from.filter(|&free_from| free_from <= from)?;
        Some(scope)
    }

    /// Removes the scope of a span that has ended, unless an attempt is open inside it. Gives its
    /// row, and when the last slice in it ended.
    pub fn close(
        &mut self,
        ended: &RecordedSpan,
        spans: &[RecordedSpan],
    ) -> Option<(TakenRow, Nanos)> {
        // A reply does not tell apart two copies that were handled at the same time. If this one
        // still waits for a call, the other has replied, so they trade slices.
        if self.0.get(&ended.id)?.free_from.is_none() {
            let twin = spans.iter().find(|span| span.handled == ended.handled)?;
            if let [Some(own), Some(other)] = self.0.get_disjoint_mut([&ended.id, &twin.id]) {
                mem::swap(own, other);
            }
        }
        let free_from = self.0.get(&ended.id)?.free_from?;
        Some((self.0.remove(&ended.id)?.row, free_from))
    }

    /// Removes all scopes, and gives their tracks.
    pub fn close_all(&mut self) -> impl Iterator<Item = Track> {
        self.0.drain().map(|(_, scope)| scope.row.track)
    }
}
