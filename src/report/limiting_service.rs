//! The service that makes a run miss its thresholds, as just past a search's limit.

use std::collections::BTreeSet;
use std::fmt;

use super::human::Quantity;
use super::{Constraint, Report, Status};
use crate::value::Unit;

#[derive(Debug, Clone, PartialEq, serde::Serialize)]
pub(crate) struct LimitingService {
    pub service: String,
    pub state: Constraint,
    /// The busy share of its busiest replica.
    pub busy: f64,
}

impl LimitingService {
    /// The bottleneck among the services that the missed thresholds depend on. A scenario of games has no
    /// services, so it gets its busiest actor.
    pub fn of(report: &Report) -> Option<Self> {
        let (service, state) = if report.calls.is_empty() {
            let actors = report
                .actors
                .keys()
                .filter(|actor| report.busy_share(actor) > 0.0);
            let busiest = actors
                .max_by(|one, other| report.busy_share(one).total_cmp(&report.busy_share(other)))?;
            (busiest.clone(), Constraint::Busiest)
        } else {
            let bottleneck = match part_behind_missed_thresholds(report) {
                Some(part) => part.find_bottleneck()?,
                None => report.bottleneck.clone()?,
            };
            (bottleneck.service, bottleneck.state)
        };
        Some(Self {
            busy: report.busy_share(&service),
            service,
            state,
        })
    }
}

/// The report without the services that no missed threshold depends on. `None` if that leaves none out,
/// or if a missed threshold is not about one crowd or service.
fn part_behind_missed_thresholds(report: &Report) -> Option<Report> {
    let names = BTreeSet::from_iter(
        report
            .calls
            .values()
            .flat_map(|ends| [&*ends.from, &*ends.to]),
    );
    let owner = |metric: &str| {
        let in_window = metric
            .strip_prefix("windows.")
            .and_then(|rest| rest.split_once('.'));
        let metric = in_window.map_or(metric, |(_, metric)| metric);
        metric
            .rmatch_indices('.')
            .find_map(|(dot, _)| names.get(&metric[..dot]).copied())
    };
    let missed = report.thresholds_with(Status::Failed);
    let owners: Vec<_> = missed
        .map(|threshold| owner(&threshold.metric))
        .collect::<Option<_>>()?;
    let reached = report.reached_from(owners);
    if reached.is_empty() || report.services().all(|service| reached.contains(service)) {
        return None;
    }
    let mut part = report.clone();
    part.metrics
        .retain(|metric, _| owner(metric).is_some_and(|owner| reached.contains(owner)));
    // A service that other crowds share is still as busy as they make it.
    part.calls.retain(|_, ends| reached.contains(&*ends.from));
    Some(part)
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
            Constraint::Busiest => write!(f, "the busiest is {service}: {busy} busy"),
        }
    }
}
