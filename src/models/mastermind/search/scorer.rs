//! Scores a block of guesses at once, one in each lane of a vector.
//!
//! A block holds a row of bytes for everything that a secret's peg can be: this color in this
//! place, or the second peg of this color. A lane says what that earns its guess. The feedback to
//! all the guesses is then the sum of the two rows that each of the secret's pegs picks.

use fearless_simd::{Level, dispatch, prelude::*, u8x32};

use super::{Halted, IsHalted};
use crate::models::mastermind::code::{Code, MAX_COLORS, Shape};

/// How many guesses a block holds.
pub(super) const LANES: usize = 32;
/// How many secrets a lane can count.
const BATCH: usize = u8::MAX as usize;

/// A byte for each guess of a block, aligned so that a load never spans two cache lines.
#[derive(Clone, Copy, Default)]
#[repr(align(32))]
pub(super) struct Row([u8; LANES]);

/// Guesses, laid out in blocks.
pub(super) struct Guesses {
    codes: Vec<Code>,
    rows: Vec<Row>,
    rows_per_block: usize,
}

impl Guesses {
    pub fn new(shape: Shape, codes: Vec<Code>, is_halted: IsHalted) -> Result<Self, Halted> {
        let rows_per_block = 2 * shape.pegs() * shape.colors();
        let mut rows = vec![Row::default(); codes.len().div_ceil(LANES) * rows_per_block];
        for (block, codes) in rows.chunks_mut(rows_per_block).zip(codes.chunks(LANES)) {
            if is_halted() {
                return Err(Halted);
            }
            for (lane, &code) in codes.iter().enumerate() {
                for [place, color] in rows_of(shape, code) {
                    block[usize::from(place)].0[lane] = score(shape, 0, 1);
                    block[usize::from(color)].0[lane] = score(shape, 1, 0);
                }
            }
        }
        Ok(Self {
            codes,
            rows,
            rows_per_block,
        })
    }

    pub fn codes(&self) -> &[Code] {
        &self.codes
    }

    /// The guesses from `index * LANES` on, and their rows.
    pub fn block(&self, index: usize) -> (&[Code], &[Row]) {
        let codes = &self.codes[index * LANES..];
        let rows = &self.rows[index * self.rows_per_block..];
        (
            &codes[..codes.len().min(LANES)],
            &rows[..self.rows_per_block],
        )
    }
}

/// For each peg, the row of its place and the row of its rank among the pegs of its color.
fn rows_of(shape: Shape, code: Code) -> impl Iterator<Item = [u16; 2]> {
    let mut seen = [0; MAX_COLORS];
    code.pegs().zip(0..).map(move |(color, place)| {
        let rank = seen[usize::from(color)];
        seen[usize::from(color)] += 1;
        let first = 2 * shape.pegs() as u16 * u16::from(color);
        [first + place, first + shape.pegs() as u16 + rank]
    })
}

/// Feedback as one byte.
fn score(shape: Shape, right_colors: usize, right_places: usize) -> u8 {
    (right_colors * (shape.pegs() + 1) + right_places) as u8
}

/// Splits one set of secrets by the feedback they give.
pub(super) struct Scorer {
    level: Level,
    pegs: usize,
    /// The rows that the secrets pick, peg after peg.
    secrets: Vec<[u16; 2]>,
    /// Every feedback. The common ones come first, and the win last.
    feedbacks: Vec<u8>,
    scores: Vec<Row>,
    /// How many secrets give each feedback, for each batch of secrets.
    counts: Vec<Row>,
}

impl Scorer {
    /// `level` is the set of vector instructions to use.
    pub fn new(level: Level, shape: Shape, secrets: &[Code]) -> Self {
        let pegs = shape.pegs();
        let feedbacks: Vec<_> = (0..=pegs)
            .flat_map(|places| (places..=pegs).map(move |colors| (colors, places)))
            // One peg cannot be out of place alone.
            .filter(|&feedback| feedback != (pegs, pegs - 1))
            .map(|(colors, places)| score(shape, colors, places))
            .collect();
        Self {
            level,
            pegs,
            secrets: secrets
                .iter()
                .flat_map(|&code| rows_of(shape, code))
                .collect(),
            scores: vec![Row::default(); secrets.len().min(BATCH)],
            counts: vec![Row::default(); secrets.len().div_ceil(BATCH) * feedbacks.len()],
            feedbacks,
        }
    }

    /// How many groups a split has, the empty ones included.
    pub fn feedbacks(&self) -> usize {
        self.feedbacks.len()
    }

    /// Splits the secrets by each guess of `block`, and returns a bit for each lane that has its
    /// [`groups`](Self::groups). A lane may be dropped once a group is larger than `ceiling`.
    pub fn split(&mut self, block: &[Row], ceiling: u32) -> u64 {
        let ceiling = u8::try_from(ceiling).unwrap_or(u8::MAX);
        dispatch!(self.level, simd => self.split_with(simd, block, ceiling))
    }

    /// A search spends its time in this function. It is inlined so that it is compiled for each
    /// instruction set.
    #[inline(always)]
    fn split_with<S: Simd>(&mut self, simd: S, block: &[Row], ceiling: u8) -> u64 {
        let zero = u8x32::splat(simd, 0);
        let ceiling = u8x32::splat(simd, ceiling);
        let mut largest = zero;
        let batches = self.secrets.chunks(BATCH * self.pegs);
        for (batch, counts) in batches.zip(self.counts.chunks_mut(self.feedbacks.len())) {
            let mut scored = 0;
            for secret in batch.chunks(self.pegs) {
                let mut sum = zero;
                for &[place, color] in secret {
                    sum += u8x32::load_array_ref(simd, &block[usize::from(place)].0)
                        + u8x32::load_array_ref(simd, &block[usize::from(color)].0);
                }
                sum.store_array(&mut self.scores[scored].0);
                scored += 1;
            }
            for (&feedback, count) in self.feedbacks.iter().zip(counts) {
                let feedback = u8x32::splat(simd, feedback);
                let mut size = zero;
                for scores in &self.scores[..scored] {
                    // A true lane is -1.
                    let gives = u8x32::load_array_ref(simd, &scores.0).simd_eq(feedback);
                    size -= gives.to_vector().cast_unsigned();
                }
                size.store_array(&mut count.0);
                largest = largest.max(size);
                if largest.simd_le(ceiling).all_false() {
                    return 0;
                }
            }
        }
        largest.simd_le(ceiling).to_bitmask()
    }

    /// Fills `groups` with how many secrets give each feedback to one guess of the last split.
    pub fn groups(&self, lane: usize, groups: &mut [u32]) {
        groups.fill(0);
        for counts in self.counts.chunks(self.feedbacks.len()) {
            for (size, count) in groups.iter_mut().zip(counts) {
                *size += u32::from(count.0[lane]);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::models::mastermind::feedback::Feedback;

    /// About `count` codes from all over the shape.
    fn sample(shape: Shape, count: u64) -> Vec<Code> {
        let indices = (0..shape.count())
            .rev()
            .step_by((shape.count() / count + 1) as usize);
        indices.chain([0]).map(|index| shape.nth(index)).collect()
    }

    #[test]
    fn splits_agree_with_the_plain_scorer() {
        // The largest shapes that may be searched, and the smallest.
        for (pegs, colors) in [(3, 32), (4, 22), (6, 8), (9, 4), (12, 2), (1, 1)] {
            let shape = Shape::new(pegs, colors).unwrap();
            // More than a block of guesses, and more than two batches of secrets.
            let guesses = Guesses::new(shape, sample(shape, 41), &|| false).unwrap();
            let secrets = sample(shape, 601);
            for level in [Level::baseline(), Level::new()] {
                let mut scorer = Scorer::new(level, shape, &secrets);
                for (index, &guess) in guesses.codes().iter().enumerate() {
                    if index % LANES == 0 {
                        let lanes = scorer.split(guesses.block(index / LANES).1, u32::MAX);
                        assert_eq!(lanes.count_ones() as usize, LANES);
                    }
                    let mut expected = vec![0; scorer.feedbacks()];
                    let mut groups = expected.clone();
                    for &secret in &secrets {
                        let plain = Feedback::of(secret, guess);
                        let plain = score(shape, plain.right_colors(), plain.right_places());
                        expected[scorer
                            .feedbacks
                            .iter()
                            .position(|&feedback| feedback == plain)
                            .unwrap()] += 1;
                    }
                    scorer.groups(index % LANES, &mut groups);
                    assert_eq!(groups, expected, "{pegs} pegs, {colors} colors, {level:?}");
                }
            }
        }
    }
}
