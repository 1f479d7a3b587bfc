//! "What happened": a run's faults in a few lines, and what they did to the actors that users ask.

use std::collections::BTreeMap;

use super::cells::note_left_out;
use super::faults::never_wore_off;
use crate::report::human::{Count, Quantity, Span};
use crate::report::outline::{Block, Picture};
use crate::report::style::{BAD, NAME, PLAIN, WARN};
use crate::report::table::{Cell, Table};
use crate::report::{ActorHistory, FaultTime, Point, Report};
use crate::value::Unit;

const MOST_FAULTS: usize = 5;

/// Faults count wherever they lie, so the heading says so if the other figures `cover_a_part` of the run.
pub(super) fn blocks(report: &Report, cover_a_part: bool) -> Vec<Block<'_>> {
    if report.faults.is_empty() {
        return Vec::new();
    }
    let heading = if cover_a_part {
        Block::heading_with("What happened", "over the whole run")
    } else {
        Block::heading("What happened")
    };
    let mut blocks = vec![heading, Block::List(by_fault(report))];
    let impacts = Vec::from_iter(
        report
            .front_actors()
            .filter_map(|(actor, history)| Impact::of(report, actor, history)),
    );
    // One actor may lose the most requests, and another keep its callers waiting the longest.
    let slowest = impacts.iter().max_by(|one, other| {
        one.slowest
            .unwrap_or(0.0)
            .total_cmp(&other.slowest.unwrap_or(0.0))
    });
    let failing = impacts
        .iter()
        .filter(|impact| failed(impact.since) > 0)
        .max_by_key(|impact| failed(impact.since));
    if let Some(worst) = failing.or(slowest) {
        blocks.push(Block::Text(worst.failures()));
        blocks.extend(slowest.and_then(Impact::delay).map(Block::Text));
        blocks.push(Block::Picture(Picture::Incident(report, worst.actor)));
    }
    blocks
}

/// A row for each fault of the scenario, however often it happened.
fn by_fault(report: &Report) -> Table {
    let mut faults = BTreeMap::<_, Vec<_>>::new();
    for fault in &report.faults {
        faults
            .entry((fault.index, &fault.nemesis, &fault.kind))
            .or_default()
            .push(fault);
    }
    let mut faults = Vec::from_iter(faults.into_values());
    let all = faults.len();
    faults.sort_by(|one, other| trouble(report, other).total_cmp(&trouble(report, one)));
    faults.truncate(MOST_FAULTS);
    faults.sort_by(|one, other| one[0].at.total_cmp(&other[0].at));

    let mut table = Table::new(3);
    for times in &faults {
        let since = if times.len() > 1 { "from" } else { "at" };
        table.row([
            Cell::new(
                format_args!("  {since} {}", Span::from_seconds(times[0].at)),
                NAME,
            ),
            Cell::new(description(report, times), PLAIN),
            recovery(report, times),
        ]);
    }
    note_left_out(&mut table, MOST_FAULTS, all);
    table
}

/// How many seconds the times of one fault lasted, with its recovery.
fn trouble(report: &Report, times: &[&FaultTime]) -> f64 {
    if times.iter().any(|fault| never_wore_off(fault)) {
        return f64::INFINITY;
    }
    times.iter().map(|fault| fault.lasts).sum::<f64>()
        + longest_recovery(report, times).unwrap_or(0.0)
}

fn longest_recovery(report: &Report, times: &[&FaultTime]) -> Option<f64> {
    times
        .iter()
        .find_map(|fault| report.metric(&fault.metric()?))
}

fn description(report: &Report, times: &[&FaultTime]) -> String {
    let first = times[0];
    let noun = match first.kind.as_str() {
        "slow" => "slowdown".to_owned(),
        "network" | "clock" => format!("{} fault", first.kind),
        _ => first.description(),
    };
    if times.len() == 1 {
        return format!(
            "{noun} of {}, for {}",
            first.sides(),
            Span::from_seconds(first.lasts)
        );
    }
    let has_others = times.iter().any(|fault| fault.target != first.target);
    let others = if has_others { " and others" } else { "" };
    let at_least = if report.unlisted_faults.is_some() {
        "at least "
    } else {
        ""
    };
    format!(
        "{noun} of {}{others}, {at_least}{} times",
        first.sides(),
        Count(times.len() as u64)
    )
}

fn recovery(report: &Report, times: &[&FaultTime]) -> Cell {
    let up_to = if times.len() > 1 { "up to " } else { "" };
    match longest_recovery(report, times) {
        _ if times.iter().any(|fault| never_wore_off(fault)) => Cell::new("never recovered", BAD),
        Some(0.0) => Cell::new("recovered at once", PLAIN),
        Some(time) => Cell::new(
            format_args!(
                "recovered {up_to}{} after its end",
                Span::from_seconds(time)
            ),
            PLAIN,
        ),
        None if times[0].at > report.elapsed => Cell::new("came after the last visit", WARN),
        None => Cell::new("", PLAIN),
    }
}

/// How the requests to one actor fared, from the first fault that could affect them.
struct Impact<'a> {
    actor: &'a str,
    /// When that fault began.
    from: f64,
    before: &'a [Point],
    since: &'a [Point],
    /// The latency of the slowest request that was answered since.
    slowest: Option<f64>,
}

impl<'a> Impact<'a> {
    /// `None` if no fault hit the actor or what it calls, or if no request to it ended afterward.
    fn of(report: &Report, actor: &'a str, history: &'a ActorHistory) -> Option<Self> {
        let reached = report.reached_from([actor]);
        let from = report
            .faults
            .iter()
            .find(|fault| reached.iter().any(|group| fault.hits(group)))?
            .at;
        let (before, since) = history.series.split_at(
            history
                .series
                .partition_point(|point| point.at + point.lasts <= from),
        );
        let slowest = history
            .slowest
            .iter()
            .find(|request| request.at + request.latency >= from);
        let slowest = slowest.map(|request| request.latency);
        (ended(since) > 0).then_some(Self {
            actor,
            from,
            before,
            since,
            slowest,
        })
    }

    fn failures(&self) -> String {
        let actor = self.actor;
        let from = Span::from_seconds(self.from);
        let Some(last) = self.since.iter().rfind(|point| point.failed > 0) else {
            return format!("From {from} on, no request to {actor} failed in the end.");
        };
        let share = |points| Quantity(failed(points) as f64 / ended(points) as f64, Unit::Share);
        let extent = match failed(self.before) {
            0 => format!("the last by {}", Span::from_seconds(last.at + last.lasts)),
            _ => format!("against {} before", share(self.before)),
        };
        format!(
            "From {from} on, {} of the requests to {actor} failed, {extent}.",
            share(self.since)
        )
    }

    fn delay(&self) -> Option<String> {
        Some(format!(
            "The slowest answer of {} took {}.",
            self.actor,
            Span::from_seconds(self.slowest?)
        ))
    }
}

fn failed(points: &[Point]) -> u64 {
    points.iter().map(|point| point.failed).sum()
}

fn ended(points: &[Point]) -> u64 {
    points.iter().map(|point| point.ok + point.failed).sum()
}
