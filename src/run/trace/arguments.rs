//! The arguments of a trace's slices, by which a program can rebuild the tree of a visit.

use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::{Value, json};

use crate::engine::{Attempt, Names, TaskId};
use crate::run::recorder::{RecordedSpan, SpanId, SpanKey};

/// A copy of a request may be served at any time, so nothing here is forgotten. Each entry is far
/// smaller than what the file holds of it, and the file has a limit.
#[derive(Default)]
pub(super) struct SliceArguments {
    /// How many visits each client has begun.
    visit_counts: FxHashMap<TaskId, u64>,
    /// Each visit's number among those of its client, from 1.
    visit_numbers: FxHashMap<SpanId, u64>,
    /// The attempts whose slices show an `id`. A game's have no tree, and so need none.
    identified: FxHashSet<Attempt>,
}

impl SliceArguments {
    /// Numbers a visit that begins, and gives its arguments.
    pub fn add_visit(&mut self, names: &Names, visit: &RecordedSpan) -> Value {
        let count = self.visit_counts.entry(visit.task).or_default();
        *count += 1;
        self.visit_numbers.insert(visit.id, *count);
        let id = self.visit_id(names, visit.task, visit.id);
        json!({ "id": id, "visit": id })
    }

    /// Has an attempt's slices show its id from now on.
    pub fn identify(&mut self, attempt: Attempt) {
        self.identified.insert(attempt);
    }

    /// What `task`'s slices and marks say of an attempt in the tree under `root`.
    pub fn of_attempt(
        &self,
        names: &Names,
        task: TaskId,
        attempt: Attempt,
        root: Option<SpanId>,
    ) -> Value {
        let request = attempt.request;
        let origin = attempt.origin;
        let mut details = json!({ "request": request.number, "attempt": attempt.number });
        if request.client != task {
            details["client"] = names.name(request.client).to_string().into();
        }
        if origin != request.client {
            details["origin"] = names.name(origin).to_string().into();
        }
        if self.identified.contains(&attempt) {
            details["id"] = attempt_id(names, attempt).into();
            if let Some(visit) = root.and_then(|root| self.visit_id(names, origin, root)) {
                details["visit"] = visit.into();
            }
        }
        details
    }

    /// The `id` of a span's parent. A handler goes by the id of its attempt.
    pub fn parent_id(&self, names: &Names, span: &RecordedSpan) -> Option<String> {
        match span.parent? {
            SpanKey::Visit(client) => self.visit_id(names, client, span.root),
            SpanKey::Attempt(attempt) | SpanKey::Service(attempt) => {
                Some(attempt_id(names, attempt))
            }
        }
    }

    /// `None` if the span is no visit.
    fn visit_id(&self, names: &Names, client: TaskId, span: SpanId) -> Option<String> {
        let number = self.visit_numbers.get(&span)?;
        Some(format!("{}/v{number}", names.name(client)))
    }
}

/// Made of the log's fields, so that it is the same whatever is followed.
fn attempt_id(names: &Names, attempt: Attempt) -> String {
    let sender = names.name(attempt.request.client);
    let request = attempt.request.number;
    format!("{sender}/{request}.{}", attempt.number)
}
