//! Runs a scenario: plans its threads, runs them, and merges what they counted into a report.

mod assemble;
mod audit;
#[cfg(test)]
mod deadlock_tests;
mod demand;
mod every;
mod limits;
mod memory;
mod monitor;
mod options;
mod overloads;
mod recorder;
mod recovery;
mod run_thread;
mod setup;
#[cfg(feature = "otlp")]
mod spans;
mod threads;
mod trace;
mod warnings;

use std::io;
use std::sync::Arc;
use std::time::Instant;

use crate::engine::{Command, Endpoint, Observer, Stopwatch, ThreadHandle};
use crate::report::Report;
use crate::scenario::{Scenario, ScenarioError};
use crate::value::ClockKind;

pub(crate) use assemble::report;
pub(crate) use every::Every;
pub(crate) use limits::{LimitGuard, Limits, StopReason};
pub(crate) use memory::default_memory_limit;
pub(crate) use monitor::{Monitor, Progress, ROUND};
pub(crate) use options::{MAX_THREADS, Options};
pub(crate) use recorder::{
    RecordedSpan, RecorderLimits, SpanEnding, SpanId, SpanKey, SpanRecorder,
};
pub(crate) use run_thread::abandoned_runs;
pub(crate) use setup::setup;
#[cfg(feature = "otlp")]
pub(crate) use spans::{SpanBuilder, SpanRecord, SpanRole};
pub(crate) use threads::run_threads;
pub(crate) use trace::Tracer;
#[cfg(all(test, feature = "cli"))]
pub(crate) use trace::traced_events;
#[cfg(feature = "nats")]
pub(crate) use {
    audit::{audit, merge},
    memory::release_memory,
};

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

impl RunError {
    /// Whether the run reached the limit of a run's length. That may depend on its seed, so it is a finding.
    pub(crate) fn is_too_long(&self) -> bool {
        matches!(self, Self::Scenario(error) if error.to_string().contains(Report::TOO_LONG))
    }
}

/// Runs a scenario to its end.
///
/// It blocks, works on threads of its own and installs nothing global. If the program has a
/// `tracing` subscriber, that gets the run's events.
///
/// ```
/// let scenario = std::fs::read_to_string("scenarios/town.toml")?.parse()?;
/// let report = parlor::run(&scenario)?;
/// assert!(report.passed());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
///
/// A failed check or threshold is no error: see [`Report::passed`].
pub fn run(scenario: &Scenario) -> Result<Report, RunError> {
    execute(scenario, &Options::default())
}

pub(crate) fn execute(scenario: &Scenario, options: &Options) -> Result<Report, RunError> {
    let began = Instant::now();
    let seed = scenario.seed();
    let endpoints = match scenario.clock() {
        ClockKind::Virtual => Endpoint::mesh(1, None),
        ClockKind::Real => {
            let threads = if scenario.topology().single_threaded.is_some() {
                1
            } else {
                options.threads()
            };
            Endpoint::mesh(threads, Some(&Stopwatch::start()))
        }
    };
    let threads = endpoints.len();
    let mut guard = LimitGuard::new(options.limits);
    let setup = setup(scenario, seed, true, options);
    let direct = |monitor: &mut Monitor, clients_done| {
        if clients_done {
            monitor.command(Command::Finish);
        }
        if let Some(show) = options.progress
            && let Some(snapshot) = monitor.snapshot()
        {
            show(Progress::new(scenario, snapshot));
        }
    };
    let finished = run_threads(scenario, &setup, endpoints, &mut guard, direct)?;
    let result = audit::conclude(scenario, finished);

    options.show_end(&result);
    let mut report = report(scenario, seed, result, began, threads)?;
    // Making the report takes memory too.
    report.host.peak_memory = guard.peak_memory();
    Ok(report.cut_short(guard.cut()))
}

/// Runs in virtual time, with no monitor and no time series. It ends early, as
/// `interrupted`, once the handle's signal says to halt.
pub(crate) fn simulate(
    scenario: &Scenario,
    seed: u64,
    handle: &ThreadHandle,
) -> Result<Report, RunError> {
    simulate_observed(scenario, seed, handle, None)
}

/// Runs the scenario as [`simulate`] does, with an observer if there is one.
pub(crate) fn simulate_observed(
    scenario: &Scenario,
    seed: u64,
    handle: &ThreadHandle,
    observer: Option<&Arc<dyn Observer>>,
) -> Result<Report, RunError> {
    let began = Instant::now();
    let (endpoint, _) = Endpoint::new(handle.clone());
    let setup = setup(
        scenario,
        seed,
        false,
        &Options {
            observer,
            ..Options::default()
        },
    );
    // Only a user's code can loop without ever looking at the signal.
    let finished = if scenario.program().is_custom {
        run_thread::run_apart(scenario, &setup, endpoint)?
    } else {
        scenario.system.run_thread(setup, endpoint, || ())?
    };
    let result = audit::conclude(scenario, vec![finished]);

    Ok(report(scenario, seed, result, began, 1)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The monitor sets the signal whenever it wants to show progress.
    #[test]
    fn the_signal_does_not_change_a_virtual_run() {
        let text = "
            duration = '2s'
            firm = { shards = 2, service = '1ms' }
            buyers = [
                { name = 'a', count = 3, repeat = 'forever', think = '1ms' },
                { name = 'b', count = 9, repeat = 'forever', think = '7ms', timeout = '2ms' },
                { name = 'c', count = 2, repeat = 999, start = '0..1s', steps = [{ make = [1, 2, 3] }] },
                { name = 'd', rate = '500/s', arrivals = 'even' },
            ]";
        let scenario: Scenario = text.parse().unwrap();
        let digest =
            |handle: &ThreadHandle| simulate(&scenario, 1, handle).unwrap().digest.unwrap();
        let handle = ThreadHandle::alone();
        let disturbed = std::thread::scope(|scope| {
            let run = scope.spawn(|| digest(&handle));
            while !run.is_finished() {
                handle.signal.notify();
            }
            run.join().unwrap()
        });
        assert_eq!(disturbed, digest(&ThreadHandle::alone()));
    }
}
