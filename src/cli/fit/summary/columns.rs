//! Reads a summary with a column for each percentile, as Locust, JMeter and dashboards write it.

use std::iter::once;

use super::{Figure, PercentileTable, check_ranks};
use crate::cli::console;
use crate::cli::fit::bare_unit::UnitSources;
use crate::cli::fit::heading::{Statistic, is_count};
use crate::cli::fit::number::Notation;
use crate::cli::fit::ranks;
use crate::cli::fit::row::SheetRow;
use crate::cli::fit::selection::RowSelection;
use crate::cli::fit::sheet::Sheet;
use crate::cli::fit::totals::is_total;
use crate::scenario::ScenarioError;
use crate::value::{Rank, ValueError};

/// If a greater share of the requests than this failed, p99 may be the time of a timeout.
const MOST_FAILED: f64 = 0.01;

/// The statistic that a column holds, and its series.
fn statistic(sheet: &Sheet, column: usize) -> Option<(Statistic, String)> {
    let heading = sheet.heading(column)?;
    let Some(number) = ranks::number(heading) else {
        return Statistic::suggested_by(heading);
    };
    let whole = ranks::whole(sheet.headings.as_ref()?.cells().filter_map(ranks::number));
    Some((
        Statistic::Percentile(ranks::rank(number, whole)?),
        String::new(),
    ))
}

/// A column of the sheet's percentiles, if it has several and all are of one series.
pub(in crate::cli::fit) fn first_percentile_column(sheet: &Sheet) -> Option<usize> {
    let percentiles = Vec::from_iter(sheet.columns().filter_map(|column| {
        let (statistic, series) = statistic(sheet, column)?;
        statistic.is_usual_percentile().then_some((column, series))
    }));
    let ((first, series), others) = percentiles.split_first()?;
    (!others.is_empty() && others.iter().all(|(_, other)| other == series)).then_some(*first)
}

/// Reads all columns of the series that `chosen` belongs to. `None` if that holds no statistic.
pub(in crate::cli::fit) fn read_columns(
    selection: &RowSelection,
    chosen: usize,
    units: UnitSources,
) -> Result<Option<PercentileTable>, ScenarioError> {
    let sheet = selection.sheet;
    let columns = series_of(sheet, chosen);
    // The `min` of a lone `latency_min` may be minutes.
    if let [] | [(_, Statistic::Percentile(Rank::MIN))] = columns[..] {
        return Ok(None);
    }
    let ranks = columns
        .iter()
        .filter_map(|&(_, statistic)| match statistic {
            Statistic::Percentile(rank) => Some(rank),
            Statistic::Mean => None,
        });
    let subject = format!("the figures under `{}`", sheet.column_name(chosen));
    check_ranks(sheet, &subject, ranks)?;
    let indices = Vec::from_iter(columns.iter().map(|&(column, _)| column));
    let row = choose_row(selection, &indices)?;
    check_failures(selection, &row)?;

    let mut figures: Vec<Figure> = Vec::new();
    for (column, statistic) in columns {
        let notation = Notation::of(once(row.clone()), &indices, units.of(sheet, column));
        let time = sheet.parse(&row, column, |cell| notation.time(cell))?;
        if let Some(first) = figures.iter().find(|figure| figure.statistic == statistic) {
            let [first, again] = [first.column, column].map(|column| sheet.column_name(column));
            let cause = format!("the columns `{first}` and `{again}` hold the same figure");
            let help = "name each series, as in `read_p99` and `write_p99`";
            return Err(sheet.error(ValueError::new(cause, help)));
        }
        figures.push(Figure {
            statistic,
            time,
            row: row.clone(),
            column,
        });
    }
    // Locust does not round the minimum, which can then exceed the median.
    let least = figures.iter().map(|figure| figure.time).min();
    figures.retain(|figure| {
        figure.statistic != Statistic::Percentile(Rank::MIN) || Some(figure.time) == least
    });
    PercentileTable::new(sheet, &figures).map(Some)
}

/// The columns that are of one series with `chosen`, each with its statistic.
fn series_of(sheet: &Sheet, chosen: usize) -> Vec<(usize, Statistic)> {
    let Some((_, wanted)) = statistic(sheet, chosen) else {
        return Vec::new();
    };
    let columns = sheet.columns().filter_map(|column| {
        let (statistic, series) = statistic(sheet, column)?;
        (series == wanted).then_some((column, statistic))
    });
    // Locust has the median and the maximum twice. Its `50%` and `100%` are rounded as the other
    // percentiles are, and so stay in order with them.
    let (mut percents, mut others): (Vec<_>, Vec<_>) =
        columns.partition(|&(column, _)| sheet.column_name(column).ends_with('%'));
    others.retain(|other| percents.iter().all(|percent| percent.1 != other.1));
    percents.extend(others);
    percents
}

/// The only row, or else the only total. Percentiles of several rows cannot be combined.
fn choose_row(selection: &RowSelection, figures: &[usize]) -> Result<SheetRow, ScenarioError> {
    let mut rows = selection.rows();
    let first = rows.next().expect("a selection has a row");
    let Some(second) = rows.next() else {
        return Ok(first);
    };
    let mut totals = selection.rows().filter(|row| row.cells().any(is_total));
    if let (Some(total), None) = (totals.next(), totals.next()) {
        let label = total.cells().find(|cell| is_total(cell));
        let label = label.unwrap_or_default();
        console::tell(format_args!("reading the row `{label}`"));
        return Ok(total);
    }
    let cause =
        "each row has the percentiles of other requests, and percentiles cannot be combined";
    let advice = selection.advice_to_separate(&first, &second, figures);
    let help = format!(
        "{}, or export one row for all the requests",
        advice.as_deref().unwrap_or("keep one row")
    );
    Err(selection.sheet.error(ValueError::new(cause, help)))
}

/// Locust and JMeter count failed requests into their percentiles, and no reader can take them out.
fn check_failures(selection: &RowSelection, row: &SheetRow) -> Result<(), ScenarioError> {
    let sheet = selection.sheet;
    let Some((column, share)) = failed_share(sheet, row)? else {
        return Ok(());
    };
    let percent = share * 100.0;
    let finding = format!("{percent:.2}% of the requests in these percentiles failed");
    if share > MOST_FAILED && !selection.is_chosen_by(column) {
        let cell = row.text(column);
        let help = format!(
            "fit a log of single requests, whose failures can be left out; to count them in, add {}",
            selection.flag_for(column, cell)
        );
        return Err(sheet.error_at(row, cell, ValueError::new(finding, help)));
    }
    if share > 0.0 {
        console::warn(finding);
    }
    Ok(())
}

/// The column that tells of failures, and their share of the row's requests.
fn failed_share(sheet: &Sheet, row: &SheetRow) -> Result<Option<(usize, f64)>, ScenarioError> {
    let number = |column: usize| {
        let notation = Notation::of(once(row.clone()), &[column], None);
        sheet.parse(row, column, |cell| {
            notation.count(cell.trim_end_matches(['%', ' ', '\u{a0}', '\u{202f}']))
        })
    };
    if let Some(column) = sheet.column_named("Error %") {
        // A spreadsheet may write `0.05` for `5%`.
        let is_percent = row.text(column).ends_with('%') || number(column)? > 1.0;
        let whole = if is_percent { 100.0 } else { 1.0 };
        return Ok(Some((column, number(column)? / whole)));
    }
    let failures =
        (sheet.column_named("Failure Count")).or_else(|| sheet.column_named("Total Failure Count"));
    let requests = (sheet.columns()).find(|&column| sheet.heading(column).is_some_and(is_count));
    let Some((failures, requests)) = failures.zip(requests) else {
        return Ok(None);
    };
    let share = number(failures)? / number(requests)?.max(1.0);
    Ok(Some((failures, share)))
}
