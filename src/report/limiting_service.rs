//! The service that gives way just past a search's limit.

use std::fmt;

use super::human::Quantity;
use super::{Constraint, Report};
use crate::value::Unit;

/// What a search keeps of one run's bottleneck.
#[derive(Debug, Clone, PartialEq, serde::Serialize)]
pub(crate) struct LimitingService {
    pub service: String,
    pub state: Constraint,
    /// The busy share of its busiest replica.
    pub busy: f64,
}

impl LimitingService {
    pub fn of(report: &Report) -> Option<Self> {
        let bottleneck = report.bottleneck.as_ref()?;
        Some(Self {
            service: bottleneck.service.clone(),
            state: bottleneck.state,
            busy: report.busy_share(&bottleneck.service),
        })
    }
}

impl fmt::Display for LimitingService {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let service = &self.service;
        let busy = Quantity(self.busy, Unit::Share);
        match self.state {
            Constraint::Down => write!(f, "{service} is down"),
            Constraint::Unreachable => write!(f, "{service} is cut off"),
            Constraint::RateLimit => write!(f, "the rate limit of {service} rejects requests"),
            Constraint::Cores => write!(f, "{service} is out of cores: {busy} busy"),
            Constraint::Pool => write!(f, "a connection pool for {service} is too small"),
            Constraint::Saturated => write!(f, "{service} is saturated: {busy} busy"),
            Constraint::Backlogged => write!(f, "{service} backs up at times"),
            Constraint::Slow => write!(f, "{service} keeps its callers waiting"),
            Constraint::Busiest => write!(f, "{service} is the busiest service: {busy} busy"),
        }
    }
}
