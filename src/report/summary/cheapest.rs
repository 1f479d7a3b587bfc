//! The summary of a search for the cheapest set-up.

use super::sweep::{mean, or_dash};
use crate::report::human::{Count, Counted, Quantity};
use crate::report::outline::{Block, Outline};
use crate::report::style::{BAD, DIM, NAME, PLAIN, STRONG};
use crate::report::sweep::metric_names;
use crate::report::table::{Cell, Table};
use crate::report::{CheapestReport, CheapestRow, Replay, SetUp, label};
use crate::value::Unit;

impl CheapestReport {
    pub fn outline(&self, command: Replay) -> Outline<'static> {
        let all = self.seeds.end - self.seeds.start;
        let replayed = self.best_row().or(self.rows.first()).and_then(|row| {
            let runs = &row.set_up.as_ref()?.runs;
            let seed = runs
                .first_failure
                .filter(|_| !row.holds)
                .unwrap_or(self.seeds.start);
            Some(Block::Command("Replay", command("run", &runs.vary, seed)))
        });
        let rule = format!(
            "a set-up holds if {} of {} pass",
            Count(self.needed),
            Count(all)
        );
        let facts = vec![format!("seeds {:?}", self.seeds), rule];
        // Where a screen has no room for all rows, the cheapest is the one to stay.
        let mut rows = Vec::from_iter(&self.rows);
        rows.sort_by_key(|&row| !self.best_row().is_some_and(|best| std::ptr::eq(best, row)));
        Outline {
            overview: rows.into_iter().flat_map(row_blocks).collect(),
            warnings: self.warnings().iter().map(ToString::to_string).collect(),
            closing: replayed.into_iter().collect(),
            ..Outline::new(&self.scenario, facts, self.verdict())
        }
    }
}

fn row_blocks(row: &CheapestRow) -> Vec<Block<'static>> {
    let with = if row.vary.is_empty() {
        String::new()
    } else {
        format!(" with {}", label(&row.vary))
    };
    let tried = format!(" · {} tried", Counted(row.tried as u64, "set-up"));
    match &row.set_up {
        Some(set_up) if row.holds => vec![
            Block::Heading(STRONG, format!("Cheapest set-up{with}"), tried),
            Block::Table(counts(set_up)),
            Block::Heading(STRONG, "Means".to_owned(), " · of that set-up".to_owned()),
            Block::List(means(set_up)),
        ],
        Some(set_up) => vec![
            Block::Heading(BAD, format!("No set-up holds{with}"), tried),
            Block::Text(format!(
                "What gives way with the highest counts: {}",
                set_up.runs.failures().join(", ")
            )),
        ],
        None => Vec::new(),
    }
}

fn counts(set_up: &SetUp) -> Table {
    let mut table = Table::new(1);
    table.row(
        ["", "count", "cost", "what gives way with one fewer"]
            .map(|heading| Cell::new(heading, DIM)),
    );
    for chosen in &set_up.counts {
        table.row([
            Cell::new(format_args!("  {}", chosen.key), NAME),
            Cell::new(Count(chosen.count), PLAIN),
            Cell::new(Quantity(chosen.cost, Unit::Number), PLAIN),
            or_dash(chosen.gives_way.as_ref()),
        ]);
    }
    table
}

/// Headline metrics are shown only if there are no others.
fn means(set_up: &SetUp) -> Table {
    let names = |headlines| metric_names([&set_up.runs].into_iter(), headlines);
    let mut table = Table::new(1);
    for name in names(names(false).is_empty()) {
        table.row([
            Cell::new(format_args!("  {name}"), NAME),
            mean(&set_up.runs, name),
        ]);
    }
    table
}
