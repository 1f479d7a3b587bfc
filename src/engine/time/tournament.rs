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

#[derive(Debug)]
pub(super) struct TournamentTree {
    /// For each owner, and `NEVER` for one without a timer.
    dues: Vec<Nanos>,
    /// The winner of each match, followed by the owners themselves.
    winners: Vec<u32>,
    /// The winner of the final, kept at hand because it is asked for several times an instant.
    first: Timer,
}

impl Default for TournamentTree {
    fn default() -> Self {
        Self {
            dues: Vec::new(),
            winners: Vec::new(),
            first: Timer {
                due: NEVER,
                owner: 0,
            },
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
    #[inline]
    pub fn enter(&mut self, timer: Timer) {
        let owner = timer.owner as usize;
        if owner >= self.dues.len() {
            self.widen(owner + 1);
        }
        self.dues[owner] = timer.due;
        let mut at = (self.dues.len() + owner) / 2;
        while at >= FINAL {
            if self.dues[self.winners[at] as usize] < timer.due {
                return;
            }
            self.winners[at] = timer.owner;
            at /= 2;
        }
        self.first = timer;
    }

    /// Removes the timer of an owner that has one.
    #[inline(never)]
    pub fn withdraw(&mut self, owner: u32) {
        let (dues, winners) = (&mut self.dues[..], &mut self.winners[..]);
        dues[owner as usize] = NEVER;
        let (mut at, mut winner, mut due) = (dues.len() + owner as usize, owner, NEVER);
        while at > FINAL {
            if winners[at / 2] != owner {
                return;
            }
            let rival = winners[at ^ 1];
            let rival_due = dues[rival as usize];
            winner = select_unpredictable(rival_due < due, rival, winner);
            due = due.min(rival_due);
            at /= 2;
            winners[at] = winner;
        }
        self.first = Timer { due, owner: winner };
    }

    /// Makes room for at least this many owners, and plays every match anew.
    #[cold]
    fn widen(&mut self, owners: usize) {
        let owners = owners.next_power_of_two();
        self.dues.resize(owners, NEVER);
        self.winners.resize(owners, 0);
        self.winners.extend(0..owners as u32);
        for at in (FINAL..owners).rev() {
            let (left, right) = (self.winners[2 * at], self.winners[2 * at + 1]);
            self.winners[at] =
                std::cmp::min_by_key(left, right, |&owner| self.dues[owner as usize]);
        }
        self.first.owner = self.winners[FINAL];
    }
}
