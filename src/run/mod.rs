//! Runs a scenario: plans its parts, performs them, and merges what they tallied into a report.

mod assemble;
mod part;

use std::io;
use std::sync::Arc;
use std::time::Instant;

use crate::engine::Place;
use crate::report::Report;
use crate::scenario::{Scenario, ScenarioError};

/// Why a scenario could not be run to a report.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum RunError {
    /// The scenario has a mistake that only running it showed.
    #[error(transparent)]
    Scenario(#[from] ScenarioError),
    /// The machine refused something that the run needs, such as a thread.
    #[error("cannot start the run: {0}")]
    Machine(#[from] io::Error),
}

/// How to run, beyond what the scenario says.
#[derive(Debug, Default)]
pub(crate) struct Options {}

/// Runs a scenario to its end.
///
/// It blocks, works on threads of its own and installs nothing global. If the program has a
/// `tracing` subscriber, that gets the run's events.
///
/// ```
/// let scenario = "seed = 1\n[[buyers]]\ncount = 10\nrepeat = 3".parse()?;
/// let report = parlor::run(&scenario)?;
/// assert!(report.passed());
/// assert_eq!(report.metric("firm.sold"), Some(30.0));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
///
/// A failed check or threshold is no error: see [`Report::passed`].
pub fn run(scenario: &Scenario) -> Result<Report, RunError> {
    execute(scenario, &Options::default())
}

pub(crate) fn execute(scenario: &Scenario, _options: &Options) -> Result<Report, RunError> {
    let began = Instant::now();
    let seed = scenario
        .spec()
        .seed
        .map_or_else(rand::random, |seed| seed.0);
    let setting = part::setting(scenario, seed, true);
    let part = std::thread::scope(|scope| {
        let perform = || part::perform(scenario, setting, Place::alone(Arc::default()), || ());
        let thread = std::thread::Builder::new().spawn_scoped(scope, perform)?;
        thread
            .join()
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })?;
    Ok(assemble::report(
        scenario,
        seed,
        part::audit(vec![part]),
        began,
        1,
    )?)
}
