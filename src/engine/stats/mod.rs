//! Counting. Each thread counts alone, and the stats are merged at the end.

mod activity;
mod actor_snapshot;
mod backlog;
mod calls;
mod check;
mod collection;
mod distribution;
mod histogram;
mod measure;
mod meter;
mod outcomes;
mod recorder;
mod samples;
mod scope;
mod series;
mod visits;
mod windows;
mod work;

pub(super) use activity::Activity;
pub(crate) use actor_snapshot::ActorSnapshot;
pub(crate) use backlog::Backlog;
pub(super) use calls::{CallMeter, CallScope, CallStats, Coverage};
pub(crate) use check::{Check, Violation};
pub(crate) use collection::{Ending, History, Stats};
pub(crate) use distribution::Distribution;
pub(crate) use histogram::Histogram;
pub(super) use meter::GroupMeter;
pub(crate) use outcomes::{OutcomeCounts, Outcomes};
pub(crate) use samples::Samples;
pub(crate) use scope::StatsScope;
pub(crate) use series::{Mergeable, Series};
pub(super) use visits::VisitStats;
pub(crate) use windows::{Measurement, WindowId, Windowed};
pub(super) use work::{Occupancy, WorkMeter};

/// How many violations of a check, and how many slow requests, are kept.
const EXAMPLES: usize = 10;
