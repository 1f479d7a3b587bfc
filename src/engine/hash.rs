//! Hashes that are the same on every platform.

use std::hash::{Hash, Hasher};

/// Scrambles a number so that every bit affects every other (the SplitMix64 finalizer).
#[inline]
pub(super) fn mix(mut x: u64) -> u64 {
    x = (x ^ (x >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    x = (x ^ (x >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    x ^ (x >> 31)
}

/// Both halves of a product, one laid over the other: a fair hash in a third of [`mix`]'s steps.
#[inline]
pub(crate) fn fold(a: u64, b: u64) -> u64 {
    let product = u128::from(a ^ 0x243f_6a88_85a3_08d3) * u128::from(b ^ 0x9e37_79b9_7f4a_7c15);
    product as u64 ^ (product >> 64) as u64
}

/// Every bit of `value` affects every bit of this.
pub(super) fn thorough(value: impl Hash) -> u64 {
    let mut hash = 0;
    value.hash(&mut WordHasher(|word| hash = fold(hash ^ word, 0)));
    mix(hash)
}

/// A fast hash of messages in order.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Digest(u64);

impl Digest {
    /// Within a message, no product waits for another.
    #[inline]
    pub fn with(self, message: impl Hash) -> Self {
        let mut hash = self.0;
        message.hash(&mut WordHasher(|word: u64| {
            let product = word.wrapping_mul(0x9e37_79b9_7f4a_7c15);
            hash = hash.rotate_left(23).wrapping_add(product);
        }));
        Self(fold(hash, 0))
    }

    /// A hash of one message by itself.
    #[inline]
    pub fn of<T: Hash>(message: &T) -> u64 {
        Self::default().with(message).0
    }

    pub fn finish(self) -> u64 {
        mix(self.0)
    }
}

/// Hands a value to a function, word by word. Integers are widened by value, so that neither byte
/// order nor pointer width shows.
struct WordHasher<F>(F);

impl<F: FnMut(u64)> Hasher for WordHasher<F> {
    /// The function keeps the result.
    fn finish(&self) -> u64 {
        0
    }

    #[inline]
    fn write_u64(&mut self, word: u64) {
        self.0(word);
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
