//! Services and clients with every name resolved and every default filled in. All runs share this.

use std::ops::Range;
use std::sync::Arc;

use crate::engine::{CallConfig, Origin, Route};
use crate::sim::Delay;
use crate::value::{Chance, KeyPath};

#[derive(Debug, Default)]
pub(super) struct Plan {
    /// In the file's order, as are the crowds.
    pub services: Vec<ServicePlan>,
    pub crowds: Vec<Script>,
    /// Every call that the file writes.
    pub calls: Vec<CallPlan>,
}

#[derive(Debug)]
pub(super) struct ServicePlan {
    /// Its own steps. Its calls are those of its endpoints too.
    pub script: Script,
    pub blocking: bool,
    pub dedupe: bool,
    /// The first stands for the service itself.
    pub endpoints: Vec<EndpointPlan>,
}

/// A service's or a crowd's steps.
#[derive(Debug)]
pub(super) struct Script {
    pub origin: Origin,
    pub steps: Vec<Step>,
    /// Its places in [`Plan::calls`].
    pub calls: Range<usize>,
}

#[derive(Debug)]
pub(super) struct EndpointPlan {
    pub service: Delay,
    /// `None` for those of its service.
    pub steps: Option<Vec<Step>>,
    pub errors: Chance,
}

#[derive(Debug)]
pub(super) struct CallPlan {
    /// The target as the file names it.
    pub label: Arc<str>,
    pub service: usize,
    pub endpoint: usize,
    pub route: Route,
    pub config: CallConfig,
    /// The table that holds its `call` key.
    pub at: KeyPath,
}

#[derive(Debug)]
pub(super) struct Step {
    pub action: Action,
    pub chance: Chance,
    pub is_optional: bool,
}

/// A call is given by its place in [`Plan::calls`].
#[derive(Debug)]
pub(super) enum Action {
    Call(usize),
    FanOut {
        call: usize,
        count: usize,
        need: usize,
    },
    All {
        steps: Vec<Step>,
        need: usize,
    },
    Work(Delay),
    Wait(Delay),
}

impl Step {
    pub fn makes_calls(&self) -> bool {
        match &self.action {
            _ if self.chance.is_zero() => false,
            Action::Call(_) | Action::FanOut { .. } => true,
            Action::All { steps, .. } => steps.iter().any(Self::makes_calls),
            Action::Work(_) | Action::Wait(_) => false,
        }
    }
}
