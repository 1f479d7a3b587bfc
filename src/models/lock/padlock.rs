//! A combination lock.

use std::fmt;
use std::num::NonZeroU64;

use serde::{Deserialize, Serialize};

use super::Combination;

/// What makes a lock that very lock, and no look-alike. This stops misuse of the API; it is not
/// cryptography.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Token(NonZeroU64);

impl Token {
    /// A token is never zero, which leaves room for the enum tag of a request.
    #[inline]
    pub(super) fn new(bits: u64) -> Self {
        Self(NonZeroU64::MIN | bits)
    }
}

/// A lock with a hidden combination and a display of three guesses.
///
/// Nothing reads the combination, not even `Debug`, and a lock cannot be cloned.
///
/// ```
/// use parlor::lock::{Combination, Lock};
///
/// let mut lock = Lock::new(Combination::new(7, 19, 3));
/// lock.set_second(19);
/// lock.set_first(7);
/// assert_eq!(lock.to_string(), "7-19-0 locked");
/// lock.set_third(3);
/// assert_eq!(lock.to_string(), "7-19-3 unlocked");
/// lock.reset();
/// assert!(lock.is_locked());
/// assert!(!format!("{lock:?}").contains("19"));
/// ```
pub struct Lock {
    combination: Combination,
    guesses: [i32; 3],
    token: Token,
}

impl Lock {
    /// A lock that `combination` opens. Its guesses start at 0, 0, 0.
    pub fn new(combination: Combination) -> Self {
        Self::with_token(combination, Token::new(rand::random()))
    }

    pub(super) fn with_token(combination: Combination, token: Token) -> Self {
        Self {
            combination,
            guesses: [0; 3],
            token,
        }
    }

    /// Changes the first guess.
    pub fn set_first(&mut self, guess: i32) {
        self.guesses[0] = guess;
    }

    /// Changes the second guess.
    pub fn set_second(&mut self, guess: i32) {
        self.guesses[1] = guess;
    }

    /// Changes the third guess.
    pub fn set_third(&mut self, guess: i32) {
        self.guesses[2] = guess;
    }

    /// Sets all three guesses to 0.
    pub fn reset(&mut self) {
        self.guesses = [0; 3];
    }

    /// The three guesses on the display.
    pub fn guesses(&self) -> [i32; 3] {
        self.guesses
    }

    /// Whether any guess differs from the combination.
    pub fn is_locked(&self) -> bool {
        !self.is_opened_by(self.guesses.into())
    }

    pub(super) fn is_opened_by(&self, combination: Combination) -> bool {
        combination == self.combination
    }

    pub(super) fn token(&self) -> Token {
        self.token
    }
}

/// The three guesses, and `locked` or `unlocked`.
impl fmt::Display for Lock {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let state = if self.is_locked() {
            "locked"
        } else {
            "unlocked"
        };
        write!(f, "{} {state}", Combination::from(self.guesses))
    }
}

impl fmt::Debug for Lock {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Lock")
            .field("guesses", &self.guesses)
            .field("locked", &self.is_locked())
            .finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_all_three_right_guesses_unlock_it() {
        let mut lock = Lock::new(Combination::new(1, 2, 0));
        for guesses in (0..27).map(|n| [n / 9, n / 3 % 3, n % 3]) {
            lock.set_third(guesses[2]);
            lock.set_first(guesses[0]);
            lock.set_second(guesses[1]);
            assert_eq!(lock.guesses(), guesses);
            assert_eq!(lock.is_locked(), guesses != [1, 2, 0]);
        }
    }
}
