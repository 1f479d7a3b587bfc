//! A strategy's decision tree, grown as games reach its branches.
//!
//! The players of a table share one tree, so that many games cost little more than one. The tree
//! holds only what follows from feedback, and so tells no player anything about a secret.

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::code::{Code, Shape};
use super::feedback::Feedback;
use super::strategy::{Search, Strategy};

pub(crate) struct Solver {
    strategy: Strategy,
    search: Option<Search>,
    root: Position,
}

/// What a player knows at some point in a game.
#[derive(Clone)]
pub(crate) struct Position(Rc<Node>);

struct Node {
    /// The codes that fit all feedback so far, in order.
    possible: Vec<Code>,
    best_guess: OnceCell<Option<Code>>,
    branches: RefCell<FxHashMap<(Code, Feedback), Position>>,
}

impl Position {
    fn new(possible: Vec<Code>) -> Self {
        Self(Rc::new(Node {
            possible,
            best_guess: OnceCell::new(),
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
            strategy,
            search: strategy.cost().map(|cost| Search::new(shape, cost)),
            root: Position::new(shape.codes().collect()),
        }
    }

    /// The position before the first guess.
    pub fn start(&self) -> Position {
        self.root.clone()
    }

    /// The strategy's next guess, or `None` if no code is possible. `draw(n)` is a random number
    /// below `n`, which only the random strategy asks for.
    pub fn guess(&self, at: &Position, draw: impl FnOnce(usize) -> usize) -> Option<Code> {
        let possible = at.possible();
        let first = *possible.first()?;
        match &self.search {
            Some(search) => *at.0.best_guess.get_or_init(|| search.best_guess(possible)),
            None if self.strategy == Strategy::RandomConsistent => {
                Some(possible[draw(possible.len())])
            }
            None => Some(first),
        }
    }

    /// The position after `feedback` to `guess`, which need not be the strategy's own.
    pub fn advance(&self, from: &Position, guess: Code, feedback: Feedback) -> Position {
        let narrow = || {
            let fits = |&secret: &Code| Feedback::of(secret, guess) == feedback;
            Position::new(from.possible().iter().copied().filter(fits).collect())
        };
        // Random games seldom meet again, so their branches would only pile up.
        if self.strategy == Strategy::RandomConsistent {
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
            let guess = scripted.or_else(|| solver.guess(&at, |n| n / 2)).unwrap();
            at = solver.advance(&at, guess, Feedback::of(secret, guess));
            guesses.push(guess);
        }
        guesses
    }

    /// Asserts the opening, the total and the worst game over every secret.
    fn assert_totals(pegs: usize, colors: usize, rows: [(Strategy, &str, usize, usize); 5]) {
        for (strategy, opening, total, worst) in rows {
            let solver = solver(pegs, colors, strategy);
            let start = solver.start();
            let games = start
                .possible()
                .iter()
                .map(|&secret| play(&solver, secret, &[]).len());
            let found = (
                solver.guess(&start, |_| 0),
                games.clone().sum(),
                games.max(),
            );
            let expected = (Some(Code::from_digits(opening)), total, Some(worst));
            assert_eq!(found, expected, "{strategy:?}");
        }
    }

    /// From Knuth, "The Computer as Master Mind" (1977), and Kooi, "Yet Another Mastermind
    /// Strategy" (2005).
    #[test]
    fn totals_for_six_colors_are_the_published_ones() {
        let rows = [
            (FirstConsistent, "1111", 7471, 9),
            (Knuth, "1122", 5801, 5),
            (MostParts, "1123", 5668, 6),
            (ExpectedSize, "1123", 5696, 6),
            (Entropy, "1234", 5722, 6),
        ];
        assert_totals(4, 6, rows);
    }

    /// These and the next come from two independent programs that reproduce the published totals.
    #[test]
    fn totals_for_the_standard_game() {
        let rows = [
            (FirstConsistent, "1111", 1150, 7),
            (Knuth, "1123", 919, 4),
            (MostParts, "1123", 910, 5),
            (ExpectedSize, "1123", 916, 4),
            (Entropy, "1123", 912, 4),
        ];
        assert_totals(4, 4, rows);
    }

    #[test]
    fn totals_for_the_hard_game() {
        let rows = [
            (FirstConsistent, "111111", 22719, 10),
            (Knuth, "111223", 17967, 6),
            (MostParts, "111223", 17480, 6),
            (ExpectedSize, "111223", 17579, 6),
            (Entropy, "111223", 17435, 6),
        ];
        assert_totals(6, 4, rows);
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
            assert_eq!(solver.guess(&at, |_| 0), None);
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
