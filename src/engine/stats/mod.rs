//! Counting. Each thread counts alone, and the stats are merged at the end.

mod activity;
mod actor_snapshot;
mod backlog;
mod cache;
mod calls;
mod check;
mod collection;
mod course;
mod cpu;
mod distribution;
mod histogram;
mod level;
mod measure;
mod messages;
mod meter;
mod outcomes;
mod parts;
mod recorder;
mod replicas;
mod samples;
mod scope;
mod series;
mod visits;
mod windows;
mod work;

pub(super) use activity::Activity;
pub(crate) use actor_snapshot::ActorSnapshot;
pub(crate) use backlog::Backlog;
pub(super) use backlog::QueueTrend;
pub(super) use cache::CacheMeter;
pub(super) use calls::{CallMeter, CallScope, CallStats, Coverage};
pub(crate) use check::{Check, Violation};
pub(crate) use collection::{Ending, History, Stats};
pub(crate) use course::Course;
pub(super) use cpu::CpuMeter;
pub(crate) use distribution::Distribution;
pub(crate) use histogram::Histogram;
pub(super) use messages::MessageMeter;
pub(super) use meter::GroupMeter;
pub(crate) use outcomes::{OutcomeCounts, Outcomes};
pub(super) use parts::{PartMeter, PartStats};
pub(super) use replicas::{Presence, ReplicaCount, ReplicaScope};
pub(crate) use samples::Samples;
pub(crate) use scope::StatsScope;
pub(crate) use series::{Mergeable, Series};
pub(super) use visits::VisitStats;
pub(crate) use windows::{Measurement, WindowId, Windowed};
pub(super) use work::{Occupancy, WorkMeter};

/// How many violations of a check, and how many slow requests, are kept.
const EXAMPLES: usize = 10;
