//! MasterMind: a [`Board`] keeps a secret row of colored pegs, and a [`Player`] finds it from the
//! [`Feedback`] to each guess.

mod board;
mod code;
mod feedback;
mod palette;
mod player;
mod solver;
mod strategy;

pub use board::Board;
pub use code::SizeError;
pub use feedback::Feedback;
pub use palette::GuessError;
pub use player::Player;
