//! What a model is written against. A model imports this and `value`, and nothing else.

mod audit;
mod builder;
mod model;
mod models;
mod origin;
mod results;
mod services;
mod spawning;
#[cfg(test)]
mod testing;
mod topology;
mod wiring;

pub(crate) use self::audit::{Audited, Evidence, EvidenceSet};
pub(crate) use self::builder::Builder;
pub(crate) use self::model::{Model, ModelInfo, ModelType, ShrinkHints, top_keys};
pub(crate) use self::models::System;
pub(crate) use self::origin::Origin;
pub(crate) use self::results::{Audit, FinishedThread, RunStats};
pub(crate) use self::services::{Calling, Connection, Replicas};
pub(crate) use self::spawning::ActorSetup;
#[cfg(test)]
pub(crate) use self::testing::run_alone;
pub(crate) use self::topology::Topology;
pub use crate::engine::Stopped;
pub(crate) use crate::engine::{
    Actor, ActorConfig, BackgroundSpan, CallConfig, Check, Client, Context, CrowdConfig, Detached,
    Ending, Failure, Handle, JobContext, LoadConfig, MAX_SHARDS, MAX_TASKS, Measurement, Names,
    QueueOrder, RandomStream, ReplicaChoice, RequestId, Responder, Route, RunConfig, Samples,
    ShardsConfig, Signal, Stats, TaskId, ThreadState, Violation, VisitProfile, Visitor, Windowed,
    check_name, check_players, fold, note, stream,
};
pub(crate) use crate::report::layout::{Headline, Layout, Plot, Section, Shown};
