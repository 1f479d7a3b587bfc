//! Makes a scenario's crowd arrive when the recorded visits did, and in their mix.

use std::collections::BTreeMap;
use std::sync::Arc;

use rand::RngExt;
use toml_edit::{DocumentMut, Item};

use crate::engine::{RecordedArrivals, stream};
use crate::scenario::{Scenario, ScenarioError};
use crate::traces::RealTraces;
use crate::traces::import::without_copy_number;
use crate::traces::trees::MAIN_CROWD;
use crate::value::{KeyPath, Nanos, Problem, Time, unquoted};

/// With the visits that a sample stands for, more would take too long.
const MOST_ARRIVALS: f64 = 20e6;

pub(super) struct ReplayedLoad {
    scenario: Scenario,
    pub crowd: String,
    /// From the first recorded visit.
    times: Vec<Nanos>,
    /// How many further visits a sample stands for.
    untraced: usize,
}

impl ReplayedLoad {
    pub fn new(scenario: &Scenario, traces: &RealTraces) -> Result<Self, ScenarioError> {
        let refuse = |at: KeyPath, why: &str, help: &str| {
            Err(scenario.explain(Problem::new(at, why).help(help)))
        };
        let crowds = &scenario.topology().visitors;
        let main = crowds.iter().find(|crowd| crowd.origin.name == MAIN_CROWD);
        let Some(crowd) = main.or(crowds.first().filter(|_| crowds.len() == 1)) else {
            let help = "name the one that the traces are of `main`; the others keep their own load";
            return refuse(
                KeyPath::root(),
                "a backtest needs one crowd of clients to replay",
                help,
            );
        };
        let at = crowd.origin.path();
        if !crowd.load.arrives() {
            let help = "give it any `rate`, which the recorded arrivals then replace";
            return refuse(at, "this crowd has no arrivals to replace", help);
        }
        let recording = &traces.recording;
        let first = recording[recording.visits[0]].start;
        let times = Vec::from_iter(
            recording
                .visits
                .iter()
                .map(|&visit| recording[visit].start - first),
        );
        let all = times.len() as f64 / traces.sampled.get();
        if all > MOST_ARRIVALS {
            return refuse(
                at,
                "the traces stand for more than 20 million visits",
                "give those of a shorter time",
            );
        }
        let changes = [
            ("clock".to_owned(), "virtual".to_owned()),
            ("load".to_owned(), "1".to_owned()),
            ("measure_from".to_owned(), "0".to_owned()),
            ("thresholds".to_owned(), "{}".to_owned()),
            (
                "duration".to_owned(),
                Time(times[times.len() - 1] + 1).to_string(),
            ),
            (at.key("count").to_string(), all.round().to_string()),
            (at.key("start").to_string(), "0".to_owned()),
            (at.key("repeat").to_string(), "1".to_owned()),
        ];
        let changes = [
            &changes[..],
            &recorded_mix(scenario, &at, traces).unwrap_or_default(),
        ]
        .concat();
        Ok(Self {
            scenario: scenario.with(&changes)?,
            crowd: crowd.origin.name.clone(),
            untraced: all.round() as usize - times.len(),
            times,
        })
    }

    pub fn with_seed(&self, seed: u64) -> Scenario {
        let mut random = stream(seed, "untraced visits");
        let last = self.times[self.times.len() - 1];
        let untraced = (0..self.untraced).map(|_| random.random_range(0..=last));
        let mut times = Vec::from_iter(self.times.iter().copied().chain(untraced));
        times.sort_unstable();
        let mut scenario = self.scenario.with_seed(seed);
        scenario.recorded_arrivals = Some(RecordedArrivals {
            crowd: self.crowd.clone(),
            times: Arc::from(times),
        });
        scenario
    }
}

/// New weights for a crowd whose one step is a `one_of` of calls, if the traces begin with any of those.
fn recorded_mix(
    scenario: &Scenario,
    crowd: &KeyPath,
    traces: &RealTraces,
) -> Option<Vec<(String, String)>> {
    let document: DocumentMut = scenario.text().parse().ok()?;
    let steps = crowd.key("steps");
    let list = steps
        .find_in(document.as_item())
        .filter(|list| list.get(1).is_none())?;
    let choices = list.get(0)?.get("one_of")?;
    let targets = (0..)
        .map_while(|nth| choices.get(nth))
        .map(|choice: &Item| {
            Some(without_copy_number(&unquoted(choice.get("call")?.as_str()?)).to_owned())
        });
    let targets: Vec<String> = targets.collect::<Option<_>>()?;
    let recording = &traces.recording;
    let mut counts = BTreeMap::<String, usize>::new();
    for first in
        (recording.visits.iter()).filter_map(|&visit| recording.children(&recording[visit]).first())
    {
        let service = recording.names[first.service].trim_start_matches("services.");
        let endpoint = format!("{service}.{}", &recording.names[first.endpoint]);
        let target = if targets.contains(&endpoint) {
            endpoint
        } else {
            service.to_owned()
        };
        *counts.entry(target).or_default() += 1;
    }
    let weights = Vec::from_iter(
        targets
            .iter()
            .map(|target| counts.remove(target).unwrap_or(0)),
    );
    let key = |nth| {
        steps
            .index(0)
            .key("one_of")
            .index(nth)
            .key("weight")
            .to_string()
    };
    let changes = weights
        .iter()
        .enumerate()
        .map(|(nth, weight)| (key(nth), weight.to_string()));
    weights
        .iter()
        .any(|&weight| weight > 0)
        .then(|| changes.collect())
}
