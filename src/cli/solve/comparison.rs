//! Several strategies on one puzzle, side by side.

use std::fmt::{self, Display};

use serde_json::Value;

use super::Puzzle;
use super::findings::{Findings, SolveResult, heading};
use crate::report::human::Count;
use crate::report::style::{DIM, NAME, PLAIN};
use crate::report::table::{Cell, Table};

pub(super) struct Comparison<'a> {
    pub puzzle: &'a Puzzle,
    pub several: &'a [Findings<'a>],
}

impl Comparison<'_> {
    /// A list of what each strategy gives alone, with its name.
    pub fn json(&self) -> Value {
        let named = |findings: &Findings| {
            let mut json = findings.json();
            json["strategy"] = findings.strategy.to_string().into();
            json
        };
        self.several.iter().map(named).collect()
    }

    fn titles(&self) -> &[&str] {
        match self.puzzle.secret {
            None => &["strategy", "opening", "total guesses", "mean", "worst game"],
            Some(_) => &["strategy", "opening", "guesses"],
        }
    }

    /// The cells after a strategy's name.
    fn results(&self, outcome: &SolveResult) -> Vec<String> {
        let spell = |code| self.puzzle.palette.spell(code);
        match outcome {
            SolveResult::Survey(survey) => vec![
                spell(survey.opening),
                Count(survey.total()).to_string(),
                format!("{:.4}", survey.mean()),
                survey.worst().to_string(),
            ],
            SolveResult::Game(_, turns) => vec![spell(turns[0].guess), turns.len().to_string()],
        }
    }
}

impl Display for Comparison<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        heading(
            f,
            format_args!("{} strategies", self.several.len()),
            self.puzzle,
        )?;
        let mut table = Table::new(2);
        table.row(self.titles().iter().map(|title| Cell::new(title, DIM)));
        for findings in self.several {
            let results = self.results(&findings.outcome).into_iter();
            let name = Cell::new(findings.strategy, NAME);
            table.row(
                [name]
                    .into_iter()
                    .chain(results.map(|it| Cell::new(it, PLAIN))),
            );
        }
        write!(f, "\n\n{table}")
    }
}
