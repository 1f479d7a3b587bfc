//! A strategy's decision tree, grown as games reach its branches.
//!
//! The players of a table share one tree, so that many games cost little more than one. The tree
//! holds only what follows from feedback, and so tells no player anything about a secret.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::code::{Code, ColorSet, Shape};
use super::feedback::Feedback;
use super::search::{Halted, IsHalted, Search};
use super::strategy::Strategy;

/// A strategy, ready for games of one shape.
pub(super) enum Chooser {
    First,
    Random,
    Best(Search),
}

impl Chooser {
    pub fn new(shape: Shape, strategy: Strategy) -> Self {
        match strategy.cost() {
            Some(cost) => Self::Best(Search::new(shape, cost)),
            None if strategy == Strategy::RandomConsistent => Self::Random,
            None => Self::First,
        }
    }

    /// The next guess, given what [`Search::best_guess`] takes. `draw(n)` is a random number below
    /// `n`, which only the random strategy asks for.
    pub fn choose(
        &self,
        possible: &[Code],
        tried: ColorSet,
        draw: impl FnOnce(usize) -> usize,
        is_halted: IsHalted,
    ) -> Result<Code, Halted> {
        match self {
            Self::First => Ok(possible[0]),
            Self::Random => Ok(possible[draw(possible.len())]),
            Self::Best(search) => search.best_guess(possible, tried, is_halted),
        }
    }
}

pub(crate) struct Solver {
    chooser: Chooser,
    root: Position,
}

/// One guess of a game.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Turn {
    pub guess: Code,
    pub feedback: Feedback,
    /// How many codes are still possible after it.
    pub possible: u64,
}

/// What a player knows at some point in a game.
#[derive(Clone)]
pub(crate) struct Position(Rc<Node>);

struct Node {
    /// The codes that fit all feedback so far, in order.
    possible: Vec<Code>,
    /// The colors of the guesses so far.
    tried: ColorSet,
    guess: Cell<Option<Code>>,
    branches: RefCell<FxHashMap<(Code, Feedback), Position>>,
}

impl Position {
    fn new(possible: Vec<Code>, tried: ColorSet) -> Self {
        Self(Rc::new(Node {
            possible,
            tried,
            guess: Cell::new(None),
            branches: RefCell::default(),
        }))
    }

    /// The codes that could still be the secret. There are none after false feedback.
    pub fn possible(&self) -> &[Code] {
        &self.0.possible
    }
}

impl Solver {
    /// `shape` has no more codes than [`Strategy::max_codes`].
    pub fn new(shape: Shape, strategy: Strategy) -> Self {
        Self {
            chooser: Chooser::new(shape, strategy),
            root: Position::new(shape.codes().collect(), 0),
        }
    }

    /// The position before the first guess.
    pub fn start(&self) -> Position {
        self.root.clone()
    }

    /// The strategy's next guess, or `None` if no code is possible. See [`Chooser::choose`].
    pub fn guess(
        &self,
        at: &Position,
        draw: impl FnOnce(usize) -> usize,
        is_halted: IsHalted,
    ) -> Result<Option<Code>, Halted> {
        let Node {
            possible,
            tried,
            guess,
            ..
        } = &*at.0;
        if !possible.is_empty() && (guess.get().is_none() || self.is_random()) {
            guess.set(Some(
                self.chooser.choose(possible, *tried, draw, is_halted)?,
            ));
        }
        Ok(guess.get())
    }

    /// The game that finds `secret`, which is a code of this shape.
    pub fn play(
        &self,
        secret: Code,
        mut draw: impl FnMut(usize) -> usize,
        is_halted: IsHalted,
    ) -> Result<Vec<Turn>, Halted> {
        let (mut at, mut turns) = (self.start(), Vec::new());
        while let Some(guess) = self.guess(&at, &mut draw, is_halted)? {
            let feedback = Feedback::of(secret, guess);
            at = self.advance(&at, guess, feedback);
            let possible = at.possible().len() as u64;
            turns.push(Turn {
                guess,
                feedback,
                possible,
            });
            if feedback.is_win() {
                break;
            }
        }
        Ok(turns)
    }

    fn is_random(&self) -> bool {
        matches!(self.chooser, Chooser::Random)
    }

    /// The position after `feedback` to `guess`, which need not be the strategy's own.
    pub fn advance(&self, from: &Position, guess: Code, feedback: Feedback) -> Position {
        let narrow = || {
            let fits = |&secret: &Code| Feedback::of(secret, guess) == feedback;
            let possible = from.possible().iter().copied().filter(fits).collect();
            Position::new(possible, from.0.tried | guess.colors())
        };
        // Random games seldom meet again, so their branches would only pile up.
        if self.is_random() {
            return narrow();
        }
        let mut branches = from.0.branches.borrow_mut();
        branches
            .entry((guess, feedback))
            .or_insert_with(narrow)
            .clone()
    }
}

#[cfg(test)]
mod tests {
    use super::Strategy::*;
    use super::*;

    fn solver(pegs: usize, colors: usize, strategy: Strategy) -> Solver {
        Solver::new(Shape::new(pegs, colors).unwrap(), strategy)
    }

    /// The guesses that find `secret`, after `opening`.
    fn play(solver: &Solver, secret: Code, opening: &[Code]) -> Vec<Code> {
        let (mut at, mut guesses) = (solver.start(), Vec::new());
        while guesses.last() != Some(&secret) {
            let scripted = opening.get(guesses.len()).copied();
            let guess = scripted
                .or_else(|| solver.guess(&at, |n| n / 2, &|| false).unwrap())
                .unwrap();
            at = solver.advance(&at, guess, Feedback::of(secret, guess));
            guesses.push(guess);
        }
        guesses
    }

    #[test]
    fn it_plays_the_example_in_knuths_paper() {
        let guesses = play(&solver(4, 6, Knuth), Code::from_digits("3632"), &[]);
        assert_eq!(
            guesses,
            ["1122", "1344", "3526", "1462", "3632"].map(Code::from_digits)
        );
    }

    #[test]
    fn the_strategy_builds_on_an_opening_that_is_not_its_own() {
        // Three guesses of one color each leave only the fourth color.
        let opening = ["1111", "2222", "3333"].map(Code::from_digits);
        for strategy in [FirstConsistent, RandomConsistent, Knuth] {
            let guesses = play(&solver(4, 4, strategy), Code::from_digits("4444"), &opening);
            assert_eq!(guesses.len(), 4);
        }
    }

    #[test]
    fn feedback_that_fits_no_code_leaves_no_guess() {
        let guess = Code::from_digits("1111");
        for strategy in [FirstConsistent, RandomConsistent, Knuth] {
            let solver = solver(4, 4, strategy);
            let at = ["1122", "1112"].iter().fold(solver.start(), |at, secret| {
                solver.advance(&at, guess, Feedback::of(Code::from_digits(secret), guess))
            });
            assert_eq!(solver.guess(&at, |_| 0, &|| false), Ok(None));
        }
    }

    #[test]
    fn games_with_the_same_feedback_share_their_position() {
        let (solver, guess) = (solver(4, 4, Knuth), Code::from_digits("1123"));
        let [a, b] = ["4424", "4443"].map(|secret| {
            solver.advance(
                &solver.start(),
                guess,
                Feedback::of(Code::from_digits(secret), guess),
            )
        });
        assert!(Rc::ptr_eq(&a.0, &b.0));
    }
}
