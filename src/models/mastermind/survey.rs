//! Plays every secret at once: each guess splits the secrets, and the groups go on in parallel.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use rand::RngExt;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::code::{Code, ColorSet, Shape};
use super::feedback::Feedback;
use super::search::Halted;
use super::solver::Chooser;
use super::strategy::Strategy;
use crate::engine::stream;

/// How a strategy does over every secret.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Survey {
    pub opening: Code,
    /// For each number of guesses, how many secrets take that many.
    pub histogram: BTreeMap<u64, u64>,
}

/// Lets another thread follow the work, and stop it.
#[derive(Debug, Default)]
pub(crate) struct Watched {
    found: AtomicU64,
    halted: AtomicBool,
}

impl Watched {
    /// How many secrets have been found.
    pub fn found(&self) -> u64 {
        self.found.load(Ordering::Relaxed)
    }

    pub fn halt(&self) {
        self.halted.store(true, Ordering::Relaxed);
    }

    pub fn is_halted(&self) -> bool {
        self.halted.load(Ordering::Relaxed)
    }
}

impl Survey {
    /// Works on the current rayon pool, whose size changes nothing. Only the random strategy
    /// uses `seed`. An `opening` replaces the strategy's own.
    pub fn take(
        shape: Shape,
        strategy: Strategy,
        opening: Option<Code>,
        seed: u64,
        watched: &Watched,
    ) -> Result<Self, Halted> {
        let chooser = Chooser::new(shape, strategy);
        let walk = Walk {
            chooser,
            opening,
            seed,
            watched,
        };
        walk.survey(&Vec::from_iter(shape.codes()), 0, 1)
    }

    pub fn secrets(&self) -> u64 {
        self.histogram.values().sum()
    }

    /// The guesses of all games, the winning ones included.
    pub fn total(&self) -> u64 {
        self.histogram
            .iter()
            .map(|(guesses, games)| guesses * games)
            .sum()
    }

    pub fn mean(&self) -> f64 {
        self.total() as f64 / self.secrets() as f64
    }

    pub fn worst(&self) -> u64 {
        self.histogram.keys().copied().max().unwrap_or(0)
    }
}

struct Walk<'a> {
    chooser: Chooser,
    opening: Option<Code>,
    seed: u64,
    watched: &'a Watched,
}

impl Walk<'_> {
    /// The games for the secrets in `possible`, from guess number `turn` on.
    fn survey(&self, possible: &[Code], tried: ColorSet, turn: u64) -> Result<Survey, Halted> {
        if self.watched.is_halted() {
            return Err(Halted);
        }
        // Each position has a stream of its own, so the order of the work does not matter.
        let draw =
            |count| stream(self.seed, (possible[0], turn)).random_range(0..count as u64) as usize;
        let guess = match self.opening {
            Some(opening) if turn == 1 => opening,
            _ => self
                .chooser
                .choose(possible, tried, draw, &|| self.watched.is_halted())?,
        };

        let mut histogram = BTreeMap::new();
        let mut groups = FxHashMap::<_, Vec<_>>::default();
        for &secret in possible {
            if secret == guess {
                histogram.insert(turn, 1);
                self.watched.found.fetch_add(1, Ordering::Relaxed);
            } else {
                groups
                    .entry(Feedback::of(secret, guess))
                    .or_default()
                    .push(secret);
            }
        }
        let branches = groups
            .into_par_iter()
            .map(|(_, group)| self.survey(&group, tried | guess.colors(), turn + 1))
            .collect::<Result<Vec<_>, _>>()?;
        for (guesses, games) in branches.into_iter().flat_map(|branch| branch.histogram) {
            *histogram.entry(guesses).or_default() += games;
        }
        Ok(Survey {
            opening: guess,
            histogram,
        })
    }
}
