//! The figures that a backtest compares. Those of real and of simulated traces come from this one place.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use crate::report::{BacktestFigure, TimeCause};
use crate::traces::critical_path;
use crate::traces::recording::{Recording, Relation, TracedRequest};
use crate::traces::span::{NameId, SpanStatus};
use crate::traces::statistics::{mean, quantile, spread};
use crate::value::{Nanos, SECOND, seconds};

/// How many visits have their critical paths followed.
const MOST_PATHS: usize = 20_000;

/// A crowd or a service, and the name of one endpoint or else the empty one.
pub(super) type FigureScope = (String, String);

#[derive(Default)]
struct ScopeSamples {
    times: Vec<Nanos>,
    failures: usize,
}

pub(super) struct TraceFigures {
    /// How many requests there were, and each of [`BacktestFigure::ALL`].
    pub scopes: BTreeMap<FigureScope, (usize, [Option<f64>; 5])>,
    /// For each of [`BacktestFigure::ALL`], and each service: its mean seconds on the critical paths of the
    /// visits that decide that figure.
    pub path_times: [BTreeMap<String, f64>; 5],
}

impl TraceFigures {
    /// The visits are those of `crowd`, or else all. They go by the name `visits_name`.
    pub fn of(recording: &Recording, crowd: Option<&str>, visits_name: &str) -> Self {
        let is_compared = |visit: &TracedRequest| {
            crowd.is_none_or(|crowd| recording.names[visit.service] == *crowd)
        };
        let mut samples = FxHashMap::<_, ScopeSamples>::default();
        for request in &recording.requests {
            let scopes = match request.relation {
                Relation::Visit if is_compared(request) => {
                    [Some((NameId::NONE, NameId::NONE)), None]
                }
                Relation::Call | Relation::Message => [
                    Some((request.service, NameId::NONE)),
                    (request.endpoint != NameId::NONE)
                        .then_some((request.service, request.endpoint)),
                ],
                _ => continue,
            };
            for scope in scopes.into_iter().flatten() {
                let samples = samples.entry(scope).or_default();
                match request.status {
                    SpanStatus::Failed => samples.failures += 1,
                    _ => samples.times.push(request.time()),
                }
            }
        }
        let scopes = samples.into_iter().map(|((service, endpoint), samples)| {
            let service = scope_name(recording, service, visits_name);
            (
                (service, recording.names[endpoint].to_owned()),
                samples.figures(),
            )
        });
        let visits = spread(&recording.visits, MOST_PATHS).map(|&visit| &recording[visit]);
        let mut visits =
            Vec::from_iter(visits.filter(|visit| is_compared(visit) && !visit.has_failed()));
        visits.sort_by_key(|visit| visit.duration);
        let deciding = |figure| match figure {
            BacktestFigure::Percentile(percent @ 90..) => {
                &visits[visits.len() * usize::from(percent) / 100..]
            }
            BacktestFigure::FailedShare => &[],
            _ => &visits[..],
        };
        Self {
            scopes: scopes.collect(),
            path_times: BacktestFigure::ALL
                .map(|figure| path_times(recording, deciding(figure), visits_name)),
        }
    }
}

impl ScopeSamples {
    fn figures(mut self) -> (usize, [Option<f64>; 5]) {
        self.times.sort_unstable();
        let times = &self.times;
        let count = self.times.len() + self.failures;
        let figure = |figure| match figure {
            BacktestFigure::FailedShare => Some(self.failures as f64 / count as f64),
            _ if times.is_empty() => None,
            BacktestFigure::Mean => Some(mean(times.iter().copied()) / SECOND as f64),
            BacktestFigure::Percentile(percent) => {
                Some(seconds(quantile(times, f64::from(percent) / 100.0)))
            }
        };
        (count, BacktestFigure::ALL.map(figure))
    }
}

fn path_times(
    recording: &Recording,
    visits: &[&TracedRequest],
    visits_name: &str,
) -> BTreeMap<String, f64> {
    let mut times = FxHashMap::<NameId, f64>::default();
    for visit in visits {
        critical_path::walk(recording, visit, |stretch| {
            // An imported scenario has the network as a `wait` of the caller.
            let owner = if stretch.cause == TimeCause::Network {
                stretch.caller
            } else {
                stretch.service
            };
            let owner = if owner == visit.service {
                NameId::NONE
            } else {
                owner
            };
            *times.entry(owner).or_default() += seconds(stretch.time) / visits.len() as f64;
        });
    }
    times
        .into_iter()
        .map(|(service, time)| (scope_name(recording, service, visits_name), time))
        .collect()
}

/// A service's name. Visits belong to no service, and go by `visits_name`.
fn scope_name(recording: &Recording, service: NameId, visits_name: &str) -> String {
    if service == NameId::NONE {
        visits_name.to_owned()
    } else {
        recording.names[service].to_owned()
    }
}
