//! Narrows a trace to one task.

use crate::engine::{Roster, Sight, TaskId};

/// Keeps what a task sees, what actors do for it, and the faults that it may meet.
pub(super) struct Focus {
    name: String,
    /// The task of that name, once it has been seen.
    task: Option<TaskId>,
}

impl Focus {
    pub fn new(name: &str) -> Self {
        let name = name.to_owned();
        Self { name, task: None }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether the trace is to show this sight of `task`.
    pub fn keeps(&mut self, roster: &Roster, task: TaskId, sight: Sight<'_>) -> bool {
        // A client sees itself send before any actor sees its request.
        if self.task.is_none() && roster.name(task).to_string() == self.name {
            self.task = Some(task);
        }
        let client = match sight {
            Sight::Fault { .. } => return true,
            Sight::Sends(..) | Sight::Hears(..) | Sight::Chore { .. } => task,
            Sight::Message(attempt, ..)
            | Sight::Served(attempt, ..)
            | Sight::Replies(attempt, _) => attempt.request.client,
        };
        self.task.is_some_and(|it| it == task || it == client)
    }
}
