//! The actors and crowds that a scenario's models have, and their place on a run's threads.

mod audit;
mod crowds;
mod deployer;
mod model;
mod models;
mod origin;
mod results;
mod spawning;
mod topology;
mod wiring;

pub(crate) use self::audit::{Audited, Evidence, EvidenceSet};
pub(crate) use self::crowds::{CallPolicy, Calling, Connection};
pub(crate) use self::deployer::{BuildSetup, Deployer, OpenChannel, Replicas};
pub(crate) use self::model::{ModelInfo, ModelKeys, ModelType, ShrinkHints, top_keys};
pub(crate) use self::models::System;
pub(crate) use self::origin::Origin;
pub(crate) use self::results::{Audit, FinishedThread, RunStats};
pub(crate) use self::topology::{ActorSpec, Topology};
