//! One shard of the firm: it sells locks and looks their combinations up.

use rand::{Rng, RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use serde::{Deserialize, Serialize};

const DIAL_SIZE: u16 = 40;
const LINE_BITS: u32 = 52;
/// Inverses modulo 2^64, so a serial number looks random and leads back to its line.
const SCRAMBLE: u64 = 0x9e37_79b9_7f4a_7c15;
const UNSCRAMBLE: u64 = 0xf1de_83e1_9937_733d;
const _: () = assert!(SCRAMBLE.wrapping_mul(UNSCRAMBLE) == 1);

pub type Combination = [u16; 3];

/// What an owner shows to recover a combination.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Proof {
    pub serial: u64,
    lock: u64,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Sale {
    pub proof: Proof,
    combination: Combination,
}

impl Sale {
    /// Panics unless the firm recovered the combination that it sold.
    #[inline]
    pub fn check(&self, recovered: Option<Combination>) {
        assert_eq!(recovered, Some(self.combination), "wrong combination");
    }
}

pub struct Ledger {
    shard: u64,
    entries: Vec<(u64, Combination)>,
    random: Xoshiro256PlusPlus,
}

impl Ledger {
    pub fn new(shard: usize) -> Self {
        let shard = shard as u64;
        Self {
            shard,
            entries: Vec::new(),
            random: Xoshiro256PlusPlus::seed_from_u64(!shard),
        }
    }

    pub fn sell(&mut self) -> Sale {
        let spot = self.shard << LINE_BITS | self.entries.len() as u64;
        let serial = spot.wrapping_mul(SCRAMBLE);
        let lock = self.random.next_u64();
        let combination = std::array::from_fn(|_| self.random.random_range(0..DIAL_SIZE));
        self.entries.push((lock, combination));
        Sale {
            proof: Proof { serial, lock },
            combination,
        }
    }

    pub fn recover(&self, proof: Proof) -> Option<Combination> {
        let line = proof.serial.wrapping_mul(UNSCRAMBLE) ^ self.shard << LINE_BITS;
        let &(lock, combination) = self.entries.get(usize::try_from(line).ok()?)?;
        (lock == proof.lock).then_some(combination)
    }
}
