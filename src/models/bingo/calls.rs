//! The caller's record of one game.

use std::fmt;
use std::hash::{Hash, Hasher};

use super::ball::BingoBall;

const FIRST_CAPACITY: usize = 5;

/// The balls called in a game, in order, none twice.
///
/// The storage is a plain array that starts with room for five balls and doubles when it is full.
///
/// ```
/// use parlor::bingo::{BingoBall, BingoCalls};
///
/// let mut calls = BingoCalls::new();
/// for number in [14, 42, 16, 75] {
///     calls.add(BingoBall::new(number)?)?;
/// }
///
/// let mistake = "N42".parse()?;
/// calls.remove(mistake)?;
/// assert!(!calls.contains(mistake));
/// assert_eq!(calls.len(), 3);
/// assert_eq!(calls.to_string(), "{B14, I16, O75}");
///
/// calls.clear();
/// assert_eq!(calls.to_string(), "{}");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct BingoCalls {
    /// The first `len` slots hold the calls, and the rest are `None`.
    slots: Box<[Option<BingoBall>]>,
    len: usize,
}

/// Why [`BingoCalls`] refused a change.
///
/// ```
/// use parlor::bingo::{BingoBall, BingoCalls, CallsError};
///
/// let ball = BingoBall::new(7)?;
/// let mut calls = BingoCalls::new();
/// assert_eq!(calls.remove(ball), Err(CallsError::NotCalled(ball)));
/// assert_eq!(calls.add(ball), Ok(()));
/// assert_eq!(calls.add(ball), Err(CallsError::AlreadyCalled(ball)));
/// # Ok::<(), parlor::bingo::BallError>(())
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum CallsError {
    /// The ball to add is among the calls.
    #[error("{0} has already been called")]
    AlreadyCalled(BingoBall),
    /// The ball to remove is not among the calls.
    #[error("{0} has not been called")]
    NotCalled(BingoBall),
}

impl BingoCalls {
    /// A record with no calls.
    pub fn new() -> Self {
        Self {
            slots: Box::new([None; FIRST_CAPACITY]),
            len: 0,
        }
    }

    /// Records a call after the others.
    ///
    /// # Errors
    ///
    /// [`CallsError::AlreadyCalled`] if the ball is among the calls.
    pub fn add(&mut self, ball: BingoBall) -> Result<(), CallsError> {
        if self.contains(ball) {
            return Err(CallsError::AlreadyCalled(ball));
        }
        if self.len == self.slots.len() {
            self.grow();
        }
        self.slots[self.len] = Some(ball);
        self.len += 1;
        Ok(())
    }

    /// Takes back a ball that was added by mistake. The other calls keep their order.
    ///
    /// # Errors
    ///
    /// [`CallsError::NotCalled`] if the ball is not among the calls.
    pub fn remove(&mut self, ball: BingoBall) -> Result<(), CallsError> {
        let index = self.position(ball).ok_or(CallsError::NotCalled(ball))?;
        self.slots.copy_within(index + 1..self.len, index);
        self.len -= 1;
        self.slots[self.len] = None;
        Ok(())
    }

    /// Forgets every call, for a new game.
    pub fn clear(&mut self) {
        self.slots.fill(None);
        self.len = 0;
    }

    /// Whether the ball has been called.
    pub fn contains(&self, ball: BingoBall) -> bool {
        self.position(ball).is_some()
    }

    /// How many calls came before this ball, if it has been called.
    pub fn position(&self, ball: BingoBall) -> Option<usize> {
        self.iter().position(|called| called == ball)
    }

    /// The newest call.
    pub fn last(&self) -> Option<BingoBall> {
        self.iter().next_back()
    }

    /// How many balls have been called.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether no ball has been called.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The calls, oldest first.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = BingoBall> + '_ {
        self.slots[..self.len].iter().flatten().copied()
    }

    /// Doubles the array, copying the balls one by one.
    fn grow(&mut self) {
        let mut larger: Box<[_]> = std::iter::repeat_n(None, 2 * self.slots.len()).collect();
        for (slot, ball) in larger.iter_mut().zip(self.iter()) {
            *slot = Some(ball);
        }
        self.slots = larger;
    }
}

impl Default for BingoCalls {
    fn default() -> Self {
        Self::new()
    }
}

/// Records are equal when they hold the same calls in the same order, whatever room they have.
impl PartialEq for BingoCalls {
    fn eq(&self, other: &Self) -> bool {
        self.iter().eq(other.iter())
    }
}

impl Eq for BingoCalls {}

impl Hash for BingoCalls {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.slots[..self.len].hash(state);
    }
}

impl fmt::Display for BingoCalls {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("{")?;
        for (index, ball) in self.iter().enumerate() {
            let separator = if index == 0 { "" } else { ", " };
            write!(f, "{separator}{ball}")?;
        }
        f.write_str("}")
    }
}

impl fmt::Debug for BingoCalls {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_xoshiro::Xoshiro256PlusPlus;

    use super::*;

    #[test]
    fn room_starts_at_five_and_doubles_only_when_full() {
        let mut calls = BingoCalls::new();
        assert_eq!(calls.slots.len(), 5);
        for ball in BingoBall::all() {
            calls.add(ball).unwrap();
            let room = match ball.number() {
                ..=5 => 5,
                6..=10 => 10,
                11..=20 => 20,
                21..=40 => 40,
                _ => 80,
            };
            assert_eq!(calls.slots.len(), room);
        }
        assert!(calls.iter().eq(BingoBall::all()));
        calls.clear();
        assert_eq!(calls, BingoCalls::new());
    }

    #[test]
    fn behaves_like_a_list_without_repeats() {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
        let mut calls = BingoCalls::new();
        let mut model = Vec::new();
        for _ in 0..5_000 {
            let ball = BingoBall::new(rng.random_range(1..=75)).unwrap();
            let place = model.iter().position(|&called| called == ball);
            assert_eq!(calls.position(ball), place);
            match (rng.random_range(0..200), place) {
                (0, _) => {
                    calls.clear();
                    model.clear();
                }
                (1..60, Some(index)) => {
                    assert_eq!(calls.remove(ball), Ok(()));
                    model.remove(index);
                }
                (1..60, None) => assert_eq!(calls.remove(ball), Err(CallsError::NotCalled(ball))),
                (_, Some(_)) => assert_eq!(calls.add(ball), Err(CallsError::AlreadyCalled(ball))),
                (_, None) => {
                    assert_eq!(calls.add(ball), Ok(()));
                    model.push(ball);
                }
            }
            assert_eq!(calls.iter().collect::<Vec<_>>(), model);
            assert_eq!(
                (calls.len(), calls.last()),
                (model.len(), model.last().copied())
            );
        }
    }
}
