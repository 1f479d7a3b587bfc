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
mod presence;
mod recorder;
mod responses;
mod samples;
mod scope;
mod series;
mod windows;

use activity::Activity;
pub(crate) use actor_snapshot::ActorSnapshot;
pub(crate) use backlog::Backlog;
pub(super) use backlog::QueueTrend;
pub(super) use calls::CallStats;
pub(crate) use calls::{CallMeter, CallScope};
pub(crate) use check::{Check, Violation};
pub(crate) use collection::{Ending, History, Stats};
pub(crate) use distribution::Distribution;
pub(crate) use histogram::Histogram;
pub(crate) use meter::RequestMeter;
pub(crate) use outcomes::{OutcomeCounts, Outcomes};
pub(crate) use presence::Presence;
pub(crate) use samples::Samples;
pub(crate) use scope::StatsScope;
pub(crate) use series::{Mergeable, Series};
pub(crate) use windows::{Measurement, WindowId, Windowed};

/// How many violations of a check, and how many slow requests, are kept.
const EXAMPLES: usize = 10;
