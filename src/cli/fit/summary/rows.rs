//! Reads a summary with a row for each percentile, such as `p50,10`.

use std::collections::BTreeMap;

use super::{Figure, PercentileTable};
use crate::cli::fit::bare_unit::UnitSources;
use crate::cli::fit::heading::{Statistic, is_count, is_rank};
use crate::cli::fit::number::{Notation, is_numeric};
use crate::cli::fit::row::SheetRow;
use crate::cli::fit::selection::RowSelection;
use crate::cli::fit::sheet::PREVIEW_ROWS;
use crate::cli::fit::{ranks, unit};
use crate::scenario::ScenarioError;
use crate::value::ValueError;

/// The column that says which percentile each row is, if there is one.
pub(in crate::cli::fit) fn label_column(
    selection: &RowSelection,
    time_column: usize,
) -> Option<usize> {
    let sheet = selection.sheet;
    let preview = Vec::from_iter(selection.rows().take(PREVIEW_ROWS));
    let has_percentiles = |column: usize| {
        let labels = Vec::from_iter(preview.iter().filter_map(|row| {
            let label = row.text(column);
            Some((label, Statistic::named_by(label)?.0))
        }));
        let is_usual = |&(_, statistic): &(&str, Statistic)| statistic.is_usual_percentile();
        let is_named = |label: &(&str, Statistic)| is_usual(label) && !label.0.ends_with('%');
        // Shares such as a processor's load look like percentiles, but real percentiles are listed
        // in order.
        let ranks = labels.iter().filter_map(|label| match label.1 {
            Statistic::Percentile(rank) if label.0.ends_with('%') => Some(rank),
            _ => None,
        });
        let is_rising = ranks.is_sorted_by(|low, high| low < high);
        labels.len() * 2 >= preview.len()
            && (labels.iter().any(is_named) || (labels.iter().any(is_usual) && is_rising))
    };
    // Whatever their heading and however they are marked, a summary's ranks are a telling series.
    let has_series = |column: usize| {
        let cells = || preview.iter().map(|row| row.text(column));
        let marked = cells().filter(|cell| !is_numeric(cell)).filter_map(|cell| {
            match Statistic::suggested_by(cell)?.0 {
                Statistic::Percentile(rank) => Some(rank),
                Statistic::Mean => None,
            }
        });
        let marked = Some(Vec::from_iter(marked)).filter(|ranks| ranks.is_sorted_by(|a, b| a < b));
        let mut series = marked.into_iter().chain(ranks::in_order(cells()));
        let is_time_or_count = |heading| unit::stated_in(heading).is_some() || is_count(heading);
        !sheet.heading(column).is_some_and(is_time_or_count)
            && series.any(|ranks| ranks.len() * 2 >= preview.len() && ranks::are_of_summary(&ranks))
    };
    let mut others = sheet.columns().filter(|&column| column != time_column);
    others.find(|&column| {
        sheet.heading(column).is_some_and(is_rank) || has_percentiles(column) || has_series(column)
    })
}

/// Rows with other labels, such as `count` or `stddev`, are passed over.
pub(in crate::cli::fit) fn read_rows(
    selection: &RowSelection,
    label_column: usize,
    time_column: usize,
    units: UnitSources,
) -> Result<PercentileTable, ScenarioError> {
    let sheet = selection.sheet;
    let labels = RankLabels::new(selection, label_column);
    let has_figure = |row: &SheetRow| labels.statistic(row) != Ok(None);
    let rows = || selection.rows().filter(has_figure);
    let mut notation = Notation::of(rows(), &[time_column], None);
    let column_unit = units.of(sheet, time_column);

    let mut figures = BTreeMap::<Statistic, Figure>::new();
    for row in rows() {
        let label = row.text(label_column);
        let statistic = labels.statistic(&row);
        let Some(statistic) = statistic.map_err(|error| sheet.error_at(&row, label, error))? else {
            continue;
        };
        if let Some(first) = figures.get(&statistic) {
            let advice =
                selection.advice_to_separate(&first.row, &row, &[label_column, time_column]);
            let help = advice.unwrap_or_else(|| "keep the rows of one of them".to_owned());
            let why = "repeats a figure, so the file holds several summaries";
            return Err(sheet.error_at(&row, label, ValueError::quoting(label, why, help)));
        }
        notation.unit = column_unit.or_else(|| unit::stated_in(label));
        let figure = Figure {
            statistic,
            time: sheet.parse(&row, time_column, |cell| notation.time(cell))?,
            row,
            column: time_column,
        };
        figures.insert(statistic, figure);
    }
    PercentileTable::new(sheet, &Vec::from_iter(figures.into_values()))
}

/// The column of labels, which are names such as `p99`, or bare numbers.
struct RankLabels {
    column: usize,
    /// The bare number that stands for the maximum: 1 among quantiles, and 100 among percents.
    whole: f64,
}

impl RankLabels {
    fn new(selection: &RowSelection, column: usize) -> Self {
        let numbers = selection
            .rows()
            .filter_map(|row| ranks::number(row.text(column)));
        Self {
            column,
            whole: ranks::whole(numbers),
        }
    }

    fn statistic(&self, row: &SheetRow) -> Result<Option<Statistic>, ValueError> {
        let label = row.text(self.column);
        if !is_numeric(label) {
            return Ok(Statistic::suggested_by(label).map(|(statistic, _)| statistic));
        }
        match ranks::number(label).and_then(|number| ranks::rank(number, self.whole)) {
            Some(rank) => Ok(Some(Statistic::Percentile(rank))),
            None => Err(ValueError::quoting(
                label,
                "is not a percentile",
                "write one like `p99.9`, `99.9` or `0.999`",
            )),
        }
    }
}
