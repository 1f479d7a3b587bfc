//! What a visit comes to on average, so that one whose work would multiply without end is refused.

use super::plan::{Action, CallPlan, Plan, Script, Step};
use crate::engine::{CallConfig, Failure, RunConfig};
use crate::value::{CountRange, Delay, HOUR, KeyPath, NEVER, Nanos, Problem};

/// The longest chain of calls.
const MAX_DEPTH: u32 = 2_000;
/// The most calls that a visit, or any one step in it, may lead to on average.
const MAX_CALLS: f64 = 1e6;
/// The limit for the repetitions of steps, which need not make calls.
const MAX_REPETITIONS: f64 = 1e7;

/// What some steps come to on average, if only the services' `errors` go wrong.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Estimate {
    pub calls: f64,
    repetitions: f64,
    /// The chance of failing, or less.
    fails: f64,
    /// The nanoseconds that they take if no queue holds them up, or more.
    time: f64,
    depth: u32,
    pub may_take_time: bool,
}

impl Estimate {
    fn of_delay(delay: &Delay) -> Self {
        Self {
            time: delay.mean() as f64,
            may_take_time: !delay.is_zero(),
            ..Self::default()
        }
    }

    /// Adds `other` steps that are taken this many `times` on average, with their chance of failing.
    fn plus(self, times: f64, other: Self) -> Self {
        Self {
            calls: self.calls + times * other.calls,
            repetitions: self.repetitions + times * other.repetitions,
            fails: self.fails + times * other.fails,
            time: self.time + times * other.time,
            depth: self.depth.max(other.depth),
            may_take_time: self.may_take_time || other.may_take_time,
        }
    }

    /// Adds steps that make up for these, and are taken with this chance.
    fn or_else(self, chance: f64, other: Self) -> Self {
        Self { fails: 0.0, ..self }.plus(chance, other)
    }

    /// The first repetition that fails ends them all.
    fn repeated(self, count: CountRange) -> Self {
        let any_fails = |count: f64| 1.0 - libm::pow(1.0 - self.fails, count);
        let taken = if any_fails(1.0) > 0.0 {
            any_fails(count.mean()) / any_fails(1.0)
        } else {
            count.mean()
        };
        Self {
            fails: any_fails(count.low as f64),
            may_take_time: self.may_take_time && count.high > 0,
            ..Self {
                repetitions: taken,
                ..Self::default()
            }
            .plus(taken, self)
        }
    }
}

/// One estimate for each crowd. `deadlines` has the longest that each call may take.
pub(super) fn estimate_visits(
    plan: &Plan,
    run: &RunConfig,
    callees_first: &[usize],
    deadlines: &[Nanos],
) -> Result<Vec<Estimate>, Problem> {
    let mut estimator = Estimator {
        plan,
        run,
        deadlines,
        scripts: vec![Estimate::default(); plan.scripts.len()],
    };
    for &script in callees_first {
        estimator.scripts[script] = estimator.script(&plan.scripts[script])?;
    }
    plan.crowds
        .iter()
        .map(|crowd| estimator.script(crowd))
        .collect()
}

struct Estimator<'a> {
    plan: &'a Plan,
    run: &'a RunConfig,
    deadlines: &'a [Nanos],
    /// For each of the plan's scripts so far.
    scripts: Vec<Estimate>,
}

impl Estimator<'_> {
    fn script(&self, script: &Script) -> Result<Estimate, Problem> {
        self.sequence(&script.steps, &script.origin.path())
    }

    /// `at` is the table that has the steps.
    fn sequence(&self, steps: &[Step], at: &KeyPath) -> Result<Estimate, Problem> {
        let mut all = Estimate::default();
        for step in steps {
            all = all.plus(1.0 - all.fails, self.step(step, at)?);
        }
        bounded(all, at)
    }

    fn step(&self, step: &Step, at: &KeyPath) -> Result<Estimate, Problem> {
        let taken = match step.action {
            Action::Call(call) => self.call(call, 1, 1)?,
            Action::FanOut { call, count, need } => self.call(call, count, need)?,
            Action::Lookup {
                call,
                hits,
                ref on_miss,
            } => {
                let lookup = self.call(call, 1, 1)?;
                lookup.or_else(
                    1.0 - hits.get() * (1.0 - lookup.fails),
                    self.sequence(on_miss, at)?,
                )
            }
            Action::Send(call) => self.send(&self.plan.calls[call])?,
            Action::Work(ref time) | Action::Wait(ref time) => Estimate::of_delay(time),
            Action::Sequence(ref steps) => self.sequence(steps, at)?,
            Action::All { ref steps, need } => self.all(steps, need, at)?,
            Action::OneOf {
                ref steps,
                ref weights,
            } => {
                let total: f64 = weights.iter().sum();
                let add = |all: Estimate, (step, weight)| {
                    Ok::<_, Problem>(all.plus(weight / total, self.step(step, at)?))
                };
                steps
                    .iter()
                    .zip(weights.iter().copied())
                    .try_fold(Estimate::default(), add)?
            }
            Action::Repeat {
                ref step, count, ..
            } => bounded(self.step(step, at)?.repeated(count), at)?,
            Action::Fallback {
                ref step,
                ref fallback,
            } => {
                let first = self.step(step, at)?;
                first.or_else(first.fails, self.sequence(fallback, at)?)
            }
        };
        let mut step_taken = Estimate::default().plus(step.chance.get(), taken);
        step_taken.may_take_time &= !step.chance.is_zero();
        if step.is_optional {
            step_taken.fails = 0.0;
        }
        Ok(step_taken)
    }

    /// What the target of a call does with one request.
    fn handling(&self, call: &CallPlan) -> Estimate {
        let endpoint = self.plan.target(call);
        let mut handling =
            Estimate::of_delay(&endpoint.service).plus(1.0, self.scripts[endpoint.script]);
        handling.fails += (1.0 - handling.fails) * endpoint.errors.get();
        handling
    }

    fn call(&self, index: usize, count: usize, need: usize) -> Result<Estimate, Problem> {
        let call = &self.plan.calls[index];
        let network = &self.run.network;
        let target = self.handling(call);
        let round_trip =
            target.time + 2.0 * (network.delay.mean() as f64 + network.between_zones.mean() as f64);
        let time_limit =
            self.deadlines[index].min(call.config.total_timeout.map_or(NEVER, |time| time.0));
        let attempts = Attempts::of(&call.config, time_limit, target.fails, round_trip);
        let copies = if self.plan.services[call.service].dedupe {
            1.0
        } else {
            1.0 + network.duplicate.get()
        };
        let sent = count as f64 * attempts.count;
        let estimate = Estimate {
            calls: sent * (1.0 + copies * target.calls),
            repetitions: sent * copies * target.repetitions,
            fails: libm::pow(attempts.fail, (count - need + 1) as f64),
            time: count as f64 * attempts.time,
            depth: target.depth + 1,
            may_take_time: target.may_take_time || !network.delay.is_zero(),
        };
        bounded(estimate, &call.at)
    }

    /// A message makes work, but takes none of its sender's time.
    fn send(&self, call: &CallPlan) -> Result<Estimate, Problem> {
        let target = self.handling(call);
        let redeliveries = 0..=self.plan.services[call.service].redeliveries;
        let deliveries: f64 = redeliveries
            .map(|failures| libm::pow(target.fails, failures as f64))
            .sum();
        let estimate = Estimate {
            calls: deliveries * (1.0 + target.calls),
            repetitions: deliveries * target.repetitions,
            depth: target.depth + 1,
            ..Estimate::default()
        };
        bounded(estimate, &call.at)
    }

    fn all(&self, steps: &[Step], need: usize, at: &KeyPath) -> Result<Estimate, Problem> {
        let mut all = Estimate::default();
        let mut instant = 0;
        for step in steps {
            let one = self.step(step, at)?;
            let fails = all
                .fails
                .max(if need == steps.len() { one.fails } else { 0.0 });
            // The times add up, since steps that are taken at once may still wait for the same worker.
            all = Estimate {
                fails,
                ..all.plus(1.0, one)
            };
            instant += usize::from(!one.may_take_time && step.chance.is_certain());
        }
        all.may_take_time &= instant < need;
        bounded(all, at)
    }
}

/// What the attempts of one call come to on average.
struct Attempts {
    count: f64,
    /// The chance that they all fail, or less.
    fail: f64,
    /// In nanoseconds, with the waits between them.
    time: f64,
}

impl Attempts {
    /// Each attempt `fails` with this chance, and `takes` this many nanoseconds. Where a policy leaves
    /// doubt, this counts too few attempts, so that no sound scenario is refused.
    fn of(config: &CallConfig, deadline: Nanos, fails: f64, takes: f64) -> Self {
        let deadline = if deadline == NEVER {
            f64::INFINITY
        } else {
            deadline as f64
        };
        let mut backoff = config.backoff.as_ref().map_or(0, |delay| delay.mean()) as f64;
        let max_backoff = (config.max_backoff).map_or(backoff.max(HOUR as f64), |cap| cap.0 as f64);
        let mut all = Self {
            count: 1.0,
            fail: fails,
            time: takes,
        };
        let mut elapsed = takes;
        let retries = config
            .retries
            .filter(|_| config.retries_after(Failure::Errored));
        for _ in 0..retries.unwrap_or(0) {
            backoff = backoff.min(max_backoff);
            elapsed += backoff + takes;
            if elapsed <= deadline {
                all.count += all.fail;
            }
            all.time += all.fail * (backoff + takes);
            all.fail *= fails;
            backoff *= config.backoff().map_or(1.0, |backoff| backoff.factor);
        }
        // The bound keeps the time of a long chain finite.
        all.time = all.time.min(deadline).min(NEVER as f64);
        if let Some(budget) = config.retry_budget {
            all.count = all.count.min(1.0 + budget.0.share.get());
        }
        if config.breaker.is_some_and(|breaker| breaker.open_for.0 > 0) {
            all.count = 1.0;
        }
        all
    }
}

fn bounded(estimate: Estimate, at: &KeyPath) -> Result<Estimate, Problem> {
    if estimate.depth > MAX_DEPTH {
        let why = "from here, a chain of calls would be more than 2,000 deep, the limit";
        return Err(Problem::new(at.clone(), why));
    }
    if estimate.calls > MAX_CALLS {
        let why = "from here, one visit would lead to more than a million calls, the limit";
        return Err(Problem::new(at.clone(), why).help(
            "fan-outs, repeats, retries of errors and duplicates multiply from layer to layer, \
                 and a deadline stops only retries that take time",
        ));
    }
    if estimate.repetitions > MAX_REPETITIONS {
        let why = "from here, one visit would repeat steps more than ten million times, the limit";
        return Err(Problem::new(at.clone(), why).help("one `repeat` within another multiplies"));
    }
    Ok(estimate)
}
