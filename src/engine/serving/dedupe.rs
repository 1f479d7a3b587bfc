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
    /// By thread and slot: the newest request, and what became of it.
    records: FxHashMap<(u16, u32), (ReplyTo, DedupeState<T>)>,
}

impl<T: Clone> Dedupe<T> {
    pub fn new() -> Self {
        Self {
            records: FxHashMap::default(),
        }
    }

    pub fn look_up(&mut self, responder: Responder) -> Lookup<T> {
        let from = responder.from;
        let record = self.records.entry((from.thread, from.key.slot));
        let (newest, state) = record.or_insert((from, DedupeState::Undone));
        match state {
            _ if newest.id != from.id && !from.is_newer_than(newest) => Lookup::Outdated,
            DedupeState::Pending(copies) if newest.id == from.id => {
                copies.push(responder);
                Lookup::Held
            }
            DedupeState::Answered(answer) if newest.id == from.id => {
                Lookup::Repeat(responder, answer.clone())
            }
            _ => {
                (*newest, *state) = (from, DedupeState::Pending(Vec::new()));
                Lookup::Fresh
            }
        }
    }

    /// Notes the actor's reply, and returns the copies that waited for it.
    pub fn record(&mut self, to: &ReplyTo, reply: &Reply<T>) -> Vec<Responder> {
        let record = self.records.get_mut(&(to.thread, to.key.slot));
        let Some((_, state)) = record.filter(|(newest, _)| newest.id == to.id) else {
            return Vec::new();
        };
        let outcome = (reply.clone()).map_or(DedupeState::Undone, DedupeState::Answered);
        match std::mem::replace(state, outcome) {
            DedupeState::Pending(copies) => copies,
            _ => Vec::new(),
        }
    }

    /// Forgets every answer whose effect did not survive a crash.
    pub fn crash(&mut self, survived: impl Fn(RequestId, &T) -> bool) {
        for (newest, state) in self.records.values_mut() {
            if matches!(state, DedupeState::Answered(answer) if !survived(newest.id, answer)) {
                *state = DedupeState::Undone;
            }
        }
    }
}
