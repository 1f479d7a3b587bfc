//! Reads a column of times, and refuses the rows that would be misread.

use super::number::{DecimalMark, Notation};
use super::sheet::{Sheet, SheetRow};
use super::unit;
use crate::cli::console;
use crate::report::human::Counted;
use crate::scenario::ScenarioError;
use crate::value::{Nanos, ValueError};

const HELP: &str = "give one latency to a line, or a column of them in a CSV file";

/// What spreadsheets call a row that sums up the others.
const SUMMARIES: [&str; 8] = [
    "total",
    "totals",
    "grand total",
    "subtotal",
    "sum",
    "average",
    "avg",
    "mean",
];

/// The times in a column: at least one. `unit` is that of `--unit`.
pub(super) fn times(
    sheet: &Sheet,
    column: usize,
    unit: Option<Nanos>,
) -> Result<Vec<Nanos>, ScenarioError> {
    if sheet.preview.is_empty()
        && let Some(row) = sheet.rows().next()
    {
        let first = row.filled().next().unwrap_or_default();
        let error = ValueError::quoting(first, "is not a latency, and no numbers follow it", HELP);
        return Err(sheet.error_at(&row, first, error));
    }
    let notation = Notation {
        mark: decimal_mark(sheet, column),
        unit: bare_unit(sheet.heading(column), unit),
    };
    let (mut times, mut empty, mut summaries, mut last) = (Vec::new(), 0, 0, None);
    for row in sheet.rows() {
        match cell(sheet, &row, column)? {
            "" => empty += 1,
            cell => {
                let time = notation.time(cell);
                times.push(time.map_err(|error| sheet.error_at(&row, cell, error))?);
            }
        }
        summaries += usize::from(summary_label(&row).is_some());
        last = Some(row);
    }
    if let Some(last) = last {
        check_last(sheet, &last, summaries)?;
    }
    if times.is_empty() {
        return Err(sheet.error(ValueError::new("there are no latencies", HELP)));
    }
    if empty > 0 {
        console::warn(format_args!("left out {}", Counted(empty, "empty cell")));
    }
    Ok(times)
}

fn bare_unit(heading: Option<&str>, given: Option<Nanos>) -> Option<Nanos> {
    let stated = heading.and_then(unit::stated_in);
    if given.zip(stated).is_some_and(|(a, b)| a != b) {
        console::warn("`--unit` overrides another unit in the column's heading");
    }
    given.or(stated)
}

/// The mark that the first telling cell shows. Without one, `1.234` has decimals, unless it stands
/// among whole numbers such as `987`, as it would if the point set off thousands.
fn decimal_mark(sheet: &Sheet, column: usize) -> Option<DecimalMark> {
    let mut is_open = false;
    for row in sheet.rows() {
        let cell = row.cell(column).unwrap_or_default();
        if let Some(mark) = DecimalMark::shown_by(cell) {
            return Some(mark);
        }
        is_open |= cell.contains(',') || cell.parse::<u64>().is_ok_and(|whole| whole > 0);
    }
    (!is_open).then_some(DecimalMark::Point)
}

/// A row's cell in `column`, unless a stray or missing delimiter may have shifted it.
fn cell<'a>(sheet: &Sheet, row: &'a SheetRow, column: usize) -> Result<&'a str, ScenarioError> {
    let width = sheet
        .headings
        .as_ref()
        .map_or(sheet.width, |it| it.cells().count());
    let (why, help) = match row.cell(column) {
        _ if row.cells().skip(width).any(|it| !it.is_empty()) => (
            "this row has more cells than there are columns",
            "put quotes around a cell that holds the delimiter",
        ),
        Some(cell) => return Ok(cell),
        None => (
            "this row ends before the column of latencies",
            "complete the row, or remove it",
        ),
    };
    Err(sheet.error_at(row, "", ValueError::new(why, help)))
}

fn summary_label(row: &SheetRow) -> Option<&str> {
    let label = row.filled().next()?.trim_end_matches(':');
    SUMMARIES
        .iter()
        .any(|it| label.eq_ignore_ascii_case(it))
        .then_some(label)
}

/// Refuses a last row that is a total, or that has swallowed the rows after it.
fn check_last(sheet: &Sheet, row: &SheetRow, summaries: usize) -> Result<(), ScenarioError> {
    // Many rows with such a label are measurements of something by that name.
    if let Some(label) = summary_label(row).filter(|_| summaries <= 3) {
        let error = ValueError::quoting(label, "seems to sum up the other rows", "remove this row");
        return Err(sheet.error_at(row, label, error));
    }
    let spans_lines = row.cells().any(|cell| cell.contains(['\r', '\n']));
    if spans_lines && sheet.text_from(row).matches('"').count() % 2 == 1 {
        let error = ValueError::new("a quote in this row is never closed", "close or remove it");
        return Err(sheet.error_at(row, "\"", error));
    }
    Ok(())
}
