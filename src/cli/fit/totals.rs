//! Tells the rows that sum up other rows, such as `Total` and `Max`.

use std::collections::BTreeMap;

use super::heading::{Statistic, words};
use super::row::SheetRow;
use super::selection::RowSelection;

/// A label such as `sum` or `count` on more rows than this is the name of an operation.
const MOST_REPEATS: usize = 3;
/// A longer cell is not a label. This limit skips most cells, which keeps large files quick.
const LONGEST_LABEL: usize = 40;

/// Whether a label can only mean a row for all the others together.
pub(super) fn is_total(label: &str) -> bool {
    let totals = ["total", "totals", "grand total", "subtotal", "aggregated"];
    let label = label.trim_end_matches(':');
    totals.iter().any(|total| label.eq_ignore_ascii_case(total))
}

/// Whether a label may mark a summary row, as `Max`, `p99` and `GET Total` do.
fn may_be_summary(label: &str) -> bool {
    if label.len() > LONGEST_LABEL || !label.starts_with(char::is_alphabetic) || label.contains('/')
    {
        return false;
    }
    let words = words(label);
    let summaries = [
        "all", "overall", "sum", "count", "sd", "std", "stdev", "stddev", "variance",
    ];
    match Statistic::named_by(label) {
        Some((statistic, series)) if series.is_empty() => {
            statistic.is_usual_percentile() || !label.contains(|c: char| c.is_ascii_digit())
        }
        _ => {
            words.iter().any(|word| is_total(word)) || summaries.contains(&words.concat().as_str())
        }
    }
}

/// The labels that mark a sheet's summary rows.
pub(super) struct SummaryLabels {
    /// The columns that may hold a label.
    columns: Vec<usize>,
    labels: BTreeMap<String, usize>,
}

impl SummaryLabels {
    pub fn find(selection: &RowSelection, time_column: usize) -> Self {
        let columns = Vec::from_iter(
            (selection.sheet.columns())
                .filter(|&column| column != time_column && !selection.is_chosen_by(column)),
        );
        let mut labels = BTreeMap::<String, usize>::new();
        let mut row_count = 0;
        for row in selection.rows().take_while(|_| !columns.is_empty()) {
            row_count += 1;
            if let Some(label) = Self::label_of(&columns, &row).filter(|cell| may_be_summary(cell))
            {
                *labels.entry(label.to_owned()).or_default() += 1;
            }
        }
        // A label on every row leaves no other rows to sum up.
        labels.retain(|label, &mut rows| {
            rows <= MOST_REPEATS || (is_total(label) && rows < row_count)
        });
        Self { columns, labels }
    }

    /// The row's label, if that marks it as a summary.
    pub fn of<'a>(&self, row: &'a SheetRow) -> Option<&'a str> {
        Self::label_of(&self.columns, row).filter(|label| self.labels.contains_key(*label))
    }

    /// A row's label is its first word. Dates and numbers may come before it.
    fn label_of<'a>(columns: &[usize], row: &'a SheetRow) -> Option<&'a str> {
        let mut cells = columns.iter().map(|&column| row.text(column));
        cells.find(|cell| cell.starts_with(char::is_alphabetic))
    }
}
