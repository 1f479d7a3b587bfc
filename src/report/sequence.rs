//! The messages that led to a violation, as data for a sequence diagram.

use serde::Serialize;

use super::{Example, Report, Status};

/// The last messages of the task that a violation names, or in a user's model its causes.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub(crate) struct Sequence {
    /// Each has a lifeline, in this order.
    pub tasks: Vec<String>,
    pub violation: Example,
    /// How many more messages there were before the violation.
    pub omitted: u64,
    /// Whether those may lie between the others, and not only before them.
    pub is_selection: bool,
    /// In the order sent. One that was then in flight arrives after the violation.
    pub messages: Vec<SequenceMessage>,
    /// What else the tasks did, in order.
    pub remarks: Vec<SequenceRemark>,
}

/// An event of a task that is no message: a line of its log, a timer, a sync or an operation of a witness.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub(crate) struct SequenceRemark {
    pub at: f64,
    pub task: String,
    pub text: String,
    /// Whether it is a lost sync, or an operation of the witness.
    pub is_marked: bool,
}

/// A request or a reply. A timeout is a message from the client to itself.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub(crate) struct SequenceMessage {
    pub sent: f64,
    /// `None` if it was lost.
    pub arrived: Option<f64>,
    pub from: String,
    pub to: String,
    pub request: u64,
    /// Above 1 for a retry, and for the reply to one.
    pub attempt: u32,
    /// Such as `buy (copy)`, `denied (late)`, `timed out` or `failed: the actor crashed`.
    pub text: String,
    pub repeats: Option<Repeats>,
}

/// The like messages that one stands for, as the last of them.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub(crate) struct Repeats {
    /// With that one.
    pub times: u64,
    /// When the first was sent.
    pub since: f64,
}

impl SequenceMessage {
    /// How many messages it stands for.
    pub fn times(&self) -> u64 {
        self.repeats.map_or(1, |repeats| repeats.times)
    }
}

impl Report {
    /// The earliest of the violations that the report gives as examples.
    pub(crate) fn first_violation(&self) -> Option<&Example> {
        let violations = self
            .checks_with(Status::Failed)
            .flat_map(|check| &check.examples);
        violations.min_by(|a, b| a.at.total_cmp(&b.at))
    }
}
