//! The program that has only a user's model, and one run of it.

use std::any::TypeId;
use std::collections::BTreeMap;

use parking_lot::Mutex;

use crate::report::Report;
use crate::run::RunError;
use crate::scenario::{Program, Scenario};
use crate::sim::{Model, model_type};

/// The program that has only `M`. Scenarios borrow it for good, so each is made just once.
pub(crate) fn program<M: Model>() -> &'static Program {
    static MADE: Mutex<BTreeMap<TypeId, &Program>> = Mutex::new(BTreeMap::new());
    MADE.lock().entry(TypeId::of::<M>()).or_insert_with(|| {
        let program = Program::custom(M::NAME, model_type::<M>(), M::SCENARIOS);
        Box::leak(Box::new(program))
    })
}

/// Runs the model `M` once, under a scenario given as TOML text, and returns the report.
///
/// The run uses the scenario's `seed`, or a random one if the scenario has none.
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
/// # #[derive(Default, serde::Deserialize, schemars::JsonSchema)]
/// # struct Ping {}
/// # impl Model for Ping {
/// # const NAME: &str = "example";
/// # fn build(&self, builder: &mut Builder) {
/// # let echo = builder.group("echo", 1);
/// # builder.actors(echo, |_, _| Echo);
/// # builder.clients("users", async move |task| task.call(echo, 7).await.map(drop));
/// # }}
/// // `Ping` is a model whose clients make one call in each visit.
/// let scenario = r#"
///     seed = 7
///     actors = [{ service = "exp(5ms)" }]
///     clients = [{ rate = "100/s", count = 50 }]
/// "#;
/// let report = sim::run::<Ping>(scenario)?;
/// assert!(report.passed());
///
/// // The same seed gives the same run.
/// let mean = "clients.users.visit_time.mean";
/// assert!(report.metric(mean) > Some(0.0));
/// assert_eq!(sim::run::<Ping>(scenario)?.metric(mean), report.metric(mean));
/// # Ok::<(), parlor::RunError>(())
/// ```
///
/// # Errors
///
/// If the scenario is not valid for `M`, or cannot be run. A failed check or threshold is no error:
/// see [`Report::passed`].
pub fn run<M: Model>(scenario: &str) -> Result<Report, RunError> {
    crate::run::run(&Scenario::parse(program::<M>(), scenario)?)
}

/// Runs the model `M` once as [`run`] does, but with this `seed`, whatever the scenario says.
///
/// # Errors
///
/// It fails for the same reasons as [`run`].
pub fn run_with_seed<M: Model>(scenario: &str, seed: u64) -> Result<Report, RunError> {
    crate::run::run(&Scenario::parse(program::<M>(), scenario)?.with_seed(seed))
}
