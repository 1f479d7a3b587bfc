//! The card that a [`CallerHandle`](super::CallerHandle) deals, and the pattern it is played for.

use std::fmt;
use std::sync::Arc;

use super::ball::{BingoBall, LETTERS};
use super::calls::BingoCalls;
use super::card::{Card, is_center};
use super::pattern::{Pattern, PatternShape};

/// What a card must show to win. Its center is free.
///
/// ```
/// use parlor::bingo::BingoPattern;
///
/// assert_eq!(BingoPattern::CORNERS.to_string(), "the four corners");
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct BingoPattern(PatternShape);

impl BingoPattern {
    /// Any row, column or diagonal.
    pub const LINE: Self = Self(PatternShape::Line);
    /// Any row or column.
    pub const ROW_OR_COLUMN: Self = Self(PatternShape::RowOrColumn);
    /// The four corners.
    pub const CORNERS: Self = Self(PatternShape::Corners);
    /// Both diagonals.
    pub const X: Self = Self(PatternShape::X);
    /// The whole card.
    pub const BLACKOUT: Self = Self(PatternShape::Blackout);

    pub(super) fn masks(self) -> Pattern {
        Pattern::new(self.0, true)
    }
}

impl fmt::Display for BingoPattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// A card for one game at one caller. It prints as a grid under the letters.
///
/// ```
/// use parlor::bingo::{BingoCalls, CallerHandle};
///
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let card = CallerHandle::spawn(7).deal().await?;
/// assert!(card.to_string().starts_with(" B  I  N  G  O\n"));
///
/// let mut calls = BingoCalls::new();
/// for ball in card.rows()[2].into_iter().flatten() {
///     assert_eq!(card.bingo(&calls), None);
///     calls.add(ball)?;
/// }
/// assert_eq!(card.bingo(&calls), Some(calls.iter().collect()));
/// # Ok(())
/// # }
/// ```
#[derive(Debug, Clone)]
pub struct BingoCard {
    pub(super) dealer: Dealer,
    pub(super) place: CardId,
    pub(super) card: Card,
    pub(super) pattern: Pattern,
}

/// Equal only to its own clones, which tells one caller's cards from another's.
#[derive(Debug, Clone, Default)]
pub(super) struct Dealer(Arc<()>);

impl PartialEq for Dealer {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl BingoCard {
    /// The rows from the top, each from B to O. The free center is `None`.
    pub fn rows(&self) -> [[Option<BingoBall>; 5]; 5] {
        let cell = |row, column| (!is_center(row, column)).then(|| self.card.at(row, column));
        std::array::from_fn(|row| std::array::from_fn(|column| cell(row, column)))
    }

    /// The numbers to [`claim`](super::CallerHandle::claim) with, lowest first, if the newest of
    /// these calls completes the game's pattern on this card.
    pub fn bingo(&self, calls: &BingoCalls) -> Option<Vec<BingoBall>> {
        let called = calls.iter().collect();
        let numbers = self.pattern.completed(&self.card, called, calls.last()?)?;
        Some(numbers.iter().collect())
    }
}

impl fmt::Display for BingoCard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let cell = |ball: Option<BingoBall>| match ball {
            Some(ball) => format!("{:2}", ball.number()),
            None => "**".to_owned(),
        };
        f.write_str(&LETTERS.map(|letter| format!("{letter:>2}")).join(" "))?;
        self.rows()
            .iter()
            .try_for_each(|row| write!(f, "\n{}", row.map(cell).join(" ")))
    }
}

/// Where the caller keeps its copy of a card.
#[derive(Debug, Clone, Copy, Hash)]
pub(super) struct CardId {
    pub game: u64,
    pub seat: usize,
}
