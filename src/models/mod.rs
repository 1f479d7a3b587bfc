//! The models that a scenario can use.

pub mod bingo;
pub mod lock;
pub mod mastermind;
