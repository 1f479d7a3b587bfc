//! The machinery that every game runs on. It knows no game.
//!
//! A run is one or more *parts*. Each part is a thread with a [`Stage`], a current-thread tokio
//! runtime and a clock. On a stage, an [`Actor`] is served by one task, and every [`Client`] is a
//! task that reaches it through an [`Exchange`]. Parts share nothing but batches of messages.

mod actor;
mod blocking;
mod client;
mod config;
mod exchange;
mod game;
mod handle;
mod hash;
mod lane;
mod line;
mod link;
mod message;
mod names;
mod observer;
mod part;
mod pulse;
mod random;
mod serving;
mod stage;
mod tally;
mod task;
mod time;
mod trouble;

pub use handle::Stopped;

pub(crate) use actor::{Actor, Desk, Ticket};
pub(crate) use blocking::block_on;
pub(crate) use client::{Client, Crowd};
pub(crate) use config::{
    ActorConfig, CrowdConfig, MAX_MAILBOX, MAX_RETRIES, MAX_TASKS, Plan, WhenFull, check_name,
    check_players,
};
pub(crate) use exchange::Exchange;
pub(crate) use game::{Closer, Game};
pub(crate) use handle::Handle;
pub(crate) use hash::fold;
pub(crate) use lane::Traffic;
pub(crate) use link::Link;
#[cfg(feature = "nats")]
pub(crate) use link::{Batch, Door};
pub(crate) use message::{Failure, RequestId};
pub(crate) use names::{Role, RoleId, Roster, TaskId};
pub(crate) use observer::{Attempt, Chore, Content, Observer, Sight, Trip, Turn};
pub(crate) use part::{Ending, Performance, perform};
pub(crate) use pulse::Pulse;
pub(crate) use random::{Stream, stream};
pub(crate) use serving::{Served, declare_actor, serve};
pub(crate) use stage::{Place, Setting, Stage};
pub(crate) use tally::{
    Check, Histogram, Measurement, Samples, Series, Sheet, Violation, WindowId, Windowed,
};
pub(crate) use task::Task;
pub(crate) use time::{Bell, Order, Stopwatch};
pub(crate) use trouble::{Fault, FaultKind, Network};

#[cfg(test)]
pub(crate) use part::rehearse;

/// Logs an event stamped with the run's time and the task: `note!(info, client, "text")`.
///
/// The second argument is a [`Task`], a [`Client`] or a [`Desk`]. With `desk => ticket` the event
/// also names the request it belongs to. Arguments must not draw randomness, since they are
/// evaluated only when the level is on.
macro_rules! note {
    (@warn) => { tracing::Level::WARN };
    (@info) => { tracing::Level::INFO };
    (@debug) => { tracing::Level::DEBUG };
    ($level:ident, $desk:expr => $ticket:expr, $($event:tt)+) => {
        if $crate::engine::note!(@$level) <= $desk.log_level() {
            $crate::engine::note!(
                $level,
                $desk,
                client = %$desk.roster().name($ticket.id().client),
                request = $ticket.id().number,
                attempt = $ticket.attempt(),
                $($event)+
            )
        }
    };
    ($level:ident, $task:expr, $($event:tt)+) => {
        if $crate::engine::note!(@$level) <= tracing::level_filters::LevelFilter::current() {
            std::hint::cold_path();
            tracing::$level!(time = $task.now(), task = %$task.name(), $($event)+)
        }
    };
}
pub(crate) use note;
