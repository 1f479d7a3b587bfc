//! What every thread of a run is told of its scenario.

use std::sync::Arc;

use super::Options;
use super::memory::is_under_ulimit;
use crate::engine::{Names, RunSetup};
use crate::scenario::Scenario;

/// `series` tells whether to keep time series.
pub(crate) fn setup(
    scenario: &Scenario,
    seed: u64,
    series: bool,
    options: &Options,
) -> Arc<RunSetup> {
    let selection = scenario.selection.as_ref();
    Arc::new(RunSetup {
        seed,
        config: scenario.spec.run_config(),
        measurement: Arc::clone(&scenario.measurement),
        names: Arc::new(Names::new(scenario.topology().groups())),
        topology: Arc::clone(scenario.system.topology()),
        series,
        outcomes: !scenario.spec.faults.is_empty()
            && selection.is_none_or(|selection| selection.has_recovery),
        stops_at_overload: scenario.stops_at_overload,
        is_watched: options.is_watched,
        recorded_arrivals: scenario.recorded_arrivals.clone(),
        pace: options.pace.cloned(),
        observer: options.observer.cloned(),
        reserves: !is_under_ulimit(),
    })
}
