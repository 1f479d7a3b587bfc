//! A set of ledger spots, at about a bit for each.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::lock::serial::Spot;

const WORDS: usize = 32;
const PAGE: u64 = WORDS as u64 * 64;

/// A bitmap in pages, since a wrong serial number can lead to any spot at all.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Spots(FxHashMap<u64, Box<[u64; WORDS]>>);

/// A spot's page, word and bit.
#[inline]
fn place(spot: Spot) -> (u64, usize, u64) {
    (
        spot.0 / PAGE,
        (spot.0 % PAGE / 64) as usize,
        1 << (spot.0 % 64),
    )
}

impl Spots {
    /// Returns whether the spot is new.
    #[inline]
    pub fn insert(&mut self, spot: Spot) -> bool {
        let (page, word, bit) = place(spot);
        let word = &mut self.0.entry(page).or_default()[word];
        std::mem::replace(word, *word | bit) & bit == 0
    }

    #[inline]
    pub fn contains(&self, spot: Spot) -> bool {
        let (page, word, bit) = place(spot);
        self.0
            .get(&page)
            .is_some_and(|words| words[word] & bit != 0)
    }

    pub fn len(&self) -> u64 {
        self.0
            .values()
            .flat_map(|words| words.iter())
            .map(|word| u64::from(word.count_ones()))
            .sum()
    }

    /// Adds the spots of `other`, and returns how many were in both.
    pub fn merge(&mut self, other: Self) -> u64 {
        let mut shared = 0;
        for (page, more) in other.0 {
            for (word, more) in self.0.entry(page).or_default().iter_mut().zip(*more) {
                shared += u64::from((*word & more).count_ones());
                *word |= more;
            }
        }
        shared
    }
}
