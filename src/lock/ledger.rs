//! The record of every sale, and the rule for telling a combination.

use rand::Rng;
use serde::{Deserialize, Serialize};

use super::padlock::Token;
use super::serial::{Numbering, Spot};
use super::{Combination, Lock, Sale};
use crate::engine::{Stream, mix};

/// Entries are kept in blocks of this many. One vector would need thrice the memory as it grew.
/// Each block may waste a huge page, so they are large; the unwritten part of one takes no memory.
const BLOCK: usize = 1 << 21;
/// A block grows as it is used up to this many entries, since most ledgers stay small.
const SMALL: usize = 1 << 16;

/// How many numbers a dial has unless a scenario says otherwise.
pub(super) const DIAL_SIZE: u32 = 40;

/// A combination that a firm made: three numbers of 16 bits, in one word so that it moves fast.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Setting(pub(super) u64);

impl Setting {
    /// Any but 0-0-0, which a new lock would show.
    #[inline]
    fn draw(dial_size: u32, random: &mut Stream) -> Self {
        loop {
            // The first three digits, in base `dial_size`, of a random fraction.
            let mut fraction = random.next_u64();
            let numbers = [(); 3].map(|()| {
                let product = u128::from(fraction) * u128::from(dial_size);
                fraction = product as u64;
                (product >> 64) as u16
            });
            if numbers != [0; 3] {
                return Self::new(numbers);
            }
        }
    }

    #[inline]
    pub(super) fn new(numbers: [u16; 3]) -> Self {
        Self(
            numbers
                .iter()
                .fold(0, |bits, &number| bits << 16 | u64::from(number)),
        )
    }

    #[inline]
    fn numbers(self) -> [u16; 3] {
        [32, 16, 0].map(|shift| (self.0 >> shift) as u16)
    }
}

impl From<Setting> for Combination {
    #[inline]
    fn from(setting: Setting) -> Self {
        setting.numbers().map(i32::from).into()
    }
}

/// A sale as plain data, from which the buyer's lock is built.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Parcel {
    pub(super) token: Token,
    pub(super) serial: u64,
    pub(super) setting: Setting,
}

impl From<Parcel> for Sale {
    fn from(parcel: Parcel) -> Self {
        let combination = parcel.setting.into();
        Self {
            lock: Lock::with_token(combination, parcel.token),
            combination,
            serial: parcel.serial.into(),
        }
    }
}

/// One sale. Its serial number and its lock's token follow from its spot.
#[derive(Debug, Clone, Copy)]
pub(super) struct Entry<M> {
    numbers: [u16; 3],
    pub memo: M,
}

impl<M> Entry<M> {
    #[inline]
    pub fn setting(&self) -> Setting {
        Setting::new(self.numbers)
    }
}

/// One shard's sales, each with a memo of type `M`.
pub(super) struct Ledger<M> {
    /// The blocks before the open one.
    full: Vec<Vec<Entry<M>>>,
    open: Vec<Entry<M>>,
    /// Where the next sale goes.
    next: Spot,
    /// How many of the open block's entries were made since the last restart.
    recent: usize,
    /// The line at which each restart took up writing, the first start included.
    starts: Vec<usize>,
    dial_size: u32,
    numbering: Numbering,
    /// Private to this ledger, so that a serial number does not give the token away.
    token_key: u64,
    random: Stream,
}

impl<M: Copy> Ledger<M> {
    pub fn new(
        shard: u16,
        dial_size: u32,
        numbering: Numbering,
        token_key: u64,
        random: Stream,
    ) -> Self {
        Self {
            full: Vec::new(),
            open: Vec::new(),
            next: Spot::new(shard, 0, 0),
            recent: 0,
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
    pub fn sell(&mut self, memo: M) -> Parcel {
        if self.open.len() == self.open.capacity() {
            self.make_room();
        }
        let setting = Setting::draw(self.dial_size, &mut self.random);
        self.open.push(Entry {
            numbers: setting.numbers(),
            memo,
        });
        let spot = self.next;
        self.next.0 += 1;
        self.recent += 1;
        Parcel {
            token: self.token(spot),
            serial: self.numbering.serial(spot).into(),
            setting,
        }
    }

    #[cold]
    fn make_room(&mut self) {
        if self.open.len() == BLOCK {
            self.full.push(std::mem::take(&mut self.open));
            self.recent = 0;
        }
        let room = match self.len() {
            ..SMALL => self.len().max(4),
            _ => BLOCK - self.open.len(),
        };
        self.open.reserve_exact(room);
    }

    /// The combination, for someone who shows that very lock and its serial number.
    #[inline(always)]
    pub fn recover(&self, token: Token, serial: u64) -> Option<Setting> {
        let spot = self.numbering.spot(serial.into());
        self.at(spot)
            .filter(|_| self.token(spot) == token)
            .map(Entry::setting)
    }

    pub fn find(&self, serial: u64) -> Option<&Entry<M>> {
        self.at(self.numbering.spot(serial.into()))
    }

    /// Every sale from line `from` on, oldest first.
    pub fn entries(&self, from: usize) -> impl Iterator<Item = (Spot, &Entry<M>)> {
        let ends = self.starts[1..].iter().copied().chain([self.len()]);
        let lives = self.starts.iter().zip(ends).enumerate();
        lives.flat_map(move |(restarts, (&start, end))| {
            (start.max(from)..end).map(move |line| {
                (
                    Spot::new(self.next.shard(), restarts, line),
                    self.line(line),
                )
            })
        })
    }

    /// Loses all but the first `kept` sales, as a crash does. Their serial numbers are never
    /// given out again.
    pub fn restart(&mut self, kept: usize) {
        while kept < self.full.len() * BLOCK
            && let Some(block) = self.full.pop()
        {
            self.open = block;
        }
        self.open.truncate(kept - self.full.len() * BLOCK);
        self.next = Spot::new(self.next.shard(), self.starts.len(), kept);
        self.recent = 0;
        self.starts
            .iter_mut()
            .for_each(|start| *start = kept.min(*start));
        self.starts.push(kept);
    }

    #[inline(always)]
    fn at(&self, spot: Spot) -> Option<&Entry<M>> {
        // Most owners ask soon after they buy.
        match self.next.0.wrapping_sub(spot.0).wrapping_sub(1) {
            age if age < self.recent as u64 => self.open.iter().nth_back(age as usize),
            _ => self.look_up(spot),
        }
    }

    #[inline(never)]
    fn look_up(&self, spot: Spot) -> Option<&Entry<M>> {
        let start = *self.starts.get(spot.restarts())?;
        let end = self
            .starts
            .get(spot.restarts() + 1)
            .copied()
            .unwrap_or(self.len());
        (spot.shard() == self.next.shard() && (start..end).contains(&spot.line()))
            .then(|| self.line(spot.line()))
    }

    #[inline]
    fn line(&self, line: usize) -> &Entry<M> {
        &self.full.get(line / BLOCK).unwrap_or(&self.open)[line % BLOCK]
    }

    #[inline]
    fn token(&self, spot: Spot) -> Token {
        Token(mix(spot.0 ^ self.token_key))
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::engine::stream;

    fn ledger(dial_size: u32) -> Ledger<usize> {
        Ledger::new(5, dial_size, Numbering::new(1), 2, stream(3, ()))
    }

    #[test]
    fn the_smallest_dial_gives_every_combination_but_zeros() {
        let mut ledger = ledger(2);
        let seen: BTreeSet<_> = (0..200).map(|n| ledger.sell(n).setting.numbers()).collect();
        assert_eq!(seen, (1..8).map(|n| [n >> 2, n >> 1 & 1, n & 1]).collect());
    }

    #[test]
    fn a_restart_loses_the_newest_sales_and_reuses_no_serial() {
        for kept in [0, 3, BLOCK, BLOCK + 1] {
            let mut ledger = ledger(40);
            let mut parcels: Vec<_> = (0..BLOCK + 5).map(|n| ledger.sell(n)).collect();
            ledger.restart(kept);
            parcels.extend((BLOCK + 5..BLOCK + 15).map(|n| ledger.sell(n)));
            let survives = |n: &usize| *n < kept || *n >= BLOCK + 5;
            for (n, parcel) in parcels.iter().enumerate() {
                let expected = survives(&n).then_some(parcel.setting);
                assert_eq!(ledger.recover(parcel.token, parcel.serial), expected);
            }
            assert!(
                ledger
                    .entries(0)
                    .map(|(_, entry)| entry.memo)
                    .eq((0..BLOCK + 15).filter(survives))
            );
        }
    }
}
