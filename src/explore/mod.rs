//! Many runs of a scenario: searching seeds for failures and values for a limit, comparing designs,
//! and shrinking a failure.

mod capacity;
mod compare;
mod retrace;
mod shrink;
mod sweep;

pub(crate) use capacity::{Capacity, Cheapest, PassRule, SearchRange};
pub(crate) use compare::{SideRuns, compare};
pub(crate) use retrace::retrace;
pub(crate) use shrink::{Goal, Run, Runner, Shrinker, Stop};
pub(crate) use sweep::{
    MAX_COMBINATIONS, Sweep, SweepPlan, SweepProgress, Trial, Variation, on_threads,
};
