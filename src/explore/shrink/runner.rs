//! Decides how many runs a scenario is worth, and when the work must end.

use std::time::{Duration, Instant};

use super::Goal;
use super::race::{Allowance, Race, Run};
use crate::report::Report;
use crate::run::{LimitGuard, Options, ROUND, RunError, StopReason};
use crate::scenario::Scenario;

/// About how many requests one search may make, so that a large scenario gets few seeds.
const REQUESTS_PER_SEARCH: u64 = 10_000;
/// What setting up a run is taken to cost, in requests.
const REQUESTS_PER_START: u64 = 10;
const FEWEST_SEEDS: u64 = 4;

/// Why the work ended early.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Stop {
    #[error("stopped at the time limit; see --time-limit")]
    Time,
    #[error(transparent)]
    Limit(StopReason),
    #[error(transparent)]
    Run(#[from] RunError),
}

/// Performs virtual runs within a time limit and the limits of [`Options`].
pub(crate) struct Runner<'a> {
    threads: usize,
    guard: LimitGuard<'a>,
    began: Instant,
    time_limit: Duration,
    polled: Instant,
    runs: u64,
    /// Of the run to improve on.
    requests: Option<u64>,
    progress: &'a dyn Fn(u64, Option<u64>),
}

impl<'a> Runner<'a> {
    /// `progress` is told, many times a second, how many runs there have been, and how many
    /// requests the best so far makes.
    pub fn new(
        options: &Options<'a>,
        time_limit: Duration,
        progress: &'a dyn Fn(u64, Option<u64>),
    ) -> Self {
        Self {
            threads: options.threads(),
            guard: LimitGuard::new(options.limits),
            began: Instant::now(),
            time_limit,
            polled: Instant::now(),
            runs: 0,
            requests: None,
            progress,
        }
    }

    pub fn runs(&self) -> u64 {
        self.runs
    }

    pub fn elapsed(&self) -> Duration {
        self.began.elapsed()
    }

    pub fn lift_time_limit(&mut self) {
        self.time_limit = Duration::MAX;
    }

    /// Runs a scenario with its own seed, or a drawn one.
    pub fn run(&mut self, scenario: &Scenario) -> Result<Run, Stop> {
        let seed = scenario.seed();
        let race = Race::new(scenario, seed, 1, Allowance::ENDLESS, &|_| true);
        Ok(self.hold(race)?.expect("the only run decides the race")?)
    }

    /// Tries up to `seeds` seeds from that of `best` on, and gives the first run that meets the
    /// goal, unless an earlier one is far longer than `best`.
    pub(super) fn search(
        &mut self,
        scenario: &Scenario,
        goal: &Goal,
        best: &Run,
        seeds: u64,
    ) -> Result<Option<Run>, Stop> {
        self.requests = Some(best.requests());
        let (allowance, wanted) = (Allowance::near(best), |it: &Report| goal.is_met_by(it));
        let first = match self.finisher(Race::new(scenario, best.seed, 1, allowance, &|_| true))? {
            Some(run) if !wanted(&run.report) => run,
            settled => return Ok(settled),
        };
        let affordable = REQUESTS_PER_SEARCH / (first.requests() + REQUESTS_PER_START);
        let (next, more) = (
            best.seed.wrapping_add(1),
            affordable.max(FEWEST_SEEDS).min(seeds) - 1,
        );
        self.finisher(Race::new(scenario, next, more, allowance, &wanted))
    }

    /// The run that decides a race, if it ends within its allowance.
    fn finisher(&mut self, race: Race) -> Result<Option<Run>, Stop> {
        let allowance = race.allowance;
        match self.hold(race)? {
            None | Some(Err(RunError::Scenario(_))) => Ok(None),
            Some(Err(error)) => Err(error.into()),
            Some(Ok(run)) => Ok(Some(run).filter(|run| allowance.covers(run))),
        }
    }

    /// Fails if the work must end.
    pub(super) fn poll(&mut self) -> Result<(), Stop> {
        if self.polled.elapsed() >= ROUND {
            self.polled = Instant::now();
            (self.progress)(self.runs, self.requests);
            self.guard.check();
        }
        match self.guard.cut() {
            Some(cut) => Err(Stop::Limit(cut)),
            None if self.elapsed() >= self.time_limit => Err(Stop::Time),
            None => Ok(()),
        }
    }

    /// Holds a race, and gives the run that decided it.
    fn hold(&mut self, race: Race) -> Result<Option<Result<Run, RunError>>, Stop> {
        race.hold(self.threads, || self.poll())?;
        let (runs, decision) = race.result();
        self.runs += runs;
        Ok(decision)
    }
}
