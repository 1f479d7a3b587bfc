//! What a sweep's means leave out: requests that failed, and runs that never recovered.

use std::collections::BTreeMap;

use super::{Trial, VariedScenario};
use crate::report::human::Counted;
use crate::report::{TimePercentile, label};

const MOST_UNRECOVERED: usize = 10;

#[derive(Debug, Default)]
pub(super) struct Caveats<'a> {
    /// By the subject of some percentiles: the largest share of failures that one hid, and where.
    hidden_failures: BTreeMap<&'a str, (f64, TimePercentile<'a>, usize)>,
    /// How many runs, by combination and metric.
    unrecovered: BTreeMap<(usize, usize), u64>,
}

impl<'a> Caveats<'a> {
    /// Takes a trial of the combination with this `index`.
    pub fn take(&mut self, index: usize, combination: &'a VariedScenario, trial: &Trial) {
        for (name, &share) in combination.metrics.iter().zip(&trial.hidden_failures) {
            if let Some(share) = share
                && let Some(percentile) = TimePercentile::of(name, &combination.scenario.units)
            {
                let found = (share, percentile, index);
                let worst = self
                    .hidden_failures
                    .entry(percentile.subject)
                    .or_insert(found);
                *worst = if share > worst.0 { found } else { *worst };
            }
        }
        for &metric in &trial.unrecovered {
            *self.unrecovered.entry((index, metric)).or_default() += 1;
        }
    }

    pub fn warnings(&self, combinations: &[VariedScenario]) -> Vec<String> {
        let lead = |index: usize| match combinations {
            [_] => String::new(),
            _ => format!("{}: ", label(&combinations[index].vary)),
        };
        let unrecovered =
            self.unrecovered
                .iter()
                .take(MOST_UNRECOVERED)
                .map(|(&(index, metric), &runs)| {
                    let (runs, name) = (Counted(runs, "run"), &combinations[index].metrics[metric]);
                    format!(
                        "{}{runs} never recovered, and {name} leaves those out",
                        lead(index)
                    )
                });
        let hidden = (self.hidden_failures.values()).map(|&(share, percentile, index)| {
            format!(
                "{}in the worst run, {}",
                lead(index),
                percentile.warning(share)
            )
        });
        unrecovered.chain(hidden).collect()
    }
}
