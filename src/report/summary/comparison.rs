//! The summary of a comparison.

use anstyle::Style;

use super::sweep::{mean_over, or_dash};
use crate::report::human::{Count, Quantity};
use crate::report::outline::{Block, Outline};
use crate::report::style::{BAD, DIM, GOOD, NAME, PLAIN, STRONG, WARN};
use crate::report::table::{Cell, Table};
use crate::report::{ComparisonReport, Difference, LimitStatus};

impl ComparisonReport {
    pub fn outline(&self) -> Outline {
        let baseline = &self.sides[0].label;
        let mut blocks = vec![
            Block::Heading(STRONG, "Means".to_owned(), " · over the runs".to_owned()),
            Block::WideTable(self.means()),
            Block::heading(format_args!("Changes from {baseline}")),
            Block::Table(self.changes()),
        ];
        if !self.limits.is_empty() {
            blocks.extend([Block::heading("Limits"), Block::List(self.limit_table())]);
        }
        let mut facts = vec![format!("{} sides", self.sides.len())];
        if self.sides.iter().any(|it| it.replay.is_some()) {
            facts.push(format!("seeds {:?}", self.seeds));
        }
        Outline {
            title: "compare".to_owned(),
            facts,
            blocks,
            warnings: self.warnings().iter().map(ToString::to_string).collect(),
            verdict: self.verdict(),
            closing: Vec::new(),
        }
    }

    fn means(&self) -> Table {
        let mut table = Table::new(2);
        let names = self.metrics.iter().map(|it| it.name.as_str());
        table.row(
            ["", "side", "passed"]
                .into_iter()
                .chain(names)
                .map(|it| Cell::new(it, DIM)),
        );
        for (index, side) in self.sides.iter().enumerate() {
            let passed = format!("{}/{}", Count(side.passed), Count(side.runs));
            let style = if side.passed == side.runs { GOOD } else { BAD };
            let means = self
                .metrics
                .iter()
                .map(|metric| match metric.estimates[index] {
                    it if it.difference == Difference::Missing => Cell::new("missing", WARN),
                    it => mean_over(
                        it.mean.map(|mean| Quantity(mean, metric.unit)),
                        it.runs,
                        side.runs,
                    ),
                });
            let lead = [
                Cell::new("", DIM),
                Cell::new(&side.label, NAME),
                Cell::new(passed, style),
            ];
            table.row(lead.into_iter().chain(means));
        }
        table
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
            headings.map(|it| Cell::new(it, DIM)).into(),
        );
        for metric in &self.metrics {
            for (side, it) in self.sides.iter().zip(&metric.estimates).skip(1) {
                let style = match it.difference {
                    Difference::Higher | Difference::Lower => STRONG,
                    Difference::Same | Difference::Noise | Difference::Baseline => DIM,
                    _ => WARN,
                };
                let name = Cell::new(&metric.name, PLAIN);
                let cells = vec![
                    name,
                    or_dash(it.change_text()),
                    or_dash(it.interval_text()),
                    Cell::new(it.difference, style),
                ];
                row(Cell::new(&side.label, NAME), cells);
            }
        }
        table
    }

    fn limit_table(&self) -> Table {
        let mut table = Table::new(3);
        for result in &self.limits {
            let (mark, style) = mark_of(result.status);
            table.row([
                Cell::new(format_args!("  {mark} {}", result.limit), style),
                Cell::new(&self.sides[result.side].label, NAME),
                Cell::new(self.grounds(result), style),
            ]);
        }
        for side in &self.sides {
            for regression in &side.regressions {
                let (mark, style) = mark_of(regression.status);
                table.row([
                    Cell::new(format_args!("  {mark} no more failures"), style),
                    Cell::new(&side.label, NAME),
                    Cell::new(regression, style),
                ]);
            }
        }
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
