//! Several strategies on one puzzle, side by side.

use std::iter::chain;

use serde_json::Value;

use super::Puzzle;
use super::findings::{Findings, heading};
use crate::report::style::{DIM, NAME, PLAIN};
use crate::report::table::{Cell, Table};

/// A list of what each strategy gives alone, with its name.
pub(super) fn json(several: &[Findings]) -> Value {
    let named = |findings: &Findings| {
        let mut json = findings.json();
        json["strategy"] = findings.strategy.to_string().into();
        json
    };
    several.iter().map(named).collect()
}

pub(super) fn text(puzzle: &Puzzle, several: &[Findings]) -> String {
    let mut table = Table::new(2);
    let titles = several[0].figures().into_iter().map(|(title, _)| title);
    table.row(chain(["strategy"], titles).map(|title| Cell::new(title, DIM)));
    for findings in several {
        let figures = findings.figures().into_iter();
        let cells = figures.map(|(_, value)| Cell::new(value, PLAIN));
        table.row(chain([Cell::new(findings.strategy, NAME)], cells));
    }
    let heading = heading(format_args!("{} strategies", several.len()), puzzle);
    format!("{heading}\n\n{table}")
}
