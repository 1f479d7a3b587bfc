//! The table of each time that a fault happened.

use super::cells::note_left_out;
use crate::report::human::Span;
use crate::report::style::{BAD, DIM, NAME, PLAIN, STRONG};
use crate::report::table::{Cell, Table};
use crate::report::{FaultTime, Recovery, Report};

const MOST_FAULTS: usize = 100;

pub(super) fn never_wore_off(fault: &FaultTime) -> bool {
    fault.recovery == Some(Recovery::Never)
}

/// `None` if no fault happened.
pub(super) fn table(report: &Report) -> Option<Table> {
    let mut faults = Vec::from_iter(&report.faults);
    if faults.len() > MOST_FAULTS {
        faults.sort_by_key(|fault| !never_wore_off(fault));
    }
    let mut table = Table::new(2);
    let headings = ["", "at", "for", "recovery"].map(|heading| Cell::new(heading, DIM));
    table.row([Cell::new("Faults", STRONG)].into_iter().chain(headings));
    for fault in faults.iter().take(MOST_FAULTS) {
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
    note_left_out(&mut table, MOST_FAULTS, faults.len());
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
