//! Finds the parent of each span of one trace.

use rustc_hash::FxHashMap;

use crate::traces::oddities::{Oddities, Oddity};
use crate::traces::span::TraceSpan;

/// The spans of one trace, by their places. It is used again for each trace, to keep its memory.
#[derive(Default)]
pub(super) struct Family {
    pub children: Vec<Vec<usize>>,
    /// The spans that have no parent here. True roots come first, and then the earliest.
    pub roots: Vec<usize>,
    /// How many spans are neither repeated nor without a time.
    pub members: usize,
    /// By id, and by whether the span is incoming. In Zipkin, a client and its server share an id.
    places: FxHashMap<(u64, bool), usize>,
}

impl Family {
    /// `spans` are in the order of their starts.
    pub fn link(&mut self, spans: &[TraceSpan], oddities: &mut Oddities) {
        self.places.clear();
        self.places.shrink_to(4 * spans.len());
        self.roots.clear();
        self.children.resize_with(spans.len(), Vec::new);
        self.children.iter_mut().for_each(Vec::clear);
        for (place, span) in spans.iter().enumerate() {
            let known = (self.places.entry((span.id, span.kind.is_incoming()))).or_insert(place);
            if spans[*known].start == 0 {
                *known = place;
            }
        }
        self.members = 0;
        for (place, span) in spans.iter().enumerate() {
            if span.start == 0 {
                oddities.count(Oddity::NoStart);
                continue;
            }
            if self.places[&(span.id, span.kind.is_incoming())] != place {
                oddities.count(Oddity::Duplicate);
                continue;
            }
            self.members += 1;
            match self.timed_parent(spans, span) {
                Some(parent) => self.children[parent].push(place),
                None => self.roots.push(place),
            }
        }
        self.roots.sort_by_key(|&root| spans[root].parent != 0);
        let has_true_root = (self.roots.first()).is_some_and(|&root| spans[root].parent == 0);
        oddities.add(
            Oddity::NoParent,
            self.roots.len() - usize::from(has_true_root),
        );
    }

    /// Passes over a parent that has no time, and so is left out.
    fn timed_parent(&self, spans: &[TraceSpan], span: &TraceSpan) -> Option<usize> {
        const MOST_UNTIMED: usize = 10;
        let first = self.parent(spans, span);
        let ancestors = std::iter::successors(first, |&place| self.parent(spans, &spans[place]));
        (ancestors.take(MOST_UNTIMED)).find(|&place| spans[place].start > 0)
    }

    fn parent(&self, spans: &[TraceSpan], span: &TraceSpan) -> Option<usize> {
        let find = |id, is_incoming| self.places.get(&(id, is_incoming)).copied();
        if span.kind.is_incoming()
            && let Some(client) = find(span.id, false)
        {
            return Some(client);
        }
        match (find(span.parent, true), find(span.parent, false)) {
            _ if span.parent == span.id => None,
            (Some(server), Some(client))
                if spans[server].service != span.service
                    && spans[client].service == span.service =>
            {
                Some(client)
            }
            (server, other) => server.or(other),
        }
    }
}
