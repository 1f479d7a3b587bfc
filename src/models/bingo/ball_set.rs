//! A set of balls in one word, so that messages have a constant size.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::ball::BingoBall;

/// Bit `n` stands for the ball with number `n`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct BallSet(u128);

impl BallSet {
    pub fn insert(&mut self, ball: BingoBall) {
        self.0 |= 1 << ball.number();
    }

    pub fn contains(self, ball: BingoBall) -> bool {
        self.0 & (1 << ball.number()) != 0
    }

    pub fn includes(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }

    pub fn len(self) -> usize {
        self.0.count_ones() as usize
    }

    /// The balls, lowest number first.
    pub fn iter(self) -> impl Iterator<Item = BingoBall> {
        BingoBall::all()
            .into_iter()
            .filter(move |&ball| self.contains(ball))
    }
}

impl FromIterator<BingoBall> for BallSet {
    fn from_iter<I: IntoIterator<Item = BingoBall>>(balls: I) -> Self {
        let mut set = Self::default();
        balls.into_iter().for_each(|ball| set.insert(ball));
        set
    }
}

impl fmt::Display for BallSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.iter()).finish()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::models::bingo::ball::balls;

    #[test]
    fn holds_each_ball_once_and_lists_them_in_order() {
        let set: BallSet = balls("O75 B1 N42 B1").collect();
        assert_eq!(set.len(), 3);
        assert_eq!(set.to_string(), "{B1, N42, O75}");
    }
}
