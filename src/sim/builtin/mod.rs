//! What the built-in models have besides the public items.
//!
//! Their actors and clients are written against those. This adds what goes by released names, which
//! a user's model has in one fixed shape: their tables of a scenario file, their metrics and the
//! fields of their logs. It also has [`Visitor`], the shortcut for the largest crowds, and the
//! [`Handle`] that hosts a game outside any run.

mod file;
mod tables;
#[cfg(test)]
mod testing;

use super::Task;
use super::host::Hosted;
use crate::engine::{self, LogStamp};

pub(crate) use self::file::{BuiltIn, model_type};
pub(crate) use self::tables::Tables;
#[cfg(test)]
pub(crate) use self::testing::run_alone;
pub(crate) use super::values::{Message, nanos};
pub use crate::engine::Stopped;
pub(crate) use crate::engine::{
    ActorConfig, Answering, CallConfig, Check as Score, CrowdConfig, Failure as Cause, Handle,
    HealthCheck, HealthCheckKey, LoadConfig, LogSource, MAX_SHARDS, MAX_TASKS, Measurement, Names,
    QueueOrder, REST, RandomStream, Route, RunConfig, Samples, ShardsConfig, Signal, Stats, TaskId,
    Violation, VisitProfile, Windowed, check_name, check_players, fold, note, stream,
};
pub(crate) use crate::report::layout::{Headline, Layout, Plot, Section, Shown};
pub(crate) use crate::system::{
    Audited, BuildSetup, CallPolicy, Calling, Evidence, ModelInfo, ModelType, Origin, ShrinkHints,
};

pub(crate) type Client<A> = engine::Client<Hosted<A>>;
pub(crate) type Visitor<A> = engine::Visitor<Hosted<A>>;

impl LogSource for Task {
    fn log_stamp(&self) -> LogStamp<'_> {
        self.job.log_stamp()
    }
}

/// For the log: why the task's call has just failed, more exactly than its `Failure` tells.
pub(crate) fn cause(task: &Task) -> Cause {
    task.job.last_failure().expect("a call has just failed")
}

/// For the log: the client whose visit the task serves, unless it is that client.
pub(crate) fn origin(task: &Task) -> Option<impl tracing::Value> {
    task.job.origin()
}
