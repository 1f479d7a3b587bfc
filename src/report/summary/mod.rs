//! Builds the outline of each kind of result: what to say of it, and in which order.

mod backtest;
mod capacity;
mod cells;
mod cheapest;
mod comparison;
mod faults;
mod headlines;
mod incident;
mod key_figures;
mod metrics;
mod own_metrics;
mod ranking;
mod rows;
mod run;
mod services;
mod slowest;
mod sweep;
#[cfg(test)]
mod tests;
#[cfg(test)]
mod users_model_tests;
pub(super) mod verdicts;
mod windows;

pub(crate) use run::{Commands, Summary};
pub(crate) use sweep::SweepSummary;
