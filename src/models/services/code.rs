//! The plan in the form in which it is run: all steps in one list, and all else by index.

use std::ops::Range;

use super::config::ClientsConfig;
use super::plan::{Action, Plan, Step};
use crate::value::{Chance, Delay};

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
    Work(Delay),
    Wait(Delay),
}

/// What one endpoint does with a request.
#[derive(Debug, Clone)]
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
        let mut endpoints = Vec::new();
        for service in &plan.services {
            let own_steps = code.add(&service.script.steps, None);
            let handlers = service.endpoints.iter().map(|endpoint| HandlerCode {
                service: endpoint.service.0.clone(),
                steps: (endpoint.steps.as_ref())
                    .map_or(own_steps.clone(), |steps| code.add(steps, None)),
                errors: endpoint.errors,
                is_blocking: service.blocking,
            });
            endpoints.push(Vec::from_iter(handlers));
        }
        code.handlers = (plan.calls.iter())
            .map(|call| endpoints[call.service][call.endpoint].clone())
            .collect();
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
        let operation = match step.action {
            Action::Call(call) => Operation::Call(call as u32),
            Action::FanOut { call, count, need } => Operation::FanOut {
                call: call as u32,
                count,
                need,
            },
            Action::All { ref steps, need } => Operation::All {
                steps: self.add(steps, None),
                need,
            },
            Action::Work(ref time) => Operation::Work(time.0.clone()),
            Action::Wait(ref time) => Operation::Wait(time.0.clone()),
        };
        Instruction {
            operation,
            chance: step.chance,
            is_optional: step.is_optional,
            think: think.filter(|_| step.makes_calls()).cloned(),
        }
    }
}
