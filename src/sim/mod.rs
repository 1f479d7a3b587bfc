//! Runs your own actors under parlor: scenario files, both clocks, faults, sweeps and shrinking.
//!
//! A simulation has two halves. The *model* is Rust code that says what the system does. The
//! *scenario* is TOML that says what the system meets: how many clients arrive, how long requests
//! take, and what crashes when. One model runs under many scenarios.
//!
//! # A first model
//!
//! A model has three kinds of part, which [`Model::build`] declares to a [`Builder`]:
//!
//! - An [`Actor`] is a server. It owns its state, and answers each request through a [`Responder`].
//!   Actors of one type form a [`Group`] of replicas.
//! - A client is an `async` closure that makes one *visit*, calling actors through its [`Task`].
//!   Clients that run the same closure form a *crowd*.
//! - A check is a rule that the system must keep. A run that breaks one fails.
//!
//! ```
//! use parlor::sim::{self, Actor, Builder, Context, Model, Responder};
//!
//! struct Stock {
//!     left: i64,
//! }
//!
//! impl Actor for Stock {
//!     /// How many items to take.
//!     type Request = i64;
//!     /// Whether there were enough.
//!     type Reply = bool;
//!     /// Nothing survives a crash.
//!     type Durable = ();
//!
//!     fn handle(&mut self, wanted: i64, responder: Responder<bool>, _: &Context<Self>) {
//!         let has_enough = self.left >= wanted;
//!         if has_enough {
//!             self.left -= wanted;
//!         }
//!         responder.reply(has_enough);
//!     }
//! }
//!
//! #[derive(Default, serde::Deserialize, schemars::JsonSchema)]
//! struct Shop {}
//!
//! impl Model for Shop {
//!     const NAME: &str = "shop";
//!
//!     fn build(&self, builder: &mut Builder) {
//!         let stock = builder.group("stock", 1);
//!         builder.actors(stock, |_replica, _saved| Stock { left: 2 });
//!
//!         let sold = builder.counter("sold");
//!         builder.clients("shoppers", async move |task| {
//!             if task.call(stock, 1).await? {
//!                 task.count(sold, 1);
//!             }
//!             Ok(())
//!         });
//!
//!         builder.invariant("never-oversold", move |world| {
//!             if world.actors(stock).any(|(_, stock)| stock.left < 0) {
//!                 return Err("more was sold than was in stock".to_owned());
//!             }
//!             Ok(())
//!         });
//!     }
//! }
//!
//! // Three shoppers arrive at once, and the stock takes 10 ms for each request.
//! let report = sim::run::<Shop>(
//!     r#"
//!     [[actors]]
//!     name = "stock"
//!     service = "10ms"
//!
//!     [[clients]]
//!     name = "shoppers"
//!     count = 3
//!     "#,
//! )?;
//! assert!(report.passed());
//! assert_eq!(report.metric("model.sold"), Some(2.0));
//! // The requests queue, so the visits take 10, 20 and 30 ms.
//! assert_eq!(report.metric("clients.shoppers.visit_time.mean"), Some(0.020));
//! # Ok::<(), parlor::RunError>(())
//! ```
//!
//! # Time and randomness
//!
//! By default a run is in virtual time. Your code takes no time, and the clock jumps to the next
//! event, so a simulated hour need not take a real one. The same seed gives the same run, provided
//! that the model takes its time and its random numbers from its [`Task`]. Do not read the system's
//! clock, use tokio's timers or I/O, or depend on the order of a `HashMap`.
//!
//! # Running a model
//!
//! | function | use |
//! |---|---|
//! | [`run`] | Runs a scenario once, and returns its [`Report`](crate::Report). |
//! | [`run_with_seed`] | Does the same with a seed of your choice. |
//! | [`sweep`] | In a test, runs many seeds, and panics with a small scenario that fails. |
//! | [`main`] | Gives the model parlor's whole command line. |
//!
//! The last two need the `cli` feature, which is on by default.
//!
//! Read [`Context`] next, for timers, calls between actors, and state that survives a crash. The
//! manual's page `docs/models.md` lists a scenario's keys, and `examples/counter.rs` is a whole
//! program.

mod address;
mod builder;
pub(crate) mod builtin;
mod calls;
mod context;
mod declarations;
mod fault;
mod file;
mod groups;
mod handles;
mod history;
mod host;
mod judge;
mod keys;
mod linearizability;
mod metrics;
mod model_keys;
mod model_run;
mod nemesis;
mod own_log;
mod panics;
mod responder;
mod storage;
mod system;
mod task;
mod timer;
mod values;
mod waits;
mod watchdog;
mod world;

use std::fmt::Debug;
use std::hash::Hash;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;

pub use self::address::{Address, Group};
pub use self::builder::Builder;
pub use self::context::{Context, Persist};
pub use self::fault::Fault;
pub(crate) use self::file::model_type;
pub use self::handles::{Check, Counter, Distribution, Histogram, History};
pub use self::linearizability::Specification;
pub(crate) use self::model_keys::{ModelType, ShrinkHints, top_keys};
pub use self::nemesis::{ActiveFault, Nemesis};
pub use self::responder::Responder;
pub(crate) use self::system::System;
pub use self::task::Task;
pub use self::timer::Timer;
pub use self::values::{Delay, Failure};
pub use self::world::World;
pub use crate::engine::RequestId;
#[cfg(feature = "cli")]
pub use crate::standalone::{main, sweep};
pub use crate::standalone::{run, run_with_seed};

/// A system to simulate. Its fields are the keys of a scenario's `[model]` table.
///
/// Derive `Default`, `Deserialize` and `JsonSchema` for it, with `#[serde(default)]` so that a
/// scenario may leave keys out.
///
/// ```
/// # use parlor::sim::{self, *};
/// # struct Echo;
/// # impl Actor for Echo {
/// #     type Request = u64;
/// #     type Reply = u64;
/// #     type Durable = ();
/// #     fn handle(&mut self, number: u64, responder: Responder<u64>, _: &Context<Self>) {
/// #         responder.reply(number);
/// #     }
/// # }
/// #[derive(Default, serde::Deserialize, schemars::JsonSchema)]
/// #[serde(default)]
/// struct Chatty {
///     /// How many calls each visit makes.
///     calls: u64,
/// }
///
/// impl Model for Chatty {
///     const NAME: &str = "chatty";
///
///     fn build(&self, builder: &mut Builder) {
///         let calls = self.calls;
///         if calls > 100 {
///             builder.refuse("calls", "a visit makes at most 100 calls");
///         }
///         let echo = builder.group("echo", 1);
///         builder.actors(echo, |_, _| Echo);
///         builder.clients("users", async move |task| {
///             for number in 0..calls {
///                 task.call(echo, number).await?;
///             }
///             Ok(())
///         });
///     }
/// }
///
/// let report = sim::run::<Chatty>("model.calls = 3\n[[clients]]")?;
/// assert_eq!(report.metric("actors.echo.requests"), Some(3.0));
///
/// let error = sim::run::<Chatty>("model.calls = 101\n[[clients]]").unwrap_err();
/// assert!(error.to_string().contains("at most 100 calls"));
/// # Ok::<(), parlor::RunError>(())
/// ```
pub trait Model: Default + DeserializeOwned + JsonSchema + Send + Sync + 'static {
    /// The name of the model's program, as help and the commands that replay a run print it.
    const NAME: &'static str;

    /// Scenarios that the program's `example` command prints, as pairs of a name and TOML text.
    const SCENARIOS: &'static [(&'static str, &'static str)] = &[];

    /// Declares the model's actors, clients, checks and metrics.
    ///
    /// Parlor calls this when it reads a scenario and again for each run, so it must declare the same
    /// parts every time. State that it creates, such as an `Rc` shared by clients and a check, belongs
    /// to that one run.
    fn build(&self, builder: &mut Builder);
}

/// A server with private state, which handles one message at a time.
///
/// A request waits in the actor's mailbox until a worker is free, occupies that worker for the
/// scenario's `service` time, and is then passed to [`handle`](Self::handle).
///
/// A crash drops the actor with its timers and spawned work. When the crash ends, a new actor is made
/// from what the old one had [persisted](Context::persist), unless the old one
/// [survives](Self::survive_crash).
///
/// ```
/// # use parlor::sim::{self, *};
/// use std::collections::BTreeMap;
///
/// #[derive(Clone, Debug, Hash)]
/// enum Request {
///     Get(char),
///     Put(char, u64),
/// }
///
/// #[derive(Default)]
/// struct Store {
///     values: BTreeMap<char, u64>,
/// }
///
/// impl Actor for Store {
///     type Request = Request;
///     /// The value that the key had before the request.
///     type Reply = Option<u64>;
///     type Durable = ();
///
///     fn handle(&mut self, request: Request, responder: Responder<Option<u64>>, _: &Context<Self>) {
///         responder.reply(match request {
///             Request::Get(key) => self.values.get(&key).copied(),
///             Request::Put(key, value) => self.values.insert(key, value),
///         });
///     }
/// }
///
/// # #[derive(Default, serde::Deserialize, schemars::JsonSchema)]
/// # struct Example {}
/// # impl Model for Example {
/// # const NAME: &str = "example";
/// # fn build(&self, builder: &mut Builder) {
/// // In `Model::build`:
/// let store = builder.group("store", 1);
/// builder.actors(store, |_, _| Store::default());
/// builder.clients("users", async move |task| {
///     assert_eq!(task.call(store, Request::Put('a', 7)).await, Ok(None));
///     assert_eq!(task.call(store, Request::Get('a')).await, Ok(Some(7)));
///     Ok(())
/// });
/// # }}
/// # assert!(sim::run::<Example>("clients = [{}]")?.passed());
/// # Ok::<(), parlor::RunError>(())
/// ```
pub trait Actor: Sized + 'static {
    /// The messages that the actor receives. Logs and traces print them with `Debug`. They are hashed
    /// into the run's digest, which tells whether two runs were the same.
    type Request: Clone + Debug + Hash + 'static;

    /// The messages that the actor replies with.
    type Reply: Clone + Debug + Hash + 'static;

    /// The state that the actor [persists](Context::persist) to survive a crash, or `()` for none.
    type Durable: Clone + 'static;

    /// Names for kinds of request that should have metrics of their own. The kind `"get"` has
    /// `actors.NAME.get.latency.p99` and so on. Implement [`kind`](Self::kind) to tell them apart.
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

    /// The index of this request's kind in [`KINDS`](Self::KINDS).
    fn kind(_request: &Self::Request) -> usize {
        0
    }

    /// How long this request occupies a worker before it is handled. `None`, the default, uses the
    /// scenario's `service` time.
    fn service_time(&self, _request: &Self::Request) -> Option<&Delay> {
        None
    }

    /// Whether this request is a long poll: one that the actor holds until it has something to tell.
    ///
    /// A long poll skips the mailbox and the metrics, and takes no service time. It is sent again after
    /// each timeout or crash, for about an hour, so it must be harmless to repeat.
    fn is_long_poll(_request: &Self::Request) -> bool {
        false
    }

    /// Called when the actor crashes. The default returns `None`, which drops the actor.
    ///
    /// Implement this if the actor models its own disk, such as a log that is too long to
    /// [persist](Context::persist) whole. Clear the fields that a crash destroys and return
    /// `Some(self)`. That actor is started when the crash ends, in place of a new one.
    ///
    /// Messages, timers and work that are started here are lost. A responder that is dropped or
    /// answered here tells its caller that the actor crashed.
    fn survive_crash(self, _context: &Context<Self>) -> Option<Self> {
        None
    }

    /// Whether the effect of a request that was answered before a crash has survived the crash.
    ///
    /// This is asked only if the scenario sets `dedupe`. If it returns `true`, a repeat of the request
    /// gets the same reply. Otherwise the repeat is handled as a new request.
    fn remembers(&self, _request: RequestId, _reply: &Self::Reply) -> bool {
        false
    }
}
