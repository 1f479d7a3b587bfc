//! A table of numbers that only grows at its end, packed small.
//!
//! A stress run makes millions of sales a second. Plain rows would fill the memory in a minute, and
//! the kernel would spend an eighth of the run clearing pages for them. But neighboring rows are
//! much alike, so a page of them keeps only the low bytes in which they differ.

use std::array;
use std::ops::Range;

const COLUMNS: usize = 4;
/// Rows to a page.
const PAGE: usize = 256;
const WORD: usize = size_of::<u64>();
/// The bytes from a row's start that moving its numbers as whole words may touch.
const REACH: usize = (COLUMNS + 1) * WORD;

pub(super) type Row = [u64; COLUMNS];

#[derive(Debug, Clone, Copy)]
struct Column {
    /// The high bytes, which all its numbers share.
    common: u64,
    /// The low bytes, which are kept for each.
    mask: u64,
    /// Where the low bytes begin within a row.
    offset: u8,
}

impl Column {
    /// The remainder changes nothing, but spares a bounds check for each number.
    #[inline]
    fn word(&self) -> Range<usize> {
        let start = usize::from(self.offset) % (COLUMNS * WORD);
        start..start + WORD
    }
}

#[derive(Debug)]
struct RowPage {
    columns: [Column; COLUMNS],
    stride: usize,
    bytes: Box<[u8]>,
}

impl RowPage {
    fn pack(rows: &[Row]) -> Self {
        let first = rows[0];
        let differing = differing_bits(rows);
        let mut stride = 0;
        let columns = array::from_fn(|column| {
            let offset = stride as u8;
            let shared = differing[column].leading_zeros() / 8;
            stride += WORD - shared as usize;
            let mask = u64::MAX.unbounded_shr(8 * shared);
            Column {
                common: first[column] & !mask,
                mask,
                offset,
            }
        });
        let mut bytes = vec![0; (rows.len() - 1) * stride + REACH].into_boxed_slice();
        for (index, row) in rows.iter().enumerate() {
            let bytes = &mut bytes[index * stride..][..REACH];
            // Each number overwrites the high bytes of the one before.
            for (number, column) in row.iter().zip(&columns) {
                bytes[column.word()].copy_from_slice(&number.to_le_bytes());
            }
        }
        Self {
            columns,
            stride,
            bytes,
        }
    }

    #[inline(always)]
    fn row(&self, index: usize) -> Row {
        let bytes = &self.bytes[index * self.stride..][..REACH];
        array::from_fn(|column| {
            let column = &self.columns[column];
            let mut word = [0; WORD];
            word.copy_from_slice(&bytes[column.word()]);
            column.common | (u64::from_le_bytes(word) & column.mask)
        })
    }
}

/// The bits that differ among the rows, for each column. Kept out of line, this compiles to vector
/// instructions.
#[inline(never)]
fn differing_bits(rows: &[Row]) -> Row {
    rows.iter().fold([0; COLUMNS], |bits, row| {
        array::from_fn(|column| bits[column] | (row[column] ^ rows[0][column]))
    })
}

#[derive(Debug, Default)]
pub(super) struct Rows {
    pages: Vec<RowPage>,
    /// The rows after the last page; never more than would fill one.
    loose: Vec<Row>,
}

impl Rows {
    #[inline]
    pub fn push(&mut self, row: Row) {
        self.loose.push(row);
        if self.loose.len() == PAGE {
            self.pack_page();
        }
    }

    #[cold]
    fn pack_page(&mut self) {
        self.pages.push(RowPage::pack(&self.loose));
        self.loose.clear();
    }

    /// A row that exists.
    #[inline(always)]
    pub fn get(&self, index: usize) -> Row {
        match self.pages.get(index / PAGE) {
            Some(page) => page.row(index % PAGE),
            None => self.loose[index % PAGE],
        }
    }

    /// Calls `visit` with each of these rows and its index.
    #[inline]
    pub fn scan(&self, rows: Range<usize>, mut visit: impl FnMut(usize, Row)) {
        rows.for_each(|index| visit(index, self.get(index)));
    }

    /// Keeps the first `kept` rows, of at least as many.
    pub fn truncate(&mut self, kept: usize) {
        if let Some(page) = self.pages.drain(kept / PAGE..).next() {
            self.loose = (0..PAGE).map(|row| page.row(row)).collect();
        }
        self.loose.truncate(kept % PAGE);
    }
}

#[cfg(test)]
mod tests {
    use rand::{Rng, RngExt};

    use super::*;
    use crate::engine::stream;

    #[test]
    fn agrees_with_a_vector_of_rows() {
        let mut random = stream(1, "rows");
        let mut rows = Rows::default();
        let mut model = Vec::new();
        for round in 0..100 {
            // Each column varies in as many low bits as is drawn for it, from none to all.
            let columns = [(); COLUMNS].map(|()| (random.next_u64(), random.random_range(0..=64)));
            for _ in 0..random.random_range(0..3 * PAGE) {
                let row =
                    columns.map(|(base, fixed)| base ^ random.next_u64().unbounded_shr(fixed));
                rows.push(row);
                model.push(row);
            }
            let mut scanned = Vec::new();
            let from = random.random_range(0..=model.len());
            let to = random.random_range(from..=model.len());
            rows.scan(from..to, |index, row| scanned.push((index, row)));
            assert!(scanned.into_iter().eq((from..to).map(|at| (at, model[at]))));
            assert!((0..model.len()).all(|at| rows.get(at) == model[at]));

            let kept = if round % 2 == 0 { to } else { to / PAGE * PAGE };
            rows.truncate(kept);
            model.truncate(kept);
            assert_eq!(rows.pages.len() * PAGE + rows.loose.len(), kept);
        }
    }

    #[test]
    fn a_page_keeps_only_the_bytes_that_differ() {
        let rows: Vec<_> = (0..256)
            .map(|n| [u64::MAX, 1 << 40 | n, n << 9, n << 56])
            .collect();
        assert_eq!(RowPage::pack(&rows).stride, 1 + 3 + 8);
    }
}
