//! Decides how many runs a scenario is worth, and when the work must end.

use std::time::{Duration, Instant};

use super::Goal;
use super::search::{Allowance, Run, SeedSearch};
use crate::report::Report;
use crate::run::{Every, LimitGuard, Options, ROUND, RunError, StopReason};
use crate::scenario::Scenario;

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
    polls: Every,
    pub runs: u64,
    /// How many requests the run to improve on made.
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
            polls: Every::after(ROUND),
            runs: 0,
            requests: None,
            progress,
        }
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
        let search = SeedSearch::new(scenario, seed, 1, Allowance::ENDLESS, &|_| true);
        let decision = self.decide(&search)?;
        Ok(decision.expect("the only run decides the search")?)
    }

    /// Tries up to `seeds` seeds, starting at the seed of `best`. Returns the first run that meets
    /// the goal, unless an earlier run is far longer than `best`. Together the runs make at most
    /// about this many `requests`.
    pub(super) fn search(
        &mut self,
        scenario: &Scenario,
        goal: &Goal,
        best: &Run,
        seeds: u64,
        requests: u64,
    ) -> Result<Option<Run>, Stop> {
        self.requests = Some(best.requests());
        let allowance = Allowance::near(best);
        let wanted = |report: &Report| goal.is_met_by(report);
        let same_seed = SeedSearch::new(scenario, best.seed, 1, allowance, &|_| true);
        let first = match self.decide_within_allowance(&same_seed)? {
            Some(run) if !wanted(&run.report) => run,
            settled => return Ok(settled),
        };
        let affordable = requests / (first.requests() + REQUESTS_PER_START);
        let more = affordable.max(FEWEST_SEEDS).min(seeds) - 1;
        let next = best.seed.wrapping_add(1);
        let later = SeedSearch::new(scenario, next, more, allowance, &wanted);
        self.decide_within_allowance(&later)
    }

    /// The run that decides a search, if it ends within its allowance.
    fn decide_within_allowance(&mut self, search: &SeedSearch) -> Result<Option<Run>, Stop> {
        match self.decide(search)? {
            None | Some(Err(RunError::Scenario(_))) => Ok(None),
            Some(Err(error)) => Err(error.into()),
            Some(Ok(run)) => Ok(Some(run).filter(|run| search.allowance.covers(run))),
        }
    }

    /// Fails if the work must end.
    pub(super) fn poll(&mut self) -> Result<(), Stop> {
        if self.polls.is_due() {
            (self.progress)(self.runs, self.requests);
            self.guard.check();
        }
        match self.guard.cut() {
            Some(cut) => Err(Stop::Limit(cut)),
            None if self.elapsed() >= self.time_limit => Err(Stop::Time),
            None => Ok(()),
        }
    }

    /// Gives the run that decides a search, and counts the runs up to it.
    fn decide(&mut self, search: &SeedSearch) -> Result<Option<Result<Run, RunError>>, Stop> {
        let (runs, decision) = search.run(self.threads, || self.poll())?;
        self.runs += runs;
        Ok(decision)
    }
}
