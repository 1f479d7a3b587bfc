//! The plan in the form in which it is run: all steps in one list, and all else by index.

use std::ops::Range;
use std::slice::from_ref;

use super::config::ClientsConfig;
use super::plan::{Action, Plan, Step};
use crate::value::{Chance, CountRange, Delay};

/// Some steps that follow each other in [`Code::steps`].
pub(super) type StepRange = Range<u32>;

#[derive(Debug, Default)]
pub(super) struct Code {
    pub steps: Vec<Instruction>,
    /// For each of the plan's calls, what its target does with it.
    pub handlers: Vec<HandlerCode>,
    /// For each crowd, the steps of a visit.
    pub visits: Vec<StepRange>,
}

#[derive(Debug)]
pub(super) struct Instruction {
    pub operation: Operation,
    pub chance: Chance,
    pub is_optional: bool,
    /// How long a client thinks before it.
    pub think: Option<Delay>,
}

/// A call is given by its place among the plan's calls.
#[derive(Debug)]
pub(super) enum Operation {
    Call(u32),
    FanOut {
        call: u32,
        count: usize,
        need: usize,
    },
    All {
        steps: StepRange,
        need: usize,
    },
    /// Repeats the step with this place, several times at once.
    Parallel {
        step: u32,
        count: CountRange,
        parallel: u64,
    },
    Send(u32),
    Work(Delay),
    Wait(Delay),
    Nested(Nested),
}

/// A step with steps inside it, which its frame takes itself.
#[derive(Debug)]
pub(super) enum Nested {
    Sequence(StepRange),
    OneOf {
        steps: StepRange,
        weights: Vec<f64>,
    },
    Repeat {
        step: StepRange,
        count: CountRange,
    },
    Fallback {
        step: StepRange,
        fallback: StepRange,
    },
    Lookup {
        call: u32,
        on_miss: StepRange,
    },
}

/// What one endpoint does with a request.
#[derive(Debug)]
pub(super) struct HandlerCode {
    pub service: Delay,
    pub steps: StepRange,
    pub errors: Chance,
    /// Whether it keeps its worker through its steps.
    pub is_blocking: bool,
}

impl Code {
    pub fn new(plan: &Plan, clients: &[ClientsConfig]) -> Self {
        let mut code = Self::default();
        let scripts = Vec::from_iter(
            plan.scripts
                .iter()
                .map(|script| code.add(&script.steps, None)),
        );
        let handlers = plan.calls.iter().map(|call| {
            let endpoint = plan.target(call);
            HandlerCode {
                service: endpoint.service.clone(),
                steps: scripts[endpoint.script].clone(),
                errors: endpoint.errors,
                is_blocking: plan.services[call.service].blocking,
            }
        });
        code.handlers = handlers.collect();
        for (crowd, config) in plan.crowds.iter().zip(clients) {
            let think = Some(&config.load.crowd.think).filter(|think| !think.is_zero());
            let steps = code.add(&crowd.steps, think);
            code.visits.push(steps);
        }
        code
    }

    /// Adds a sequence of steps. A client may `think` before each that calls.
    fn add(&mut self, steps: &[Step], think: Option<&Delay>) -> StepRange {
        // The steps within these are added first, so that these stay side by side.
        let sequence = Vec::from_iter(steps.iter().map(|step| self.instruction(step, think)));
        let first = self.steps.len() as u32;
        self.steps.extend(sequence);
        first..self.steps.len() as u32
    }

    fn instruction(&mut self, step: &Step, think: Option<&Delay>) -> Instruction {
        let operation = self.operation(&step.action, think);
        let thinks_inside = matches!(&operation, Operation::Nested(nested) if !matches!(nested, Nested::Lookup { .. }));
        Instruction {
            operation,
            chance: step.chance,
            is_optional: step.is_optional,
            think: think
                .filter(|_| step.makes_calls() && !thinks_inside)
                .cloned(),
        }
    }

    /// A client thinks before each of the calls that it makes in turn, but only once before those that it
    /// makes at once, and not before those that make up for a miss or a failure.
    fn operation(&mut self, action: &Action, think: Option<&Delay>) -> Operation {
        match *action {
            Action::Call(call) => Operation::Call(call as u32),
            Action::FanOut { call, count, need } => Operation::FanOut {
                call: call as u32,
                count,
                need,
            },
            Action::Send(call) => Operation::Send(call as u32),
            Action::Work(ref time) => Operation::Work(time.clone()),
            Action::Wait(ref time) => Operation::Wait(time.clone()),
            Action::All { ref steps, need } => Operation::All {
                steps: self.add(steps, None),
                need,
            },
            Action::Repeat {
                ref step,
                count,
                parallel: parallel @ 2..,
            } => Operation::Parallel {
                step: self.add(from_ref(step), None).start,
                count,
                parallel,
            },
            Action::Repeat {
                ref step, count, ..
            } => Operation::Nested(Nested::Repeat {
                step: self.add(from_ref(step), think),
                count,
            }),
            Action::Sequence(ref steps) => {
                Operation::Nested(Nested::Sequence(self.add(steps, think)))
            }
            Action::OneOf {
                ref steps,
                ref weights,
            } => Operation::Nested(Nested::OneOf {
                steps: self.add(steps, think),
                weights: weights.clone(),
            }),
            Action::Fallback {
                ref step,
                ref fallback,
            } => Operation::Nested(Nested::Fallback {
                step: self.add(from_ref(step), think),
                fallback: self.add(fallback, None),
            }),
            Action::Lookup {
                call, ref on_miss, ..
            } => Operation::Nested(Nested::Lookup {
                call: call as u32,
                on_miss: self.add(on_miss, None),
            }),
        }
    }
}
