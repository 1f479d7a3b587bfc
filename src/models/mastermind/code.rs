//! Rows of pegs, and the set of all rows that a game allows.

use serde::{Deserialize, Serialize};

pub(crate) const MAX_PEGS: usize = 12;
pub(crate) const MAX_COLORS: usize = 32;

const PEG_BITS: usize = 5;
const PEG_MASK: u64 = (1 << PEG_BITS) - 1;
const LEN_SHIFT: usize = MAX_PEGS * PEG_BITS;

/// A bit for each color.
pub(crate) type ColorSet = u32;

/// A row of pegs, each the index of a color. Codes of one length sort as words do.
///
/// The length is in the top four bits, and the last peg in the lowest five.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct Code(u64);

impl Code {
    /// The caller keeps within [`MAX_PEGS`] and [`MAX_COLORS`], as every [`Shape`] does.
    pub fn new(pegs: impl IntoIterator<Item = u8>) -> Self {
        let (len, bits) = pegs.into_iter().fold((0, 0), |(len, bits), peg| {
            debug_assert!(usize::from(peg) < MAX_COLORS && len < MAX_PEGS as u64);
            (len + 1, bits << PEG_BITS | u64::from(peg))
        });
        Self(len << LEN_SHIFT | bits)
    }

    pub fn len(self) -> usize {
        (self.0 >> LEN_SHIFT) as usize
    }

    pub fn pegs(self) -> impl DoubleEndedIterator<Item = u8> {
        (0..self.len())
            .rev()
            .map(move |place| (self.0 >> (place * PEG_BITS) & PEG_MASK) as u8)
    }

    pub fn colors(self) -> ColorSet {
        self.pegs().fold(0, |colors, peg| colors | 1 << peg)
    }

    /// Counts the places in which two codes of the same length have the same color.
    #[inline]
    pub fn same_places(self, other: Self) -> u8 {
        const LOWEST: u64 = ((1 << LEN_SHIFT) - 1) / PEG_MASK;
        const HIGHEST: u64 = LOWEST << (PEG_BITS - 1);
        const REST: u64 = HIGHEST - LOWEST;
        // The addition carries into a peg's highest bit if any of its other bits differ.
        let differing = self.0 ^ other.0;
        let wrong = (((differing & REST) + REST) | differing) & HIGHEST;
        self.len() as u8 - wrong.count_ones() as u8
    }
}

/// A board was asked for with no pegs, or with more than twelve.
///
/// ```
/// use parlor::mastermind::Board;
///
/// let error = Board::new(0, 7).unwrap_err();
/// assert_eq!(error.to_string(), "a secret has 1 to 12 pegs, not 0");
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, thiserror::Error, Serialize, Deserialize)]
#[error("a secret has 1 to {MAX_PEGS} pegs, not {0}")]
pub struct SizeError(usize);

/// How many pegs and colors a game has.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Shape {
    pegs: u8,
    colors: u8,
}

impl Shape {
    /// `colors` is the size of a palette, which has kept to its own limit.
    pub fn new(pegs: usize, colors: usize) -> Result<Self, SizeError> {
        debug_assert!((1..=MAX_COLORS).contains(&colors));
        if !(1..=MAX_PEGS).contains(&pegs) {
            return Err(SizeError(pegs));
        }
        Ok(Self {
            pegs: pegs as u8,
            colors: colors as u8,
        })
    }

    pub fn pegs(self) -> usize {
        self.pegs.into()
    }

    pub fn colors(self) -> usize {
        self.colors.into()
    }

    /// How many codes there are: 2^60 at most.
    pub fn count(self) -> u64 {
        u64::from(self.colors).pow(self.pegs.into())
    }

    /// The code at `index` in order, counting from 0.
    pub fn nth(self, mut index: u64) -> Code {
        let mut pegs = [0; MAX_PEGS];
        let pegs = &mut pegs[..self.pegs()];
        for peg in pegs.iter_mut().rev() {
            *peg = (index % u64::from(self.colors)) as u8;
            index /= u64::from(self.colors);
        }
        Code::new(pegs.iter().copied())
    }

    /// Every code, in order.
    pub fn codes(self) -> impl Iterator<Item = Code> {
        (0..self.count()).map(move |index| self.nth(index))
    }
}

#[cfg(test)]
impl Code {
    /// Reads the notation of the literature, such as `1123`, where colors count from 1.
    pub fn from_digits(digits: &str) -> Self {
        Self::new(digits.bytes().map(|digit| digit - b'1'))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_largest_code_keeps_its_pegs() {
        let pegs = [31, 0, 30, 1, 16, 15, 31, 31, 0, 0, 8, 31];
        assert!(Code::new(pegs).pegs().eq(pegs));
        let shape = Shape::new(MAX_PEGS, MAX_COLORS).unwrap();
        assert_eq!(shape.nth(shape.count() - 1), Code::new([31; MAX_PEGS]));
    }

    #[test]
    fn codes_come_in_dictionary_order() {
        let codes: Vec<_> = Shape::new(2, 3).unwrap().codes().collect();
        let expected = ["11", "12", "13", "21", "22", "23", "31", "32", "33"];
        assert_eq!(codes, expected.map(Code::from_digits));
        assert!(codes.is_sorted());
    }

    #[test]
    fn sizes_past_the_limits_are_refused() {
        for pegs in [0, 13, 260] {
            assert_eq!(Shape::new(pegs, 4), Err(SizeError(pegs)));
        }
    }
}
