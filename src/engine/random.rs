//! Seeded random streams, and delays drawn from them.

use std::array;
use std::hash::Hash;

use rand::SeedableRng;

use super::hash::thorough;
use crate::value::{Delay, Nanos};

/// Named rather than `StdRng` or `SmallRng`, which change between releases of `rand`.
pub(crate) type RandomStream = rand_xoshiro::Xoroshiro128PlusPlus;

/// The stream that `seed` gives to one purpose, such as a task. No purpose affects another.
pub(crate) fn stream(seed: u64, purpose: impl Hash) -> RandomStream {
    RandomStream::seed_from_u64(thorough((seed, purpose)))
}

/// Delays that are drawn several at a time, so that the processor works on them all at once.
#[derive(Debug)]
pub(super) struct Draws {
    delay: Delay,
    random: RandomStream,
    drawn: array::IntoIter<Nanos, 8>,
}

impl Draws {
    pub fn new(delay: Delay, mut random: RandomStream) -> Self {
        Self {
            drawn: array::from_fn(|_| delay.draw(&mut random)).into_iter(),
            delay,
            random,
        }
    }

    #[inline(always)]
    pub fn next(&mut self) -> Nanos {
        loop {
            match self.drawn.next() {
                Some(time) => return time,
                None => self.refill(),
            }
        }
    }

    #[inline(never)]
    fn refill(&mut self) {
        *self = Self::new(self.delay, self.random.clone());
    }
}

#[cfg(test)]
mod tests {
    use rand::Rng;

    use super::*;

    #[test]
    fn a_stream_depends_on_its_seed_and_purpose_alone() {
        let first = |seed, purpose| stream(seed, purpose).next_u64();
        assert_eq!(first(1, "a"), first(1, "a"));
        assert_ne!(first(1, "a"), first(2, "a"));
        assert_ne!(first(1, "a"), first(1, "b"));
    }
}
