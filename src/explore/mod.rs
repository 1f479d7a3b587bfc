//! Many virtual runs of one scenario: searching seeds for failures, and shrinking one.

mod shrink;
mod sweep;

pub(crate) use shrink::{Goal, Run, Runner, Shrinker, Stop};
pub(crate) use sweep::{Search, Sweep, Trial, Variation, on_threads};
