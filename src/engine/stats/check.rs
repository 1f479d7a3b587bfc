//! The score of one check.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::EXAMPLES;
use crate::value::Nanos;

/// One time that a check did not hold.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Violation {
    pub task: String,
    pub request: Option<u64>,
    pub at: Nanos,
    pub message: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Check {
    pub name: Cow<'static, str>,
    pub judged: u64,
    pub violations: u64,
    /// Whether it could not be told to hold or to fail. An example then says why.
    pub is_undecided: bool,
    /// The first few violations.
    pub examples: Vec<Violation>,
}

impl Check {
    /// The check of a user's model that its tasks let time pass.
    pub const TIME_ADVANCES: &str = "time-advances";
    /// The engine's own check: every request ends, and the run never stalls.
    pub const ALL_ANSWERED: &str = "all-answered";

    pub const fn new(name: &'static str) -> Self {
        Self {
            name: Cow::Borrowed(name),
            judged: 0,
            violations: 0,
            is_undecided: false,
            examples: Vec::new(),
        }
    }

    #[inline]
    pub fn judge(&mut self, holds: bool, violation: impl FnOnce() -> Violation) {
        if holds {
            self.pass()
        } else {
            self.fail(violation())
        }
    }

    #[inline]
    pub fn pass(&mut self) {
        self.judged += 1;
    }

    #[cold]
    pub fn fail(&mut self, violation: Violation) {
        self.fail_late(violation.at, violation);
    }

    /// For a violation that shows only at `time`. It is logged then, with when it happened as `at`,
    /// so that the log stays in order.
    #[cold]
    pub fn fail_late(&mut self, time: Nanos, violation: Violation) {
        self.judged += 1;
        self.violations += 1;
        let task = &violation.task;
        let request = violation.request;
        let message = &violation.message;
        let check = &*self.name;
        let at = Some(violation.at).filter(|&at| at != time);
        if self.examples.len() < EXAMPLES {
            tracing::warn!(time, task = %task, request, check, at, "violation: {message}");
            self.examples.push(violation);
        } else {
            // A thousand more of the same would bury the summary.
            tracing::info!(time, task = %task, request, check, at, "violation: {message}");
        }
    }

    pub(super) fn merge(&mut self, other: Self) {
        self.judged += other.judged;
        self.violations += other.violations;
        self.is_undecided |= other.is_undecided;
        self.examples.extend(other.examples);
        self.examples.sort_by_key(|example| example.at);
        self.examples.truncate(EXAMPLES);
    }
}
