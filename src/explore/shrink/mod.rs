//! Reduces a failing run to a small scenario that fails in the same way.
//!
//! Passes propose edits, boldest first. One is kept if the result is a valid scenario that still
//! fails, with the current seed or one just after it. That repeats until no pass finds any.

mod counts;
mod faults;
mod goal;
mod keys;
mod parts;
mod runner;
mod search;
mod times;

use crate::report::text::Escaped;
use crate::scenario::{Change, Draft, Scenario};
use crate::value::Delay;

pub(crate) use goal::Goal;
pub(crate) use runner::{Runner, Stop};
pub(crate) use search::Run;

/// Changes that are tried together.
type Edit = Vec<Change>;

/// One way to simplify a scenario. Nothing undoes its edits, so shrinking comes to an end.
struct Pass {
    /// Proposes edits, given the best scenario so far and that scenario's failing run.
    propose: fn(&Draft, &Run) -> Vec<Edit>,
    /// The most seeds to try for each edit.
    seeds: u64,
    /// About how many requests one edit's runs may make together, so that a large scenario gets few
    /// seeds.
    requests: u64,
    /// Whether an edit must also leave the run as long as it was, and the goal's metric the same.
    is_strict: bool,
}

/// What saves most comes first. Counts get the most seeds, since a failure that is certain in a
/// crowd is rare for one member; drawn delays stay until late, since they let seeds differ.
const PASSES: [Pass; 15] = [
    Pass::new(faults::end_sooner, 1024).with_requests(200_000),
    Pass::new(faults::pin, 1),
    Pass::new(times::meet_at_once, 4),
    Pass::new(parts::cut_lists, 1),
    Pass::new(parts::simplify_defaults, 16),
    Pass::new(counts::make_finite, 16),
    Pass::new(parts::unset_keys, 1),
    Pass::new(counts::lower, 1024),
    Pass::new(times::bring_forward, 16),
    Pass::new(parts::cut_lists, 32),
    Pass::new(parts::unset_keys, 128),
    Pass::new(times::fix, 32),
    Pass::new(times::lower, 32),
    Pass::new(times::round, 1),
    Pass::new(parts::unset_safeguards, 1).strict(),
];

impl Pass {
    const fn new(propose: fn(&Draft, &Run) -> Vec<Edit>, seeds: u64) -> Self {
        Self {
            propose,
            seeds,
            requests: 10_000,
            is_strict: false,
        }
    }

    const fn with_requests(mut self, requests: u64) -> Self {
        self.requests = requests;
        self
    }

    const fn strict(mut self) -> Self {
        self.is_strict = true;
        self
    }
}

/// The smallest scenario found so far, and its failing run.
#[derive(Debug)]
pub(crate) struct Shrinker {
    pub goal: Goal,
    draft: Draft,
    pub best: Run,
}

impl Shrinker {
    /// Begins with a scenario and a run of it that meets the goal.
    pub fn new(scenario: &Scenario, run: Run, goal: Goal) -> Self {
        Self {
            draft: Draft::new(scenario, goal.threshold()).with(&[]),
            goal,
            best: run,
        }
    }

    /// A TOML comment that tells how the best scenario fails.
    pub fn caption(&self) -> String {
        let evidence = self.goal.evidence(&self.best.report).join("\n#     ");
        let goal = Escaped(&self.goal);
        format!("# With this seed, {goal} fails:\n#   {evidence}\n")
    }

    /// The best scenario as TOML, with its seed.
    pub fn text(&self) -> String {
        let seed = self.best.seed;
        let draft = &self.draft;
        match i64::try_from(seed) {
            Ok(_) => format!("seed = {seed}\n{draft}"),
            // TOML's integers end at 2^63.
            Err(_) => format!("seed = \"{seed}\"\n{draft}"),
        }
    }

    /// Shrinks until no edit is left. If it is stopped before, the best so far stands.
    pub fn shrink(&mut self, runner: &mut Runner) -> Result<(), Stop> {
        let mut passes = PASSES.iter().cycle();
        let mut fruitless = 0;
        while let Some(pass) = passes.next().filter(|_| fruitless < PASSES.len()) {
            let improved = self.perform(pass, runner)?;
            fruitless = if improved { 0 } else { fruitless + 1 };
        }
        Ok(())
    }

    /// Goes once through a pass's edits, and tells whether it kept any.
    fn perform(&mut self, pass: &Pass, runner: &mut Runner) -> Result<bool, Stop> {
        let mut edits = (pass.propose)(&self.draft, &self.best);
        let mut index = 0;
        let mut improved = false;
        while let Some(edit) = edits.get(index) {
            runner.poll()?;
            if self.attempt(edit, pass, runner)? {
                // The kept edit is no longer proposed, so the next one takes its index.
                edits = (pass.propose)(&self.draft, &self.best);
                improved = true;
            } else {
                index += 1;
            }
        }
        Ok(improved)
    }

    /// Keeps an edit if the scenario still fails with it.
    fn attempt(&mut self, edit: &Edit, pass: &Pass, runner: &mut Runner) -> Result<bool, Stop> {
        let draft = self.draft.with(edit);
        if draft == self.draft {
            return Ok(false);
        }
        let Ok(scenario) = draft.parse() else {
            return Ok(false);
        };
        let seeds = if depends_on_seed(&draft) {
            pass.seeds
        } else {
            1
        };
        let Some(run) = runner.search(&scenario, &self.goal, &self.best, seeds, pass.requests)?
        else {
            return Ok(false);
        };
        let outline = |run: &Run| (run.report.elapsed, run.report.metric(self.goal.name()));
        // A user's actors may act long after the last client, which the outline would not show.
        let differs = outline(&run) != outline(&self.best)
            || draft.program.is_custom && run.report.digest != self.best.report.digest;
        if pass.is_strict && differs {
            return Ok(false);
        }
        self.draft = draft;
        self.best = run;
        Ok(true)
    }
}

/// Whether another seed could change what happens.
fn depends_on_seed(draft: &Draft) -> bool {
    let is_drawn = |delay| !matches!(delay, Delay::Fixed(_));
    let mut fields = draft.keys().into_iter();
    // A user's model runs, and may draw, even if the file has none of its keys.
    draft.program.is_custom
        || fields.any(|field| {
            keys::is_random(draft, field.key) || times::delay(&field).is_some_and(is_drawn)
        })
}

/// 1, 2, 5, 10, 20, 50 and so on, below `limit`.
fn round_numbers(limit: u64) -> impl Iterator<Item = u64> {
    (0..u64::MAX.ilog10())
        .flat_map(|power| [1, 2, 5].map(|digit| digit * 10_u64.pow(power)))
        .take_while(move |&number| number < limit)
}
