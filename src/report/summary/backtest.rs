//! The summary of a backtest.

use super::cells::{MOST_ROWS, note_left_out};
use super::sweep::or_dash;
use crate::report::comparison::signed;
use crate::report::human::{Count, range};
use crate::report::outline::{Block, Outline};
use crate::report::style::{BAD, DIM, NAME, PLAIN, WARN};
use crate::report::table::{Cell, Table};
use crate::report::{BacktestFigure, BacktestReport, BacktestRow, FigurePair};

impl BacktestReport {
    pub fn outline(&self) -> Outline<'static> {
        let origin = self.origin_of_gap();
        let origin = origin.map(|(service, how)| {
            Block::Text(format!("The gap begins in {service}, which {how}."))
        });
        let remark = "measured → simulated, with the wait for a worker";
        let facts = vec![self.traces.clone(), format!("seeds {:?}", self.seeds)];
        Outline {
            overview: vec![
                Block::heading_with("Services", remark),
                Block::WideTable(self.services(false)),
                Block::heading("Visits"),
                Block::Table(self.visits()),
            ],
            details: vec![
                Block::heading_with("Every service and endpoint", remark),
                Block::WideTable(self.services(true)),
            ],
            warnings: self.warnings.clone(),
            closing: origin.into_iter().collect(),
            ..Outline::new(&self.scenario, facts, self.verdict())
        }
    }

    fn visits(&self) -> Table {
        let mut table = Table::new(1);
        let visits = &self.rows[0];
        table.row(
            ["", "measured", "simulated", "95% of seeds", "error"]
                .map(|heading| Cell::new(heading, DIM)),
        );
        for pair in &visits.figures {
            let value = |value| pair.figure.quantity(value);
            let style = if self.is_off(visits, pair) {
                BAD
            } else {
                PLAIN
            };
            table.row([
                Cell::new(format_args!("  {}", pair.figure), NAME),
                or_dash(pair.measured.map(value)),
                or_dash(pair.simulated.map(|spread| value(spread.median))),
                or_dash(
                    pair.simulated
                        .map(|spread| range(value(spread.low), value(spread.high), " to ")),
                ),
                Cell::new(pair.error().map_or("-".to_owned(), signed), style),
            ]);
        }
        table
    }

    fn services(&self, details: bool) -> Table {
        let has_failures = |row: &BacktestRow| {
            let FigurePair {
                measured,
                simulated,
                ..
            } = row.figures[4];
            measured > Some(0.0) || simulated.is_some_and(|spread| spread.high > 0.0)
        };
        let shows_failures = self.rows.iter().any(has_failures);
        let is_shown = |figure: BacktestFigure| match figure {
            BacktestFigure::FailedShare => shows_failures,
            BacktestFigure::Percentile(50 | 90) => details,
            _ => true,
        };
        let mut table = Table::new(1);
        let figures = BacktestFigure::ALL
            .into_iter()
            .filter(|&figure| is_shown(figure))
            .map(|figure| Cell::new(figure, DIM));
        table.row(
            ["", "requests"]
                .map(|heading| Cell::new(heading, DIM))
                .into_iter()
                .chain(figures),
        );
        let mut rows = Vec::from_iter(
            self.rows[1..]
                .iter()
                .filter(|row| details || row.endpoint.is_empty()),
        );
        let all = if details { 0 } else { rows.len() };
        if all > MOST_ROWS {
            rows.sort_by_key(|row| !row.figures.iter().any(|pair| self.is_off(row, pair)));
            rows.truncate(MOST_ROWS);
        }
        for row in rows {
            let name = match &*row.endpoint {
                "" => Cell::new(format_args!("  {}", row.scope), NAME),
                endpoint => Cell::new(format_args!("    {endpoint}"), PLAIN),
            };
            let pairs = row
                .figures
                .iter()
                .filter(|pair| is_shown(pair.figure))
                .map(|pair| {
                    let values = [pair.measured, pair.simulated.map(|spread| spread.median)];
                    let [measured, simulated] = values.map(|value| {
                        or_dash(value.map(|number| pair.figure.quantity(number))).text
                    });
                    Cell::new(
                        format_args!("{measured} → {simulated}"),
                        if self.is_off(row, pair) { WARN } else { PLAIN },
                    )
                });
            table.row(
                [name, Cell::new(Count(row.requests), PLAIN)]
                    .into_iter()
                    .chain(pairs),
            );
        }
        note_left_out(&mut table, MOST_ROWS, all);
        table
    }
}
