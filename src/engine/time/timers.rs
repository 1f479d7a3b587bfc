//! The timer queue, in which each owner has at most one entry.

use super::tournament::{Timer, TournamentTree};
use crate::value::{NEVER, Nanos};

/// Timers of the same instant come out in no particular order.
#[derive(Debug)]
pub(in crate::engine) struct Timers {
    /// One timer is kept out of the tournament tree: the earlier, when two want the place. That is
    /// nearly always an actor's short service, which would otherwise climb the whole tree, twice.
    front: Timer,
    tournament: TournamentTree,
}

impl Default for Timers {
    fn default() -> Self {
        Self {
            front: Timer::NONE,
            tournament: TournamentTree::default(),
        }
    }
}

impl Timers {
    /// When the first timer is due.
    #[inline]
    pub fn next(&self) -> Nanos {
        self.front.due.min(self.tournament.first().due)
    }

    /// Gives a timer to an owner that has none.
    #[inline]
    pub fn set(&mut self, owner: u32, due: Nanos) {
        let mut timer = Timer { due, owner };
        if timer.due < self.front.due {
            std::mem::swap(&mut timer, &mut self.front);
        }
        if timer.due != NEVER {
            self.tournament.enter(timer);
        }
    }

    /// Removes the timer of an owner that has one.
    #[inline]
    pub fn cancel(&mut self, owner: u32) {
        if self.front.owner == owner {
            self.front = Timer::NONE;
        } else {
            self.tournament.withdraw(owner);
        }
    }

    /// Removes the first timer if it is due.
    #[inline]
    pub fn pop(&mut self, now: Nanos) -> Option<Timer> {
        let first = self.tournament.first();
        if self.next() > now {
            None
        } else if self.front.due <= first.due {
            Some(std::mem::replace(&mut self.front, Timer::NONE))
        } else {
            self.tournament.withdraw(first.owner);
            Some(first)
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use rand::RngExt;

    use super::*;
    use crate::engine::stream;

    #[test]
    fn agrees_with_a_map_of_due_times() {
        let mut random = stream(1, "timers");
        let (mut timers, mut model) = (Timers::default(), BTreeMap::new());
        for _ in 0..20_000 {
            let (owner, time) = (random.random_range(0..200), random.random_range(0..1000));
            match random.random_range(0..4) {
                0 if model.remove(&owner).is_some() => timers.cancel(owner),
                1 => {
                    let first = model.values().copied().min().filter(|&due| due <= time);
                    assert_eq!(
                        timers
                            .pop(time)
                            .and_then(|timer| model.remove(&timer.owner)),
                        first
                    );
                }
                _ => {
                    if model.insert(owner, time).is_some() {
                        timers.cancel(owner);
                    }
                    timers.set(owner, time);
                }
            }
            assert_eq!(
                timers.next(),
                model.values().copied().min().unwrap_or(NEVER)
            );
        }
    }
}
