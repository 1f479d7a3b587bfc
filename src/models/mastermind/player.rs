//! A player's name and record.

use super::board::Board;
use super::feedback::Feedback;
use super::palette::GuessError;

/// Someone who plays MasterMind, with a record of the games played to the end.
///
/// ```
/// use parlor::mastermind::{Board, Player};
///
/// let mut ada = Player::new("Ada");
/// assert_eq!(ada.average_guesses(), None);
///
/// let mut guesses = ["Purple", "Red", "Green", "Blue", "Yellow"].into_iter();
/// let needed = ada.play(&mut Board::new(1, 7)?, |_last_answer| guesses.next()).unwrap();
/// assert!(needed <= 4, "Purple does not count");
///
/// assert_eq!((ada.name(), ada.games(), ada.guesses()), ("Ada", 1, needed));
/// assert_eq!(ada.average_guesses(), Some(needed as f64));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Player {
    name: String,
    games: u64,
    guesses: u64,
}

impl Player {
    /// A player who has played no game.
    pub fn new(name: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            games: 0,
            guesses: 0,
        }
    }

    /// The player's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// How many games the player has finished.
    pub fn games(&self) -> u64 {
        self.games
    }

    /// How many guesses the player has made in all finished games.
    pub fn guesses(&self) -> u64 {
        self.guesses
    }

    /// The mean number of guesses in a game, or `None` before the first game.
    pub fn average_guesses(&self) -> Option<f64> {
        (self.games > 0).then(|| self.guesses as f64 / self.games as f64)
    }

    /// Plays `board` until the secret is found, records the game, and returns its guesses.
    ///
    /// `next_guess` is given the board's answer to the guess before, if there was one, and
    /// leaves the game by returning `None`. Then, as with a board that is already solved,
    /// nothing is recorded and the result is `None`.
    pub fn play<G: AsRef<str>>(
        &mut self,
        board: &mut Board,
        mut next_guess: impl FnMut(Option<Result<Feedback, GuessError>>) -> Option<G>,
    ) -> Option<u64> {
        if board.is_solved() {
            return None;
        }
        let mut answer = None;
        while !board.is_solved() {
            answer = Some(board.guess(next_guess(answer)?.as_ref()));
        }
        self.record_game(board.guesses());
        Some(board.guesses())
    }

    /// Records a game that was won in `guesses` guesses somewhere other than in [`Self::play`].
    pub fn record_game(&mut self, guesses: u64) {
        self.games += 1;
        self.guesses = self.guesses.saturating_add(guesses);
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::super::code::Code;
    use super::*;

    #[test]
    fn only_finished_games_enter_the_average() {
        let board = || Board::with_secret(Arc::default(), Code::from_digits("12"));
        let mut ada = Player::new("Ada");
        let mut play = |board: &mut Board, guesses: &[&str]| {
            let mut guesses = guesses.iter();
            ada.play(board, |_| guesses.next())
        };
        let mut solved = board();
        assert_eq!(play(&mut solved, &["RG"]), Some(1));
        assert_eq!(play(&mut solved, &["RG"]), None);
        assert_eq!(play(&mut board(), &["GR", "RGB", "RG"]), Some(2));
        assert_eq!(play(&mut board(), &["GR", "BB"]), None);
        assert_eq!((ada.games(), ada.average_guesses()), (2, Some(1.5)));
    }
}
