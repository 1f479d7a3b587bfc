//! One game at the keyboard.

use anstyle::AnsiColor;

use super::{Quit, Sitting, complain, counted};
use crate::cli::{Error, console};
use crate::engine::block_on;
use crate::models::mastermind::{BoardError, Code, Feedback, Position, Shape, Solver, Strategy};
use crate::report::human::Count;
use crate::report::style::{DIM, GOOD};
use crate::report::text::Escaped;

/// How the board's colors look, in its order.
const INKS: [AnsiColor; 4] = [
    AnsiColor::Red,
    AnsiColor::Green,
    AnsiColor::Blue,
    AnsiColor::Yellow,
];

const UNHALTED: &str = "nothing halts the solver";

pub(super) struct KeyboardGame<'a> {
    sitting: &'a mut Sitting,
    pegs: usize,
    /// Gives hints. Like the player, it knows only the feedback.
    solver: Solver,
    position: Position,
    history: Vec<(Code, Feedback)>,
}

impl<'a> KeyboardGame<'a> {
    pub fn new(sitting: &'a mut Sitting, pegs: usize) -> Result<Self, BoardError> {
        let solver = Solver::new(Shape::new(pegs, INKS.len())?, Strategy::Knuth);
        Ok(Self {
            sitting,
            pegs,
            position: solver.start(&|| false).expect(UNHALTED),
            solver,
            history: Vec::new(),
        })
    }

    /// Returns how many guesses found the secret, or `None` if the player gave up.
    pub fn play(mut self) -> Result<Option<u64>, Quit> {
        let Sitting { runtime, board, .. } = &*self.sitting;
        let game = block_on(runtime, board.new_game(self.pegs))?;
        self.explain()?;
        loop {
            let prompt = format!("Guess {}:", self.history.len() + 1);
            let line = self.sitting.input.ask(&prompt)?;
            let Sitting { runtime, board, .. } = &*self.sitting;
            match Vec::from_iter(line.to_lowercase().split_whitespace())[..] {
                ["hint"] => self.hint()?,
                ["guesses" | "history"] => self.review()?,
                ["help" | "?"] => self.explain()?,
                ["give", "up"] => {
                    let secret = self.paint(block_on(runtime, board.give_up(game))?);
                    console::print(format_args!(
                        "The secret was {secret}. This game does not count.\n"
                    ))?;
                    return Ok(None);
                }
                _ => match block_on(runtime, board.guess(&game, &line)) {
                    Err(BoardError::Guess(reason)) => {
                        complain(&format!("That does not count: {}.", Escaped(reason)))?;
                    }
                    answer => {
                        let feedback = answer?;
                        let guess = board.read(&line, self.pegs).map_err(BoardError::from)?;
                        self.record(guess, feedback)?;
                        if feedback.is_win() {
                            self.congratulate(guess)?;
                            return Ok(Some(self.history.len() as u64));
                        }
                    }
                },
            }
        }
    }

    fn explain(&self) -> Result<(), Error> {
        let example: String = "RGBY".chars().cycle().take(self.pegs).collect();
        console::print(format_args!(
            "\nThe secret has {} pegs, and colors may repeat: {}\n\
             Guess with names or initials, such as {example}.\n\
             You can also type `hint`, `guesses` to see yours so far, `give up` or `quit`.\n",
            self.pegs,
            self.paint(Code::new(0..INKS.len() as u8)),
        ))
    }

    fn record(&mut self, guess: Code, feedback: Feedback) -> Result<(), Error> {
        let next = self
            .solver
            .advance(&self.position, guess, feedback, &|| false);
        self.position = next.expect(UNHALTED);
        self.history.push((guess, feedback));
        console::print(format_args!("  {}: {feedback}\n", self.paint(guess)))
    }

    fn hint(&self) -> Result<(), Error> {
        let guess = self.solver.guess(&self.position, |_| 0, &|| false);
        let guess = guess
            .expect(UNHALTED)
            .expect("the board's feedback fits its secret");
        let possible = self.position.possible();
        let pegs = self.paint(guess);
        if possible.len() == 1 {
            return console::print(format_args!("  1 code is still possible. Try {pegs}.\n"));
        }
        let left = Count(self.position.most_left_after(guess));
        // Ties go to a possible code, so a guess that cannot be the secret is better than every
        // possible code.
        let reason = if possible.contains(&guess) {
            format!("It may be the secret, and it narrows them to {left} at most.")
        } else {
            format!(
                "It cannot be the secret, but it narrows them to {left} at most. Any of them could leave more."
            )
        };
        console::print(format_args!(
            "  {} codes are still possible. Try {pegs}.\n  {reason}\n",
            Count(possible.len() as u64)
        ))
    }

    fn review(&self) -> Result<(), Error> {
        if self.history.is_empty() {
            return console::print("  You have made no guess yet.\n");
        }
        for (&(guess, feedback), number) in self.history.iter().zip(1..) {
            let guess = self.paint(guess);
            console::print(format_args!(
                "  {DIM}{number}.{DIM:#} {guess}: {feedback}\n"
            ))?;
        }
        Ok(())
    }

    fn congratulate(&self, secret: Code) -> Result<(), Error> {
        let game = self.solver.play(secret, |_| 0, &|| false);
        let needed = game.expect(UNHALTED).len();
        let guesses = counted(self.history.len() as u64, "guess", "guesses");
        console::print(format_args!(
            "{GOOD}You found the secret in {guesses}!{GOOD:#} The solver would have needed {needed}.\n"
        ))
    }

    /// The names of a code's colors, each in its own ink.
    fn paint(&self, code: Code) -> String {
        let peg = |color: usize| {
            let ink = INKS[color].on_default().bold();
            format!("{ink}{}{ink:#}", self.sitting.board.colors()[color])
        };
        Vec::from_iter(code.pegs().map(usize::from).map(peg)).join(" ")
    }
}
