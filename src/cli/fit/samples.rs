//! Reads a table in which each row is a request, or a latency with the number of its requests.

use std::collections::BTreeMap;

use super::bare_unit::UnitSources;
use super::heading::{is_count, is_outcome, words};
use super::latencies::Latencies;
use super::number::Notation;
use super::outcome::OutcomeColumn;
use super::row::SheetRow;
use super::selection::RowSelection;
use super::sheet;
use super::tool::{self, K6_LATENCY};
use super::totals::SummaryLabels;
use crate::cli::console;
use crate::report::distinct::distinct;
use crate::report::human::Counted;
use crate::scenario::ScenarioError;
use crate::value::{Nanos, ValueError};

/// With this many rows, counts that rise by one from each to the next are no coincidence.
const FEWEST_NUMBERED_ROWS: usize = 5;

/// The latencies of the requests that succeeded: at least one.
pub(super) fn read(
    mut selection: RowSelection,
    column: usize,
    mut units: UnitSources,
) -> Result<Latencies, ScenarioError> {
    let sheet = selection.sheet;
    choose_metric(&mut selection, &mut units)?;
    let summaries = SummaryLabels::find(&selection, column);
    let measurements = || selection.rows().filter(|row| summaries.of(row).is_none());
    let outcomes = OutcomeColumn::find(&selection, column);
    let count_column = count_column(&selection, column, measurements)?;
    let notation = Notation::of(measurements(), &[column], units.of(sheet, column));
    let count_notation =
        count_column.map(|column| (column, Notation::of(measurements(), &[column], None)));

    let mut counts = BTreeMap::<Nanos, u64>::new();
    let mut left_out = LeftOut::default();
    for row in selection.rows() {
        if let Some(label) = summaries.of(&row) {
            left_out.summaries.push(format!("`{label}`"));
            continue;
        }
        let cell = sheet.required_cell(&row, column)?;
        if cell.is_empty() {
            left_out.empty_cells += 1;
            continue;
        }
        let count = match &count_notation {
            Some((column, notation)) => {
                sheet.parse(&row, *column, |cell| notation.whole_count(cell))?
            }
            None => 1,
        };
        if let Some(outcomes) = &outcomes
            && outcomes.has_failed(&selection, &row)?
        {
            left_out.failures = left_out.failures.saturating_add(count);
        } else if count > 0 {
            let time = sheet.parse(&row, column, |cell| notation.time(cell))?;
            let total = counts.entry(time).or_default();
            *total = total.saturating_add(count);
        }
    }

    if counts.is_empty() {
        let error = match outcomes.filter(|_| left_out.failures > 0) {
            Some(OutcomeColumn { column, .. }) => {
                let flag = selection.flag_for(column, &selection.values(column)[0]);
                let help = format!("to fit the times of failures, choose them, as in {flag}");
                ValueError::new("every request failed", help)
            }
            None => ValueError::new("there are no latencies", sheet::HELP),
        };
        return Err(sheet.error(error));
    }
    left_out.tell();
    Ok(Latencies::of_counts(counts))
}

#[derive(Default)]
struct LeftOut {
    /// The label of each row.
    summaries: Vec<String>,
    empty_cells: u64,
    failures: u64,
}

impl LeftOut {
    fn tell(self) {
        if !self.summaries.is_empty() {
            let rows = Counted(self.summaries.len() as u64, "summary row");
            let labels = distinct(self.summaries.into_iter()).join(", ");
            console::warn(format_args!("left out {rows}: {labels}"));
        }
        for (count, noun) in [
            (self.empty_cells, "empty cell"),
            (self.failures, "failed request"),
        ] {
            if count > 0 {
                console::warn(format_args!("left out {}", Counted(count, noun)));
            }
        }
    }
}

/// Keeps the rows of one metric, where a file lists several in turn, as k6's does.
fn choose_metric(
    selection: &mut RowSelection,
    units: &mut UnitSources,
) -> Result<(), ScenarioError> {
    let sheet = selection.sheet;
    let Some(column) = (sheet.column_named("metric_name")).or_else(|| sheet.column_named("metric"))
    else {
        return Ok(());
    };
    if !selection.is_chosen_by(column) {
        if selection.rows().any(|row| row.text(column) == K6_LATENCY) {
            selection.allow(column, K6_LATENCY);
            console::tell(format_args!("reading the rows of `{K6_LATENCY}`"));
        } else if selection.values(column).len() > 1 {
            let cause = format!(
                "the rows hold several metrics: {}",
                selection.list_values(column)
            );
            let name = sheet.column_name(column);
            let help = format!("choose the latencies with `--where {name}=NAME`");
            return Err(sheet.error(ValueError::new(cause, help)));
        }
    }
    let metrics = selection.values(column);
    if !metrics.iter().all(|metric| tool::is_k6_time(metric)) {
        units.of_tool = None;
    }
    Ok(())
}

/// The column that says how many requests had each latency. Refuses one that may count something
/// else, such as the items in a reply.
fn count_column<Rows: Iterator<Item = SheetRow>>(
    selection: &RowSelection,
    time_column: usize,
    rows: impl Fn() -> Rows,
) -> Result<Option<usize>, ScenarioError> {
    let sheet = selection.sheet;
    let others = || {
        (sheet.columns()).filter(|&column| column != time_column && !selection.is_chosen_by(column))
    };
    let Some(column) = others().find(|&column| sheet.heading(column).is_some_and(is_count)) else {
        return Ok(None);
    };
    let name = sheet.column_name(column);
    let is_other_figure = |other| {
        other != column && sheet.has_numbers(other) && !sheet.heading(other).is_some_and(is_outcome)
    };
    let counts = || rows().map(|row| row.text(column).parse::<i128>().ok());
    let mut steps = counts().zip(counts().skip(1));
    let is_row_number = rows().nth(FEWEST_NUMBERED_ROWS - 1).is_some()
        && steps.all(|pair| matches!(pair, (Some(a), Some(b)) if a.checked_add(1) == Some(b)));
    let is_running_sum = (words(&name).iter()).any(|word| word == "cumulative" || word == "total");
    let help = if is_running_sum {
        "head it `count` if it does; if it counts the requests up to each latency, head the latencies `le`"
    } else if is_row_number || others().any(is_other_figure) {
        "if it does, keep only the latencies and their counts, the commonest first; if not, rename it"
    } else {
        return Ok(Some(column));
    };
    let cause =
        format!("the column `{name}` may or may not say how many requests had each latency");
    Err(sheet.error(ValueError::new(cause, help)))
}
