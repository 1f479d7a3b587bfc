//! Records that come and go, each under a small number that is then used again.
//!
//! The `slab` crate checks at each look-up that the record is still there, and moves records in and out
//! whole. A request is looked up dozens of times, and its key is never stale. So here a removed record
//! simply stays until it is overwritten, and only debug builds check for it.

use std::ops::{Index, IndexMut};

#[derive(Debug)]
pub(super) struct Records<T> {
    records: Vec<T>,
    /// The places of removed records. The last is used first, since it is likely still in the cache.
    vacant: Vec<u32>,
    #[cfg(debug_assertions)]
    is_vacant: Vec<bool>,
}

impl<T> Default for Records<T> {
    fn default() -> Self {
        Self {
            records: Vec::new(),
            vacant: Vec::new(),
            #[cfg(debug_assertions)]
            is_vacant: Vec::new(),
        }
    }
}

impl<T> Records<T> {
    /// The place that the next record will have.
    #[inline]
    pub fn next_place(&self) -> usize {
        let vacant = self.vacant.last();
        vacant.map_or(self.records.len(), |&place| place as usize)
    }

    #[inline(always)]
    pub fn insert(&mut self, record: T) -> usize {
        let place = match self.vacant.pop() {
            Some(place) => {
                self.records[place as usize] = record;
                place as usize
            }
            None => {
                self.records.push(record);
                self.records.len() - 1
            }
        };
        self.mark(place, false);
        place
    }

    #[inline]
    pub fn remove(&mut self, place: usize) {
        self.check(place);
        self.mark(place, true);
        self.vacant.push(place as u32);
    }

    /// The last record that was put in this place, even if it has been removed since.
    #[inline]
    pub fn last_at(&self, place: usize) -> Option<&T> {
        self.records.get(place)
    }

    /// The last record of each place, removed ones too.
    pub fn last_records(&self) -> impl Iterator<Item = &T> {
        self.records.iter()
    }

    /// How many records there are, without the removed ones.
    pub fn count(&self) -> usize {
        self.records.len() - self.vacant.len()
    }

    pub fn reserve(&mut self, more: usize) {
        self.records.reserve_exact(more);
    }

    #[inline]
    fn mark(&mut self, _place: usize, _is_vacant: bool) {
        #[cfg(debug_assertions)]
        {
            self.is_vacant.resize(self.records.len(), false);
            self.is_vacant[_place] = _is_vacant;
        }
    }

    #[inline]
    fn check(&self, _place: usize) {
        #[cfg(debug_assertions)]
        assert!(!self.is_vacant[_place], "a key is stale");
    }
}

impl<T> Index<usize> for Records<T> {
    type Output = T;

    #[inline]
    fn index(&self, place: usize) -> &T {
        self.check(place);
        &self.records[place]
    }
}

impl<T> IndexMut<usize> for Records<T> {
    #[inline]
    fn index_mut(&mut self, place: usize) -> &mut T {
        self.check(place);
        &mut self.records[place]
    }
}
