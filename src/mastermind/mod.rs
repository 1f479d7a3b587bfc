//! The mastermind module.
