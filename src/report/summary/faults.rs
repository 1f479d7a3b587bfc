//! A run's faults: the incident in a few lines, and a table of each time that one happened.

use std::collections::BTreeMap;

use super::cells::note_left_out;
use crate::report::human::{Count, Quantity, Span};
use crate::report::outline::{Block, Picture};
use crate::report::style::{BAD, DIM, NAME, PLAIN, STRONG};
use crate::report::table::{Cell, Table};
use crate::report::{ActorHistory, FaultTime, Recovery, Report};
use crate::value::Unit;

const FAULTS_IN_INCIDENT: usize = 5;
const FAULTS_IN_TABLE: usize = 100;

/// Says which faults happened and when, and what they did to the actor that they hit hardest.
pub(super) fn incident(report: &Report) -> Vec<Block<'_>> {
    let Some(first) = report.faults.first() else {
        return Vec::new();
    };
    let mut blocks = vec![
        Block::heading("What happened"),
        Block::List(by_fault(report)),
    ];
    let impacts = report
        .front_actors()
        .map(|(actor, history)| Impact::of(actor, history, first.at));
    let worst = impacts
        .filter(|impact| impact.ended > 0)
        .max_by(|one, other| {
            one.failed.cmp(&other.failed).then(
                one.slowest
                    .unwrap_or(0.0)
                    .total_cmp(&other.slowest.unwrap_or(0.0)),
            )
        });
    if let Some(impact) = worst {
        blocks.extend(impact.sentences(first.at).into_iter().map(Block::Text));
        blocks.push(Block::Picture(Picture::Incident(report, impact.actor)));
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
    faults.sort_by(|one, other| one[0].at.total_cmp(&other[0].at));
    // What never wore off must not be left out.
    if faults.len() > FAULTS_IN_INCIDENT {
        faults.sort_by_key(|times| !times.iter().any(|fault| never_wore_off(fault)));
    }
    let mut table = Table::new(3);
    for times in faults.iter().take(FAULTS_IN_INCIDENT) {
        let first = times[0];
        let at = Span::from_seconds(first.at);
        let (when, what) = match times.len() {
            1 => (
                format!("  at {at}"),
                format!(
                    "{} of {}, for {}",
                    noun(first),
                    first.sides(),
                    Span::from_seconds(first.lasts)
                ),
            ),
            count => {
                let has_others = times.iter().any(|fault| fault.target != first.target);
                let others = if has_others { " and others" } else { "" };
                let at_least = if report.unlisted_faults.is_some() {
                    "at least "
                } else {
                    ""
                };
                (
                    format!("  from {at}"),
                    format!(
                        "{} of {}{others}, {at_least}{} times",
                        noun(first),
                        first.sides(),
                        Count(count as u64)
                    ),
                )
            }
        };
        let longest = times
            .iter()
            .find_map(|fault| report.metric(&fault.metric()?));
        let recovery = match longest {
            _ if times.iter().any(|fault| never_wore_off(fault)) => {
                Cell::new("never recovered", BAD)
            }
            Some(0.0) => Cell::new("recovered at once", PLAIN),
            Some(time) => {
                let up_to = if times.len() > 1 { "up to " } else { "" };
                Cell::new(
                    format_args!(
                        "recovered {up_to}{} after its end",
                        Span::from_seconds(time)
                    ),
                    PLAIN,
                )
            }
            None => Cell::new("", PLAIN),
        };
        table.row([Cell::new(when, NAME), Cell::new(what, PLAIN), recovery]);
    }
    note_left_out(&mut table, FAULTS_IN_INCIDENT, faults.len());
    table
}

fn never_wore_off(fault: &FaultTime) -> bool {
    fault.recovery == Some(Recovery::Never)
}

/// A fault's kind, as a word that `of TARGET` can follow.
fn noun(fault: &FaultTime) -> String {
    match fault.kind.as_str() {
        "slow" => "slowdown".to_owned(),
        "network" | "clock" => format!("{} fault", fault.kind),
        _ => fault.description(),
    }
}

/// How the requests to one actor fared from the first fault on.
struct Impact<'a> {
    actor: &'a str,
    ended: u64,
    failed: u64,
    /// The end of the last interval in which a request failed.
    last_failure: Option<f64>,
    /// The latency of the slowest request that was answered.
    slowest: Option<f64>,
}

impl<'a> Impact<'a> {
    fn of(actor: &'a str, history: &ActorHistory, from: f64) -> Self {
        let points = &history.series[history
            .series
            .partition_point(|point| point.at + point.lasts <= from)..];
        let slowest = history
            .slowest
            .iter()
            .find(|request| request.at + request.latency >= from);
        Self {
            actor,
            ended: points.iter().map(|point| point.ok + point.failed).sum(),
            failed: points.iter().map(|point| point.failed).sum(),
            last_failure: points
                .iter()
                .rfind(|point| point.failed > 0)
                .map(|point| point.at + point.lasts),
            slowest: slowest.map(|request| request.latency),
        }
    }

    fn sentences(&self, from: f64) -> Vec<String> {
        let actor = self.actor;
        let from = Span::from_seconds(from);
        let mut sentences = vec![match self.last_failure.map(Span::from_seconds) {
            None => format!("From {from} on, no request to {actor} failed."),
            Some(last) => {
                let share = Quantity(self.failed as f64 / self.ended as f64, Unit::Share);
                format!(
                    "From {from} on, {share} of the requests to {actor} failed, the last by {last}."
                )
            }
        }];
        sentences
            .extend(self.slowest.map(|latency| {
                format!("The slowest answer took {}.", Span::from_seconds(latency))
            }));
        sentences
    }
}

/// Each time that a fault happened. `None` if none did.
pub(super) fn table(report: &Report) -> Option<Table> {
    let mut faults = Vec::from_iter(&report.faults);
    if faults.len() > FAULTS_IN_TABLE {
        faults.sort_by_key(|fault| !never_wore_off(fault));
    }
    let mut table = Table::new(2);
    let headings = ["", "at", "for", "recovery"].map(|heading| Cell::new(heading, DIM));
    table.row([Cell::new("Faults", STRONG)].into_iter().chain(headings));
    for fault in faults.iter().take(FAULTS_IN_TABLE) {
        let source = fault
            .index
            .map(|index| format!("faults.{index}"))
            .or_else(|| fault.nemesis.clone());
        table.row([
            Cell::new(format_args!("  {}", source.unwrap_or_default()), NAME),
            Cell::new(format_args!("{} {}", fault.kind, fault.sides()), PLAIN),
            Cell::new(Span::from_seconds(fault.at), PLAIN),
            Cell::new(Span::from_seconds(fault.lasts), PLAIN),
            recovery(report, fault),
        ]);
    }
    note_left_out(&mut table, FAULTS_IN_TABLE, faults.len());
    (!faults.is_empty()).then_some(table)
}

fn recovery(report: &Report, fault: &FaultTime) -> Cell {
    if never_wore_off(fault) {
        return Cell::new("never recovered", BAD);
    }
    match fault
        .recovered_after
        .or_else(|| report.metric(&fault.metric()?))
    {
        Some(time) => Cell::new(Span::from_seconds(time), PLAIN),
        None => Cell::new("-", DIM),
    }
}
