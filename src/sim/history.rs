//! Records operations, and says which of them conflict.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::fmt::Write;

use super::linearizability::{Linearizability, Recorded, Specification, check};
use crate::engine::{Engine, JobContext, Observation, RemarkKind, TaskId, Violation};
use crate::value::{Nanos, Time};

/// Who made an operation, and when.
struct Occasion {
    task: TaskId,
    began: Nanos,
    ended: Option<Nanos>,
}

pub(super) struct Recorder<S: Specification> {
    initial: S,
    operations: RefCell<Vec<Recorded<S>>>,
    occasions: RefCell<Vec<Occasion>>,
    /// Orders beginnings and ends, also within an instant.
    steps: Cell<u64>,
}

impl<S: Specification> Recorder<S> {
    pub fn new(initial: S) -> Self {
        Self {
            initial,
            operations: RefCell::default(),
            occasions: RefCell::default(),
            steps: Cell::new(0),
        }
    }

    /// Gives the operation's number. Its outcome is unknown until it ends.
    pub fn begin(&self, job: &JobContext, operation: S::Operation) -> usize {
        let mut operations = self.operations.borrow_mut();
        operations.push(Recorded {
            operation,
            invoked: self.step(),
            returned: None,
        });
        self.occasions.borrow_mut().push(Occasion {
            task: job.id(),
            began: job.now(),
            ended: None,
        });
        operations.len() - 1
    }

    pub fn end(&self, number: usize, outcome: S::Outcome, now: Nanos) {
        self.operations.borrow_mut()[number].returned = Some((self.step(), outcome));
        self.occasions.borrow_mut()[number].ended = Some(now);
    }

    fn step(&self) -> u64 {
        self.steps.replace(self.steps.get() + 1)
    }

    /// Puts the operations with these `numbers` into words, after a `lead`, and marks them for a diagram.
    fn conflict(&self, lead: &str, numbers: &[usize], engine: &Engine) -> Violation {
        let names = &engine.setup.names;
        let operations = self.operations.borrow();
        let occasions = self.occasions.borrow();
        let mut message = lead.to_owned();
        for &number in numbers {
            let (recorded, Occasion { task, began, ended }) =
                (&operations[number], &occasions[number]);
            let outcome = recorded
                .returned
                .as_ref()
                .map(|(_, outcome)| format!("gives {outcome:?}"));
            let remark = format!(
                "in conflict: {:?} {}",
                recorded.operation,
                outcome.as_deref().unwrap_or("has an unknown outcome")
            );
            engine.core().show(
                *task,
                *began,
                Observation::Remark(RemarkKind::Witness, &remark),
            );
            let task = names.name(*task);
            let operation = &recorded.operation;
            let began = Time(*began);
            let _ = match recorded.returned.as_ref().zip(*ended) {
                Some(((_, outcome), ended)) => {
                    write!(
                        message,
                        "\n{task}, {began} to {}: {operation:?} gave {outcome:?}",
                        Time(ended)
                    )
                }
                None => write!(
                    message,
                    "\n{task}, from {began}: {operation:?}, with an unknown outcome"
                ),
            };
        }
        let last = numbers
            .iter()
            .map(|&index| &occasions[index])
            .max_by_key(|occasion| occasion.ended);
        Violation {
            task: last
                .map(|occasion| names.name(occasion.task).to_string())
                .unwrap_or_default(),
            request: None,
            at: last.and_then(|occasion| occasion.ended).unwrap_or_default(),
            message,
        }
    }
}

pub(super) enum Judgment {
    /// The history holds, with this many operations. The count is zero if no operation has an
    /// outcome, since there was nothing to judge.
    Holds(u64),
    Conflict(Violation),
    /// With the keys that could not be decided.
    Undecided(Vec<u64>),
}

/// A recorder for any specification.
pub(super) trait AnyRecorder: Any {
    fn judge(&self, search_steps: u64, engine: &Engine) -> Judgment;
}

impl<S: Specification> AnyRecorder for Recorder<S> {
    fn judge(&self, search_steps: u64, engine: &Engine) -> Judgment {
        let operations = self.operations.borrow();
        if operations
            .iter()
            .all(|recorded| recorded.returned.is_none())
        {
            return Judgment::Holds(0);
        }
        match check(search_steps, &self.initial, &operations, &|| {
            engine.is_halted()
        }) {
            Linearizability::Linearizable => Judgment::Holds(operations.len() as u64),
            Linearizability::Conflict(numbers) => {
                let lead = "no order of these operations explains their outcomes:";
                Judgment::Conflict(self.conflict(lead, &numbers, engine))
            }
            Linearizability::PartOfConflict(numbers) => {
                let lead = "no order of the operations explains their outcomes. The conflict takes more than these, and is cut:";
                Judgment::Conflict(self.conflict(lead, &numbers, engine))
            }
            Linearizability::Undecided(keys) => Judgment::Undecided(keys),
        }
    }
}
