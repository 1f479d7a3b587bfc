//! Reads a cumulative histogram, as Prometheus keeps one: how many requests took at most each time.

use super::bare_unit::UnitSources;
use super::heading::is_count;
use super::latencies::Latencies;
use super::number::Notation;
use super::row::SheetRow;
use super::selection::RowSelection;
use crate::cli::console;
use crate::scenario::ScenarioError;
use crate::value::{NEVER, Nanos, ValueError};

/// If a greater share of the requests than this lies beyond the last bound, p99 is unknown.
const MOST_UNBOUNDED: f64 = 0.01;
/// Rates do not tell how many requests there were, so they are scaled to this many.
const NOMINAL_COUNT: f64 = 1e6;

struct Bucket {
    row: SheetRow,
    /// [`NEVER`] for `+Inf`.
    bound: Nanos,
    /// The number of requests in this bucket and in all buckets below it.
    requests: f64,
}

/// `chosen` is the column that `--column` names, which may hold either the bounds or the counts.
pub(super) fn read(
    selection: &RowSelection,
    bound_column: usize,
    chosen: Option<usize>,
    units: UnitSources,
) -> Result<Latencies, ScenarioError> {
    let sheet = selection.sheet;
    let count_column = match chosen.filter(|&column| column != bound_column) {
        Some(column) => column,
        None => count_column(selection, bound_column)?,
    };
    let unit = units.of(sheet, bound_column);
    let bounds = Notation::of(selection.rows(), &[bound_column], unit);
    let counts = Notation::of(selection.rows(), &[count_column], None);
    let mut buckets = Vec::new();
    for row in selection.rows() {
        let bound = match row.text(bound_column).to_ascii_lowercase().as_str() {
            "+inf" | "inf" | "infinity" => NEVER,
            _ => sheet.parse(&row, bound_column, |cell| bounds.time(cell))?,
        };
        let requests = sheet.parse(&row, count_column, |cell| counts.count(cell))?;
        buckets.push(Bucket {
            row,
            bound,
            requests,
        });
    }
    // Prometheus sorts its labels as text, which puts `10` before `2.5`.
    buckets.sort_by_key(|bucket| bucket.bound);
    check_order(selection, &buckets, bound_column, count_column)?;

    let total = buckets.last().map_or(0.0, |bucket| bucket.requests);
    if total == 0.0 {
        let error = ValueError::new("the buckets hold no request", "export a time with traffic");
        return Err(sheet.error(error));
    }
    let is_rate = buckets.iter().any(|bucket| bucket.requests.fract() != 0.0);
    let scale = if is_rate { NOMINAL_COUNT / total } else { 1.0 };
    if let Some(unbounded) = buckets.pop_if(|bucket| bucket.bound == NEVER) {
        let share = 1.0 - buckets.last().map_or(0.0, |bucket| bucket.requests) / total;
        let percent = share * 100.0;
        let finding = format!("{percent:.2}% of the requests took longer than the last bound");
        if share > MOST_UNBOUNDED + f64::EPSILON {
            let help = "their times are unknown; measure again with higher buckets";
            let error = ValueError::new(finding, help);
            return Err(sheet.error_at(&unbounded.row, unbounded.row.text(bound_column), error));
        }
        if share > 0.0 {
            console::warn(format_args!("{finding}, and count as that long"));
        }
    }
    let scaled = |requests: f64| (requests * scale).round() as u64;
    let bounds = (buckets.iter()).map(|bucket| (bucket.bound, scaled(bucket.requests)));
    Ok(Latencies::of_buckets(bounds, scaled(total)))
}

fn count_column(selection: &RowSelection, bound_column: usize) -> Result<usize, ScenarioError> {
    let sheet = selection.sheet;
    let numeric = Vec::from_iter(sheet.columns().filter(|&column| {
        column != bound_column && sheet.has_numbers(column) && !selection.is_chosen_by(column)
    }));
    if let [only] = numeric[..] {
        return Ok(only);
    }
    let mut columns = numeric.into_iter();
    let named = columns.find(|&column| sheet.heading(column).is_some_and(is_count));
    named.or(sheet.column_named("value")).ok_or_else(|| {
        let cause = "`le` holds the bounds of buckets, but no one column holds their counts";
        sheet.error(ValueError::new(cause, "name the counts with `--column`"))
    })
}

/// Refuses the buckets of several histograms, and counts that are not cumulative.
fn check_order(
    selection: &RowSelection,
    buckets: &[Bucket],
    bound_column: usize,
    count_column: usize,
) -> Result<(), ScenarioError> {
    let sheet = selection.sheet;
    let mut pairs = buckets.array_windows();
    if let Some([first, again]) = pairs.find(|[low, high]| low.bound == high.bound) {
        let advice =
            selection.advice_to_separate(&first.row, &again.row, &[bound_column, count_column]);
        let help = advice.unwrap_or_else(|| "add them up, as `sum by (le)` does".to_owned());
        let cell = again.row.text(bound_column);
        let why = "is the bound of two buckets, so the file holds several histograms";
        return Err(sheet.error_at(&again.row, cell, ValueError::quoting(cell, why, help)));
    }
    let mut pairs = buckets.array_windows();
    if let Some([_, high]) = pairs.find(|[low, high]| high.requests < low.requests) {
        let cell = high.row.text(count_column);
        let why = "is less than the count of a lower bucket";
        let help = "each count beside `le` must include those of the lower buckets";
        return Err(sheet.error_at(&high.row, cell, ValueError::quoting(cell, why, help)));
    }
    Ok(())
}
