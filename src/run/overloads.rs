//! Tells of the actors whose figures describe no load that they could bear for long.

use std::cmp::Reverse;

use super::demand::Demand;
use crate::engine::{Backlog, Stats};
use crate::report::human::{Count, Quantity};
use crate::report::{Warning, WarningKind};
use crate::scenario::Scenario;
use crate::value::{Unit, seconds};

/// An overload spreads to the callers that wait for it, so only the worst few actors are named.
const MOST_ACTORS: usize = 3;
/// Fewer requests after the load's end than this are stragglers.
const FEWEST_LATE: u64 = 10;

/// Warnings of the first kind that applies to any actor. The later kinds would only be its effects.
pub(super) fn overloads(scenario: &Scenario, stats: &Stats) -> Vec<Warning> {
    let mut actors = Vec::from_iter(&stats.backlogs);
    actors.sort_by_key(|(_, backlog)| Reverse(backlog.waiting + backlog.shed));
    let demand = Demand::new(scenario, stats);
    let find = |judge: &dyn Fn(&str, &Backlog) -> Option<Warning>| {
        let warnings = actors
            .iter()
            .filter_map(|(actor, backlog)| judge(actor, backlog));
        let warnings = Vec::from_iter(warnings.take(MOST_ACTORS));
        (!warnings.is_empty()).then_some(warnings)
    };
    find(&growing_queue)
        .or_else(|| find(&|actor, backlog| excess_work(actor, backlog, &demand)))
        .or_else(|| find(&|actor, backlog| excess_rate(actor, backlog, scenario)))
        .or_else(|| find(&late_work))
        .unwrap_or_default()
}

fn growing_queue(actor: &str, backlog: &Backlog) -> Option<Warning> {
    backlog.is_growing().then(|| {
        let problem = format!(
            "its queue was still growing when the load ended, with {} requests waiting. It gets more \
             than it can serve, so its latency depends on how long the run is",
            Count(backlog.waiting)
        );
        Warning::about(WarningKind::QueueGrowing, actor, problem)
    })
}

fn excess_work(actor: &str, backlog: &Backlog, demand: &Demand) -> Option<Warning> {
    let problem = format!(
        "it was offered {} of the work that its {} can do while the load lasts. The rest was \
         turned away, or left for afterward",
        Quantity(demand.excessive(actor, backlog)?, Unit::Share),
        if backlog.cpu_demand() > backlog.demand() {
            "cores"
        } else {
            "workers"
        },
    );
    Some(Warning::about(WarningKind::Overloaded, actor, problem))
}

/// A short run may live off the tokens that a bucket starts with.
fn excess_rate(actor: &str, backlog: &Backlog, scenario: &Scenario) -> Option<Warning> {
    let mut groups = scenario.topology().actors.iter();
    let group =
        groups.find(|group| group.config.rate_limit.is_some() && group.origin.name == actor)?;
    let allowed = group.config.rate_limit?.0.rate.per_second()
        * group.replicas as f64
        * seconds(backlog.span);
    let offered = (backlog.served + backlog.shed).saturating_sub(backlog.arrived_later) as f64;
    (offered > allowed + group.replicas as f64 && allowed > 0.0).then(|| {
        let problem = format!(
            "it was offered {} of what its rate limit lets through for long",
            Quantity(offered / allowed, Unit::Share)
        );
        Warning::about(WarningKind::Overloaded, actor, problem)
    })
}

fn late_work(actor: &str, backlog: &Backlog) -> Option<Warning> {
    let late = backlog.arrived_later;
    let in_time = backlog.arrived_in_time;
    (late > in_time && late >= FEWEST_LATE).then(|| {
        let problem = format!(
            "{} of its {} requests came after the load had ended, and its rates leave those out. \
             Make the load last longer than a visit, and set `measure_from`",
            Count(late),
            Count(late + in_time)
        );
        Warning::about(WarningKind::AfterLoad, actor, problem)
    })
}
