//! Runs your own actors under parlor: scenario files, both clocks, faults, sweeps and shrinking.
//!
//! A [`Model`] tells a [`Builder`] of its [`Actor`]s, clients and checks. [`main`] makes a command
//! line of it, and [`sweep`] a test.
//!
//! The manual's page `docs/models.md` is a tutorial and a reference, and `examples/counter.rs` a whole
//! model.

mod address;
mod builder;
mod calls;
mod command_line;
mod context;
#[cfg(test)]
mod exploration_tests;
mod file;
mod handles;
mod history;
mod host;
mod judge;
mod keys;
mod linearizability;
mod metrics;
mod model_run;
mod panics;
mod program;
mod responder;
mod storage;
mod task;
mod testing;
mod values;
mod waits;
mod watchdog;
mod wiring;
mod world;

use std::fmt::Debug;
use std::hash::Hash;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;

pub use self::address::{Address, Group};
pub use self::builder::Builder;
pub use self::command_line::main;
pub use self::context::{Context, Persist, Timer};
pub use self::handles::{Check, Counter, Histogram, History};
pub use self::linearizability::Specification;
#[cfg(test)]
pub(crate) use self::program::program;
pub use self::responder::Responder;
pub use self::task::Task;
pub use self::testing::{run, sweep};
pub use self::values::{Delay, Failure};
pub use self::world::World;

/// A system to simulate. Its fields are the keys of a scenario's `[model]` table.
///
/// Derive `Default`, `Deserialize` and `JsonSchema` for it, with `#[serde(default)]` so that a
/// scenario may leave keys out.
pub trait Model: Default + DeserializeOwned + JsonSchema + Send + Sync + 'static {
    /// The name of its program, in help and replay lines.
    const NAME: &'static str;

    /// Its built-in scenarios, each with its name and its text.
    const SCENARIOS: &'static [(&'static str, &'static str)] = &[];

    /// Declares its actors, clients, checks and metrics.
    ///
    /// It is called when a scenario is read and again for each run, and must declare the same every
    /// time. What it creates belongs to that one run.
    fn build(&self, builder: &mut Builder);
}

/// A server with private state, which handles one message at a time.
///
/// A crash drops it with its timers and spawned work. It is then made again from what it had
/// [persisted](Context::persist).
pub trait Actor: Sized + 'static {
    /// What it is sent. Logs and traces show messages by `Debug`, and a run's digest hashes them.
    type Request: Clone + Debug + Hash + 'static;

    /// What it answers calls with.
    type Reply: Clone + Debug + Hash + 'static;

    /// What survives a crash; `()` if nothing does.
    type Durable: Clone + 'static;

    /// Called when the run begins, and again after each crash.
    fn start(&mut self, _context: &Context<Self>) {}

    /// Handles a request. The responder may be answered now, kept, or moved into
    /// [spawned](Context::spawn) work.
    fn handle(
        &mut self,
        request: Self::Request,
        responder: Responder<Self::Reply>,
        context: &Context<Self>,
    );
}
