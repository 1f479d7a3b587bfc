//! Seeded random streams.

use std::hash::Hash;

use rand::SeedableRng;

use super::hash::thorough;

/// Named rather than `StdRng` or `SmallRng`, which change between releases of `rand`.
pub(crate) type RandomStream = rand_xoshiro::Xoroshiro128PlusPlus;

/// The stream that `seed` gives to one purpose, such as a task. No purpose affects another.
pub(crate) fn stream(seed: u64, purpose: impl Hash) -> RandomStream {
    RandomStream::seed_from_u64(thorough((seed, purpose)))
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
