//! MasterMind: a [`Board`] keeps a secret row of colored pegs, and a [`Player`] finds it from the
//! [`Feedback`] to each guess.

mod board;
mod checks;
mod code;
mod config;
mod feedback;
mod game;
mod handle;
mod keys;
mod message;
mod palette;
mod player;
mod seat;
mod solver;
mod strategy;
mod table;
mod tally;

pub use board::Board;
pub use code::SizeError;
pub use feedback::Feedback;
pub use handle::{BoardError, BoardHandle, Game};
pub use palette::GuessError;
pub use player::Player;

pub(crate) use checks::CHECKS;
pub(crate) use config::TableConfig;
