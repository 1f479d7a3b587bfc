//! One game: a secret, and the guesses made at it.

use std::fmt;
use std::sync::Arc;

use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use super::code::{Code, Shape, SizeError};
use super::feedback::Feedback;
use super::palette::{GuessError, Palette};

/// A game of MasterMind. It keeps a secret that nothing can read, and answers guesses at it.
///
/// ```
/// use parlor::mastermind::{Board, GuessError};
///
/// let mut board = Board::new(1, 7)?;
/// assert_eq!(board.size(), 1);
/// assert_eq!(board.colors(), ["Red", "Green", "Blue", "Yellow"]);
///
/// assert!(board.guess("Purple").is_err());
/// assert_eq!(board.guesses(), 0);
///
/// for color in ["Red", "green", "B", "y"] {
///     if board.guess(color)?.is_win() {
///         break;
///     }
/// }
/// assert!(board.is_solved());
/// assert_eq!(board.guess("Red"), Err(GuessError::GameOver));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Board {
    palette: Arc<Palette>,
    secret: Code,
    guesses: u64,
    solved: bool,
    given_up: bool,
}

impl Board {
    /// Draws a secret of `pegs` pegs from Red, Green, Blue and Yellow. The standard game has
    /// four pegs and the hard one six. The same seed draws the same secret.
    ///
    /// # Errors
    ///
    /// If `pegs` is not from 1 to 12.
    pub fn new(pegs: usize, seed: u64) -> Result<Self, SizeError> {
        let palette = Palette::default();
        let shape = Shape::new(pegs, palette.names().len())?;
        let index = Xoshiro256PlusPlus::seed_from_u64(seed).random_range(0..shape.count());
        Ok(Self::with_secret(Arc::new(palette), shape.nth(index)))
    }

    pub(crate) fn with_secret(palette: Arc<Palette>, secret: Code) -> Self {
        Self {
            palette,
            secret,
            guesses: 0,
            solved: false,
            given_up: false,
        }
    }

    /// The colors that the secret was drawn from.
    pub fn colors(&self) -> &[String] {
        self.palette.names()
    }

    /// How many pegs the secret has.
    pub fn size(&self) -> usize {
        self.secret.len()
    }

    /// How many guesses have counted so far.
    pub fn guesses(&self) -> u64 {
        self.guesses
    }

    /// Whether the secret has been found.
    pub fn is_solved(&self) -> bool {
        self.solved
    }

    /// Answers a guess, written as names or initials in any case: `RGBY`, `r g b y` or
    /// `Red, Green, Blue, Yellow`.
    ///
    /// # Errors
    ///
    /// If the guess has an unknown color or the wrong length, or the secret has been found.
    /// Such a guess does not count.
    pub fn guess(&mut self, guess: &str) -> Result<Feedback, GuessError> {
        self.guess_words(&self.palette.split(guess))
    }

    pub(crate) fn guess_words(
        &mut self,
        words: &[impl AsRef<str>],
    ) -> Result<Feedback, GuessError> {
        self.check_open()?;
        self.guess_code(self.palette.read(words, self.size())?)
    }

    pub(crate) fn guess_code(&mut self, guess: Code) -> Result<Feedback, GuessError> {
        self.check_open()?;
        self.palette.check(guess, self.size())?;
        let feedback = Feedback::of(self.secret, guess);
        self.guesses += 1;
        self.solved = feedback.is_win();
        Ok(feedback)
    }

    /// Ends the game, and shows its secret.
    pub(crate) fn give_up(&mut self) -> Code {
        self.given_up = true;
        self.secret
    }

    fn check_open(&self) -> Result<(), GuessError> {
        if self.solved || self.given_up {
            Err(GuessError::GameOver)
        } else {
            Ok(())
        }
    }
}

/// Leaves out the secret.
impl fmt::Debug for Board {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Board")
            .field("colors", &self.colors())
            .field("size", &self.size())
            .field("guesses", &self.guesses)
            .field("solved", &self.solved)
            .finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    fn hiding(secret: &str) -> Board {
        Board::with_secret(Arc::default(), Code::from_digits(secret))
    }

    #[test]
    fn only_valid_guesses_before_the_win_count() {
        let mut board = hiding("1132");
        assert!(board.guess("Red Purple Blue Blue").is_err());
        assert!(board.guess_code(Code::from_digits("1135")).is_err());
        assert!(board.guess_code(Code::from_digits("113")).is_err());
        assert!(!board.guess("RRGB").unwrap().is_win());
        assert!(board.guess("RRBG").unwrap().is_win());
        assert_eq!(board.guess("RRBG"), Err(GuessError::GameOver));
        assert_eq!(board.guesses(), 2);
    }

    #[test]
    fn debug_output_is_the_same_for_every_secret() {
        assert_eq!(
            format!("{:?}", hiding("1111")),
            format!("{:?}", hiding("4321"))
        );
    }

    #[test]
    fn a_seed_repeats_its_secret_and_seeds_reach_every_secret() {
        let secret = |seed| Board::new(3, seed).unwrap().secret;
        assert_eq!(secret(9), secret(9));
        assert_eq!((0..2000).map(secret).collect::<BTreeSet<_>>().len(), 64);
    }
}
