//! Finds the column that says how many requests had each latency.

use std::collections::BTreeSet;

use super::heading::{is_count, is_outcome, words};
use super::number::Notation;
use super::row::SheetRow;
use super::selection::RowSelection;
use super::sheet::{PREVIEW_ROWS, Sheet};
use super::{column, tool, unit};
use crate::scenario::ScenarioError;
use crate::value::{Nanos, ValueError};

/// With this many rows, counts that rise by one from each to the next are no coincidence.
const FEWEST_NUMBERED_ROWS: usize = 5;
/// A column of numbers that are all this large holds times since 1970.
const LEAST_TIMESTAMP: f64 = 1e9;

/// What `--count` says.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Weights {
    Unstated,
    /// Each row is one request.
    Equal,
    Column(usize),
}

impl Weights {
    pub fn named(sheet: &Sheet, name: Option<&str>) -> Result<Self, ValueError> {
        match name.map(str::trim) {
            None => Ok(Self::Unstated),
            Some("none") => Ok(Self::Equal),
            Some(name) => column::named(sheet, name).map(Self::Column),
        }
    }

    /// The column of counts. Refuses one that may as well hold something else, such as the items in
    /// a reply. `times` is how `time_column` is written.
    pub fn column(
        self,
        selection: &RowSelection,
        time_column: usize,
        times: &Notation,
        rows: impl Iterator<Item = SheetRow>,
    ) -> Result<Option<usize>, ScenarioError> {
        let sheet = selection.sheet;
        match self {
            Self::Column(column) if column == time_column => {
                let cause = "one column cannot hold both the latencies and their counts";
                Err(sheet.error(ValueError::new(cause, "check `--column` and `--count`")))
            }
            Self::Column(column) => Ok(Some(column)),
            Self::Equal => Ok(None),
            Self::Unstated => Preview::new(selection, time_column, times, rows).count_column(),
        }
    }
}

/// The first rows that have a latency.
struct Preview<'a> {
    sheet: &'a Sheet<'a>,
    rows: Vec<(Nanos, SheetRow)>,
    /// `figures` are the other columns of numbers, and `labels` are the remaining columns. Columns
    /// that `--where` names are in neither list.
    figures: Vec<usize>,
    labels: Vec<usize>,
}

impl<'a> Preview<'a> {
    fn new(
        selection: &RowSelection<'a>,
        time_column: usize,
        times: &Notation,
        rows: impl Iterator<Item = SheetRow>,
    ) -> Self {
        let sheet = selection.sheet;
        let timed = rows.filter_map(|row| Some((times.time(row.text(time_column)).ok()?, row)));
        let (figures, labels) = (sheet.columns())
            .filter(|&column| column != time_column && !selection.is_chosen_by(column))
            .partition(|&column| {
                sheet.has_numbers(column) && !sheet.heading(column).is_some_and(is_outcome)
            });
        Self {
            sheet,
            rows: timed.take(PREVIEW_ROWS).collect(),
            figures,
            labels,
        }
    }

    fn count_column(&self) -> Result<Option<usize>, ScenarioError> {
        let sheet = self.sheet;
        let mut figures = self.figures.iter().copied();
        let named = (figures.clone()).find(|&column| sheet.heading(column).is_some_and(is_count));
        let Some(column) = named.or_else(|| figures.find(|&column| self.may_hold_weights(column)))
        else {
            return Ok(None);
        };
        let name = sheet.column_name(column);
        let is_running_sum =
            (words(&name).iter()).any(|word| word == "cumulative" || word == "total");
        let is_row_number =
            self.rows.len() >= FEWEST_NUMBERED_ROWS && are_consecutive(&self.numbers(column));
        if named.is_some() && self.figures.len() == 1 && !is_running_sum && !is_row_number {
            return Ok(named);
        }
        let cause =
            format!("the column `{name}` may or may not say how many requests had each latency");
        let help = format!(
            "add `--count {}` if it does, or `--count none` if each row is one request; if it counts the \
             requests up to each latency, head the latencies `le`; if it holds percentiles, head it `percentile`",
            shlex::try_quote(&name).expect("text has no NUL")
        );
        Err(sheet.error(ValueError::new(cause, help)))
    }

    /// The cells of a column that are bare numbers, less their thousands separators.
    fn numbers(&self, column: usize) -> Vec<f64> {
        let rows = || self.rows.iter().map(|(_, row)| row);
        let notation = Notation::of(rows().cloned(), &[column], None);
        let number = |cell: &str| {
            let count = notation.count(cell);
            count.or_else(|_| notation.whole_count(cell).map(|count| count as f64))
        };
        let cells = rows().map(|row| row.text(column));
        cells.filter_map(|cell| number(cell).ok()).collect()
    }

    /// Whether the table has the shape of a distribution, with this column for its weights. That
    /// lists each latency once, and mostly in order, as a log of requests does not.
    fn may_hold_weights(&self, column: usize) -> bool {
        let numbers = self.numbers(column);
        let is_time = self.sheet.heading(column).and_then(unit::stated_in);
        if tool::latencies(self.sheet).is_some()
            || is_time.is_some()
            || numbers.array_windows().all(|[a, b]| a == b)
            || are_consecutive(&numbers)
            || numbers.iter().all(|&number| number >= LEAST_TIMESTAMP)
        {
            return false;
        }
        let distinct = BTreeSet::from_iter(self.rows.iter().map(|(time, _)| time));
        let is_short_tally = self.figures.len() == 1
            && distinct.len() == self.rows.len()
            && self.rows.len() < PREVIEW_ROWS
            && numbers.iter().all(|number| number.fract() == 0.0)
            && !numbers.is_sorted();
        is_short_tally || self.is_ordered(|a, b| a < b) || self.is_ordered(|a, b| a > b)
    }

    /// Whether the latencies are in this order throughout, or within each group of rows with one label.
    fn is_ordered(&self, follows: fn(Nanos, Nanos) -> bool) -> bool {
        let steps = self.rows.array_windows();
        let is_in_order = |[a, b]: &[(Nanos, SheetRow); 2]| follows(a.0, b.0);
        let mut in_groups = steps.clone().filter(|[(_, a), (_, b)]| {
            (self.labels.iter()).all(|&column| a.text(column) == b.text(column))
        });
        let has_groups = in_groups.clone().count() * 2 >= self.rows.len();
        steps.clone().all(is_in_order) || (has_groups && in_groups.all(is_in_order))
    }
}

fn are_consecutive(numbers: &[f64]) -> bool {
    numbers.array_windows().all(|[a, b]| a + 1.0 == *b)
}
