//! What a board says about a guess.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::code::{Code, MAX_COLORS};

/// The answer to a guess: how many colors are right, and how many of those are in their place.
///
/// ```
/// use parlor::mastermind::Board;
///
/// let mut board = Board::new(4, 7)?;
/// let feedback = board.guess("Red, Red, Red, Red")?;
/// // A guess of one color finds that color wherever it is.
/// assert_eq!(feedback.right_colors(), feedback.right_places());
/// assert_eq!(feedback.is_win(), feedback.right_places() == 4);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Feedback {
    pegs: u8,
    right_colors: u8,
    right_places: u8,
}

impl Feedback {
    /// Scores a guess against a secret of the same length.
    pub(crate) fn of(secret: Code, guess: Code) -> Self {
        let mut unmatched = [0_u8; MAX_COLORS];
        for color in secret.pegs() {
            unmatched[usize::from(color)] += 1;
        }
        let mut right_colors = 0;
        for color in guess.pegs() {
            let left = &mut unmatched[usize::from(color)];
            right_colors += u8::from(*left > 0);
            *left = left.saturating_sub(1);
        }
        Self {
            pegs: secret.len() as u8,
            right_colors,
            right_places: secret.same_places(guess),
        }
    }

    /// Whether this is what the guess gets for that secret. Places are quick to count, and rule out most.
    pub(crate) fn fits(self, secret: Code, guess: Code) -> bool {
        secret.same_places(guess) == self.right_places && Self::of(secret, guess) == self
    }

    /// The pegs whose color is in the secret, each color as often as the secret has it.
    /// This includes the pegs that are in the right place.
    pub fn right_colors(self) -> usize {
        self.right_colors.into()
    }

    /// The pegs that have the right color in the right place.
    pub fn right_places(self) -> usize {
        self.right_places.into()
    }

    /// Whether the guess was the secret.
    pub fn is_win(self) -> bool {
        self.right_places == self.pegs
    }
}

/// Prints as `3 right colors, including 1 in the right place`.
impl fmt::Display for Feedback {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let colors = self.right_colors;
        let places = self.right_places;
        let plural = if colors == 1 { "" } else { "s" };
        write!(
            f,
            "{colors} right color{plural}, including {places} in the right place"
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Secret, guess, right colors and right places, by the rule in Knuth, "The Computer as
    /// Master Mind" (1977). Most repeat a color, which is where scorers go wrong.
    const TABLE: [(&str, &str, usize, usize); 15] = [
        ("1123", "1465", 1, 1),
        ("1123", "4511", 2, 0),
        ("1123", "1461", 2, 1),
        ("3646", "6334", 3, 0),
        ("2414", "1115", 1, 1),
        ("4115", "1123", 2, 1),
        ("1116", "1231", 2, 1),
        ("1212", "2122", 3, 1),
        ("4321", "1234", 4, 0),
        ("1122", "2212", 3, 1),
        ("1122", "1234", 2, 1),
        ("1111", "1111", 4, 4),
        ("1222", "3111", 1, 0),
        ("112344", "443211", 6, 0),
        ("123412", "111111", 2, 2),
    ];

    #[test]
    fn repeated_colors_count_as_often_as_the_secret_has_them() {
        for (secret, guess, colors, places) in TABLE {
            let feedback = Feedback::of(Code::from_digits(secret), Code::from_digits(guess));
            let scored = (feedback.right_colors(), feedback.right_places());
            assert_eq!(scored, (colors, places), "{guess} against {secret}");
            assert_eq!(feedback.is_win(), secret == guess);
        }
    }

    #[test]
    fn every_pair_of_colors_is_told_apart_in_every_place() {
        for place in 0..12 {
            let with = |color| Code::new((0..12).map(|at| if at == place { color } else { 31 }));
            for (a, b) in (0..32).flat_map(|a| (0..32).map(move |b| (a, b))) {
                let places = Feedback::of(with(a), with(b)).right_places();
                assert_eq!(places, if a == b { 12 } else { 11 });
            }
        }
    }

    #[test]
    fn it_says_that_right_colors_include_right_places() {
        let feedback = Feedback::of(Code::from_digits("1212"), Code::from_digits("2122"));
        let expected = "3 right colors, including 1 in the right place";
        assert_eq!(feedback.to_string(), expected);
    }
}
