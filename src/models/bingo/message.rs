//! What players and the caller say to each other.
//!
//! Nothing is broadcast. A player asks what comes after the last thing it heard, and the answer
//! tells all there is to know, so a slow player catches up at once and nothing queues for it.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::ball::BingoBall;
use super::ball_set::BallSet;
use super::claim::{Claim, Verdict};
use super::hand::Hand;

/// A point in the evening. Games count from 1, so the default is before the first.
#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub(crate) struct Moment {
    pub game: u64,
    pub calls: u8,
}

/// A game as it stands after a call.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Call {
    pub moment: Moment,
    pub newest: BingoBall,
    /// Every ball so far, the newest included.
    pub called: BallSet,
}

#[derive(Clone, Hash, Serialize, Deserialize)]
pub(crate) enum Request {
    /// What comes after this? The caller keeps the question until it has news.
    After(Moment),
    /// One shout covers all of a player's cards, so that no call can come between them.
    Bingo { game: u64, claims: Vec<Claim> },
}

#[derive(Clone, Hash)]
pub(crate) enum Answer {
    Deal {
        game: u64,
        hand: Arc<Hand>,
    },
    Call(Call),
    Closed,
    /// One verdict for each claim, in order.
    Verdicts(Vec<Verdict>),
}

impl fmt::Display for Moment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self { game: 0, .. } => f.write_str("taking a seat"),
            Self { game, calls: 0 } => write!(f, "the deal of game {game}"),
            Self { game, calls } => write!(f, "call {calls} of game {game}"),
        }
    }
}

/// Formats a request as logs and traces show it.
impl fmt::Debug for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::After(moment) => write!(f, "what comes after {moment}?"),
            Self::Bingo { game, .. } => write!(f, "Bingo in game {game}"),
        }
    }
}

impl fmt::Debug for Answer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Deal { game, .. } => write!(f, "cards for game {game}"),
            Self::Call(call) => write!(f, "{} is {}", call.moment, call.newest),
            Self::Closed => f.write_str("the hall is closed"),
            Self::Verdicts(verdicts) => {
                let won = verdicts
                    .iter()
                    .filter(|&&verdict| verdict == Verdict::Won)
                    .count();
                write!(f, "{won} of {} claims won", verdicts.len())
            }
        }
    }
}
