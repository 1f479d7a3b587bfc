//! The record of every sale, and the rule for telling a combination.

use std::ops::Range;

use rand::Rng;
use serde::{Deserialize, Serialize};

use super::Combination;
use super::padlock::Token;
use super::rows::{Row, Rows};
use super::serial::{Numbering, Spot};
use crate::engine::{RandomStream, TaskId, fold};
use crate::sim::RequestId;
use crate::value::Nanos;

/// How many numbers a dial has unless a scenario says otherwise.
pub(super) const DIAL_SIZE: u32 = 40;

/// A combination that a firm made: three numbers of 16 bits, in one word so that it moves fast.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct PackedCombination(pub(super) u64);

impl PackedCombination {
    /// Draws any combination but 0-0-0, which a new lock would show.
    #[inline]
    fn draw(dial_size: u32, random: &mut RandomStream) -> Self {
        loop {
            // The first three digits, in base `dial_size`, of a random fraction.
            let mut fraction = random.next_u64();
            let numbers = [(); 3].map(|()| {
                let product = u128::from(fraction) * u128::from(dial_size);
                fraction = product as u64;
                (product >> 64) as u16
            });
            let setting = Self::new(numbers);
            if setting.0 != 0 {
                return setting;
            }
        }
    }

    #[inline]
    pub(super) fn new(numbers: [u16; 3]) -> Self {
        Self(
            numbers
                .iter()
                .rfold(0, |bits, &number| bits << 16 | u64::from(number)),
        )
    }

    #[inline]
    fn numbers(self) -> [u16; 3] {
        [0, 16, 32].map(|shift| (self.0 >> shift) as u16)
    }
}

impl From<PackedCombination> for Combination {
    #[inline]
    fn from(setting: PackedCombination) -> Self {
        setting.numbers().map(i32::from).into()
    }
}

/// A sale as plain data, from which the buyer's lock is built.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Parcel {
    pub(super) token: Token,
    pub(super) serial: u64,
    pub(super) setting: PackedCombination,
}

/// Which purchase a sale answers, and when it was made.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Memo {
    pub request: RequestId,
    pub at: Nanos,
}

/// One sale. Its serial number and its lock's token follow from its spot.
#[derive(Debug, Clone, Copy)]
pub(super) struct Entry {
    pub spot: Spot,
    pub setting: PackedCombination,
    pub memo: Memo,
}

impl Entry {
    #[inline]
    fn row(PackedCombination(setting): PackedCombination, Memo { request, at }: Memo) -> Row {
        [setting, request.client.bits(), request.number, at]
    }

    #[inline]
    fn from_row(spot: Spot, [setting, client, number, at]: Row) -> Self {
        let client = TaskId::from_bits(client);
        let request = RequestId { client, number };
        Self {
            spot,
            setting: PackedCombination(setting),
            memo: Memo { request, at },
        }
    }
}

/// One shard's sales.
pub(super) struct Ledger {
    rows: Rows,
    /// Where the next sale goes.
    next: Spot,
    /// Where the first sale since the last restart went.
    resumed: Spot,
    /// The line at which each restart took up writing, the first start included.
    starts: Vec<usize>,
    dial_size: u32,
    numbering: Numbering,
    /// Private to this ledger, so that a serial number does not give the token away.
    token_key: u64,
    random: RandomStream,
}

impl Ledger {
    pub fn new(
        shard: u16,
        dial_size: u32,
        numbering: Numbering,
        token_key: u64,
        random: RandomStream,
    ) -> Self {
        Self {
            rows: Rows::default(),
            next: Spot::new(shard, 0, 0),
            resumed: Spot::new(shard, 0, 0),
            starts: vec![0],
            dial_size,
            numbering,
            token_key,
            random,
        }
    }

    pub fn len(&self) -> usize {
        self.next.line()
    }

    #[inline(always)]
    pub fn sell(&mut self, memo: Memo) -> Parcel {
        let setting = PackedCombination::draw(self.dial_size, &mut self.random);
        self.rows.push(Entry::row(setting, memo));
        let spot = self.next;
        self.next.0 += 1;
        Parcel {
            token: self.token(spot),
            serial: self.numbering.serial(spot).into(),
            setting,
        }
    }

    /// The combination, for someone who shows that very lock and its serial number.
    #[inline(always)]
    pub fn recover(&self, token: Token, serial: u64) -> Option<PackedCombination> {
        let spot = self.numbering.spot(serial.into());
        let entry = self.at(spot).filter(|_| self.token(spot) == token)?;
        Some(entry.setting)
    }

    pub fn find(&self, serial: u64) -> Option<Entry> {
        self.at(self.numbering.spot(serial.into()))
    }

    /// Calls `visit` with every sale from line `from` on, oldest first.
    #[inline]
    pub fn scan(&self, from: usize, mut visit: impl FnMut(Entry)) {
        for restarts in 0..self.starts.len() {
            let lines = self.lines(restarts);
            self.rows
                .scan(lines.start.max(from)..lines.end, |line, row| {
                    let spot = Spot::new(self.next.shard(), restarts, line);
                    visit(Entry::from_row(spot, row));
                });
        }
    }

    /// Loses all but the first `kept` sales, as a crash does. Their serial numbers are never
    /// given out again.
    pub fn restart(&mut self, kept: usize) {
        self.rows.truncate(kept);
        self.next = Spot::new(self.next.shard(), self.starts.len(), kept);
        self.resumed = self.next;
        self.starts
            .iter_mut()
            .for_each(|start| *start = kept.min(*start));
        self.starts.push(kept);
    }

    #[inline(always)]
    fn at(&self, spot: Spot) -> Option<Entry> {
        let is_new = (self.resumed.0..self.next.0).contains(&spot.0);
        if !is_new && !self.survives(spot) {
            return None;
        }
        Some(Entry::from_row(spot, self.rows.get(spot.line())))
    }

    /// Whether a sale from before the last restart is still here.
    #[cold]
    fn survives(&self, spot: Spot) -> bool {
        spot.shard() == self.next.shard() && self.lines(spot.restarts()).contains(&spot.line())
    }

    /// The surviving lines that were written after exactly this many restarts.
    fn lines(&self, restarts: usize) -> Range<usize> {
        let start = |restarts| self.starts.get(restarts).copied().unwrap_or(self.len());
        start(restarts)..start(restarts + 1)
    }

    #[inline]
    fn token(&self, spot: Spot) -> Token {
        Token::new(fold(spot.0 ^ self.token_key, 0))
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::engine::stream;

    fn ledger(dial_size: u32) -> Ledger {
        Ledger::new(5, dial_size, Numbering::new(1), 2, stream(3, ()))
    }

    fn memo(at: u64) -> Memo {
        Memo {
            at,
            ..Memo::default()
        }
    }

    #[test]
    fn the_smallest_dial_gives_every_combination_but_zeros() {
        let mut ledger = ledger(2);
        let seen: BTreeSet<_> = (0..200)
            .map(|n| ledger.sell(memo(n)).setting.numbers())
            .collect();
        assert_eq!(seen, (1..8).map(|n| [n >> 2, n >> 1 & 1, n & 1]).collect());
    }

    #[test]
    fn a_restart_loses_the_newest_sales_and_reuses_no_serial() {
        for kept in [0, 3, 512, 513, 600] {
            let mut ledger = ledger(40);
            let mut parcels: Vec<_> = (0..600).map(|n| ledger.sell(memo(n))).collect();
            ledger.restart(kept as usize);
            parcels.extend((600..610).map(|n| ledger.sell(memo(n))));
            let survives = |n: &u64| *n < kept || *n >= 600;
            for (n, parcel) in (0..).zip(parcels) {
                let expected = survives(&n).then_some(parcel.setting);
                assert_eq!(ledger.recover(parcel.token, parcel.serial), expected);
                let found = ledger.find(parcel.serial).map(|entry| entry.memo);
                assert_eq!(found, survives(&n).then(|| memo(n)));
            }
            let mut times = Vec::new();
            ledger.scan(0, |entry| times.push(entry.memo.at));
            assert!(times.into_iter().eq((0..610).filter(survives)));
        }
    }
}
