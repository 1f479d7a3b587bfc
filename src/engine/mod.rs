//! The machinery that every game runs on. It knows no game.
//!
//! A run is one or more *threads*. Each thread is a thread with a [`ThreadState`], a current-thread tokio
//! runtime and a clock. On a stage, an [`Actor`] is served by one task, and every [`Client`] is a
//! task that reaches it through an [`Router`]. Threads share nothing but batches of messages.

mod actor;
mod blocking;
mod client;
mod config;
mod fault;
mod game;
mod handle;
mod hash;
mod link;
mod message;
mod names;
mod observer;
mod random;
mod router;
mod serving;
mod slot;
mod snapshot;
mod spawner;
mod stats;
mod supervisor;
mod task;
mod thread;
mod time;

pub use handle::Stopped;

pub(crate) use actor::{Actor, Context, Responder};
pub(crate) use blocking::block_on;
pub(crate) use client::{Client, Crowd};
pub(crate) use config::{
    ActorConfig, CrowdConfig, MAX_MAILBOX, MAX_RETRIES, MAX_TASKS, RunConfig, WhenFull, check_name,
    check_players,
};
pub(crate) use fault::{Fault, FaultKind, Network};
pub(crate) use game::{Closer, Game};
pub(crate) use handle::Handle;
pub(crate) use hash::fold;
pub(crate) use link::BatchChannel;
#[cfg(feature = "nats")]
pub(crate) use link::{Batch, BatchSender};
pub(crate) use message::{Failure, RequestId};
pub(crate) use names::{Group, GroupId, Names, TaskId};
pub(crate) use observer::{
    Attempt, BackgroundSpan, Content, Event, Observer, ServiceSpan, Transit,
};
pub(crate) use random::{RandomStream, stream};
pub(crate) use router::Router;
pub(crate) use serving::{ActorHandle, declare_actor, serve};
pub(crate) use snapshot::Snapshot;
pub(crate) use spawner::Traffic;
pub(crate) use stats::{
    Check, Histogram, Measurement, Samples, Series, Stats, Violation, WindowId, Windowed,
};
pub(crate) use supervisor::{Ending, ThreadResult, perform};
pub(crate) use task::Task;
pub(crate) use thread::{RunSetup, ThreadHandle, ThreadState};
pub(crate) use time::{Command, Signal, Stopwatch};

#[cfg(test)]
pub(crate) use supervisor::run_alone;

/// Logs an event stamped with the run's time and the task: `note!(info, client, "text")`.
///
/// The second argument is a [`Task`], a [`Client`] or a [`Context`]. With `context => responder` the event
/// also names the request it belongs to. Arguments must not draw randomness, since they are
/// evaluated only when the level is on.
macro_rules! note {
    (@warn) => { tracing::Level::WARN };
    (@info) => { tracing::Level::INFO };
    (@debug) => { tracing::Level::DEBUG };
    ($level:ident, $context:expr => $responder:expr, $($event:tt)+) => {
        if $crate::engine::note!(@$level) <= $context.log_level() {
            $crate::engine::note!(
                $level,
                $context,
                client = %$context.names().name($responder.id().client),
                request = $responder.id().number,
                attempt = $responder.attempt(),
                $($event)+
            )
        }
    };
    ($level:ident, $task:expr, $($event:tt)+) => {
        if $crate::engine::note!(@$level) <= tracing::level_filters::LevelFilter::current() {
            std::hint::cold_path();
            tracing::$level!(
                // Filters name a model by its public path, as in `parlor::bingo`.
                target: const_str::replace!(module_path!(), "::models::", "::"),
                time = $task.now(),
                task = %$task.name(),
                $($event)+
            )
        }
    };
}
pub(crate) use note;
