//! Gives a repeated request its first answer again.
//!
//! There is one record for each slot, holding its newest request. A client's record is replaced
//! when a later client takes its slot over, so there are never more than were alive at once. It
//! cannot go sooner: a copy of a request may outlive its client.

use rustc_hash::FxHashMap;

use crate::engine::message::{Reply, ReplyTo};
use crate::engine::{RequestId, Responder};

#[derive(Debug)]
enum DedupeState<T> {
    /// The actor has the request. These copies wait for its answer.
    Pending(Vec<Responder>),
    Answered(T),
    /// A crash undid it, so it may be handled again.
    Undone,
}

#[derive(Debug)]
struct DedupeEntry<T> {
    from: ReplyTo,
    state: DedupeState<T>,
}

/// What to do with a request.
pub(super) enum Lookup<T> {
    /// The actor has yet to handle it.
    Fresh,
    Repeat(Responder, T),
    /// It waits for the first copy's answer.
    Held,
    /// Its client has moved on.
    Outdated,
}

#[derive(Debug)]
pub(super) struct Dedupe<T> {
    records: FxHashMap<(u16, u32), DedupeEntry<T>>,
}

impl<T: Clone> Dedupe<T> {
    pub fn new() -> Self {
        Self {
            records: FxHashMap::default(),
        }
    }

    pub fn look_up(&mut self, responder: Responder) -> Lookup<T> {
        let from = responder.from;
        let record = self.records.entry((from.thread, from.slot));
        let record = record.or_insert(DedupeEntry {
            from,
            state: DedupeState::Undone,
        });
        match &mut record.state {
            _ if record.from.id != from.id && !from.is_newer_than(&record.from) => Lookup::Outdated,
            DedupeState::Pending(copies) if record.from.id == from.id => {
                copies.push(responder);
                Lookup::Held
            }
            DedupeState::Answered(answer) if record.from.id == from.id => {
                Lookup::Repeat(responder, answer.clone())
            }
            _ => {
                *record = DedupeEntry {
                    from,
                    state: DedupeState::Pending(Vec::new()),
                };
                Lookup::Fresh
            }
        }
    }

    /// Notes the actor's reply, and returns the copies that waited for it.
    pub fn record(&mut self, to: &ReplyTo, reply: &Reply<T>) -> Vec<Responder> {
        let record = self.records.get_mut(&(to.thread, to.slot));
        let Some(record) = record.filter(|record| record.from.id == to.id) else {
            return Vec::new();
        };
        let state = reply
            .clone()
            .map_or(DedupeState::Undone, DedupeState::Answered);
        match std::mem::replace(&mut record.state, state) {
            DedupeState::Pending(copies) => copies,
            _ => Vec::new(),
        }
    }

    /// Forgets every answer whose effect did not survive a crash.
    pub fn crash(&mut self, survived: impl Fn(RequestId, &T) -> bool) {
        for record in self.records.values_mut() {
            if matches!(&record.state, DedupeState::Answered(answer) if !survived(record.from.id, answer))
            {
                record.state = DedupeState::Undone;
            }
        }
    }
}
