//! The board's actor, for use in any tokio program.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::code::{Code, SizeError};
use super::feedback::Feedback;
use super::message::{Answer, GameId, Guess, Request};
use super::palette::{GuessError, Palette};
use super::table::{GameTable, Secrets};
use crate::engine::{Handle, Stopped, stream};

/// Why a [`BoardHandle`] could not do what was asked.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum BoardError {
    /// No secret can have that many pegs.
    #[error(transparent)]
    Size(#[from] SizeError),
    /// The guess was refused, and does not count.
    #[error(transparent)]
    Guess(#[from] GuessError),
    /// Another board dealt this game.
    #[error("the board knows no such game")]
    UnknownGame,
    /// The board's task has ended.
    #[error(transparent)]
    Stopped(#[from] Stopped),
}

/// A board that runs as a tokio task and keeps any number of games. Clones reach the same board,
/// which stops when the last of them is dropped.
///
/// ```
/// use parlor::mastermind::BoardHandle;
///
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> Result<(), parlor::mastermind::BoardError> {
/// let board = BoardHandle::spawn(7);
/// let game = board.new_game(4).await?;
/// assert!(board.guess(&game, "Purple").await.is_err());
///
/// let feedback = board.guess(&game, "RGBY").await?;
/// assert!(feedback.right_colors() >= 1);
/// # Ok(())
/// # }
/// ```
#[derive(Debug, Clone)]
pub struct BoardHandle {
    table: Handle<Request, Answer>,
    palette: Arc<Palette>,
    seats: Arc<Seats>,
}

/// A game under way at a [`BoardHandle`]. Dropping it makes room for another.
#[derive(Debug)]
pub struct Game {
    id: GameId,
    seats: Arc<Seats>,
}

/// Games take over the seats of dropped ones, so that a board's memory does not grow with its age.
#[derive(Debug, Default)]
struct Seats(Mutex<Seating>);

#[derive(Debug, Default)]
struct Seating {
    vacant: Vec<u64>,
    games: u64,
}

impl Seats {
    fn lock(&self) -> MutexGuard<'_, Seating> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn take(self: &Arc<Self>) -> Game {
        let mut seating = self.lock();
        let number = seating.games;
        seating.games += 1;
        let player = seating.vacant.pop().unwrap_or(number);
        Game {
            id: GameId {
                player,
                number,
                crashes: 0,
            },
            seats: Arc::clone(self),
        }
    }
}

impl Drop for Game {
    fn drop(&mut self) {
        self.seats.lock().vacant.push(self.id.player);
    }
}

impl BoardHandle {
    /// Spawns a board with the colors Red, Green, Blue and Yellow. The same seed draws the same
    /// secrets, in order.
    ///
    /// # Panics
    ///
    /// Outside a tokio runtime.
    pub fn spawn(seed: u64) -> Self {
        let palette = Arc::default();
        let mut table = GameTable::new(
            Arc::clone(&palette),
            Secrets::Drawn(stream(seed, "secrets")),
        );
        Self {
            table: Handle::spawn("mastermind", move |request, call| {
                table.answer(request, call)
            }),
            palette,
            seats: Arc::default(),
        }
    }

    /// The colors that secrets are drawn from.
    pub fn colors(&self) -> &[String] {
        self.palette.names()
    }

    /// Has the board draw a secret of `pegs` pegs.
    ///
    /// # Errors
    ///
    /// If `pegs` is not from 1 to 12, or the board has stopped.
    pub async fn new_game(&self, pegs: usize) -> Result<Game, BoardError> {
        let game = self.seats.take();
        let GameId { player, number, .. } = game.id;
        match self
            .table
            .call(Request::NewGame {
                player,
                number,
                pegs,
            })
            .await?
        {
            Answer::BadSize(error) => Err(error.into()),
            _ => Ok(game),
        }
    }

    /// Makes a guess, written as for [`Board::guess`](super::Board::guess).
    ///
    /// # Errors
    ///
    /// If the guess is refused, the game is another board's, or the board has stopped.
    pub async fn guess(&self, game: &Game, guess: &str) -> Result<Feedback, BoardError> {
        if !Arc::ptr_eq(&game.seats, &self.seats) {
            return Err(BoardError::UnknownGame);
        }
        let words = self
            .palette
            .split(guess)
            .into_iter()
            .map(String::from)
            .collect();
        match self
            .table
            .call(Request::Guess(game.id, Guess::Words(words)))
            .await?
        {
            Answer::Scored { feedback, .. } => Ok(feedback),
            Answer::Refused(error) => Err(error.into()),
            _ => Err(BoardError::UnknownGame),
        }
    }

    /// Ends a game of this board, and returns its secret.
    pub(crate) async fn give_up(&self, game: Game) -> Result<Code, BoardError> {
        match self.table.call(Request::GiveUp(game.id)).await? {
            Answer::Revealed(secret) => Ok(secret),
            _ => Err(BoardError::UnknownGame),
        }
    }

    /// The code that a valid guess stands for.
    pub(crate) fn read(&self, guess: &str, pegs: usize) -> Result<Code, GuessError> {
        self.palette.read(&self.palette.split(guess), pegs)
    }
}
