//! A knockout tournament among timers, from which any can withdraw.
//!
//! Almost every timeout is canceled. The standard heap cannot remove an entry, so it would grow
//! with the run. Here each timer has a fixed place, and a change replays only the matches that it
//! affects. Their places are known beforehand, so the processor fetches them all at once.

use std::hint::select_unpredictable;

use crate::value::{NEVER, Nanos};

/// The match whose winner is due first. Match `n` is between the winners of `2n` and `2n + 1`.
const FINAL: usize = 1;

#[derive(Debug, Clone, Copy)]
pub(in crate::engine) struct Timer {
    pub due: Nanos,
    pub owner: u32,
}

impl Timer {
    pub(super) const NONE: Self = Self {
        due: NEVER,
        owner: u32::MAX,
    };
}

#[derive(Debug)]
pub(super) struct TournamentTree {
    /// The two rivals of each match. Those of the second half are the owners' own timers.
    matches: Vec<[Timer; 2]>,
    /// The winner of the final.
    first: Timer,
}

impl Default for TournamentTree {
    fn default() -> Self {
        Self {
            matches: Vec::new(),
            first: Timer::NONE,
        }
    }
}

impl TournamentTree {
    /// The timer that is due first; at `NEVER` if there is none.
    #[inline]
    pub fn first(&self) -> Timer {
        self.first
    }

    /// Adds the timer of an owner that has none.
    #[inline(never)]
    pub fn enter(&mut self, timer: Timer) {
        if timer.owner as usize >= self.matches.len() {
            self.widen(timer.owner as usize + 1);
        }
        let mut place = self.matches.len() + timer.owner as usize;
        while place > FINAL {
            let rivals = &mut self.matches[place / 2];
            rivals[place % 2] = timer;
            if rivals[1 - place % 2].due < timer.due {
                return;
            }
            place /= 2;
        }
        self.first = timer;
    }

    /// Removes the timer of an owner that has one.
    #[inline(never)]
    pub fn withdraw(&mut self, owner: u32) {
        let mut place = self.matches.len() + owner as usize;
        let Timer {
            mut due,
            owner: mut winner,
        } = Timer::NONE;
        while place > FINAL {
            let rivals = &mut self.matches[place / 2];
            let (own, rival) = (place % 2, 1 - place % 2);
            if rivals[own].owner != owner {
                return;
            }
            rivals[own] = Timer { due, owner: winner };
            winner = select_unpredictable(rivals[rival].due < due, rivals[rival].owner, winner);
            due = due.min(rivals[rival].due);
            place /= 2;
        }
        if self.first.owner == owner {
            self.first = Timer { due, owner: winner };
        }
    }

    /// Makes room for at least this many owners, and plays every match anew.
    #[cold]
    fn widen(&mut self, owners: usize) {
        let owners = owners.next_power_of_two().max(2);
        let mut matches = vec![[Timer::NONE; 2]; owners];
        let own_timers = &self.matches[self.matches.len() / 2..];
        matches[owners / 2..][..own_timers.len()].copy_from_slice(own_timers);
        for place in (FINAL..owners).rev() {
            let [left, right] = matches[place];
            self.first = std::cmp::min_by_key(left, right, |timer| timer.due);
            matches[place / 2][place % 2] = self.first;
        }
        self.matches = matches;
    }
}
