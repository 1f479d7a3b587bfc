//! What players and the board say to each other.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::code::{Code, SizeError};
use super::feedback::Feedback;
use super::palette::GuessError;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct GameId {
    pub player: u64,
    /// Counts the player's games, from 0.
    pub number: u64,
    /// How often the board had crashed when it dealt the game. A stray copy of a request can deal
    /// a lost game again, and its player must not take that for the game it was playing.
    pub crashes: u32,
}

#[derive(Debug, Clone, Hash, Serialize, Deserialize)]
pub(super) enum Guess {
    Code(Code),
    /// A word for each peg, which need not be a color.
    Words(Vec<String>),
}

#[derive(Clone, Hash, Serialize, Deserialize)]
pub(super) enum Request {
    NewGame {
        player: u64,
        number: u64,
        pegs: usize,
    },
    Guess(GameId, Guess),
    /// Ends the game, and asks for its secret.
    GiveUp(GameId),
}

#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) enum Answer {
    Dealt(GameId),
    BadSize(SizeError),
    /// `guesses` is the board's count for the game, this guess included.
    Scored {
        feedback: Feedback,
        guesses: u64,
    },
    Refused(GuessError),
    UnknownGame,
    Revealed(Code),
}

/// Formats a request as logs and traces show it.
impl fmt::Debug for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NewGame { pegs, .. } => write!(f, "new game of {pegs} pegs"),
            Self::GiveUp(_) => f.write_str("give up"),
            Self::Guess(_, Guess::Words(words)) => write!(f, "guess {}", words.join(" ")),
            Self::Guess(_, Guess::Code(code)) => {
                f.write_str("guess")?;
                code.pegs().try_for_each(|peg| write!(f, " {}", peg + 1))
            }
        }
    }
}

impl fmt::Debug for Answer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Dealt(game) => write!(f, "game {} is ready", game.number + 1),
            Self::BadSize(error) => write!(f, "refused: {error}"),
            Self::Scored { feedback, .. } => write!(f, "{feedback}"),
            Self::Refused(error) => write!(f, "refused: {error}"),
            Self::Revealed(_) => f.write_str("the secret is shown"),
            Self::UnknownGame => f.write_str("the board knows no such game"),
        }
    }
}
