//! Ways to choose the next guess.

use std::fmt;

use schemars::JsonSchema;
use serde::Deserialize;

/// How a player chooses a guess. Those that search may guess any code; ties go to a code that is
/// still possible, then to the first in order.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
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

/// What a split costs. The lowest wins. The search relies on the order of the groups not
/// mattering, and on the cost never rising when a secret moves to a smaller group.
pub(super) type Cost = fn(&Groups) -> u64;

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

impl fmt::Display for Strategy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::FirstConsistent => "first-consistent",
            Self::RandomConsistent => "random-consistent",
            Self::Knuth => "knuth",
            Self::MostParts => "most-parts",
            Self::ExpectedSize => "expected-size",
            Self::Entropy => "entropy",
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
