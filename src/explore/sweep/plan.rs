//! What to sweep a scenario over.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::scenario::ScenarioError;

/// The most combinations of varied values. Each combination takes a scenario in memory, and a row.
pub(crate) const MAX_COMBINATIONS: usize = 10_000;

/// One key and the values to try for it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Variation {
    pub key: String,
    pub values: Vec<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct SweepPlan {
    pub seeds: Range<u64>,
    /// The overrides that apply to every combination. They are kept apart from the scenario's text,
    /// since they overrule a variant.
    pub changes: Vec<(String, String)>,
    pub variations: Vec<Variation>,
    /// Metrics to measure besides the ones with thresholds. Each must exist in at least one
    /// combination.
    pub metrics: Vec<String>,
    /// Measured wherever they exist.
    pub optional_metrics: Vec<String>,
    /// The scopes in which each run counts what failed.
    pub failure_scopes: Vec<String>,
    pub has_headlines: bool,
    pub keeps_reports: bool,
    /// Whether every run of a user's model is made twice, and not only a sample.
    pub runs_all_twice: bool,
    pub allows_real_clock: bool,
    /// Whether a run fails if a queue keeps growing, and at once if its backlog is hopeless.
    pub stops_at_overload: bool,
    /// Whether every combination runs with one seed before any goes on to the next.
    pub takes_turns: bool,
}

impl SweepPlan {
    /// Every way to give each key one of its values. The last key changes fastest.
    pub fn combinations(&self) -> Result<Vec<Vec<(String, String)>>, ScenarioError> {
        let sizes = self
            .variations
            .iter()
            .map(|variation| variation.values.len());
        let count = sizes.fold(1, usize::saturating_mul);
        if count > MAX_COMBINATIONS || self.seed_count().checked_mul(count as u64).is_none() {
            let help =
                "a sweep has at most 10,000 combinations of values, and fewer than 2^64 runs";
            return Err(ScenarioError::new("this sweep is too large", Some(help)));
        }
        let mut combinations = vec![Vec::new()];
        for Variation { key, values } in &self.variations {
            for start in std::mem::take(&mut combinations) {
                let with = |value: &String| [&start[..], &[(key.clone(), value.clone())]].concat();
                combinations.extend(values.iter().map(with));
            }
        }
        Ok(combinations)
    }

    pub fn seed_count(&self) -> u64 {
        self.seeds.end - self.seeds.start
    }
}
