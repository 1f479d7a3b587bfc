//! A set of ledger spots, at about a bit for each.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::models::lock::serial::Spot;

const WORDS: usize = 32;
const PAGE: u64 = WORDS as u64 * 64;

/// A bitmap in pages, since a wrong serial number can lead to any spot at all.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Spots {
    pages: Vec<[u64; WORDS]>,
    /// Maps a page's number to its index in `pages`.
    places: FxHashMap<u64, usize>,
    /// The number and index of the page last written to. Sales come in order, so the next write
    /// nearly always goes to the same page.
    #[serde(skip)]
    recent: Option<(u64, usize)>,
}

/// A spot's page, word and bit.
#[inline]
fn split(spot: Spot) -> (u64, usize, u64) {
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
        let (page, word, bit) = split(spot);
        let word = &mut self.page_mut(page)[word];
        std::mem::replace(word, *word | bit) & bit == 0
    }

    /// Tells whether it has a spot, quickly for one near the last.
    pub fn reader(&self) -> impl FnMut(Spot) -> bool {
        let find = |page| {
            (
                page,
                self.places.get(&page).map(|&place| &self.pages[place]),
            )
        };
        let mut recent = find(0);
        move |spot| {
            let (page, word, bit) = split(spot);
            if page != recent.0 {
                std::hint::cold_path();
                recent = find(page);
            }
            recent.1.is_some_and(|words| words[word] & bit != 0)
        }
    }

    pub fn len(&self) -> u64 {
        let words = self.pages.as_flattened().iter();
        words.map(|word| u64::from(word.count_ones())).sum()
    }

    /// Adds the spots of `other`, and returns how many were in both.
    pub fn merge(&mut self, other: Self) -> u64 {
        let mut shared = 0;
        for (page, place) in other.places {
            for (word, more) in self.page_mut(page).iter_mut().zip(other.pages[place]) {
                shared += u64::from((*word & more).count_ones());
                *word |= more;
            }
        }
        shared
    }

    #[inline]
    fn page_mut(&mut self, page: u64) -> &mut [u64; WORDS] {
        let place = match self.recent {
            Some((recent, place)) if recent == page => place,
            _ => self.switch_page(page),
        };
        &mut self.pages[place]
    }

    #[cold]
    fn switch_page(&mut self, page: u64) -> usize {
        let place = *self.places.entry(page).or_insert_with(|| {
            self.pages.push([0; WORDS]);
            self.pages.len() - 1
        });
        self.recent = Some((page, place));
        place
    }
}
