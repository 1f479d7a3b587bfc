//! The machinery that every model runs on. It knows no model.
//!
//! A run is one or more threads, each with a [`ThreadState`], a current-thread tokio runtime and a
//! clock. Every actor is one task that serves a [`Behavior`], and is reached through a [`Router`].
//! Its callers are jobs, which each have a [`JobContext`], or the leaner [`Client`]s. Threads share
//! nothing but batches of messages.

mod behavior;
mod blocking;
mod call;
mod client;
mod config;
mod fault;
mod handle;
mod hash;
mod hosting;
mod jobs;
mod keys;
mod link;
mod load;
mod log;
mod message;
mod names;
mod observer;
mod partitions;
mod random;
mod responder;
mod router;
mod run_queue;
mod serving;
mod setup;
mod slot;
mod snapshot;
mod spans;
mod spawner;
mod stats;
mod supervisor;
mod task;
mod thread;
mod time;

pub use handle::Stopped;
pub use message::RequestId;

pub(crate) use behavior::Behavior;
pub(crate) use blocking::block_on;
pub(crate) use call::{
    CallConfig, CallSite, Health, HealthCheck, HealthCheckKey, ReplicaChoice, Route, Upstreams,
};
pub(crate) use client::{Client, REST};
pub(crate) use config::RunConfig;
pub(crate) use fault::{DEFAULT_ACTOR, Fault, FaultKind, Network};
pub(crate) use handle::Handle;
pub(crate) use hash::fold;
pub(crate) use hosting::Hosting;
pub(crate) use jobs::{Effects, JobContext, ResponderKey};
pub(crate) use keys::{
    ActorConfig, CrowdConfig, MAX_SHARDS, MAX_TASKS, QueueOrder, ShardsConfig, WhenFull,
    check_name, check_players,
};
pub(crate) use link::{BatchChannel, Endpoint};
#[cfg(feature = "nats")]
pub(crate) use link::{BatchSender, ErasedBatch};
pub(crate) use load::{
    LoadConfig, VisitProfile, Visitor, declare_visits, spawn_callers, spawn_idler, spawn_players,
    spawn_visitors,
};
pub(crate) use log::{Answering, LogSource, LogStamp, note};
pub(crate) use message::{Attempt, Failure};
pub(crate) use names::{Group, GroupId, Names, TaskId};
pub(crate) use observer::{BackgroundSpan, Content, Event, Observer, ServiceSpan, Transit};
pub(crate) use random::{RandomStream, stream};
pub(crate) use router::Router;
pub(crate) use serving::{declare_actor, serve};
pub(crate) use setup::{RunSetup, ThreadHandle};
pub(crate) use snapshot::{Snapshot, SnapshotSlot};

pub(crate) use stats::{
    ActorSnapshot, Backlog, CallMeter, CallScope, Check, Distribution, Ending, Histogram, History,
    Measurement, Mergeable, OutcomeCounts, Outcomes, Presence, RequestMeter, Samples, Series,
    Stats, Violation, WindowId, Windowed,
};
pub(crate) use supervisor::{Workload, current_task, run_thread};
pub(crate) use task::step_aside;
pub(crate) use thread::ThreadState;
pub(crate) use time::{Command, Pace, Signal, Stopwatch};

use responder::Responder;
use task::Task;
