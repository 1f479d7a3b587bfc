//! The scenario of one combination, which a sweep holds in memory only while there is room.
//!
//! A built scenario takes some kilobytes for each service, and a sweep may have 10,000 of them. So
//! only the latest are kept, and the others are built again from the file when their runs come.

use std::collections::VecDeque;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use crate::scenario::{Scenario, ScenarioTemplate, Threshold};
use crate::value::{ClockKind, Units};

/// How many groups of actors and crowds the kept scenarios may have together: some tens of
/// megabytes. Most sweeps have fewer in all, and so build nothing twice.
const MOST_KEPT_GROUPS: usize = 2000;

/// What the combinations of one sweep share.
#[derive(Debug)]
pub(super) struct ScenarioStore {
    pub template: ScenarioTemplate,
    kept: Mutex<KeptScenarios>,
}

#[derive(Debug, Default)]
struct KeptScenarios {
    /// The oldest comes first.
    scenarios: VecDeque<Arc<Scenario>>,
    groups: usize,
}

impl ScenarioStore {
    pub fn new(template: ScenarioTemplate) -> Arc<Self> {
        Arc::new(Self {
            template,
            kept: Mutex::default(),
        })
    }

    /// Drops the oldest scenarios to make room. A thread that is running one still has it.
    fn keep(&self, scenario: Scenario) -> Arc<Scenario> {
        let groups_of = |scenario: &Scenario| scenario.topology().groups().count();
        let mut kept = self.kept.lock();
        kept.groups += groups_of(&scenario);
        while kept.groups > MOST_KEPT_GROUPS
            && let Some(oldest) = kept.scenarios.pop_front()
        {
            kept.groups -= groups_of(&oldest);
        }
        let scenario = Arc::new(scenario);
        kept.scenarios.push_back(Arc::clone(&scenario));
        scenario
    }
}

/// How a combination's scenario differs from the template.
#[derive(Debug)]
pub(super) struct Recipe {
    pub vary: Vec<(String, String)>,
    /// The metrics that were asked for, and that the scenario has.
    pub requested: Vec<String>,
    /// If given, runs report no other metrics.
    pub selected: Option<Vec<String>>,
    pub stops_at_overload: bool,
}

impl Recipe {
    /// Takes the template with `vary` filled in, and its metrics requested.
    fn finish(&self, mut scenario: Scenario) -> Scenario {
        if let Some(metrics) = &self.selected {
            scenario.select_metrics(metrics);
        }
        scenario.stops_at_overload = self.stops_at_overload;
        scenario
    }
}

/// The few facts about a scenario that summaries need, and the way to the rest.
#[derive(Debug)]
pub(crate) struct SweptScenario {
    name: String,
    description: String,
    clock: ClockKind,
    pub thresholds: Vec<Threshold>,
    pub unknown_limits: Vec<String>,
    /// The units of the combination's metrics only.
    pub units: Units,
    recipe: Recipe,
    store: Arc<ScenarioStore>,
    built: Mutex<Weak<Scenario>>,
}

impl SweptScenario {
    /// `scenario` has the recipe's values, and its metrics are requested.
    pub(super) fn new(
        scenario: Scenario,
        metrics: &[String],
        recipe: Recipe,
        store: &Arc<ScenarioStore>,
    ) -> Self {
        let scenario = store.keep(recipe.finish(scenario));
        let mut units = Units::default();
        for metric in metrics {
            units.insert(metric.clone(), scenario.units.of(metric));
        }
        Self {
            name: scenario.name().to_owned(),
            description: scenario.description().to_owned(),
            clock: scenario.clock(),
            unknown_limits: scenario.topology().unknown_limits(),
            thresholds: scenario.thresholds.clone(),
            units,
            recipe,
            store: Arc::clone(store),
            built: Mutex::new(Arc::downgrade(&scenario)),
        }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn description(&self) -> &str {
        &self.description
    }

    pub fn clock(&self) -> ClockKind {
        self.clock
    }

    /// The whole scenario, ready to run.
    pub fn load(&self) -> Arc<Scenario> {
        let mut built = self.built.lock();
        built.upgrade().unwrap_or_else(|| {
            let filled = self.store.template.fill(&self.recipe.vary);
            let mut scenario = filled.expect("these values have given a valid scenario before");
            scenario.request_metrics(&self.recipe.requested);
            let scenario = self.store.keep(self.recipe.finish(scenario));
            *built = Arc::downgrade(&scenario);
            scenario
        })
    }
}
