//! A scenario's models together: what they have declared, and running them on a thread.

use std::borrow::Cow;
use std::io;
use std::rc::Rc;
use std::sync::Arc;

use tracing::{Dispatch, dispatcher};

use super::model_keys::{BuildSetup, Description, Installation, ModelKeys};
use super::own_log::LogTap;
use crate::engine::{
    self, Check, Ending, Endpoint, Engine, FinishedThread, Jobs, Measurement, MergeEvidence,
    RunConfig, RunSetup, RunStats, Stats, Topology,
};
use crate::value::Problem;

#[derive(Debug)]
pub(crate) struct System {
    /// The models that have something in this scenario, each with the place of its first call site.
    models: Vec<(Arc<dyn ModelKeys>, usize)>,
    topology: Arc<Topology>,
    blank: Stats,
    mergers: std::collections::BTreeMap<String, MergeEvidence>,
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
        description.setup = BuildSetup {
            closing_time: run.closing_time(),
            measurement: Arc::clone(measurement),
            ..BuildSetup::default()
        };
        let mut models = Vec::new();
        let mut absent_checks = Vec::new();
        for model in all {
            model.check(run)?;
            let groups = description.topology.groups_count();
            let first_site = description.topology.sites.len();
            model.describe(&mut description);
            // A user's model, which settles, may have nothing but checks.
            if description.topology.groups_count() > groups || description.topology.settle.is_some()
            {
                models.push((model, first_site));
            } else {
                absent_checks.extend(model.info().checks);
            }
        }
        description.topology.arrange(run)?;
        description
            .topology
            .write_blank(measurement, &mut description.blank);
        Ok(Self {
            models,
            topology: Arc::new(description.topology),
            blank: description.blank,
            mergers: description.mergers,
            absent_checks,
        })
    }

    pub fn topology(&self) -> &Arc<Topology> {
        &self.topology
    }

    /// What is valid in the models' own keys, but not likely to be meant.
    pub fn warnings(&self) -> impl Iterator<Item = String> {
        self.models.iter().flat_map(|(model, _)| model.warnings())
    }

    /// Every check and metric, with nothing counted. `measurement` names the replicas that have their own.
    pub fn blank_stats(&self, measurement: &Measurement) -> Cow<'_, Stats> {
        let mut blank = Cow::Borrowed(&self.blank);
        for replica in &measurement.replicas {
            self.topology
                .write_blank_replica(replica, measurement, blank.to_mut());
        }
        blank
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
        let is_replay = setup
            .observer
            .as_ref()
            .is_some_and(|observer| observer.is_replay());
        let _tap = is_replay.then(|| dispatcher::set_default(&Dispatch::new(LogTap)));
        let install = |engine: &Rc<Engine>| {
            let mut installation = Installation {
                engine: Rc::clone(engine),
                jobs: Jobs::new(engine),
                setup: BuildSetup {
                    seed: engine.setup.seed,
                    closing_time: engine.setup.config.closing_time(),
                    measurement: Arc::clone(&engine.setup.measurement),
                    signal: Arc::clone(&engine.handle.signal),
                    run: Some(Arc::clone(&engine.setup)),
                },
                first_site: 0,
                finishers: Vec::new(),
            };
            for (model, first_site) in &self.models {
                installation.first_site = *first_site;
                model.install(&mut installation);
            }
            installation.finishers
        };
        let (stats, finishers) = engine::run_thread(setup, endpoint, install, done)?;
        let mut finished = FinishedThread::default();
        finished.result.stats = stats;
        for finish in finishers {
            finish(&mut finished);
        }
        Ok(finished)
    }

    /// The results of some threads or workers as one.
    pub fn merge(&self, results: impl IntoIterator<Item = RunStats>) -> RunStats {
        let merged = results.into_iter().reduce(|mut all, more| {
            all.stats.merge(more.stats);
            all.evidence
                .merge(more.evidence, &self.mergers, &mut all.stats);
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
