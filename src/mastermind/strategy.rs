//! Ways to choose the next guess.

use schemars::JsonSchema;
use serde::Deserialize;

use super::code::{Code, MAX_PEGS, Shape};

/// How a player chooses a guess. Those that search may guess any code; ties go to a code that is
/// still possible, then to the first in order.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Strategy {
    /// The first code that is still possible.
    FirstConsistent,
    /// Any code that is still possible.
    RandomConsistent,
    /// The code whose largest group of remaining secrets is smallest.
    #[default]
    Knuth,
    /// The code that splits the remaining secrets into the most groups.
    MostParts,
    /// The code with the smallest sum of squared group sizes.
    ExpectedSize,
    /// The code whose split has the highest entropy.
    Entropy,
}

/// A search scores every code against every other, so it takes fewer codes than a scan does.
pub(crate) const MAX_SEARCHED_CODES: u64 = 1 << 18;
const MAX_SCANNED_CODES: u64 = 1 << 24;

/// How many secrets would give each feedback to one guess.
type Groups = [u32];

/// What a split costs. The lowest wins.
type Cost = fn(&Groups) -> u64;

impl Strategy {
    /// The most codes that a game played this way may have.
    pub fn max_codes(self) -> u64 {
        match self.cost() {
            Some(_) => MAX_SEARCHED_CODES,
            None => MAX_SCANNED_CODES,
        }
    }

    /// `None` for the strategies that do not search.
    pub(super) fn cost(self) -> Option<Cost> {
        fn sizes(groups: &Groups) -> impl Iterator<Item = u64> {
            groups.iter().map(|&size| size.into())
        }
        Some(match self {
            Self::FirstConsistent | Self::RandomConsistent => return None,
            Self::Knuth => |groups| sizes(groups).max().unwrap_or(0),
            Self::MostParts => |groups| sizes(groups).filter(|&size| size == 0).count() as u64,
            Self::ExpectedSize => |groups| sizes(groups).map(|size| size * size).sum(),
            Self::Entropy => |groups| sizes(groups).map(bits_left).sum(),
        })
    }
}

/// `size * log2(size)` in fixed point. Integers add up the same in any order, so splits with the
/// same group sizes tie exactly.
fn bits_left(size: u64) -> u64 {
    const ONE: f64 = (1_u64 << 36) as f64;
    match size {
        0 | 1 => 0,
        _ => size * (libm::log2(size as f64) * ONE) as u64,
    }
}

/// Every code of a game, ready to be scored as a guess.
pub(super) struct Search {
    shape: Shape,
    cost: Cost,
    guesses: Vec<Counted>,
}

impl Search {
    /// `shape` has at most [`MAX_SEARCHED_CODES`] codes.
    pub fn new(shape: Shape, cost: Cost) -> Self {
        debug_assert!(shape.pegs() * shape.colors() <= u128::BITS as usize);
        let guesses = shape.codes().map(Counted::new).collect();
        Self {
            shape,
            cost,
            guesses,
        }
    }

    /// The guess that splits `possible` at the lowest cost, or `None` if it is empty.
    pub fn best_guess(&self, possible: &[Code]) -> Option<Code> {
        let secrets: Vec<_> = possible.iter().copied().map(Counted::new).collect();
        let mut groups = [0; (MAX_PEGS + 1) * (MAX_PEGS + 1)];
        let groups = &mut groups[..(self.shape.pegs() + 1).pow(2)];
        let mut best = (u64::MAX, secrets.first()?.code);
        // Possible codes go first, since they win ties.
        for guess in secrets.iter().chain(&self.guesses) {
            split(guess, &secrets, groups);
            let cost = (self.cost)(groups);
            if cost < best.0 {
                best = (cost, guess.code);
                // No strategy can do better than tell all the secrets apart.
                if groups.iter().all(|&size| size <= 1) {
                    break;
                }
            }
        }
        Some(best.1)
    }
}

/// Counts the secrets that would give each feedback to `guess`. A search spends its time here.
fn split(guess: &Counted, secrets: &[Counted], groups: &mut Groups) {
    let stride = guess.code.len() + 1;
    groups.fill(0);
    for secret in secrets {
        let right_colors = (guess.colors & secret.colors).count_ones() as usize;
        let right_places = usize::from(guess.code.same_places(secret.code));
        groups[right_colors * stride + right_places] += 1;
    }
}

/// A code with its colors counted in unary, a run of bits for each color. The bits that two codes
/// share are then their right colors.
struct Counted {
    code: Code,
    colors: u128,
}

impl Counted {
    fn new(code: Code) -> Self {
        let colors = code.pegs().fold(0, |colors: u128, color| {
            // Adding at the foot of a run carries to the first free bit above it.
            colors | (colors + (1 << (usize::from(color) * code.len())))
        });
        Self { code, colors }
    }
}

#[cfg(test)]
mod tests {
    use super::super::feedback::Feedback;
    use super::*;

    #[test]
    fn splits_agree_with_the_plain_scorer() {
        // The largest shapes that may be searched, and the smallest.
        for (pegs, colors) in [(3, 32), (4, 22), (6, 8), (9, 4), (12, 2), (1, 1)] {
            let shape = Shape::new(pegs, colors).unwrap();
            let step = (shape.count() / 61 + 1) as usize;
            let indices = (0..shape.count()).rev().step_by(step).chain([0]);
            let codes: Vec<_> = indices.map(|index| shape.nth(index)).collect();
            let counted: Vec<_> = codes.iter().copied().map(Counted::new).collect();
            for guess in &counted {
                let mut expected = vec![0; (pegs + 1).pow(2)];
                let mut groups = expected.clone();
                for &secret in &codes {
                    let feedback = Feedback::of(secret, guess.code);
                    expected[feedback.right_colors() * (pegs + 1) + feedback.right_places()] += 1;
                }
                split(guess, &counted, &mut groups);
                assert_eq!(groups, expected, "{pegs} pegs, {colors} colors");
            }
        }
    }
}
