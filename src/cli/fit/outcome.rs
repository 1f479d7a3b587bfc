//! Tells the requests that failed, whose times say nothing of how long the work takes.

use super::heading::OutcomeKind;
use super::row::SheetRow;
use super::selection::RowSelection;
use crate::scenario::ScenarioError;
use crate::value::ValueError;

impl OutcomeKind {
    /// `None` if the cell does not tell. A status of 0 is success in gRPC, and no answer in k6.
    fn has_failed(self, cell: &str) -> Option<bool> {
        match (self, cell.to_ascii_lowercase().as_str()) {
            (Self::Error, "" | "-" | "0" | "false" | "no" | "none" | "null") => Some(false),
            (Self::Error, _) => Some(true),
            (Self::Success, "true" | "yes" | "1") | (_, "ok" | "success") => Some(false),
            (Self::Success, "false" | "no" | "0")
            | (_, "ko" | "error" | "fail" | "failed" | "failure" | "timeout") => Some(true),
            (Self::Success, _) => None,
            (Self::Status, status) => match status.parse::<f64>().ok()? {
                100.0..400.0 => Some(false),
                400.0..600.0 => Some(true),
                _ => None,
            },
        }
    }
}

/// The column that tells which requests failed.
pub(super) struct OutcomeColumn {
    pub column: usize,
    kind: OutcomeKind,
}

impl OutcomeColumn {
    /// `None` if the sheet does not tell, or if `--where` has chosen the rows by their outcome.
    pub fn find(selection: &RowSelection, time_column: usize) -> Option<Self> {
        let sheet = selection.sheet;
        let others = sheet.columns().filter(|&column| column != time_column);
        let mut found = Vec::from_iter(
            others.filter_map(|column| Some((OutcomeKind::of(sheet.heading(column)?)?, column))),
        );
        if (found.iter()).any(|&(_, column)| selection.is_chosen_by(column)) {
            return None;
        }
        found.sort_unstable();
        // A column that has one unknown value throughout sets no request apart from another.
        let (kind, column) = found.into_iter().find(|&(kind, column)| {
            !matches!(&selection.values(column)[..], [only] if kind.has_failed(only).is_none())
        })?;
        Some(Self { column, kind })
    }

    pub fn has_failed(
        &self,
        selection: &RowSelection,
        row: &SheetRow,
    ) -> Result<bool, ScenarioError> {
        let cell = row.text(self.column);
        self.kind.has_failed(cell).ok_or_else(|| {
            let name = selection.sheet.column_name(self.column);
            let cause = format!("`{cell}` in the column `{name}` may be a success or a failure");
            let help = format!(
                "give `--where {name}=VALUE` for each value to keep; it has {}",
                selection.list_values(self.column)
            );
            (selection.sheet).error_at(row, cell, ValueError::new(cause, help))
        })
    }
}
