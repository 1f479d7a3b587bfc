//! One ball: a number and the letter that follows from it.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// The letters that head a card's columns.
pub(super) const LETTERS: [char; 5] = ['B', 'I', 'N', 'G', 'O'];
/// How many numbers each letter has.
pub(super) const PER_LETTER: u8 = 15;
/// How many balls there are.
pub(super) const BALLS: u8 = 75;

/// A number from 1 to 75 with its letter: B 1-15, I 16-30, N 31-45, G 46-60, O 61-75.
///
/// A ball prints as `N42`, and parses from that form in either case. Serde writes its number.
///
/// ```
/// use parlor::bingo::BingoBall;
///
/// let ball = BingoBall::new(42)?;
/// assert_eq!((ball.letter(), ball.number()), ('N', 42));
/// assert_eq!(ball.to_string(), "N42");
/// assert_eq!("n42".parse(), Ok(ball));
/// # Ok::<(), parlor::bingo::BallError>(())
/// ```
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "u8", into = "u8")]
pub struct BingoBall(u8);

/// Why a number or a text is not a [`BingoBall`].
///
/// ```
/// use parlor::bingo::BingoBall;
///
/// let error = "B42".parse::<BingoBall>().unwrap_err();
/// assert_eq!(error.to_string(), "there is no ball B42; 42 is called as N42");
/// ```
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum BallError {
    /// The number is not from 1 to 75.
    #[error("there is no ball {0}; the numbers run from 1 to 75")]
    OutOfRange(u8),
    /// The number belongs to another letter.
    #[error("there is no ball {letter}{number}; {number} is called as {ball}", number = .ball.number())]
    WrongLetter {
        /// The letter that was given.
        letter: char,
        /// The ball that has the number that was given.
        ball: BingoBall,
    },
    /// The text is not a letter followed by a number.
    #[error("{0:?} is not a ball; write a letter and a number from 1 to 75, such as N42")]
    Malformed(String),
}

impl BingoBall {
    /// The ball with this number.
    ///
    /// # Errors
    ///
    /// [`BallError::OutOfRange`] unless the number is from 1 to 75.
    pub const fn new(number: u8) -> Result<Self, BallError> {
        match number {
            1..=BALLS => Ok(Self(number)),
            _ => Err(BallError::OutOfRange(number)),
        }
    }

    /// The number, from 1 to 75.
    pub const fn number(self) -> u8 {
        self.0
    }

    /// The letter: `B`, `I`, `N`, `G` or `O`.
    pub const fn letter(self) -> char {
        LETTERS[self.column()]
    }

    /// Changes the number, and the letter with it.
    ///
    /// # Errors
    ///
    /// [`BallError::OutOfRange`] unless the number is from 1 to 75. The ball is then unchanged.
    ///
    /// ```
    /// use parlor::bingo::BingoBall;
    ///
    /// let mut ball = BingoBall::new(15)?;
    /// ball.set_number(16)?;
    /// assert_eq!(ball.letter(), 'I');
    ///
    /// assert!(ball.set_number(76).is_err());
    /// assert_eq!(ball.to_string(), "I16");
    /// # Ok::<(), parlor::bingo::BallError>(())
    /// ```
    pub fn set_number(&mut self, number: u8) -> Result<(), BallError> {
        *self = Self::new(number)?;
        Ok(())
    }

    /// The column of a card in which this ball can stand, from 0.
    pub(super) const fn column(self) -> usize {
        ((self.0 - 1) / PER_LETTER) as usize
    }

    /// Every ball, in order.
    pub(super) fn all() -> [Self; BALLS as usize] {
        std::array::from_fn(|index| Self(index as u8 + 1))
    }
}

impl TryFrom<u8> for BingoBall {
    type Error = BallError;

    fn try_from(number: u8) -> Result<Self, BallError> {
        Self::new(number)
    }
}

impl From<BingoBall> for u8 {
    fn from(ball: BingoBall) -> Self {
        ball.number()
    }
}

impl FromStr for BingoBall {
    type Err = BallError;

    fn from_str(text: &str) -> Result<Self, BallError> {
        let malformed = || BallError::Malformed(text.to_owned());
        let mut chars = text.trim().chars();
        let letter = chars.next().ok_or_else(malformed)?.to_ascii_uppercase();
        let digits = chars.as_str();
        // `u8::from_str` alone would take a sign.
        if !letter.is_ascii_alphabetic() || !digits.bytes().all(|byte| byte.is_ascii_digit()) {
            return Err(malformed());
        }
        let ball = Self::new(digits.parse().map_err(|_| malformed())?)?;
        if ball.letter() == letter {
            Ok(ball)
        } else {
            Err(BallError::WrongLetter { letter, ball })
        }
    }
}

impl fmt::Display for BingoBall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{}{}", self.letter(), self.0))
    }
}

impl fmt::Debug for BingoBall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// The balls in a text such as `"B1 I16"`.
#[cfg(test)]
pub(super) fn balls(text: &str) -> impl Iterator<Item = BingoBall> {
    text.split_whitespace().map(|ball| ball.parse().unwrap())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_number_has_its_letter_and_survives_printing() {
        let ranges = [
            ('B', 1..=15),
            ('I', 16..=30),
            ('N', 31..=45),
            ('G', 46..=60),
            ('O', 61..=75),
        ];
        for (letter, numbers) in ranges {
            for number in numbers {
                let ball = BingoBall::new(number).unwrap();
                assert_eq!((ball.letter(), ball.number()), (letter, number));
                assert_eq!(ball.to_string(), format!("{letter}{number}"));
                assert_eq!(ball.to_string().parse(), Ok(ball));
            }
        }
    }

    #[test]
    fn a_bad_number_is_refused_and_changes_nothing() {
        let mut ball = BingoBall::new(42).unwrap();
        for number in [0, 76, 255] {
            assert_eq!(ball.set_number(number), Err(BallError::OutOfRange(number)));
            assert_eq!(ball.number(), 42);
            assert!(serde_json::from_str::<BingoBall>(&number.to_string()).is_err());
        }
    }

    #[test]
    fn bad_text_is_refused_with_its_cause() {
        for text in ["", "N", "42", "N+42", "N-1", "N4 2", "é1", "N42x", "O999"] {
            assert_eq!(
                text.parse::<BingoBall>(),
                Err(BallError::Malformed(text.into()))
            );
        }
        assert_eq!("O76".parse::<BingoBall>(), Err(BallError::OutOfRange(76)));
        let wrong = BallError::WrongLetter {
            letter: 'B',
            ball: BingoBall(16),
        };
        assert_eq!("b16".parse::<BingoBall>(), Err(wrong));
    }
}
