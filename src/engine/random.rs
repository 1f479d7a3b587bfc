//! Seeded random streams and a hash that is the same on every platform.

use std::hash::{Hash, Hasher};

use rand::SeedableRng;

/// Named rather than `StdRng` or `SmallRng`, which change between releases of `rand`.
pub(crate) type Stream = rand_xoshiro::Xoroshiro128PlusPlus;

/// The stream that `seed` gives to one purpose, such as a task. No purpose affects another.
pub(crate) fn stream(seed: u64, purpose: impl Hash) -> Stream {
    let mut digest = Digest::default();
    (seed, purpose).hash(&mut digest);
    Stream::seed_from_u64(digest.finish())
}

/// Scrambles a number so that every bit affects every other (the SplitMix64 finalizer).
#[inline]
pub(crate) fn mix(mut x: u64) -> u64 {
    x = (x ^ (x >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    x = (x ^ (x >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    x ^ (x >> 31)
}

/// A fast hash of values in order. Integers are widened by value, so that neither byte order nor
/// pointer width reaches the result.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Digest(u64);

impl Hasher for Digest {
    fn finish(&self) -> u64 {
        mix(self.0)
    }

    #[inline]
    fn write_u64(&mut self, word: u64) {
        let product = u128::from(self.0 ^ word ^ 0x243f_6a88_85a3_08d3) * 0x9e37_79b9_7f4a_7c15;
        self.0 = product as u64 ^ (product >> 64) as u64;
    }

    fn write(&mut self, bytes: &[u8]) {
        bytes.iter().for_each(|&byte| self.write_u8(byte));
    }

    fn write_u8(&mut self, word: u8) {
        self.write_u64(word.into());
    }

    fn write_u16(&mut self, word: u16) {
        self.write_u64(word.into());
    }

    fn write_u32(&mut self, word: u32) {
        self.write_u64(word.into());
    }

    fn write_u128(&mut self, word: u128) {
        self.write_u64(word as u64);
        self.write_u64((word >> 64) as u64);
    }

    fn write_usize(&mut self, word: usize) {
        self.write_u64(word as u64);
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
