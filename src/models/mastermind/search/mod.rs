//! Finds the guess that splits the remaining secrets best. No shortcut here changes the choice.

mod scorer;
mod symmetry;

use std::sync::OnceLock;

use fearless_simd::Level;

use super::code::{Code, ColorSet, Shape};
use super::strategy::Cost;
use scorer::{Guesses, LANES, Scorer};
use symmetry::Symmetry;

/// Asked often during long work, which stops for good once it says so.
pub(crate) type IsHalted<'a> = &'a dyn Fn() -> bool;

/// The work was told to stop.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Halted;

/// Every code of a game, ready to be scored as a guess.
pub(super) struct Search {
    shape: Shape,
    cost: Cost,
    /// Laid out by the first search, so that this can be halted too.
    guesses: OnceLock<Result<Guesses, Halted>>,
}

impl Search {
    /// `shape` has at most [`MAX_SEARCHED_CODES`](super::strategy::MAX_SEARCHED_CODES) codes.
    pub fn new(shape: Shape, cost: Cost) -> Self {
        Self {
            shape,
            cost,
            guesses: OnceLock::new(),
        }
    }

    /// The guess that splits `possible` at the lowest cost. `possible` holds, in order, the codes
    /// that fit the feedback to guesses of the colors `tried`, and is not empty.
    pub fn best_guess(
        &self,
        possible: &[Code],
        tried: ColorSet,
        is_halted: IsHalted,
    ) -> Result<Code, Halted> {
        if possible.len() <= 2 {
            return Ok(possible[0]);
        }
        let lay_out = || Guesses::new(self.shape, self.shape.codes().collect(), is_halted);
        let guesses = self.guesses.get_or_init(lay_out).as_ref().or(Err(Halted))?;
        let symmetry = Symmetry::new(self.shape, possible, tried);
        let scorer = Scorer::new(Level::new(), self.shape, possible);
        let mut contest = Contest {
            cost: self.cost,
            secrets: possible.len() as u32,
            groups: vec![0; scorer.feedbacks()],
            scorer,
            best: (u64::MAX, possible[0]),
            is_halted,
        };
        // Possible codes go first, since they win ties.
        let distinct = possible
            .iter()
            .filter(|&&code| symmetry.repeats_at(code).is_none());
        let distinct = Guesses::new(self.shape, distinct.copied().collect(), is_halted)?;
        contest.try_blocks(&distinct, 0..distinct.codes().len().div_ceil(LANES), 1)?;
        contest.try_blocks(guesses, self.distinct_blocks(guesses, &symmetry), 0)?;
        Ok(contest.best.1)
    }

    /// The blocks that hold a guess unlike any before it.
    fn distinct_blocks(
        &self,
        guesses: &Guesses,
        symmetry: &Symmetry,
    ) -> impl Iterator<Item = usize> {
        let mut index = 0;
        std::iter::from_fn(move || {
            while let Some(place) = symmetry.repeats_at(*guesses.codes().get(index)?) {
                let alike = self
                    .shape
                    .colors()
                    .pow((self.shape.pegs() - 1 - place) as u32);
                index = (index + 1).next_multiple_of(alike);
            }
            let block = index / LANES;
            index = (block + 1) * LANES;
            Some(block)
        })
    }
}

/// The best guess so far, and the means to judge others.
struct Contest<'a> {
    cost: Cost,
    secrets: u32,
    scorer: Scorer,
    groups: Vec<u32>,
    best: (u64, Code),
    is_halted: IsHalted<'a>,
}

impl Contest<'_> {
    /// Tries `blocks` until no guess can be better. `wins` is 1 for possible codes, or else 0.
    fn try_blocks(
        &mut self,
        guesses: &Guesses,
        blocks: impl Iterator<Item = usize>,
        wins: u32,
    ) -> Result<(), Halted> {
        let mut ceiling = self.ceiling(wins);
        for block in blocks {
            let Some(largest) = ceiling else { break };
            if (self.is_halted)() {
                return Err(Halted);
            }
            let (codes, rows) = guesses.block(block);
            let mut lanes = self.scorer.split(rows, largest) & ((1 << codes.len()) - 1);
            let before = self.best;
            while lanes != 0 {
                let lane = lanes.trailing_zeros() as usize;
                lanes &= lanes - 1;
                self.scorer.groups(lane, &mut self.groups);
                let cost = (self.cost)(&self.groups);
                if cost < self.best.0 {
                    self.best = (cost, codes[lane]);
                }
            }
            if self.best != before {
                ceiling = self.ceiling(wins);
            }
        }
        Ok(())
    }

    /// The largest group that a better guess could leave, or `None` if none can be better.
    fn ceiling(&mut self, wins: u32) -> Option<u32> {
        let left = self.secrets - wins;
        let (mut low, mut high) = (left.div_ceil(self.groups.len() as u32 - 1), left);
        let mut ceiling = None;
        while low <= high {
            let largest = low.midpoint(high);
            if self.lowest_cost(wins, largest) < self.best.0 {
                ceiling = Some(largest);
                low = largest + 1;
            } else {
                high = largest - 1;
            }
        }
        ceiling
    }

    /// What a split with this largest group costs if the other secrets are spread evenly.
    fn lowest_cost(&mut self, wins: u32, largest: u32) -> u64 {
        let (known, others) = self.groups.split_at_mut(2);
        known.copy_from_slice(&[wins, largest]);
        let rest = self.secrets - wins - largest;
        let parts = others.len() as u32;
        for (size, index) in others.iter_mut().zip(0..) {
            *size = (rest + index) / parts;
        }
        (self.cost)(&self.groups)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::models::mastermind::feedback::Feedback;
    use crate::models::mastermind::strategy::Strategy::{Entropy, ExpectedSize, Knuth, MostParts};

    /// The rule as it is written: every code against every secret, with the plain scorer.
    fn plain_best(shape: Shape, cost: Cost, possible: &[Code]) -> Option<Code> {
        shape.codes().min_by_key(|&guess| {
            let mut groups = vec![0; (shape.pegs() + 1).pow(2)];
            for &secret in possible {
                let feedback = Feedback::of(secret, guess);
                groups[feedback.right_colors() * (shape.pegs() + 1) + feedback.right_places()] += 1;
            }
            (cost(&groups), !possible.contains(&guess))
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 200,
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn shortcuts_never_change_the_choice(
            (pegs, colors) in prop::sample::select(&[(1, 32), (2, 13), (3, 7), (4, 4), (5, 3), (8, 2)]),
            strategy in prop::sample::select(&[Knuth, MostParts, ExpectedSize, Entropy]),
            secret: u64,
            guesses in prop::collection::vec(any::<u64>(), 0..4),
        ) {
            let shape = Shape::new(pegs, colors).unwrap();
            let code = |index| shape.nth(index % shape.count());
            let mut possible = Vec::from_iter(shape.codes());
            let mut tried = 0;
            for guess in guesses.into_iter().map(code) {
                possible.retain(|&candidate| Feedback::of(candidate, guess) == Feedback::of(code(secret), guess));
                tried |= guess.colors();
            }
            let cost = strategy.cost().unwrap();
            let found = Search::new(shape, cost).best_guess(&possible, tried, &|| false);
            prop_assert_eq!(found.ok(), plain_best(shape, cost, &possible));
        }
    }

    #[test]
    fn a_search_stops_when_it_is_told_to() {
        let shape = Shape::new(4, 4).unwrap();
        let search = Search::new(shape, Knuth.cost().unwrap());
        let possible = Vec::from_iter(shape.codes());
        assert_eq!(search.best_guess(&possible, 0, &|| true), Err(Halted));
        assert!(
            matches!(search.guesses.get(), Some(Err(Halted))),
            "the table was built"
        );
    }
}
