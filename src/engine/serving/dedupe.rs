//! Gives a repeated request its first answer again.
//!
//! There is one record for each line, holding its newest request. A client's record is replaced
//! when a later client takes its line over, so there are never more than were alive at once. It
//! cannot go sooner: a copy of a request may outlive its client.

use rustc_hash::FxHashMap;

use crate::engine::message::{Address, Reply};
use crate::engine::{RequestId, Ticket};

#[derive(Debug)]
enum State<T> {
    /// The actor has the request. These copies wait for its answer.
    Pending(Vec<Ticket>),
    Answered(T),
    /// A crash undid it, so it may be handled again.
    Undone,
}

#[derive(Debug)]
struct Record<T> {
    from: Address,
    state: State<T>,
}

/// What to do with a request.
pub(super) enum Ruling<T> {
    /// The actor has yet to handle it.
    Fresh,
    Repeat(Ticket, T),
    /// It waits for the first copy's answer.
    Held,
    /// Its client has moved on.
    Outdated,
}

#[derive(Debug)]
pub(super) struct Dedupe<T> {
    records: FxHashMap<(u16, u32), Record<T>>,
}

impl<T: Clone> Dedupe<T> {
    pub fn new() -> Self {
        Self {
            records: FxHashMap::default(),
        }
    }

    pub fn rule(&mut self, ticket: Ticket) -> Ruling<T> {
        let from = ticket.from;
        let record = self.records.entry((from.part, from.line));
        let record = record.or_insert(Record {
            from,
            state: State::Undone,
        });
        match &mut record.state {
            _ if record.from.id != from.id && !from.is_newer_than(&record.from) => Ruling::Outdated,
            State::Pending(copies) if record.from.id == from.id => {
                copies.push(ticket);
                Ruling::Held
            }
            State::Answered(answer) if record.from.id == from.id => {
                Ruling::Repeat(ticket, answer.clone())
            }
            _ => {
                *record = Record {
                    from,
                    state: State::Pending(Vec::new()),
                };
                Ruling::Fresh
            }
        }
    }

    /// Notes the actor's reply, and returns the copies that waited for it.
    pub fn settle(&mut self, to: &Address, reply: &Reply<T>) -> Vec<Ticket> {
        let record = self.records.get_mut(&(to.part, to.line));
        let Some(record) = record.filter(|record| record.from.id == to.id) else {
            return Vec::new();
        };
        let state = reply.clone().map_or(State::Undone, State::Answered);
        match std::mem::replace(&mut record.state, state) {
            State::Pending(copies) => copies,
            _ => Vec::new(),
        }
    }

    /// Forgets every answer whose effect did not survive a crash.
    pub fn crash(&mut self, survived: impl Fn(RequestId, &T) -> bool) {
        for record in self.records.values_mut() {
            if matches!(&record.state, State::Answered(answer) if !survived(record.from.id, answer))
            {
                record.state = State::Undone;
            }
        }
    }
}
