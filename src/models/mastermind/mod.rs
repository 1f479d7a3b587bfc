//! MasterMind: a [`Board`] keeps a secret row of colored pegs, and a [`Player`] finds it from the
//! [`Feedback`] to each guess.

#[cfg(test)]
mod as_users_model;
mod board;
mod checks;
mod code;
mod config;
mod feedback;
mod handle;
mod keys;
mod message;
mod model;
mod palette;
mod player;
mod search;
mod seat;
mod solver;
mod strategy;
#[cfg(feature = "cli")]
mod survey;
mod table;
mod tally;

pub use board::Board;
pub use code::SizeError;
pub use feedback::Feedback;
pub use handle::{BoardError, BoardHandle, Game};
pub use palette::GuessError;
pub use player::Player;

pub(crate) use code::{Code, Shape};
pub(crate) use model::MasterMindModel;
pub(crate) use palette::Palette;
pub(crate) use search::Halted;
pub(crate) use solver::{Move, Position, Solver};
pub(crate) use strategy::{MAX_SEARCHED_CODES, Strategy};
#[cfg(feature = "cli")]
pub(crate) use survey::{Survey, Watched};
