//! Percentiles that another tool has worked out, whether they stand in rows or in columns.

mod columns;
mod rows;

use super::heading::Statistic;
use super::points::three_digits;
use super::row::SheetRow;
use super::sheet::Sheet;
use crate::scenario::ScenarioError;
use crate::value::{Nanos, Percentiles, Rank, Time, ValueError};

pub(super) use columns::{first_percentile_column, read_columns};
pub(super) use rows::{label_column, read_rows};

/// One figure of a summary, and its cell.
struct Figure {
    statistic: Statistic,
    time: Nanos,
    row: SheetRow,
    column: usize,
}

pub(super) struct PercentileTable {
    /// Ranks rise, and times do not fall.
    points: Vec<(Rank, Nanos)>,
    pub mean: Option<Nanos>,
}

impl PercentileTable {
    /// No two figures may be of the same statistic.
    fn new(sheet: &Sheet, figures: &[Figure]) -> Result<Self, ScenarioError> {
        let mut ranked = Vec::new();
        let mut mean = None;
        for figure in figures {
            match figure.statistic {
                Statistic::Percentile(rank) => ranked.push((rank, figure)),
                Statistic::Mean => mean = Some(figure.time),
            }
        }
        ranked.sort_by_key(|&(rank, _)| rank);
        check_ranks(sheet, "these figures", ranked.iter().map(|&(rank, _)| rank))?;
        for &[(low_rank, low), (high_rank, high)] in ranked.array_windows() {
            if high.time < low.time {
                let (low_time, high_time) = (Time(low.time), Time(high.time));
                let cause =
                    format!("`{high_rank} = {high_time}` is less than `{low_rank} = {low_time}`");
                let help =
                    "a higher percentile cannot be shorter; check the numbers and their units";
                let cell = high.row.text(high.column);
                return Err(sheet.error_at(&high.row, cell, ValueError::new(cause, help)));
            }
        }
        let points = ranked.iter().map(|&(rank, figure)| (rank, figure.time));
        Ok(Self {
            points: points.collect(),
            mean,
        })
    }

    pub fn at(&self, rank: Rank) -> Option<Nanos> {
        let mut points = self.points.iter();
        points.find(|point| point.0 == rank).map(|point| point.1)
    }

    /// The delay that has these percentiles, or an even choice of them if they are too many.
    pub fn delay(&self) -> Percentiles {
        let last = self.points.len() - 1;
        let kept = last.min(Percentiles::MAX_POINTS - 1);
        let points = (0..=kept).map(|nth| self.points[nth * last / kept]);
        Percentiles::new(Vec::from_iter(
            points.map(|(rank, time)| (rank, three_digits(time))),
        ))
    }
}

/// Refuses a summary that leaves the typical latency or the tail to be made up.
fn check_ranks(
    sheet: &Sheet,
    subject: &str,
    mut ranks: impl Iterator<Item = Rank> + Clone,
) -> Result<(), ScenarioError> {
    let median = Rank::percent(50);
    let has_body = (ranks.clone()).any(|rank| rank > Rank::MIN && rank <= median);
    if has_body && ranks.any(|rank| rank > median) {
        return Ok(());
    }
    let cause =
        format!("{subject} sum up many requests, and too few are percentiles to make a delay");
    let help = "give p50 and at least one higher percentile, or the latency of each request; \
                if each row is one request already, add `--count none`";
    Err(sheet.error(ValueError::new(cause, help)))
}
