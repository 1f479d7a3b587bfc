//! Narrows a trace to one task.

use crate::engine::{Event, Names, TaskId};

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

    /// Whether the trace is to show this event of `task`.
    pub fn keeps(&mut self, names: &Names, task: TaskId, event: Event<'_>) -> bool {
        // A client sees itself send before any actor sees its request.
        if self.task.is_none() && names.name(task).to_string() == self.name {
            self.task = Some(task);
        }
        let client = match event {
            Event::Fault { .. } => return true,
            Event::Sends(..) | Event::Hears(..) | Event::BackgroundSpan { .. } => task,
            Event::Message(attempt, ..)
            | Event::Served(attempt, ..)
            | Event::Replies(attempt, _) => attempt.request.client,
        };
        self.task.is_some_and(|it| it == task || it == client)
    }
}
