//! The rules that span services: no cycle, a bound on a visit's calls, and no endless wait.

use super::plan::{Action, CallPlan, Plan, Script, Step};
use crate::engine::{CallConfig, RunConfig};
use crate::value::{HOUR, KeyPath, NEVER, Nanos, Problem};

/// The longest chain of calls.
const MAX_DEPTH: u32 = 2_000;
/// The most calls that a visit, or any one step in it, may lead to on average.
const MAX_CALLS: f64 = 1e6;
/// How many services an error shows at each end of a cycle.
const SHOWN: usize = 6;

/// What some steps come to on average, if only the services' `errors` go wrong.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Estimate {
    pub calls: f64,
    /// The chance of failing, or less.
    fails: f64,
    /// The nanoseconds that they take if no queue holds them up, or more.
    time: f64,
    depth: u32,
    pub may_take_time: bool,
}

/// Checks the plan as a whole, and gives an estimate of each crowd's visit.
pub(super) fn check(plan: &Plan, run: &RunConfig) -> Result<Vec<Estimate>, Problem> {
    let order = callees_first(plan)?;
    let deadlines = longest_deadlines(plan, &order);
    check_every_call_ends(plan, &deadlines, run)?;
    let mut estimator = Estimator {
        plan,
        run,
        deadlines,
        endpoints: vec![Vec::new(); plan.services.len()],
    };
    for index in order {
        estimator.endpoints[index] = estimator.service(index)?;
    }
    let visit = |crowd: &Script| estimator.sequence(&crowd.steps, &crowd.origin.path());
    plan.crowds.iter().map(visit).collect()
}

/// The services, each after all that it calls. A chain may be too long for recursion.
fn callees_first(plan: &Plan) -> Result<Vec<usize>, Problem> {
    let calls_of = |service: usize| plan.services[service].script.calls.clone();
    let mut unwalked = Vec::from_iter((0..plan.services.len()).map(calls_of));
    let (mut is_seen, mut is_done) = (vec![false; unwalked.len()], vec![false; unwalked.len()]);
    let (mut order, mut path) = (Vec::new(), Vec::new());
    for start in 0..unwalked.len() {
        if !std::mem::replace(&mut is_seen[start], true) {
            path.push(start);
        }
        while let Some(&service) = path.last() {
            match unwalked[service].next().map(|call| &plan.calls[call]) {
                None => {
                    is_done[service] = true;
                    order.extend(path.pop());
                }
                Some(call) if is_done[call.service] => {}
                Some(call) if is_seen[call.service] => return Err(cycle(plan, &path, call)),
                Some(call) => {
                    is_seen[call.service] = true;
                    path.push(call.service);
                }
            }
        }
    }
    Ok(order)
}

/// `call` leads from the end of `path` back into it.
fn cycle(plan: &Plan, path: &[usize], call: &CallPlan) -> Problem {
    let members = path
        .iter()
        .skip_while(|&&service| service != call.service)
        .chain([&call.service]);
    let mut names =
        Vec::from_iter(members.map(|&service| plan.services[service].script.origin.short_name()));
    if names.len() > 2 * SHOWN + 1 {
        names.splice(SHOWN..names.len() - SHOWN, ["…"]);
    }
    let why = format!("these calls form a cycle: {}", names.join(" → "));
    Problem::new(call.at.key("call"), why).help(
        "a service cannot wait for itself; make the part that is called back a service of its own",
    )
}

/// For each call, the longest that it may take under its own deadline and those that come down to it.
/// That is `NEVER` if some visit reaches it without any, and zero if no visit reaches it.
fn longest_deadlines(plan: &Plan, callees_first: &[usize]) -> Vec<Nanos> {
    let mut of_calls = vec![0; plan.calls.len()];
    let mut of_services = vec![0; plan.services.len()];
    let crowds = plan.crowds.iter().map(|crowd| (crowd, None));
    let services = callees_first
        .iter()
        .rev()
        .map(|&service| (&plan.services[service].script, Some(service)));
    for (caller, service) in crowds.chain(services) {
        let inherited = service.map_or(NEVER, |service| of_services[service]);
        for index in caller.calls.clone() {
            let call = &plan.calls[index];
            of_calls[index] = inherited.min(call.config.deadline.map_or(NEVER, |own| own.0));
            of_services[call.service] = of_services[call.service].max(of_calls[index]);
        }
    }
    of_calls
}

/// A call that may lose a message needs a timeout, unless a deadline always comes down to it.
fn check_every_call_ends(plan: &Plan, deadlines: &[Nanos], run: &RunConfig) -> Result<(), Problem> {
    let services = plan.services.iter().map(|service| &service.script);
    for caller in plan.crowds.iter().chain(services) {
        for index in caller.calls.clone() {
            let call = &plan.calls[index];
            if deadlines[index] == NEVER && !call.config.gives_up() {
                let target = &plan.services[call.service].script.origin;
                run.check_nothing_is_lost(&call.at, "call", &[&caller.origin.name, &target.name])?;
            }
        }
    }
    Ok(())
}

struct Estimator<'a> {
    plan: &'a Plan,
    run: &'a RunConfig,
    /// For each call, the longest that it may take.
    deadlines: Vec<Nanos>,
    /// For each service so far, those of its endpoints.
    endpoints: Vec<Vec<Estimate>>,
}

impl Estimator<'_> {
    fn service(&self, index: usize) -> Result<Vec<Estimate>, Problem> {
        let service = &self.plan.services[index];
        let at = service.script.origin.path();
        let own = self.sequence(&service.script.steps, &at)?;
        let endpoints = service.endpoints.iter().map(|endpoint| {
            let steps =
                (endpoint.steps.as_ref()).map_or(Ok(own), |steps| self.sequence(steps, &at))?;
            Ok(Estimate {
                fails: steps.fails + (1.0 - steps.fails) * endpoint.errors.get(),
                time: steps.time + endpoint.service.0.mean() as f64,
                may_take_time: steps.may_take_time || !endpoint.service.0.is_zero(),
                ..steps
            })
        });
        endpoints.collect()
    }

    /// `at` is the table that has the steps.
    fn sequence(&self, steps: &[Step], at: &KeyPath) -> Result<Estimate, Problem> {
        let mut all = Estimate::default();
        for step in steps {
            let (next, is_reached) = (self.step(step, at)?, 1.0 - all.fails);
            all.calls += is_reached * next.calls;
            all.fails += is_reached * next.fails;
            all.time += is_reached * next.time;
            all.depth = all.depth.max(next.depth);
            all.may_take_time |= next.may_take_time;
        }
        bounded(all, at)
    }

    fn step(&self, step: &Step, at: &KeyPath) -> Result<Estimate, Problem> {
        let taken = match step.action {
            Action::Call(call) => self.call(call, 1, 1)?,
            Action::FanOut { call, count, need } => self.call(call, count, need)?,
            Action::All { ref steps, need } => self.all(steps, need, at)?,
            Action::Work(ref time) | Action::Wait(ref time) => Estimate {
                time: time.0.mean() as f64,
                may_take_time: !time.0.is_zero(),
                ..Estimate::default()
            },
        };
        let chance = step.chance.get();
        Ok(Estimate {
            calls: chance * taken.calls,
            fails: if step.is_optional {
                0.0
            } else {
                chance * taken.fails
            },
            time: chance * taken.time,
            depth: taken.depth,
            may_take_time: taken.may_take_time && chance > 0.0,
        })
    }

    fn call(&self, call: usize, count: usize, need: usize) -> Result<Estimate, Problem> {
        let CallPlan {
            service,
            endpoint,
            config,
            at,
            ..
        } = &self.plan.calls[call];
        let target = self.endpoints[*service][*endpoint];
        let round_trip = target.time + 2.0 * self.run.network.delay.mean() as f64;
        let attempts = Attempts::of(config, self.deadlines[call], target.fails, round_trip);
        let copies = if self.plan.services[*service].dedupe {
            1.0
        } else {
            1.0 + self.run.network.duplicate.get()
        };
        let estimate = Estimate {
            calls: count as f64 * attempts.count * (1.0 + copies * target.calls),
            fails: libm::pow(attempts.fail, (count - need + 1) as f64),
            time: count as f64 * attempts.time,
            depth: target.depth + 1,
            may_take_time: target.may_take_time || !self.run.network.delay.is_zero(),
        };
        bounded(estimate, at)
    }

    fn all(&self, steps: &[Step], need: usize, at: &KeyPath) -> Result<Estimate, Problem> {
        let (mut all, mut instant) = (Estimate::default(), 0);
        for step in steps {
            let one = self.step(step, at)?;
            all.calls += one.calls;
            // Steps that are taken at once may still wait for the same worker.
            all.time += one.time;
            all.fails = all
                .fails
                .max(if need == steps.len() { one.fails } else { 0.0 });
            all.depth = all.depth.max(one.depth);
            all.may_take_time |= one.may_take_time;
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
        for _ in 0..config.retries.unwrap_or(0) {
            backoff = backoff.min(max_backoff);
            elapsed += backoff + takes;
            if elapsed <= deadline {
                all.count += all.fail;
            }
            all.time += all.fail * (backoff + takes);
            all.fail *= fails;
            backoff *= 2.0;
        }
        // The bound keeps the time of a long chain finite.
        all.time = all.time.min(deadline).min(NEVER as f64);
        if let Some(share) = config.retry_budget {
            all.count = all.count.min(1.0 + share.get());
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
            "fan-outs, retries of errors and duplicates multiply from layer to layer, \
                 and a deadline stops only retries that take time",
        ));
    }
    Ok(estimate)
}
