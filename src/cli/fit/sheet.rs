//! A file as rows of cells: which delimiter it has, and where its heading and its data are.

use std::cmp::Reverse;
use std::ops::Range;

use csv::ReaderBuilder;

use super::heading::{Statistic, simplified};
use super::number::is_numeric;
use super::row::SheetRow;
use super::{ranks, unit};
use crate::scenario::ScenarioError;
use crate::value::ValueError;

pub(super) const HELP: &str = "give one latency to a line, or a column of them in a CSV file";

/// Likelier ones come first, since a comma may also be part of a number.
const DELIMITERS: [u8; 5] = [b'\t', b';', b'|', b',', NO_DELIMITER];
/// Text has no NUL, so this leaves each line whole.
const NO_DELIMITER: u8 = 0;
/// How many rows are looked at to tell the layout.
pub(super) const PREVIEW_ROWS: usize = 200;

impl SheetRow {
    /// Whether it holds a measurement, or tells that one is missing. No heading does either.
    fn is_data(&self) -> bool {
        let is_missing = |cell: &str| {
            let words = ["-", "na", "n/a", "#n/a", "nan", "inf", "null", "none"];
            let is_failed_formula = cell.starts_with('#') && cell.ends_with(['!', '?']);
            is_failed_formula || words.iter().any(|word| cell.eq_ignore_ascii_case(word))
        };
        self.cells()
            .any(|cell| is_numeric(cell) || is_missing(cell))
    }
}

pub(super) struct Sheet<'a> {
    name: &'a str,
    text: &'a str,
    pub delimiter: u8,
    pub headings: Option<SheetRow>,
    /// How many rows come before the data: titles, and the headings.
    skipped: usize,
    /// The first rows that hold numbers.
    preview: Vec<SheetRow>,
    pub width: usize,
}

impl<'a> Sheet<'a> {
    /// Takes the delimiter that gives the most regular table. Errors call the file `name`.
    pub fn new(name: &'a str, text: &'a str) -> Self {
        let sheets = DELIMITERS.map(|delimiter| Self::split_by(delimiter, name, text));
        let plausible = sheets
            .into_iter()
            .filter(|sheet| sheet.width > 1 || sheet.delimiter == NO_DELIMITER);
        let best = plausible.min_by_key(|sheet| Reverse(sheet.regularity()));
        best.expect("whole lines are always plausible")
    }

    fn split_by(delimiter: u8, name: &'a str, text: &'a str) -> Self {
        let mut preview = Vec::from_iter(rows(text, delimiter).take(PREVIEW_ROWS));
        let heading = if begins_with_ranks(&preview) {
            Some(0)
        } else {
            find_headings(&preview)
        };
        let headings = heading.map(|index| preview[index].clone());
        let skipped = heading.map_or(0, |index| index + 1);
        preview.drain(..skipped);
        preview.retain(SheetRow::is_data);
        let mut widths = Vec::from_iter(preview.iter().map(SheetRow::width));
        widths.sort_unstable();
        let commonest = widths.chunk_by(|a, b| a == b).max_by_key(|run| run.len());
        Self {
            name,
            text,
            delimiter,
            headings,
            skipped,
            preview,
            width: commonest.map_or(1, |run| run[0]),
        }
    }

    /// Headings that split as the rows do weigh most: they tell `id,ms` from a decimal comma.
    fn regularity(&self) -> (bool, usize) {
        let fits = |row: &&SheetRow| row.width() == self.width;
        let has_headings = self.headings.iter().any(|row| fits(&row));
        let is_split = self.width > 1;
        let rows = self.preview.iter().filter(fits).count();
        (has_headings && is_split, rows + usize::from(has_headings))
    }

    pub fn heading(&self, column: usize) -> Option<&str> {
        self.headings
            .as_ref()?
            .cell(column)
            .filter(|cell| !cell.is_empty())
    }

    pub fn columns(&self) -> Range<usize> {
        0..self.width
    }

    /// What a flag would call a column: its heading, or else its number.
    pub fn column_name(&self, column: usize) -> String {
        let heading = self.heading(column);
        heading.map_or_else(|| (column + 1).to_string(), str::to_owned)
    }

    /// The first column with this heading, whatever its case, spaces and punctuation.
    pub fn column_named(&self, name: &str) -> Option<usize> {
        let name = simplified(name);
        (self.columns())
            .find(|&column| self.heading(column).map(simplified).as_ref() == Some(&name))
    }

    pub fn has_numbers(&self, column: usize) -> bool {
        self.preview.iter().any(|row| is_numeric(row.text(column)))
    }

    /// Refuses a sheet without numbers, and rows whose cells a stray delimiter or quote has shifted.
    pub fn check(&self) -> Result<(), ScenarioError> {
        let Some(mut last) = self.rows().next() else {
            return Err(self.error(ValueError::new("there are no latencies", HELP)));
        };
        if self.preview.is_empty() {
            let first = last.filled().next().unwrap_or_default();
            let why = "is not a latency, and no numbers follow it";
            return Err(self.error_at(&last, first, ValueError::quoting(first, why, HELP)));
        }
        let width = self.headings.as_ref().map_or(self.width, SheetRow::width);
        for row in self.rows() {
            if row.cells().skip(width).any(|cell| !cell.is_empty()) {
                let cause = "this row has more cells than there are columns";
                let help = "put quotes around a cell that holds the delimiter";
                return Err(self.error_at(&row, "", ValueError::new(cause, help)));
            }
            last = row;
        }
        // An open quote swallows all the rows after it, so its row is the last.
        let spans_lines = last.cells().any(|cell| cell.contains(['\r', '\n']));
        if spans_lines && self.text_from(&last).matches('"').count() % 2 == 1 {
            let error =
                ValueError::new("a quote in this row is never closed", "close or remove it");
            return Err(self.error_at(&last, "\"", error));
        }
        Ok(())
    }

    /// A row's cell, unless the row ends before it.
    pub fn required_cell<'r>(
        &self,
        row: &'r SheetRow,
        column: usize,
    ) -> Result<&'r str, ScenarioError> {
        row.cell(column).ok_or_else(|| {
            let cause = format!(
                "this row ends before the column `{}`",
                self.column_name(column)
            );
            self.error_at(
                row,
                "",
                ValueError::new(cause, "complete the row, or remove it"),
            )
        })
    }

    /// Reads a row's cell with `parse`, and points at the cell if that fails.
    pub fn parse<T>(
        &self,
        row: &SheetRow,
        column: usize,
        parse: impl FnOnce(&str) -> Result<T, ValueError>,
    ) -> Result<T, ScenarioError> {
        let cell = self.required_cell(row, column)?;
        parse(cell).map_err(|error| self.error_at(row, cell, error))
    }

    /// The rows below the headings, less comments, and the headings that joined files repeat.
    pub fn rows(&self) -> impl Iterator<Item = SheetRow> {
        let is_comment = |row: &SheetRow| row.0[0].starts_with("# ");
        let is_repeat = |row: &SheetRow| {
            self.headings
                .iter()
                .any(|headings| headings.cells().eq(row.cells()))
        };
        let rows = rows(self.text, self.delimiter).skip(self.skipped);
        rows.filter(move |row| !is_comment(row) && !is_repeat(row))
    }

    /// The text from the start of `row` to the end of the file.
    fn text_from(&self, row: &SheetRow) -> &str {
        self.text[row.start()..].trim_start_matches(['\r', '\n'])
    }

    /// Blames the file as a whole.
    pub fn error(&self, error: ValueError) -> ScenarioError {
        ScenarioError::from(error).in_file(self.name)
    }

    /// Blames a row, and points at `cell` in it.
    pub fn error_at(&self, row: &SheetRow, cell: &str, error: ValueError) -> ScenarioError {
        let rest = self.text_from(row);
        let within = rest.lines().next().and_then(|line| line.rfind(cell));
        let start = self.text.len() - rest.len() + within.unwrap_or(0);
        ScenarioError::from(error).at(self.name, self.text, start..start + cell.len())
    }
}

fn rows(text: &str, delimiter: u8) -> impl Iterator<Item = SheetRow> {
    let reader = ReaderBuilder::new()
        .delimiter(delimiter)
        .has_headers(false)
        .flexible(true)
        .from_reader(text.as_bytes());
    let records = reader.into_records();
    let rows =
        records.map(|record| SheetRow(record.expect("rows of any width can be read from text")));
    rows.filter(|row| row.filled().next().is_some())
}

/// Whether the first row heads its columns with bare percentiles, as `time,0.5,0.99` does.
fn begins_with_ranks(rows: &[SheetRow]) -> bool {
    let [first, second, ..] = rows else {
        return false;
    };
    let Some(ranks) = ranks::in_order(first.cells()) else {
        return false;
    };
    let is_usual = |&rank| Statistic::Percentile(rank).is_usual_percentile();
    let has_word_above_number = (first.cells().zip(second.cells())).any(|(above, below)| {
        above.starts_with(char::is_alphabetic) && below.starts_with(char::is_numeric)
    });
    let is_plain = ranks.len() > 1 && ranks.iter().all(is_usual);
    is_plain
        || ranks::are_of_summary(&ranks)
        || (has_word_above_number && ranks.iter().any(is_usual))
}

/// Finds the row of headings: the fullest row of words that has no equally full data above it.
/// Among equally full rows, the likeliest is chosen. Rows before it are titles, and rows after it
/// are mistakes in the data.
fn find_headings(rows: &[SheetRow]) -> Option<usize> {
    let last_data = rows.iter().rposition(SheetRow::is_data)?;
    let mut best = None;
    let mut best_fit = (0, false, false);
    let mut fullest_data = 0;
    for (index, row) in rows[..last_data].iter().enumerate() {
        let filled = row.filled().count();
        let has_unit = row.filled().any(|cell| unit::stated_in(cell).is_some());
        let is_terse = !row.filled().any(|cell| cell.contains([' ', ':', '=']));
        let fit = (filled, has_unit, is_terse);
        // A lone cell such as `12x` is a mistake to report, and no title to skip.
        let is_flawed = filled == 1 && is_terse && row.0[0].starts_with(char::is_numeric);
        if row.is_data() || is_flawed {
            fullest_data = fullest_data.max(filled);
        } else if filled > fullest_data && (fit > best_fit || (fit == best_fit && !is_terse)) {
            best = Some(index);
            best_fit = fit;
        }
    }
    best
}
