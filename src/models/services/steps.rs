//! Turns the file's steps into those of a plan, and refuses keys that do not go together.
//!
//! A step's keys wrap around its action, from the inside out: `fallback`, `optional`, `repeat`, `chance`.
//! So each repetition has its own fallback, and one draw decides whether there is any.

use super::config::{MAX_FANOUT, MAX_REPEAT, ServiceConfig, StepConfig};
use super::plan::{Action, CallKind, CallPlan, Step};
use super::targets::CallTargets;
use crate::engine::{CallConfig, MAX_WEIGHT, Route};
use crate::value::{Chance, KeyPath, Problem, number_within, within};

/// Resolves the steps of one service or crowd.
pub(super) struct StepResolver<'a> {
    pub services: &'a [ServiceConfig],
    pub targets: &'a CallTargets,
    pub calls: &'a mut Vec<CallPlan>,
    /// What its calls take unless they say otherwise.
    pub route: Route,
    pub defaults: &'a CallConfig,
}

impl StepResolver<'_> {
    pub fn steps(&mut self, steps: &[StepConfig], at: &KeyPath) -> Result<Vec<Step>, Problem> {
        let resolve = |(index, step): (usize, &StepConfig)| match step.weight {
            Some(_) => Err(idle_key(&at.index(index), "weight", "outside `one_of`")
                .help("use `chance` to take a step only at times")),
            None => self.step(step, &at.index(index)),
        };
        steps.iter().enumerate().map(resolve).collect()
    }

    pub fn step(&mut self, config: &StepConfig, at: &KeyPath) -> Result<Step, Problem> {
        let mut step = Step::plain(self.action(config, at)?);
        refuse_idle_keys(config, at)?;
        if let Some(fallback) = &config.fallback {
            let fallback = self.steps(fallback, &at.key("fallback"))?;
            step = Step::plain(Action::Fallback {
                step: Box::new(step),
                fallback,
            });
        }
        step.is_optional = config.optional;
        if let Some(count) = config.repeat {
            let parallel = config.parallel.unwrap_or(1);
            within(at.key("repeat"), count.high, 0..=MAX_REPEAT)?;
            within(at.key("parallel"), parallel, 1..=MAX_REPEAT)?;
            step = Step::plain(Action::Repeat {
                step: Box::new(step),
                count,
                parallel,
            });
        }
        step.chance = config.chance.unwrap_or(Chance::CERTAIN);
        Ok(step)
    }

    fn action(&mut self, step: &StepConfig, at: &KeyPath) -> Result<Action, Problem> {
        let lists = [
            ("steps", &step.steps),
            ("all", &step.all),
            ("one_of", &step.one_of),
        ];
        if let Some((key, _)) = lists
            .iter()
            .find(|(_, steps)| steps.as_ref().is_some_and(Vec::is_empty))
        {
            return Err(Problem::new(
                at.key(key),
                format!("`{key}` needs at least one step"),
            ));
        }
        match (
            &step.call,
            &step.send,
            &step.work,
            &step.wait,
            lists.map(|(_, steps)| steps),
        ) {
            (Some(target), None, None, None, [None, None, None]) => self.call(target, step, at),
            (None, Some(target), None, None, [None, None, None]) => {
                // Of all that a caller decides, a message carries only the priority.
                let config = CallConfig {
                    priority: self.defaults.priority,
                    ..CallConfig::default()
                };
                Ok(Action::Send(self.add_call(
                    target,
                    CallKind::Message,
                    (Route::Random, config),
                    at,
                )?))
            }
            (None, None, Some(time), None, [None, None, None]) => Ok(Action::Work(time.clone())),
            (None, None, None, Some(time), [None, None, None]) => Ok(Action::Wait(time.clone())),
            (None, None, None, None, [Some(steps), None, None]) => {
                Ok(Action::Sequence(self.steps(steps, &at.key("steps"))?))
            }
            (None, None, None, None, [None, Some(steps), None]) => Ok(Action::All {
                need: need(step, at, steps.len() as u64, "the number of steps in `all`")?,
                steps: self.steps(steps, &at.key("all"))?,
            }),
            (None, None, None, None, [None, None, Some(steps)]) => {
                self.one_of(steps, &at.key("one_of"))
            }
            _ => {
                let why = "a step has exactly one of `call`, `send`, `work`, `wait`, `steps`, `all` and `one_of`";
                Err(Problem::new(at.clone(), why)
                    .help("for example, `steps = [{ work = \"1ms\" }, { call = \"db\" }]`"))
            }
        }
    }

    fn one_of(&mut self, choices: &[StepConfig], at: &KeyPath) -> Result<Action, Problem> {
        let mut steps = Vec::new();
        let mut weights = Vec::new();
        for (index, choice) in choices.iter().enumerate() {
            let weight = choice.weight.unwrap_or(1.0);
            number_within(at.index(index).key("weight"), weight, 0.0..=MAX_WEIGHT)?;
            weights.push(weight);
            steps.push(self.step(choice, &at.index(index))?);
        }
        if weights.iter().all(|&weight| weight == 0.0) {
            return Err(Problem::new(
                at.clone(),
                "at least one weight must be above zero",
            ));
        }
        Ok(Action::OneOf { steps, weights })
    }

    fn call(&mut self, target: &str, step: &StepConfig, at: &KeyPath) -> Result<Action, Problem> {
        let kind = if step.on_miss.is_some() {
            CallKind::Lookup
        } else {
            CallKind::Request
        };
        let policy = (
            step.route.unwrap_or(self.route),
            step.calls.or(self.defaults),
        );
        let call = self.add_call(target, kind, policy, at)?;
        step.calls.check(at)?;
        let count = step.fanout.unwrap_or(1);
        within(at.key("fanout"), count, 1..=MAX_FANOUT)?;
        match (
            &step.on_miss,
            count as usize,
            need(step, at, count, "`fanout`")?,
        ) {
            (Some(on_miss), ..) => self.lookup(call, on_miss, step, at),
            (None, 1, _) => Ok(Action::Call(call)),
            (None, count, need) => Ok(Action::FanOut { call, count, need }),
        }
    }

    fn lookup(
        &mut self,
        call: usize,
        on_miss: &[StepConfig],
        step: &StepConfig,
        at: &KeyPath,
    ) -> Result<Action, Problem> {
        let service = &self.services[self.calls[call].service];
        let Some(cache) = service.cache else {
            let why = format!("`on_miss` needs a cache, and `{}` is none", service.name);
            let help = "give that service a key such as `cache = { hits = \"95%\", size = 100000 }`, or use `fallback`";
            return Err(Problem::new(at.key("on_miss"), why).help(help).at_key());
        };
        if let Some(key) = step
            .fanout
            .map(|_| "fanout")
            .or(step.route.map(|_| "route"))
        {
            let why = format!(
                "a lookup goes to the one replica that has its entry, so it cannot have `{key}`"
            );
            return Err(Problem::new(at.key(key), why)
                .help("for several lookups at once, use `repeat` and `parallel`")
                .at_key());
        }
        Ok(Action::Lookup {
            call,
            hits: cache.hits,
            on_miss: self.steps(on_miss, &at.key("on_miss"))?,
        })
    }

    /// Gives the call's place in the plan.
    fn add_call(
        &mut self,
        target: &str,
        kind: CallKind,
        (route, config): (Route, CallConfig),
        at: &KeyPath,
    ) -> Result<usize, Problem> {
        let (service, endpoint) = self.targets.find(target, at.key(kind.key()))?;
        self.calls.push(CallPlan {
            label: target.into(),
            service,
            endpoint,
            kind,
            route,
            config,
            at: at.clone(),
        });
        Ok(self.calls.len() - 1)
    }
}

/// How many of `count` things must succeed. `what` says where that count is from.
fn need(step: &StepConfig, at: &KeyPath, count: u64, what: &str) -> Result<usize, Problem> {
    let need = step.need.unwrap_or(count);
    if need > count {
        let why = format!("`need` is {need}, but {what} is only {count}");
        return Err(Problem::new(at.key("need"), why).help(format!("use at most {count}")));
    }
    within(at.key("need"), need, 1..=count).map(|()| need as usize)
}

/// Refuses a key that has no effect on this kind of step.
fn refuse_idle_keys(step: &StepConfig, at: &KeyPath) -> Result<(), Problem> {
    let keys_of_calls = [
        step.calls.first_key(),
        step.route.map(|_| "route"),
        step.fanout.map(|_| "fanout"),
        step.need.filter(|_| step.all.is_none()).map(|_| "need"),
        step.on_miss.as_ref().map(|_| "on_miss"),
    ];
    match keys_of_calls.into_iter().flatten().next() {
        Some(key) if step.call.is_none() => {
            Err(idle_key(at, key, "on a step without `call`").help("move it to a call"))
        }
        _ if step.parallel.is_some() && step.repeat.is_none() => {
            Err(idle_key(at, "parallel", "on a step without `repeat`")
                .help("add `repeat`, or take different steps at once with `all`"))
        }
        _ => Ok(()),
    }
}

fn idle_key(at: &KeyPath, key: &str, place: &str) -> Problem {
    Problem::new(at.key(key), format!("`{key}` has no effect {place}")).at_key()
}
