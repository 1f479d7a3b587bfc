//! Serial numbers: a keyed permutation of where a sale is written down.
//!
//! Serial numbers look random, cannot repeat, and lead to their ledger entry without a hash map.

use std::fmt;

use rand::Rng;

use crate::engine::stream;

/// A lock's serial number. It prints as `9F2C-41D0-7BE3-A658`.
///
/// ```
/// use parlor::lock::Serial;
///
/// let serial = Serial::from(0x9f2c_41d0_7be3_a658);
/// assert_eq!(serial.to_string(), "9F2C-41D0-7BE3-A658");
/// assert_eq!(u64::from(serial), 0x9f2c_41d0_7be3_a658);
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Serial(u64);

impl From<u64> for Serial {
    fn from(number: u64) -> Self {
        Self(number)
    }
}

impl From<Serial> for u64 {
    fn from(serial: Serial) -> Self {
        serial.0
    }
}

impl fmt::Display for Serial {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [a, b, c, d] = [48, 32, 16, 0].map(|shift| (self.0 >> shift) as u16);
        write!(f, "{a:04X}-{b:04X}-{c:04X}-{d:04X}")
    }
}

/// Where a sale is written down: 12 bits of shard, 16 of restarts and 36 of line in the ledger.
/// Scenario limits bound the first two, and memory the last.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Spot(pub u64);

impl Spot {
    pub fn new(shard: u16, restarts: usize, line: usize) -> Self {
        Self(u64::from(shard) << 52 | (restarts as u64) << 36 | line as u64)
    }

    pub fn shard(self) -> u16 {
        (self.0 >> 52) as u16
    }

    pub fn restarts(self) -> usize {
        usize::from((self.0 >> 36) as u16)
    }

    pub fn line(self) -> usize {
        usize::try_from(self.0 & ((1 << 36) - 1)).unwrap_or(usize::MAX)
    }
}

/// Turns spots into serial numbers and back. All shards of a firm have the same numbering.
#[derive(Debug, Clone, Copy)]
pub(super) struct Numbering([u64; 2]);

impl Numbering {
    pub fn new(seed: u64) -> Self {
        let mut random = stream(seed, "serial numbers");
        Self([random.next_u64(), random.next_u64()])
    }

    #[inline]
    pub fn serial(self, spot: Spot) -> Serial {
        Serial(scramble(spot.0 ^ self.0[0], FACTORS) ^ self.0[1])
    }

    #[inline]
    pub fn spot(self, serial: Serial) -> Spot {
        Spot(scramble(serial.0 ^ self.0[1], INVERSES) ^ self.0[0])
    }
}

const FACTORS: [u64; 2] = [0xbf58_476d_1ce4_e5b9, 0x94d0_49bb_1331_11eb];
/// The inverses of `FACTORS` modulo 2^64, in reverse order.
const INVERSES: [u64; 2] = [0x3196_42b2_d24d_8ec3, 0x96de_1b17_3f11_9089];

/// Lets every bit affect every other. The step around the products is its own inverse, so this is
/// undone by itself with the other factors.
#[inline]
fn scramble(x: u64, [first, second]: [u64; 2]) -> u64 {
    let spread = |x: u64| x ^ x >> 32;
    spread(spread(spread(x).wrapping_mul(first)).wrapping_mul(second))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_serial_leads_back_to_its_spot() {
        let numbering = Numbering::new(3);
        for (shard, restarts, line) in [(0, 0, 0), (4095, 65_535, 1 << 30), (7, 1, 12_345)] {
            let spot = numbering.spot(numbering.serial(Spot::new(shard, restarts, line)));
            assert_eq!(
                (spot.shard(), spot.restarts(), spot.line()),
                (shard, restarts, line)
            );
        }
    }

    #[test]
    fn neighbors_differ_in_about_half_their_bits() {
        let serial = |line| Numbering::new(3).serial(Spot::new(0, 0, line)).0;
        let bits: u32 = (0..1000)
            .map(|line| (serial(line) ^ serial(line + 1)).count_ones())
            .sum();
        assert!((31_000..33_000).contains(&bits), "{bits}");
    }
}
