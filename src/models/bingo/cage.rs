//! The balls that have not been drawn yet.

use rand::seq::IndexedRandom;
use rand::{Rng, RngExt};

use super::ball::BingoBall;

#[derive(Debug, Clone)]
pub(super) struct Cage {
    balls: Vec<BingoBall>,
}

impl Cage {
    pub fn full() -> Self {
        Self {
            balls: BingoBall::all().into(),
        }
    }

    /// Takes a ball out at random.
    pub fn draw(&mut self, rng: &mut impl Rng) -> Option<BingoBall> {
        let left = self.balls.len();
        (left > 0).then(|| self.balls.swap_remove(rng.random_range(0..left)))
    }

    /// Names a ball at random, and leaves it in the cage.
    pub fn glimpse(&self, rng: &mut impl Rng) -> Option<BingoBall> {
        self.balls.choose(rng).copied()
    }
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;
    use rand_xoshiro::Xoshiro256PlusPlus;

    use super::*;

    #[test]
    fn gives_every_ball_once_and_then_nothing() {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
        let mut cage = Cage::full();
        assert!(cage.glimpse(&mut rng).is_some());
        let mut drawn: Vec<u8> = std::iter::from_fn(|| cage.draw(&mut rng))
            .map(u8::from)
            .collect();
        assert!(!drawn.is_sorted());
        drawn.sort_unstable();
        assert!(drawn.into_iter().eq(1..=75));
        assert_eq!(cage.glimpse(&mut rng), None);
    }
}
