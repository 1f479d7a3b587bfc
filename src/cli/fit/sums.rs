//! Tells a total that no known label marks, by its being the sum of other rows.

use super::row::SheetRow;
use super::sheet::Sheet;
use crate::scenario::ScenarioError;
use crate::value::{Nanos, ValueError};

/// How far rounding may put a total from the sum of its parts.
const ROUNDING: f64 = 0.001;
/// The fewest rows that a total must add up. With fewer, as in `10`, `20` and `30`, a sum is too
/// often a coincidence.
const FEWEST_PARTS: u64 = 3;
/// How many other figures, such as a mean, may follow a total.
const MOST_ROWS_AFTER: u64 = 2;

/// The sum of the times above zero in some rows.
#[derive(Default, Clone, Copy)]
struct Sum {
    nanos: f64,
    parts: u64,
}

impl Sum {
    fn add(&mut self, time: Nanos) {
        self.nanos += time as f64;
        self.parts += u64::from(time > 0);
    }

    fn is_close_to(self, time: Nanos) -> bool {
        is_near(self.nanos, time)
    }
}

fn is_near(nanos: f64, time: Nanos) -> bool {
    (nanos - time as f64).abs() <= ROUNDING * nanos
}

/// Takes the rows of a file in turn.
#[derive(Default)]
pub(super) struct SumFinder {
    first: Option<(SheetRow, Nanos)>,
    after_first: Sum,
    all: Sum,
    /// The rows since the last one that had nothing but a time.
    labeled: Sum,
    /// The last row that was the sum of all above it, and how many rows have followed it.
    closing: Option<(SheetRow, u64)>,
    /// The first row that had nothing but a time, which was the sum or the mean of the labeled rows.
    unlabeled: Option<SheetRow>,
    bare_rows: u64,
}

impl SumFinder {
    pub fn take(&mut self, row: &SheetRow, time: Nanos) {
        if self.all.parts >= FEWEST_PARTS && self.all.is_close_to(time) {
            self.closing = Some((row.clone(), 0));
        } else if let Some((_, rows_after)) = &mut self.closing {
            *rows_after += 1;
        }
        if row.filled().nth(1).is_some() {
            self.labeled.add(time);
        } else {
            let above = std::mem::take(&mut self.labeled);
            let is_mean = is_near(above.nanos / above.parts as f64, time);
            if above.parts > 1 && (above.is_close_to(time) || is_mean) {
                self.unlabeled.get_or_insert_with(|| row.clone());
            } else if self.unlabeled.is_none() {
                self.bare_rows += 1;
            }
        }
        if self.first.is_some() {
            self.after_first.add(time);
        } else {
            self.first = Some((row.clone(), time));
        }
        self.all.add(time);
    }

    /// Refuses a row that may be a total. A request may take that long by chance, so it is not
    /// just left out.
    pub fn check(self, sheet: &Sheet, time_column: usize) -> Result<(), ScenarioError> {
        let rest = self.after_first;
        let opening =
            (self.first).filter(|&(_, time)| rest.parts >= FEWEST_PARTS && rest.is_close_to(time));
        let closing = (self.closing).filter(|&(_, rows_after)| rows_after <= MOST_ROWS_AFTER);
        // A missing label marks a total only if the rows of requests all have labels.
        let unlabeled = self.unlabeled.filter(|_| self.bare_rows == 0);
        let Some(row) = opening.or(closing).map(|(row, _)| row).or(unlabeled) else {
            return Ok(());
        };
        let cell = row.text(time_column);
        let why = "sums up the other rows, so it seems to be no request";
        let help =
            "remove the row, or label it `Total`; if each row is one request, add `--count none`";
        Err(sheet.error_at(&row, cell, ValueError::quoting(cell, why, help)))
    }
}
