//! One row of a file, as cells.

use csv::StringRecord;

/// A row that is not blank.
#[derive(Clone)]
pub(super) struct SheetRow(pub StringRecord);

impl SheetRow {
    pub fn cell(&self, column: usize) -> Option<&str> {
        self.0.get(column).map(unpadded)
    }

    /// A cell's text, which is empty if the row ends before this column.
    pub fn text(&self, column: usize) -> &str {
        self.cell(column).unwrap_or_default()
    }

    pub fn cells(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(unpadded)
    }

    pub fn filled(&self) -> impl Iterator<Item = &str> {
        self.cells().filter(|cell| !cell.is_empty())
    }

    pub fn width(&self) -> usize {
        self.0.len()
    }

    /// The byte offset at which the row starts in the text, including any blank lines before it.
    pub fn start(&self) -> usize {
        self.0
            .position()
            .map_or(0, |position| position.byte() as usize)
    }
}

/// The `csv` crate leaves the quotes on a cell if a space comes before them.
fn unpadded(cell: &str) -> &str {
    let cell = cell.trim();
    let quoted = cell
        .strip_prefix('"')
        .and_then(|rest| rest.strip_suffix('"'));
    quoted.map_or(cell, str::trim)
}
