//! The bingo module.
