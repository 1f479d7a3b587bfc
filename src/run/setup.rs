//! What every thread of a run is told of its scenario.

use std::sync::Arc;

use super::memory::is_under_ulimit;
use crate::engine::{Names, Observer, RunSetup};
use crate::scenario::Scenario;

/// `series` tells whether to keep time series.
pub(crate) fn setup(
    scenario: &Scenario,
    seed: u64,
    series: bool,
    observer: Option<&Arc<dyn Observer>>,
) -> Arc<RunSetup> {
    let selection = scenario.selection.as_ref();
    Arc::new(RunSetup {
        seed,
        config: scenario.spec.run_config(),
        measurement: Arc::clone(&scenario.measurement),
        names: Arc::new(Names::new(scenario.topology().groups())),
        series,
        outcomes: !scenario.spec.faults.is_empty() && selection.is_none_or(|it| it.has_recovery),
        stops_at_overload: scenario.stops_at_overload,
        observer: observer.cloned(),
        reserves: !is_under_ulimit(),
    })
}
