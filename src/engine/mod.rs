//! The machinery that every model runs on. It knows no model.
//!
//! A scenario's [`Topology`] lists its groups of actors, its crowds and its call sites. Each thread of a
//! run builds a [`Core`] from that, which owns the simulation's state and its one queue of events. An
//! [`Engine`] joins the core to the models' own code, and one of two drivers runs it: a plain loop in
//! virtual time, or tokio on the real clock. Threads share nothing but batches of messages.
//!
//! `docs/architecture.md` has a picture, a glossary and the path of one request.

mod audit;
mod blank;
mod blocking;
mod cache;
mod config;
mod core;
mod drivers;
mod fault;
mod fault_checks;
mod handle;
mod hash;
mod jobs;
mod keys;
mod link;
mod load;
mod log;
mod mail;
mod message;
mod names;
mod observer;
mod origin;
mod partitions;
mod policy;
mod random;
mod setup;
mod sides;
mod snapshot;
mod stats;
mod thread;
mod time;
mod timetable;
mod topology;
mod zones;

pub use handle::Stopped;
pub use message::RequestId;

pub(crate) use self::core::{
    Actors, CallKey, Core, Handling, JobTicket, Lookup, NewCall, ParentRequest, ProcessKey,
    ReplicaChoice, ReplicaKey, RequestKey, SiteKey, StepKey, StrikeKey, TaskKey, TiePhase,
    TimerKey, Wakeup,
};
pub(crate) use audit::{
    Audit, Audited, Evidence, EvidenceSet, FinishedThread, MergeEvidence, RunStats, merge_encoded,
};
pub(crate) use blocking::block_on;
pub(crate) use cache::{CacheConfig, CacheEntry};
pub(crate) use config::{REST, RunConfig};
pub(crate) use drivers::{current_task, run_thread, show_for_current_task, spawn_member};
pub(crate) use fault::{
    DEFAULT_ACTOR, FaultConfig, FaultKind, FaultRecord, FaultSource, Network, Targets, zone_of,
};
pub(crate) use handle::Handle;
pub(crate) use hash::fold;
pub(crate) use jobs::{JobContext, JobHandle, Jobs, yield_now};
pub(crate) use keys::{
    ActorConfig, CrowdConfig, MAX_TASKS, MAX_WEIGHT, QueueOrder, ShardsConfig, check_name,
    check_players,
};
pub(crate) use link::Endpoint;
#[cfg(feature = "nats")]
pub(crate) use link::{BatchSender, ErasedBatch};
pub(crate) use load::{LoadConfig, RecordedArrivals, VisitProfile};
pub(crate) use log::{Answering, LogSource, LogStamp, note};
pub(crate) use mail::{AnswerAll, Express, ExpressCall, Mail, Replies};
pub(crate) use message::{Attempt, Failure};
pub(crate) use names::{Group, GroupId, MAX_SHARDS, Names, TaskId};
pub(crate) use observer::{
    BackgroundSpan, Content, Observation, Observer, RemarkKind, ServiceSpan, Transit,
};
pub(crate) use origin::Origin;
pub(crate) use policy::{
    AutoscaleConfig, CallConfig, FailureKind, HealthCheck, HealthCheckKey, Route, draw_weighted,
};
pub(crate) use random::{RandomStream, stream};
pub(crate) use setup::{RunSetup, ThreadHandle};
pub(crate) use snapshot::{Snapshot, SnapshotSlot};
pub(crate) use stats::{
    ActorSnapshot, Backlog, Check, Course, Distribution, Ending, Histogram, History, Measurement,
    Mergeable, OutcomeCounts, Outcomes, Samples, Series, Stats, Violation, WindowId, Windowed,
};
pub(crate) use thread::{Engine, Members, Process};
pub(crate) use time::{Command, Pace, Signal, Stopwatch};
pub(crate) use topology::{ActorSpec, CallPolicy, Calling, GroupKind, Topology, VisitorsSpec};
