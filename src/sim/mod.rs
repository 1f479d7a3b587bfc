//! Runs your own actors under parlor: scenario files, both clocks, faults, sweeps and shrinking.
//!
//! A [`Model`] tells a [`Builder`] of its [`Actor`]s, clients and checks. [`main`] makes a command
//! line of it, and [`sweep`] a test; those two need the `cli` feature. The three games and the services
//! of a scenario file are models of this kind too.
//!
//! The manual's page `docs/models.md` is a tutorial and a reference, and `examples/counter.rs` a whole
//! model.

mod address;
mod builder;
pub(crate) mod builtin;
mod calls;
mod context;
mod file;
mod groups;
mod handles;
mod history;
mod host;
mod judge;
mod keys;
mod linearizability;
mod metrics;
mod model_run;
mod panics;
mod responder;
mod storage;
mod task;
mod timers;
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
pub use self::context::{Context, Persist};
pub(crate) use self::file::model_type;
pub use self::handles::{Check, Counter, Distribution, Histogram, History};
pub use self::linearizability::Specification;
pub use self::responder::Responder;
pub use self::task::Task;
pub use self::timers::Timer;
pub use self::values::{Delay, Failure};
pub use self::world::World;
pub use crate::engine::RequestId;
pub use crate::standalone::run;
#[cfg(feature = "cli")]
pub use crate::standalone::{main, sweep};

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
/// [persisted](Context::persist), unless it [survives](Self::survive_crash).
pub trait Actor: Sized + 'static {
    /// What it is sent. Logs and traces show messages by `Debug`, and a run's digest hashes them.
    type Request: Clone + Debug + Hash + 'static;

    /// What it answers calls with.
    type Reply: Clone + Debug + Hash + 'static;

    /// What survives a crash; `()` if nothing does.
    type Durable: Clone + 'static;

    /// The names of its kinds of request, if each is to have metrics of its own: for `"get"`,
    /// `actors.NAME.get.latency.p99` and so on. [`kind`](Self::kind) tells them apart.
    const KINDS: &[&str] = &[];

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

    /// The place of this request's kind among [`KINDS`](Self::KINDS).
    fn kind(_request: &Self::Request) -> usize {
        0
    }

    /// How long this request occupies a worker before it is handled, if not as the scenario's
    /// `service` says.
    fn service_time(&self, _request: &Self::Request) -> Option<&Delay> {
        None
    }

    /// Whether this request only waits for news. A long poll skips the mailbox and the metrics, and
    /// costs no service. It is sent again after each timeout or crash, for about an hour, so it must be
    /// harmless to repeat.
    fn is_long_poll(_request: &Self::Request) -> bool {
        false
    }

    /// Called at a crash. By default it is dropped.
    ///
    /// An actor that models its own disk, as a log too long to [persist](Context::persist) whole, gives
    /// itself back instead, less what the crash destroys. That one is then started when the crash ends.
    /// Whatever it sends, sets or spawns here is lost, and each responder that it drops or uses tells its
    /// caller of the crash.
    fn survive_crash(self, _context: &Context<Self>) -> Option<Self> {
        None
    }

    /// With `dedupe`, after a crash: whether the effect behind this earlier reply has survived, so that
    /// a repeat of its request must get the same reply rather than be handled again.
    fn remembers(&self, _request: RequestId, _reply: &Self::Reply) -> bool {
        false
    }
}
