//! 75-ball Bingo.
//!
//! A [`BingoBall`] is a number with its letter, and [`BingoCalls`] is the
//! caller's record of the balls drawn so far. To play, spawn a [`CallerHandle`].
//!
//! ```
//! use parlor::bingo::{BingoBall, BingoCalls};
//!
//! let mut calls = BingoCalls::new();
//! calls.add(BingoBall::new(14)?)?;
//! calls.add("O75".parse()?)?;
//! assert_eq!(calls.to_string(), "{B14, O75}");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#[cfg(test)]
mod as_users_model;
mod ball;
mod ball_set;
mod cage;
mod caller;
mod calls;
mod card;
mod checks;
mod claim;
mod config;
mod dealt;
mod hand;
mod handle;
mod manual_caller;
mod message;
mod model;
mod pattern;
mod player;
mod round;
mod tally;
mod win;

pub use ball::{BallError, BingoBall};
pub use calls::{BingoCalls, CallsError};
pub use claim::{Flaw, Verdict};
pub use dealt::{BingoCard, BingoPattern};
pub use handle::CallerHandle;

pub(crate) use model::BingoModel;
