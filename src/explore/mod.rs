//! Many virtual runs of one scenario: searching seeds for failures, and shrinking one.

mod retrace;
mod shrink;
mod sweep;

pub(crate) use retrace::retrace;
pub(crate) use shrink::{Goal, Run, Runner, Shrinker, Stop};
pub(crate) use sweep::{Sweep, SweepPlan, SweepProgress, Trial, Variation, on_threads};
