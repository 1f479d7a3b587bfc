//! A scenario's models together: what they declare, and running them on a thread.

use std::io;
use std::rc::Rc;
use std::sync::Arc;

use tracing::{Dispatch, dispatcher};

use super::deployer::{BuildSetup, DeployMode, Deployer, Description};
use super::model::ModelKeys;
use super::results::{FinishedThread, RunStats};
use super::spawning::Spawning;
use super::topology::Topology;
use super::wiring::Wiring;
use crate::engine::{
    self, Check, Ending, Endpoint, Measurement, RunConfig, RunSetup, Stats, ThreadState,
};
use crate::value::Problem;

#[derive(Debug)]
pub(crate) struct System {
    /// Those that have something in this scenario.
    models: Vec<Arc<dyn ModelKeys>>,
    description: Description,
    /// The checks of the other models.
    absent_checks: Vec<&'static str>,
}

impl System {
    /// Has each model check its own keys and declare its parts.
    pub fn new(
        all: Vec<Arc<dyn ModelKeys>>,
        run: &RunConfig,
        measurement: &Arc<Measurement>,
    ) -> Result<Self, Problem> {
        let mut description = Description::default();
        let checks = all.iter().flat_map(|model| model.info().checks);
        for name in checks.chain(&[Check::ALL_ANSWERED]) {
            description.blank.check(Check::new(name));
        }
        let (mut models, mut absent_checks) = (Vec::new(), Vec::new());
        let setup = &BuildSetup {
            closing_time: run.closing_time(),
            measurement: Arc::clone(measurement),
            ..BuildSetup::default()
        };
        for model in all {
            model.check(run)?;
            let before = description.topology.groups_count();
            let mode = DeployMode::Describe(&mut description);
            model.deploy(&mut Deployer { setup, mode });
            match description.topology.groups_count() > before {
                true => models.push(model),
                false => absent_checks.extend(model.info().checks),
            }
        }
        Ok(Self {
            models,
            description,
            absent_checks,
        })
    }

    pub fn topology(&self) -> &Topology {
        &self.description.topology
    }

    /// What is valid in the models' own keys, but not likely to be meant.
    pub fn warnings(&self) -> impl Iterator<Item = String> {
        self.models.iter().flat_map(|model| model.warnings())
    }

    /// Every check and metric, with nothing counted.
    pub fn blank_stats(&self) -> &Stats {
        &self.description.blank
    }

    /// Whether a check belongs to a model that has nothing in this scenario.
    pub fn lacks(&self, check: &str) -> bool {
        self.absent_checks.contains(&check)
    }

    /// Runs one thread's share here. `done` is called as in [`engine::run_thread`].
    pub fn run_thread(
        &self,
        setup: Arc<RunSetup>,
        endpoint: Endpoint,
        done: impl FnOnce(),
    ) -> io::Result<FinishedThread> {
        let is_replay = setup.observer.as_ref().is_some_and(|it| it.is_replay());
        let _silence = is_replay.then(|| dispatcher::set_default(&Dispatch::none()));
        let handle = endpoint.handle.clone();
        let workload = self.topology().workload(handle.threads);
        let spawn = |thread: &Rc<ThreadState>| {
            let mut spawning = Spawning {
                thread: Rc::clone(thread),
                endpoint,
                may_divide_arrivals: !self.topology().has_light_arrivals(),
                placed: 0,
                finishers: Vec::new(),
                wiring: Wiring::default(),
            };
            let setup = &BuildSetup {
                seed: thread.setup.seed,
                closing_time: thread.setup.config.closing_time(),
                measurement: Arc::clone(&thread.setup.measurement),
                signal: Arc::clone(&thread.handle.signal),
                is_observed: thread.is_observed(),
                run: Some(Arc::clone(&thread.setup)),
            };
            for model in &self.models {
                let mode = DeployMode::Spawn(&mut spawning);
                model.deploy(&mut Deployer { setup, mode });
            }
            let wiring = spawning.wiring;
            thread.add_writer(move |stats| wiring.write_to(stats));
            spawning.finishers
        };
        let (stats, finishers) = engine::run_thread(setup, handle, workload, spawn, done)?;
        let mut finished = FinishedThread::default();
        finished.result.stats = stats;
        for finish in finishers {
            finish(&mut finished);
        }
        Ok(finished)
    }

    /// The results of some threads or workers as one.
    pub fn merge(&self, results: impl IntoIterator<Item = RunStats>) -> RunStats {
        let mergers = &self.description.mergers;
        let merged = results.into_iter().reduce(|mut all, more| {
            all.stats.merge(more.stats);
            all.evidence.merge(more.evidence, mergers, &mut all.stats);
            all
        });
        // With no result at all, the run counts as halted.
        merged.unwrap_or_else(|| {
            let mut none = RunStats::default();
            none.stats.ending = Ending::Halted;
            none
        })
    }
}
