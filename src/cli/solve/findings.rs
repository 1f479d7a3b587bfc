//! What `parlor solve` prints, for people and as JSON.

use std::fmt::{self, Display};
use std::iter::chain;

use serde_json::{Value, json};

use super::Puzzle;
use crate::cli::console;
use crate::models::mastermind::{Code, Move, Strategy, Survey};
use crate::report::bars::Bars;
use crate::report::human::{Count, Counted};
use crate::report::style::{DIM, NAME, PLAIN, STRONG};
use crate::report::table::{Cell, Table};

pub(super) enum SolveResult {
    Survey(Survey),
    /// A secret, and the guesses that found it.
    Game(Code, Vec<Move>),
}

/// How one strategy did.
pub(super) struct Findings<'a> {
    pub puzzle: &'a Puzzle,
    pub strategy: Strategy,
    pub outcome: SolveResult,
}

impl Findings<'_> {
    pub fn json(&self) -> Value {
        let turn = |turn: &Move| {
            json!({
                "guess": self.numbers(turn.guess),
                "right_colors": turn.feedback.right_colors(),
                "right_places": turn.feedback.right_places(),
                "possible": turn.possible,
            })
        };
        let mut json = match &self.outcome {
            SolveResult::Survey(survey) => json!({
                "opening": self.numbers(survey.opening),
                "total": survey.total(),
                "mean": survey.mean(),
                "worst": survey.worst(),
                "histogram": survey.histogram,
            }),
            SolveResult::Game(secret, turns) => json!({
                "secret": self.numbers(*secret),
                "guesses": Vec::from_iter(turns.iter().map(turn)),
            }),
        };
        if self.strategy == Strategy::RandomConsistent {
            json["seed"] = self.puzzle.seed.to_string().into();
        }
        json
    }

    /// A code as in the literature, `1123`, with spaces if a color can have two digits.
    fn numbers(&self, code: Code) -> String {
        let one_digit = self.puzzle.shape.colors() < 10;
        let gap = if one_digit { "" } else { " " };
        Vec::from_iter(code.pegs().map(|peg| (peg + 1).to_string())).join(gap)
    }

    /// What strategies are compared by, each with its label.
    pub fn figures(&self) -> Vec<(&'static str, String)> {
        let palette = &self.puzzle.palette;
        match &self.outcome {
            SolveResult::Survey(survey) => vec![
                ("opening", palette.spell(survey.opening)),
                ("total guesses", Count(survey.total()).to_string()),
                ("mean", format!("{:.4}", survey.mean())),
                ("worst game", survey.worst().to_string()),
            ],
            SolveResult::Game(_, turns) => vec![
                ("opening", palette.spell(turns[0].guess)),
                ("guesses", turns.len().to_string()),
            ],
        }
    }

    fn totals(&self, survey: &Survey) -> Table {
        let mut table = Table::new(2);
        let secrets = ("secrets", Count(survey.secrets()).to_string());
        for (label, value) in chain([secrets], self.figures()) {
            table.row([Cell::new(label, DIM), Cell::new(value, PLAIN)]);
        }
        table
    }

    fn game(&self, turns: &[Move]) -> Table {
        let mut table = Table::new(2);
        let titles = [
            "",
            "guess",
            "right colors",
            "right places",
            "still possible",
        ];
        table.row(titles.map(|title| Cell::new(title, DIM)));
        for (turn, number) in turns.iter().zip(1..) {
            table.row([
                Cell::new(number, DIM),
                Cell::new(self.puzzle.palette.spell(turn.guess), NAME),
                Cell::new(turn.feedback.right_colors(), PLAIN),
                Cell::new(turn.feedback.right_places(), PLAIN),
                Cell::new(Count(turn.possible), PLAIN),
            ]);
        }
        table
    }
}

/// Names who played which game, and the seed if it mattered.
pub(super) fn heading(who: impl Display, puzzle: &Puzzle) -> String {
    let pegs = Counted(puzzle.shape.pegs() as u64, "peg");
    let colors = Counted(puzzle.shape.colors() as u64, "color");
    let mut heading = format!("{STRONG}{who}{STRONG:#} on {pegs} of {colors}");
    if puzzle.strategies.contains(&Strategy::RandomConsistent) {
        heading += &format!(" {DIM}(seed {}){DIM:#}", puzzle.seed);
    }
    heading
}

fn histogram(survey: &Survey) -> Bars {
    let rows = survey.histogram.iter();
    let rows = rows.map(|(guesses, &secrets)| (guesses.to_string(), secrets));
    Bars {
        heads: ["guesses", "secrets"],
        rows: rows.collect(),
        width: console::width(),
    }
}

impl Display for Findings<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}\n\n", heading(self.strategy, self.puzzle))?;
        match &self.outcome {
            SolveResult::Survey(survey) => {
                write!(f, "{}\n{}", self.totals(survey), histogram(survey))
            }
            SolveResult::Game(_, turns) => write!(f, "{}", self.game(turns)),
        }
    }
}
