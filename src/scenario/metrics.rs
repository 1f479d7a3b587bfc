//! The names of metrics, as thresholds and flags give them.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::Program;
use crate::engine::{Measurement, Stats};
use crate::sim::System;
use crate::value::{
    Time, Unit, Units, ValueError, nearest, percentile_of, recovery_metric, within_of,
};

/// The metrics of a scenario, and what must be measured for those that were asked for.
pub(super) struct Catalog {
    program: &'static Program,
    system: Arc<System>,
    pub metrics: BTreeSet<String>,
    pub measurement: Measurement,
    pub units: Units,
}

impl Catalog {
    pub fn new(
        program: &'static Program,
        system: &Arc<System>,
        faults: usize,
        measurement: Measurement,
    ) -> Self {
        let mut metrics = BTreeSet::new();
        let mut units = Units::default();
        let blank = system.blank_stats(&measurement);
        let counted = blank.read(&measurement).map(|(name, unit, _)| (name, unit));
        let recoveries = (0..faults).map(|fault| (recovery_metric(fault), Unit::Seconds));
        for (name, unit) in counted.chain(recoveries) {
            units.insert(name.clone(), unit);
            metrics.insert(name);
        }
        Self {
            program,
            system: Arc::clone(system),
            metrics,
            measurement,
            units,
        }
    }

    /// Has the metric measured, or refuses a name that the scenario has no metric for.
    pub fn request(&mut self, name: &str) -> Result<(), ValueError> {
        if !self.metrics.contains(name) {
            self.measure_replica_in(name);
        }
        let refuse = |help: &str| {
            let message = format!("this scenario has no metric `{name}`");
            Err(ValueError::new(message, help))
        };
        let has_latency = |prefix| self.metrics.contains(&format!("{prefix}.latency.mean"));
        match name.rsplit_once(".within") {
            _ if self.metrics.contains(name) => Ok(()),
            Some((prefix, _)) if has_latency(prefix) => match within_of(name) {
                Some((prefix, time)) => {
                    let Time(time) = time.parse()?;
                    let (_, requests) = self.measurement.split(prefix);
                    let crowds = self.system.topology().crowds_behind(requests);
                    self.measurement.add_within(name, prefix, time, crowds);
                    self.units.insert(name.to_owned(), Unit::Share);
                    Ok(())
                }
                None => refuse(&format!(
                    "end it with a time, as in `{prefix}.within.100ms`"
                )),
            },
            _ if within_of(name).is_some() => {
                let mut prefixes = self
                    .metrics
                    .iter()
                    .filter_map(|metric| metric.strip_suffix(".latency.mean"));
                let example = prefixes.next().unwrap_or(self.program.wording.requests);
                refuse(&format!(
                    "`within` goes where `latency` does, as in `{example}.within.100ms`"
                ))
            }
            _ => refuse(&self.suggestion(name)),
        }
    }

    /// Gives a replica metrics of its own, if this name begins with the replica's.
    fn measure_replica_in(&mut self, name: &str) {
        let topology = self.system.topology();
        let (_, name) = self.measurement.split(name);
        let mut beginnings = name.match_indices('.').map(|(dot, _)| &name[..dot]);
        let Some(replica) = beginnings.find(|name| topology.find_replica(name).is_some()) else {
            return;
        };
        let mut blank = Stats::default();
        topology.write_blank_replica(replica, &self.measurement, &mut blank);
        self.measurement.replicas.insert(replica.to_owned());
        for (name, unit, _) in blank.read(&self.measurement) {
            self.units.insert(name.clone(), unit);
            self.metrics.insert(name);
        }
    }

    /// Keeps a histogram's rounding from deciding how the metric compares with `limit`.
    pub fn compare(&mut self, name: &str, limit: f64) {
        if let Some((distribution, _)) = percentile_of(name) {
            let limit = (limit * self.units.of(name).scale()).round() as u64;
            self.measurement.compare(distribution, limit);
        }
    }

    fn suggestion(&self, name: &str) -> String {
        let names = || self.metrics.iter().map(String::as_str);
        let start = format!("{name}.");
        let longer = names().find(|metric| metric.starts_with(&start));
        match nearest(name, names()).or(longer) {
            Some(near) => format!("did you mean `{near}`?"),
            None => format!(
                "`{} run FILE --json -` shows every metric of a scenario",
                self.program.name
            ),
        }
    }
}
