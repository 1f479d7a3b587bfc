//! Turns the file's keys into a plan, and refuses each table that cannot work by itself.

use std::collections::BTreeMap;

use super::config::{ClientsConfig, MAX_FANOUT, ServiceConfig, StepConfig};
use super::plan::{Action, CallPlan, EndpointPlan, Plan, Script, ServicePlan, Step};
use crate::engine::{CallConfig, MAX_SHARDS, Origin, Route, check_name};
use crate::sim::Delay;
use crate::value::decode::choices;
use crate::value::{Chance, KeyPath, Problem, within};

const MAX_SERVICES: usize = 10_000;
/// Of all services together.
const MAX_REPLICAS: u64 = 100_000;

/// What the calls of a service or a crowd take unless they say otherwise.
type Defaults<'a> = (Route, &'a CallConfig);

pub(super) fn resolve(
    services: &[ServiceConfig],
    crowds: &[ClientsConfig],
) -> Result<Plan, Problem> {
    let origin = |(index, service): (usize, &ServiceConfig)| {
        Origin::named("services", index, Some(&service.name))
    };
    let origins = Vec::from_iter(services.iter().enumerate().map(origin));
    let mut resolver = Resolver {
        targets: targets(services, &origins)?,
        calls: Vec::new(),
    };
    let mut plan = Plan::default();
    for (service, origin) in services.iter().zip(origins) {
        plan.services.push(resolver.service(service, origin)?);
    }
    for (index, crowd) in crowds.iter().enumerate() {
        let origin = Origin::entry("clients", index, &crowd.load.crowd);
        plan.crowds.push(resolver.crowd(crowd, origin)?);
    }
    plan.calls = resolver.calls;
    Ok(plan)
}

/// Every name that can be called, with its service and endpoint.
fn targets(
    services: &[ServiceConfig],
    origins: &[Origin],
) -> Result<BTreeMap<String, (usize, usize)>, Problem> {
    if let Some(extra) = origins.get(MAX_SERVICES) {
        return Err(Problem::new(
            extra.path(),
            "a scenario has at most 10,000 services",
        ));
    }
    let (mut targets, mut replicas) = (BTreeMap::new(), 0);
    for (index, (service, origin)) in services.iter().zip(origins).enumerate() {
        let (at, count) = (origin.path(), service.replicas.unwrap_or(1));
        within(at.key("replicas"), count, 1..=MAX_SHARDS)?;
        replicas += count;
        if replicas > MAX_REPLICAS {
            let why = "with this service, there would be more than 100,000 replicas in all";
            return Err(Problem::new(at, why));
        }
        let mut add = |at: KeyPath, own: &str, name: String, endpoint| {
            check_name(at.key("name"), own)?;
            let why = format!("there is another `{name}`");
            match targets.insert(name, (index, endpoint)) {
                None => Ok(()),
                Some(_) => Err(Problem::new(at.key("name"), why)
                    .help("calls and metrics go by name, so each needs its own")),
            }
        };
        add(at.clone(), &service.name, service.name.clone(), 0)?;
        for (nth, endpoint) in service.endpoints.iter().enumerate() {
            let name = format!("{}.{}", service.name, endpoint.name);
            add(
                at.key("endpoints").index(nth),
                &endpoint.name,
                name,
                nth + 1,
            )?;
        }
    }
    Ok(targets)
}

struct Resolver {
    targets: BTreeMap<String, (usize, usize)>,
    calls: Vec<CallPlan>,
}

impl Resolver {
    fn service(&mut self, service: &ServiceConfig, origin: Origin) -> Result<ServicePlan, Problem> {
        let (at, first, defaults) = (
            origin.path(),
            self.calls.len(),
            (service.route, &service.calls),
        );
        service.calls.check(&at)?;
        let steps = self.steps(&service.steps, &at.key("steps"), defaults)?;
        let mut endpoints = vec![EndpointPlan {
            service: Delay(service.actor.service.clone()),
            steps: None,
            errors: service.errors,
        }];
        for (index, endpoint) in service.endpoints.iter().enumerate() {
            let at = at.key("endpoints").index(index).key("steps");
            let steps = endpoint
                .steps
                .as_ref()
                .map(|steps| self.steps(steps, &at, defaults));
            endpoints.push(EndpointPlan {
                service: Delay(
                    endpoint
                        .service
                        .as_ref()
                        .unwrap_or(&service.actor.service)
                        .clone(),
                ),
                steps: steps.transpose()?,
                errors: endpoint.errors.unwrap_or(service.errors),
            });
        }
        let calls = first..self.calls.len();
        Ok(ServicePlan {
            script: Script {
                origin,
                steps,
                calls,
            },
            blocking: service.blocking.unwrap_or(true),
            dedupe: service.actor.dedupe == Some(true),
            endpoints,
        })
    }

    fn crowd(&mut self, crowd: &ClientsConfig, origin: Origin) -> Result<Script, Problem> {
        let (at, first) = (origin.path(), self.calls.len());
        let defaults = (crowd.load.route, &crowd.load.crowd.calls);
        defaults.1.check(&at)?;
        let steps = match (&crowd.call, crowd.steps.as_deref()) {
            (Some(_), None) => {
                let only = StepConfig {
                    call: crowd.call.clone(),
                    ..StepConfig::default()
                };
                vec![self.step(&only, &at, defaults)?]
            }
            (None, Some(steps @ [_, ..])) => self.steps(steps, &at.key("steps"), defaults)?,
            (Some(_), Some(_)) => {
                let why = "a crowd has `call` or `steps`, not both";
                return Err(Problem::new(at.key("call"), why).help("make the call a step"));
            }
            (None, _) => {
                return Err(Problem::new(at, "this crowd has nothing to do")
                    .help("name a service, as in `call = \"api\"`, or give it `steps`"));
            }
        };
        let calls = first..self.calls.len();
        Ok(Script {
            origin,
            steps,
            calls,
        })
    }

    fn steps(
        &mut self,
        steps: &[StepConfig],
        at: &KeyPath,
        defaults: Defaults,
    ) -> Result<Vec<Step>, Problem> {
        let resolve = |(index, step)| self.step(step, &at.index(index), defaults);
        steps.iter().enumerate().map(resolve).collect()
    }

    fn step(
        &mut self,
        step: &StepConfig,
        at: &KeyPath,
        defaults: Defaults,
    ) -> Result<Step, Problem> {
        let action = match (&step.call, &step.all, &step.work, &step.wait) {
            (Some(target), None, None, None) => {
                let call = self.call(target, step, at, defaults)?;
                let count = step.fanout.unwrap_or(1);
                within(at.key("fanout"), count, 1..=MAX_FANOUT)?;
                match (count as usize, need(step, at, count, "`fanout`")?) {
                    (1, _) => Action::Call(call),
                    (count, need) => Action::FanOut { call, count, need },
                }
            }
            (None, Some(steps), None, None) if steps.is_empty() => {
                return Err(Problem::new(at.key("all"), "`all` needs at least one step"));
            }
            (None, Some(steps), None, None) => Action::All {
                need: need(step, at, steps.len() as u64, "the number of steps in `all`")?,
                steps: self.steps(steps, &at.key("all"), defaults)?,
            },
            (None, None, Some(time), None) => Action::Work(Delay(time.clone())),
            (None, None, None, Some(time)) => Action::Wait(Delay(time.clone())),
            _ => {
                let why = "a step has exactly one of `call`, `all`, `work` and `wait`";
                return Err(Problem::new(at.clone(), why)
                    .help("for example, `steps = [{ work = \"1ms\" }, { call = \"db\" }]`"));
            }
        };
        refuse_idle_keys(step, at)?;
        Ok(Step {
            action,
            chance: step.chance.unwrap_or(Chance::CERTAIN),
            is_optional: step.optional,
        })
    }

    fn call(
        &mut self,
        target: &str,
        step: &StepConfig,
        at: &KeyPath,
        (route, config): Defaults,
    ) -> Result<usize, Problem> {
        let found = self.targets.get(target);
        let &(service, endpoint) = found.ok_or_else(|| self.unknown(target, at.key("call")))?;
        step.calls.check(at)?;
        self.calls.push(CallPlan {
            label: target.into(),
            service,
            endpoint,
            route: step.route.unwrap_or(route),
            config: step.calls.or(config),
            at: at.clone(),
        });
        Ok(self.calls.len() - 1)
    }

    fn unknown(&self, target: &str, at: KeyPath) -> Problem {
        let names = Vec::from_iter(self.targets.keys().map(String::as_str));
        let bare = target
            .strip_prefix("services.")
            .filter(|name| names.contains(name));
        let help = match (bare, target.split_once('.')) {
            _ if names.is_empty() => "add it as a `[[services]]` table with that `name`".to_owned(),
            (Some(bare), _) => format!("did you mean `{bare}`?"),
            (_, Some((service, endpoint))) if names.contains(&service) => {
                let own = names
                    .iter()
                    .filter(|name| name.split('.').next() == Some(service));
                let help = choices(target, &Vec::from_iter(own.copied()), "ways to call it");
                let why = format!("the service `{service}` has no endpoint `{endpoint}`");
                return Problem::new(at, why).help(help);
            }
            _ => choices(target, &names, "services"),
        };
        Problem::new(at, format!("there is no service `{target}`")).help(help)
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
    let keys = [
        step.calls.first_key(),
        step.route.map(|_| "route"),
        step.fanout.map(|_| "fanout"),
        step.need.filter(|_| step.all.is_none()).map(|_| "need"),
    ];
    match keys.into_iter().flatten().next() {
        Some(key) if step.call.is_none() => {
            let why = format!("`{key}` has no effect on a step without `call`");
            Err(Problem::new(at.key(key), why)
                .help("move it to a call")
                .at_key())
        }
        _ => Ok(()),
    }
}
