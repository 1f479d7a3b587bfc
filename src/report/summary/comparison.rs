//! The summary of a comparison.

use anstyle::Style;

use super::ranking;
use super::sweep::{Interest, mean_over, or_dash};
use crate::report::human::{Count, Quantity};
use crate::report::outline::{Block, Outline, Picture};
use crate::report::style::{BAD, DIM, GOOD, NAME, PLAIN, WARN};
use crate::report::table::{Cell, Table};
use crate::report::{Caveat, ComparedMetric, ComparisonReport, Difference, LimitStatus, Report};

/// A screen has room for this many rows of a list, whatever else it holds.
const UNCUT_ROWS: usize = 5;

impl ComparisonReport {
    /// `runs` has one run of each side to draw over time, where there is one.
    pub fn outline<'a>(&'a self, runs: &'a [Option<Report>]) -> Outline<'a> {
        let baseline = &self.sides[0].label;
        let mut facts = vec![format!("{} sides", self.sides.len())];
        if self.sides.iter().any(|side| side.replay.is_some()) {
            facts.push(format!("seeds {:?}", self.seeds));
        }
        let mut outline = Outline::new(
            &format!("{} against {baseline}", self.others()),
            facts,
            self.verdict(),
        );
        outline.warnings = self.warnings().iter().map(ToString::to_string).collect();

        outline.overview.extend([
            Block::heading("Which side is best"),
            Block::List(ranking::table(self)),
        ]);
        outline.overview.extend([
            Block::heading_with("Means", "over the runs"),
            Block::WideTable(self.means()),
        ]);
        let mut estimates = self.metrics.iter().flat_map(|metric| &metric.estimates);
        if estimates.any(|estimate| {
            estimate.caveat == Some(Caveat::HidesFailures) && estimate.mean.is_some()
        }) {
            let footnote =
                "* Far more requests fail on this side, and have no time, so it is not ranked.";
            outline.overview.push(Block::Text(footnote.to_owned()));
        }
        if !self.limits.is_empty() {
            outline
                .failures
                .extend([Block::heading("Limits"), Block::List(self.limit_table())]);
        }
        outline.details.extend([
            Block::Picture(Picture::Intervals(self)),
            Block::Picture(Picture::SidesOverTime(self, runs)),
            Block::heading(format_args!("Changes from {baseline}")),
            Block::Table(self.changes()),
        ]);
        outline
    }

    /// A screen may cut a long list short, so the metrics of thresholds that always held go last.
    pub(super) fn metrics_by_interest(&self) -> Vec<&ComparedMetric> {
        let mut metrics = Vec::from_iter(&self.metrics);
        if metrics.len() > UNCUT_ROWS {
            metrics.sort_by_cached_key(|metric| {
                Interest::of(
                    &metric.name,
                    self.sides.iter().flat_map(|side| &side.scores),
                )
            });
        }
        metrics
    }

    /// The sides other than the baseline, in a few words.
    fn others(&self) -> String {
        match &self.sides[1..] {
            few @ ([_] | [_, _]) => {
                Vec::from_iter((1..=few.len()).map(|side| self.short_label(side))).join(" and ")
            }
            many => format!("{} sides", many.len()),
        }
    }

    /// The mean of each metric on each side. Whichever of the two are more run down the table.
    fn means(&self) -> Table {
        let metrics = self.metrics_by_interest();
        let names = ["passed"]
            .into_iter()
            .chain(metrics.iter().map(|metric| metric.name.as_str()));
        let mut rows = vec![Vec::from_iter(
            [""].into_iter()
                .chain(names)
                .map(|name| Cell::new(name, DIM)),
        )];
        for (index, side) in self.sides.iter().enumerate() {
            let passed = format!("{}/{}", Count(side.passed), Count(side.runs));
            let style = if side.passed == side.runs { GOOD } else { BAD };
            let means = metrics.iter().map(|metric| self.mean(metric, index));
            rows.push(
                [
                    Cell::new(self.short_label(index), NAME),
                    Cell::new(passed, style),
                ]
                .into_iter()
                .chain(means)
                .collect(),
            );
        }
        if self.metrics.len() >= self.sides.len() {
            rows = (0..rows[0].len())
                .map(|column| rows.iter().map(|row| row[column].clone()).collect())
                .collect();
        }
        let mut table = Table::new(2);
        for row in rows {
            table.row([Cell::new("", DIM)].into_iter().chain(row));
        }
        table
    }

    fn mean(&self, metric: &ComparedMetric, side: usize) -> Cell {
        let estimate = &metric.estimates[side];
        let mean = mean_over(
            estimate.mean.map(|mean| Quantity(mean, metric.unit)),
            estimate.runs,
            self.sides[side].runs,
        );
        match estimate.caveat {
            _ if estimate.difference == Difference::Missing => Cell::new("missing", WARN),
            Some(Caveat::NeverRecovered) if estimate.runs == 0 => Cell::new("never recovered", BAD),
            Some(Caveat::HidesFailures) if estimate.runs > 0 => {
                Cell::new(format_args!("*{}", mean.text), WARN)
            }
            _ if metric.winner() == Some(side) => Cell::new(mean.text, GOOD),
            _ => mean,
        }
    }

    fn changes(&self) -> Table {
        // With two sides, the heading has said which is meant.
        let names_sides = self.sides.len() > 2;
        let mut table = Table::new(2 + usize::from(names_sides));
        let mut row = |side: Cell, mut cells: Vec<Cell>| {
            cells.splice(1..1, names_sides.then_some(side));
            table.row([Cell::new("", DIM)].into_iter().chain(cells));
        };
        let headings = ["metric", "change", "95% interval", "finding"];
        row(
            Cell::new("side", DIM),
            headings.map(|heading| Cell::new(heading, DIM)).into(),
        );
        for metric in &self.metrics {
            for (index, side) in self.sides.iter().enumerate().skip(1) {
                let estimate = &metric.estimates[index];
                let cells = vec![
                    Cell::new(&metric.name, PLAIN),
                    or_dash(estimate.change_text()),
                    or_dash(estimate.interval_text()),
                    metric.finding(index),
                ];
                row(Cell::new(&side.label, NAME), cells);
            }
        }
        table
    }

    fn limit_table(&self) -> Table {
        let mut rows = Vec::new();
        for result in &self.limits {
            let (mark, style) = mark_of(result.status);
            rows.push([
                Cell::new(format_args!("  {mark} {}", result.limit), style),
                Cell::new(&self.sides[result.side].label, NAME),
                Cell::new(self.grounds(result), style),
            ]);
        }
        for side in &self.sides {
            for regression in &side.regressions {
                let (mark, style) = mark_of(regression.status);
                rows.push([
                    Cell::new(format_args!("  {mark} no more failures"), style),
                    Cell::new(&side.label, NAME),
                    Cell::new(regression, style),
                ]);
            }
        }
        // A screen may cut a long list short, so the limits that held go last.
        if rows.len() > UNCUT_ROWS {
            rows.sort_by_key(|row| row[0].style == PLAIN);
        }
        let mut table = Table::new(3);
        rows.into_iter().for_each(|row| table.row(row));
        table
    }
}

fn mark_of(status: LimitStatus) -> (char, Style) {
    match status {
        LimitStatus::Held => ('✓', PLAIN),
        LimitStatus::Broken => ('✗', BAD),
        LimitStatus::Undecided { .. } => ('?', WARN),
    }
}
