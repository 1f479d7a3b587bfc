//! Reads a table in which each row is a request, or a latency with the number of its requests.

use std::collections::BTreeMap;

use super::bare_unit::UnitSources;
use super::latencies::Latencies;
use super::number::Notation;
use super::outcome::OutcomeColumns;
use super::selection::RowSelection;
use super::sheet;
use super::sums::SumFinder;
use super::tool::{self, K6_LATENCY};
use super::totals::SummaryLabels;
use super::weights::Weights;
use crate::cli::console;
use crate::report::distinct::distinct;
use crate::report::human::Counted;
use crate::scenario::ScenarioError;
use crate::value::{Nanos, ValueError};

/// The latencies of the requests that succeeded: at least one.
pub(super) fn read(
    mut selection: RowSelection,
    column: usize,
    weights: Weights,
    mut units: UnitSources,
) -> Result<Latencies, ScenarioError> {
    let sheet = selection.sheet;
    choose_metric(&mut selection, &mut units)?;
    let summaries = SummaryLabels::find(&selection, column);
    let measurements = || selection.rows().filter(|row| summaries.of(row).is_none());
    let notation = Notation::of(measurements(), &[column], units.of(sheet, column));
    let count_column = weights.column(&selection, column, &notation, measurements())?;
    let figures = [Some(column), count_column];
    let outcomes = OutcomeColumns::find(
        &selection,
        |other| figures.contains(&Some(other)),
        measurements(),
    );
    let count_notation =
        count_column.map(|column| (column, Notation::of(measurements(), &[column], None)));

    let mut counts = BTreeMap::<Nanos, u64>::new();
    let mut left_out = LeftOut::default();
    let mut sums = SumFinder::default();
    // A load tester writes no totals into its log.
    let may_have_totals =
        weights == Weights::Unstated && count_column.is_none() && tool::latencies(sheet).is_none();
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
        let time = notation.time(cell);
        if may_have_totals && let Ok(time) = time {
            sums.take(&row, time);
        }
        if let Some(column) = outcomes.failure_in(&selection, &row)? {
            left_out.failures = left_out.failures.saturating_add(count);
            left_out.failure_column = Some(column);
        } else if count > 0 {
            let time = time.map_err(|error| sheet.error_at(&row, cell, error))?;
            let total = counts.entry(time).or_default();
            *total = total.saturating_add(count);
        }
    }

    sums.check(sheet, column)?;
    if counts.is_empty() {
        let error = match left_out.failure_column {
            Some(column) => {
                let flag = selection.flag_for(column, &selection.values(column)[0]);
                let help = format!("to fit the times of failures, choose them, as in {flag}");
                ValueError::new("every request failed", help)
            }
            None => ValueError::new("there are no latencies", sheet::HELP),
        };
        return Err(sheet.error(error));
    }
    left_out.warn();
    Ok(Latencies::of_counts(counts))
}

#[derive(Default)]
struct LeftOut {
    /// The label of each row.
    summaries: Vec<String>,
    empty_cells: u64,
    failures: u64,
    /// A column that told of one.
    failure_column: Option<usize>,
}

impl LeftOut {
    fn warn(self) {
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
