//! Remembers where each attempt is in its tree.
//!
//! A request may be served long after its caller gave up, and a user's actor may make calls after it
//! has replied. So an attempt's link must outlive its span, and no observation says for how long.

use std::mem;

use rustc_hash::FxHashMap;

use super::SpanId;
use crate::engine::Attempt;

/// What the spans below an attempt need to know of it.
#[derive(Clone, Copy)]
pub(crate) struct SpanLink {
    pub root: SpanId,
    /// The attempt's own span, if the recorder saw the attempt leave.
    pub(super) attempt: Option<SpanId>,
    pub(super) first_service: Option<SpanId>,
    /// How many times the request has been served. More than once if the network copied it.
    pub services: u32,
    /// Whether the request is a message that gets no reply.
    pub is_one_way: bool,
}

/// Keeps at least the latest `limit` links, and at most twice as many.
pub(super) struct RecentLinks {
    limit: usize,
    newer: FxHashMap<Attempt, SpanLink>,
    older: FxHashMap<Attempt, SpanLink>,
}

impl RecentLinks {
    pub fn new(limit: usize) -> Self {
        Self {
            limit,
            newer: FxHashMap::default(),
            older: FxHashMap::default(),
        }
    }

    pub fn get(&self, attempt: Attempt) -> Option<SpanLink> {
        let link = self.newer.get(&attempt);
        link.or_else(|| self.older.get(&attempt)).copied()
    }

    /// Adds a link, or replaces the one that the attempt has.
    pub fn set(&mut self, attempt: Attempt, link: SpanLink) {
        let known = self.newer.get_mut(&attempt);
        if let Some(known) = known.or_else(|| self.older.get_mut(&attempt)) {
            *known = link;
        } else if self.limit > 0 {
            if self.newer.len() >= self.limit {
                self.older = mem::take(&mut self.newer);
            }
            self.newer.insert(attempt, link);
        }
    }
}
