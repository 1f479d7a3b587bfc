//! Services and clients with every name resolved and every default filled in. All runs share this.

use std::ops::Range;
use std::sync::Arc;

use crate::engine::{CallConfig, Origin, Route};
use crate::value::{Chance, CountRange, Delay, KeyPath};

#[derive(Debug, Default)]
pub(super) struct Plan {
    /// In the file's order, as are the crowds.
    pub services: Vec<ServicePlan>,
    /// The steps of each service, and of each endpoint that has its own.
    pub scripts: Vec<Script>,
    pub crowds: Vec<Script>,
    /// Every `call` and `send` that the file writes.
    pub calls: Vec<CallPlan>,
}

#[derive(Debug)]
pub(super) struct ServicePlan {
    pub origin: Origin,
    /// The places in [`Plan::calls`] of all that its scripts have.
    pub calls: Range<usize>,
    pub blocking: bool,
    pub dedupe: bool,
    pub redeliveries: u64,
    /// The first stands for the service itself.
    pub endpoints: Vec<EndpointPlan>,
}

/// The steps of a service, an endpoint or a crowd.
#[derive(Debug)]
pub(super) struct Script {
    /// The service or the crowd.
    pub origin: Origin,
    /// What a call names it by.
    pub name: String,
    pub steps: Vec<Step>,
    /// The places of the script's calls in [`Plan::calls`].
    pub calls: Range<usize>,
}

#[derive(Debug)]
pub(super) struct EndpointPlan {
    pub service: Delay,
    /// The place of the endpoint's script in [`Plan::scripts`].
    pub script: usize,
    pub errors: Chance,
}

#[derive(Debug)]
pub(super) struct CallPlan {
    /// The target as the file names it.
    pub label: Arc<str>,
    pub service: usize,
    pub endpoint: usize,
    pub kind: CallKind,
    pub route: Route,
    pub config: CallConfig,
    /// The table that holds its `call` or `send` key.
    pub at: KeyPath,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum CallKind {
    Request,
    /// The call has `on_miss`.
    Lookup,
    Message,
}

impl CallKind {
    /// The key that names its target.
    pub fn key(self) -> &'static str {
        match self {
            Self::Request | Self::Lookup => "call",
            Self::Message => "send",
        }
    }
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
    Lookup {
        call: usize,
        /// The cache's chance of a hit while it is full.
        hits: Chance,
        on_miss: Vec<Step>,
    },
    Send(usize),
    Work(Delay),
    Wait(Delay),
    Sequence(Vec<Step>),
    All {
        steps: Vec<Step>,
        need: usize,
    },
    OneOf {
        steps: Vec<Step>,
        weights: Vec<f64>,
    },
    Repeat {
        step: Box<Step>,
        count: CountRange,
        parallel: u64,
    },
    Fallback {
        step: Box<Step>,
        fallback: Vec<Step>,
    },
}

impl Plan {
    /// The endpoint that a call goes to.
    pub fn target(&self, call: &CallPlan) -> &EndpointPlan {
        &self.services[call.service].endpoints[call.endpoint]
    }
}

impl Step {
    /// A step that is always taken, and must succeed.
    pub fn plain(action: Action) -> Self {
        Self {
            action,
            chance: Chance::CERTAIN,
            is_optional: false,
        }
    }

    pub fn makes_calls(&self) -> bool {
        match &self.action {
            _ if self.chance.is_zero() => false,
            Action::Call(_) | Action::FanOut { .. } | Action::Lookup { .. } | Action::Send(_) => {
                true
            }
            Action::Sequence(steps) | Action::All { steps, .. } | Action::OneOf { steps, .. } => {
                steps.iter().any(Self::makes_calls)
            }
            Action::Repeat { step, count, .. } => count.high > 0 && step.makes_calls(),
            Action::Fallback { step, .. } => step.makes_calls(),
            Action::Work(_) | Action::Wait(_) => false,
        }
    }
}
