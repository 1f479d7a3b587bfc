//! What a run found, and the forms it is shown in.

mod access;
pub(crate) mod bars;
mod hidden_failures;
pub(crate) mod human;
pub(crate) mod layout;
mod model;
mod page;
mod precision;
mod sequence;
pub(crate) mod style;
mod summary;
mod sweep;
pub(crate) mod table;
pub(crate) mod text;
pub(crate) mod trace;
mod verdict;

pub(crate) use hidden_failures::TimePercentile;
pub use model::Report;
pub(crate) use model::*;
pub(crate) use page::{RunPage, ScenarioSource, SweepPage};
pub(crate) use sequence::{Sequence, SequenceMessage};
pub(crate) use summary::{Commands, Summary};
pub(crate) use sweep::{SweepFailure, SweepMetric, SweepReport, SweepRow, SweepSummary};
