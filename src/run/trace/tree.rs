//! Which attempts belong to which visit, and the slices that they nest in.

use rustc_hash::FxHashMap;
use serde_json::{Value, json};

use super::rows::TakenRow;
use crate::engine::{Attempt, Names, TaskId};
use crate::value::Nanos;

/// What a call is made for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Parent {
    /// The one that this client has under way.
    Visit(TaskId),
    Handler(Attempt),
}

/// The open slice of a visit or a handler. It has room for one slice at a time.
pub(super) struct Scope {
    pub row: TakenRow,
    /// When its request was handled, which tells it from the handler of a copy.
    pub handled: Option<Nanos>,
    /// `None` while an attempt is open inside it.
    pub free_from: Option<Nanos>,
}

#[derive(Default)]
pub(super) struct Tree {
    /// How many visits each client has begun.
    visits: FxHashMap<TaskId, u64>,
    /// The number of each attempt's visit, if the trace has that. A copy may be served at any
    /// time, so none is forgotten; each is far smaller than what the file holds of it.
    attempts: FxHashMap<Attempt, Option<u64>>,
    /// A request has several handlers only if the network has copied it.
    scopes: FxHashMap<Parent, Vec<Scope>>,
}

impl Tree {
    /// Counts a visit, and gives its details.
    pub fn add_visit(&mut self, names: &Names, client: TaskId) -> Value {
        let count = self.visits.entry(client).or_default();
        *count += 1;
        let id = visit_id(names, client, *count);
        json!({ "id": id, "visit": id })
    }

    /// Adds an attempt as it leaves, and gives its parent with that one's id. A game's has none.
    pub fn add_sent(
        &mut self,
        names: &Names,
        attempt: Attempt,
        cause: Option<&Attempt>,
    ) -> Option<(Parent, String)> {
        let (parent, id, visit) = match cause {
            Some(&cause) => {
                let visit = self.attempts.get(&cause).copied().flatten();
                (Parent::Handler(cause), attempt_id(names, cause), visit)
            }
            // An actor's timer belongs to no visit.
            None if attempt.origin != attempt.request.client => return None,
            None => {
                let (client, &visit) = (attempt.origin, self.visits.get(&attempt.origin)?);
                (
                    Parent::Visit(client),
                    visit_id(names, client, visit),
                    Some(visit),
                )
            }
        };
        self.attempts.insert(attempt, visit);
        Some((parent, id))
    }

    /// Gives an attempt an id, even if it has no parent or the trace leaves out its sender.
    pub fn add_attempt(&mut self, attempt: Attempt) {
        self.attempts.entry(attempt).or_default();
    }

    /// What `task`'s slices and marks say of an attempt.
    pub fn details(&self, names: &Names, task: TaskId, attempt: Attempt) -> Value {
        let (request, origin) = (attempt.request, attempt.origin);
        let mut details = json!({ "request": request.number, "attempt": attempt.number });
        if request.client != task {
            details["client"] = names.name(request.client).to_string().into();
        }
        if origin != request.client {
            details["origin"] = names.name(origin).to_string().into();
        }
        if let Some(visit) = self.attempts.get(&attempt) {
            details["id"] = attempt_id(names, attempt).into();
            if let &Some(visit) = visit {
                details["visit"] = visit_id(names, origin, visit).into();
            }
        }
        details
    }

    pub fn open(&mut self, parent: Parent, scope: Scope) {
        self.scopes.entry(parent).or_default().push(scope);
    }

    /// The oldest is the first.
    pub fn scopes(&mut self, parent: Parent) -> &mut [Scope] {
        self.scopes.get_mut(&parent).map_or(&mut [], |it| it)
    }

    /// The parent's scope, if a slice that begins at `from` surely belongs in it, and fits.
    pub fn room(&mut self, parent: Parent, from: Nanos) -> Option<&mut Scope> {
        match self.scopes(parent) {
            [only] if only.free_from.is_some_and(|it| it <= from) => Some(only),
            _ => None,
        }
    }

    /// Removes all scopes.
    pub fn close_all(&mut self) -> impl Iterator<Item = Scope> {
        self.scopes.drain().flat_map(|(_, scopes)| scopes)
    }

    /// Removes a scope whose calls are over. Gives its row, and when the last slice in it ended.
    pub fn close(&mut self, parent: Parent, handled: Option<Nanos>) -> Option<(TakenRow, Nanos)> {
        let scopes = self.scopes.get_mut(&parent)?;
        let is_it = |it: &Scope| it.handled == handled && it.free_from.is_some();
        let scope = scopes.remove(scopes.iter().position(is_it)?);
        if scopes.is_empty() {
            self.scopes.remove(&parent);
        }
        Some((scope.row, scope.free_from?))
    }
}

fn visit_id(names: &Names, client: TaskId, number: u64) -> String {
    format!("{}/v{number}", names.name(client))
}

/// Made of the log's fields, so that it is the same whatever is followed.
fn attempt_id(names: &Names, attempt: Attempt) -> String {
    let (sender, request) = (names.name(attempt.request.client), attempt.request.number);
    format!("{sender}/{request}.{}", attempt.number)
}
