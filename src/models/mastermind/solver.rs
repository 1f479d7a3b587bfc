//! A strategy's decision tree, grown as games reach its branches.
//!
//! The players of a table share one tree, so that many games cost little more than one. The tree
//! holds only what follows from feedback, and so tells no player anything about a secret.

use std::cell::{Cell, OnceCell, RefCell};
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
    shape: Shape,
    root: OnceCell<Position>,
}

/// One guess of a game.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Move {
    pub guess: Code,
    pub feedback: Feedback,
    /// How many codes are still possible after it.
    pub possible: u64,
}

/// What a player knows at some point in a game.
#[derive(Clone)]
pub(crate) struct Position(Rc<PositionNode>);

struct PositionNode {
    /// The codes that fit all feedback so far, in order.
    possible: Vec<Code>,
    /// The colors of the guesses so far.
    tried: ColorSet,
    guess: Cell<Option<Code>>,
    branches: RefCell<FxHashMap<(Code, Feedback), Position>>,
}

impl Position {
    fn new(possible: Vec<Code>, tried: ColorSet) -> Self {
        Self(Rc::new(PositionNode {
            possible,
            tried,
            guess: Cell::new(None),
            branches: RefCell::default(),
        }))
    }

    /// The codes that could still be the secret. Empty after false feedback.
    pub fn possible(&self) -> &[Code] {
        &self.0.possible
    }

    /// The most codes that can still be possible after `guess`, whatever its feedback.
    pub fn most_left_after(&self, guess: Code) -> u64 {
        let mut groups = FxHashMap::<_, u64>::default();
        for &secret in self.possible() {
            *groups.entry(Feedback::of(secret, guess)).or_default() += 1;
        }
        groups.into_values().max().unwrap_or(0)
    }
}

impl Solver {
    /// `shape` has no more codes than [`Strategy::max_codes`].
    pub fn new(shape: Shape, strategy: Strategy) -> Self {
        Self {
            chooser: Chooser::new(shape, strategy),
            shape,
            root: OnceCell::new(),
        }
    }

    /// The position before the first guess.
    pub fn start(&self, is_halted: IsHalted) -> Result<Position, Halted> {
        if let Some(root) = self.root.get() {
            return Ok(root.clone());
        }
        let all = Vec::with_capacity(self.shape.count() as usize);
        let all = filter_codes(all, self.shape.codes(), |_| true, is_halted)?;
        Ok(self.root.get_or_init(|| Position::new(all, 0)).clone())
    }

    /// The strategy's next guess, or `None` if no code is possible. See [`Chooser::choose`].
    pub fn guess(
        &self,
        at: &Position,
        draw: impl FnOnce(usize) -> usize,
        is_halted: IsHalted,
    ) -> Result<Option<Code>, Halted> {
        let PositionNode {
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
    ) -> Result<Vec<Move>, Halted> {
        let mut at = self.start(is_halted)?;
        let mut turns = Vec::new();
        while let Some(guess) = self.guess(&at, &mut draw, is_halted)? {
            let feedback = Feedback::of(secret, guess);
            at = self.advance(&at, guess, feedback, is_halted)?;
            let possible = at.possible().len() as u64;
            turns.push(Move {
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
    pub fn advance(
        &self,
        from: &Position,
        guess: Code,
        feedback: Feedback,
        is_halted: IsHalted,
    ) -> Result<Position, Halted> {
        let mut branches = from.0.branches.borrow_mut();
        if let Some(known) = branches.get(&(guess, feedback)) {
            return Ok(known.clone());
        }
        let fits = |secret| feedback.fits(secret, guess);
        let possible = filter_codes(Vec::new(), from.possible().iter().copied(), fits, is_halted)?;
        let next = Position::new(possible, from.0.tried | guess.colors());
        // Random games seldom meet again, so their branches would only pile up.
        if !self.is_random() {
            branches.insert((guess, feedback), next.clone());
        }
        Ok(next)
    }
}

/// Adds the codes that fit to `kept`. There may be millions to go through.
fn filter_codes(
    mut kept: Vec<Code>,
    codes: impl Iterator<Item = Code>,
    fits: impl Fn(Code) -> bool,
    is_halted: IsHalted,
) -> Result<Vec<Code>, Halted> {
    const CODES_PER_LOOK: usize = 4096;
    for (index, code) in codes.enumerate() {
        if index.is_multiple_of(CODES_PER_LOOK) && is_halted() {
            return Err(Halted);
        }
        if fits(code) {
            kept.push(code);
        }
    }
    Ok(kept)
}

#[cfg(test)]
mod tests {
    use super::Strategy::*;
    use super::*;

    fn solver(pegs: usize, colors: usize, strategy: Strategy) -> Solver {
        Solver::new(Shape::new(pegs, colors).unwrap(), strategy)
    }

    fn start(solver: &Solver) -> Position {
        solver.start(&|| false).unwrap()
    }

    fn advance(solver: &Solver, from: &Position, guess: Code, secret: Code) -> Position {
        let feedback = Feedback::of(secret, guess);
        solver.advance(from, guess, feedback, &|| false).unwrap()
    }

    /// The guesses that find `secret`, after `opening`.
    fn play(solver: &Solver, secret: Code, opening: &[Code]) -> Vec<Code> {
        let mut at = start(solver);
        let mut guesses = Vec::new();
        while guesses.last() != Some(&secret) {
            let scripted = opening.get(guesses.len()).copied();
            let guess = scripted
                .or_else(|| solver.guess(&at, |n| n / 2, &|| false).unwrap())
                .unwrap();
            at = advance(solver, &at, guess, secret);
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
            let at = ["1122", "1112"].iter().fold(start(&solver), |at, secret| {
                advance(&solver, &at, guess, Code::from_digits(secret))
            });
            assert_eq!(solver.guess(&at, |_| 0, &|| false), Ok(None));
        }
    }

    #[test]
    fn a_halt_ends_a_pass_over_the_codes_midway() {
        let solver = solver(8, 4, FirstConsistent);
        let guess = Code::from_digits("11112222");
        let looks = Cell::new(0);
        let every_third_look = || looks.replace(looks.get() + 1) % 3 == 2;
        assert!(solver.start(&every_third_look).is_err());
        let root = start(&solver);
        let feedback = Feedback::of(guess, guess);
        assert_eq!(root.possible().len(), 65_536);
        assert!(
            solver
                .advance(&root, guess, feedback, &every_third_look)
                .is_err()
        );
        assert_eq!(advance(&solver, &root, guess, guess).possible(), [guess]);
    }

    #[test]
    fn games_with_the_same_feedback_share_their_position() {
        let solver = solver(4, 4, Knuth);
        let guess = Code::from_digits("1123");
        let [a, b] = ["4424", "4443"]
            .map(|secret| advance(&solver, &start(&solver), guess, Code::from_digits(secret)));
        assert!(Rc::ptr_eq(&a.0, &b.0));
    }
}
