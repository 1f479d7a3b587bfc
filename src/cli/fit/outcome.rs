//! Tells the requests that failed, whose times say nothing of how long the work takes.

use super::heading::OutcomeKind;
use super::row::SheetRow;
use super::selection::RowSelection;
use crate::scenario::ScenarioError;
use crate::value::ValueError;

/// A column with more values than this tells something other than how requests ended.
const MOST_OUTCOMES: usize = 20;

impl OutcomeKind {
    /// What a column's values show it to be, whatever its heading. Numbers that look like HTTP's
    /// are passed over if another column `is_named` for the outcome.
    fn shown_by(values: &[String], is_named: bool) -> Option<Self> {
        let is_word = |value: &String| {
            value.starts_with(char::is_alphabetic) && Self::Status.has_failed(value).is_some()
        };
        let statuses = Vec::from_iter(values.iter().map(|value| Self::Status.has_failed(value)));
        if values.len() > MOST_OUTCOMES {
            None
        } else if values.iter().any(is_word) {
            Some(Self::Status)
        } else {
            let is_like_http = values.iter().any(|value| value == "200")
                && statuses.contains(&Some(true))
                && !statuses.contains(&None);
            (is_like_http && !is_named).then_some(Self::PerhapsStatus)
        }
    }

    /// `None` if the cell does not tell. A status of 0 is success in gRPC, and no answer in k6.
    fn has_failed(self, cell: &str) -> Option<bool> {
        match (self, cell.to_ascii_lowercase().as_str()) {
            (Self::Error, "" | "-" | "0" | "false" | "no" | "none" | "null") => Some(false),
            (Self::Error, _) => Some(true),
            (Self::Success, "true" | "yes" | "1") | (_, "ok" | "success") => Some(false),
            (Self::Success, "false" | "no" | "0")
            | (_, "ko" | "error" | "fail" | "failed" | "failure" | "timeout") => Some(true),
            (Self::PerhapsStatus, "200") => Some(false),
            (Self::Success | Self::PerhapsStatus, _) => None,
            (Self::Status, status) => match status.parse::<f64>().ok()? {
                100.0..400.0 => Some(false),
                400.0..600.0 => Some(true),
                _ => None,
            },
        }
    }
}

/// A column that tells which requests failed.
struct OutcomeColumn {
    column: usize,
    kind: OutcomeKind,
    /// Whether a value that does not tell is refused, where no other column shows a failure.
    must_tell: bool,
}

/// All the columns that tell which requests failed.
pub(super) struct OutcomeColumns {
    /// The outcome columns that `--where` names.
    chosen: Vec<OutcomeColumn>,
    others: Vec<OutcomeColumn>,
}

impl OutcomeColumns {
    pub fn find(
        selection: &RowSelection,
        is_figure: impl Fn(usize) -> bool,
        rows: impl Iterator<Item = SheetRow>,
    ) -> Self {
        let sheet = selection.sheet;
        let mut found = Vec::new();
        let named = |column| sheet.heading(column).and_then(OutcomeKind::of);
        let columns = Vec::from_iter(sheet.columns().filter(|&column| !is_figure(column)));
        let has_named = columns.iter().any(|&column| named(column).is_some());
        for (column, values) in columns.iter().zip(first_values(&columns, rows)) {
            let Some(kind) = named(*column).or_else(|| OutcomeKind::shown_by(&values, has_named))
            else {
                continue;
            };
            // A column that has one unknown value throughout sets no request apart from another.
            if !matches!(&values[..], [only] if kind.has_failed(only).is_none()) {
                let must_tell = named(*column).is_some() || !has_named;
                found.push(OutcomeColumn {
                    column: *column,
                    kind,
                    must_tell,
                });
            }
        }
        // A load tester may expect a 404, so its own verdict overrules the rest.
        let is_verdict = |found: &OutcomeColumn| found.kind == OutcomeKind::Success;
        let has_verdict = found.iter().any(is_verdict);
        let (chosen, mut others): (Vec<_>, Vec<_>) =
            (found.into_iter()).partition(|found| selection.is_chosen_by(found.column));
        others.retain(|found| !has_verdict || is_verdict(found));
        Self { chosen, others }
    }

    /// The column which shows that the row's request failed, unless `--where` asks for that failure.
    pub fn failure_in(
        &self,
        selection: &RowSelection,
        row: &SheetRow,
    ) -> Result<Option<usize>, ScenarioError> {
        let verdict = |found: &OutcomeColumn| found.kind.has_failed(row.text(found.column));
        if self.chosen.iter().any(|found| verdict(found) == Some(true)) {
            return Ok(None);
        }
        let mut others = self.others.iter();
        if let Some(found) = others.clone().find(|found| verdict(found) == Some(true)) {
            return Ok(Some(found.column));
        }
        let Some(unclear) = others.find(|found| found.must_tell && verdict(found).is_none()) else {
            return Ok(None);
        };
        let cell = row.text(unclear.column);
        let name = selection.sheet.column_name(unclear.column);
        let cause = format!("`{cell}` in the column `{name}` may be a success or a failure");
        let help = format!(
            "give `--where {name}=VALUE` for each value to keep; it has {}",
            selection.list_values(unclear.column)
        );
        Err((selection.sheet).error_at(row, cell, ValueError::new(cause, help)))
    }
}

/// Lists the distinct values of each column, up to one more than [`MOST_OUTCOMES`].
fn first_values(columns: &[usize], rows: impl Iterator<Item = SheetRow>) -> Vec<Vec<String>> {
    let mut all = vec![Vec::<String>::new(); columns.len()];
    for row in rows {
        for (&column, values) in columns.iter().zip(&mut all) {
            let cell = row.text(column);
            if values.len() <= MOST_OUTCOMES && !values.iter().any(|value| value == cell) {
                values.push(cell.to_owned());
            }
        }
        if all.iter().all(|values| values.len() > MOST_OUTCOMES) {
            break;
        }
    }
    all
}
