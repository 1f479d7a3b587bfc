//! The summary's faults, and how long each took to wear off.

use super::cells::{MOST_ROWS, note_left_out};
use crate::report::human::Span;
use crate::report::style::{BAD, DIM, NAME, PLAIN, STRONG};
use crate::report::table::{Cell, Table};
use crate::report::{FaultTime, Recovery, Report};

/// `None` if the recovery from no fault could be judged.
pub(super) fn table(report: &Report) -> Option<Table> {
    let mut judged = Vec::from_iter(&report.faults);
    judged.retain(|fault| fault.metric().is_some());
    // What never wore off must not be left out.
    if judged.len() > MOST_ROWS {
        judged.sort_by_key(|it| it.recovery != Some(Recovery::Never));
    }
    let mut table = Table::new(2);
    let headings = ["", "at", "for", "recovery"].map(|it| Cell::new(it, DIM));
    table.row([Cell::new("Faults", STRONG)].into_iter().chain(headings));
    for fault in judged.iter().take(MOST_ROWS) {
        let [at, lasts] =
            [fault.at, fault.lasts].map(|it| Cell::new(Span::from_seconds(it), PLAIN));
        table.row([
            Cell::new(format_args!("  faults.{}", fault.index?), NAME),
            Cell::new(format_args!("{} {}", fault.kind, fault.sides()), PLAIN),
            at,
            lasts,
            cell(report, fault),
        ]);
    }
    note_left_out(&mut table, judged.len());
    (!judged.is_empty()).then_some(table)
}

pub(in crate::report) fn cell(report: &Report, fault: &FaultTime) -> Cell {
    let longest = || {
        report
            .metric(&fault.metric()?)
            .filter(|_| fault.recovery == Some(Recovery::Recovered))
    };
    match fault.recovered_after.or_else(longest) {
        Some(time) => Cell::new(Span::from_seconds(time), PLAIN),
        None if fault.recovery == Some(Recovery::Never) => Cell::new("never recovered", BAD),
        None => Cell::new("-", DIM),
    }
}
