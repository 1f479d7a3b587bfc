//! Turns the file's services and crowds into a plan, and refuses each that cannot work by itself.

use super::config::{ClientsConfig, MAX_REDELIVERIES, ServiceConfig, StepConfig};
use super::plan::{EndpointPlan, Plan, Script, ServicePlan};
use super::steps::StepResolver;
use super::targets::CallTargets;
use crate::engine::{MAX_SHARDS, Origin};
use crate::value::{KeyPath, Problem, within};

const MAX_SERVICES: usize = 10_000;
/// The most replicas that all services may have together.
const MAX_REPLICAS: u64 = 100_000;

pub(super) fn resolve(
    services: &[ServiceConfig],
    crowds: &[ClientsConfig],
) -> Result<Plan, Problem> {
    let origin = |(index, service): (usize, &ServiceConfig)| {
        Origin::named("services", index, Some(&service.name))
    };
    let origins = Vec::from_iter(services.iter().enumerate().map(origin));
    check_services(services, &origins)?;
    let mut resolver = Resolver {
        services,
        targets: CallTargets::new(services, &origins)?,
        plan: Plan::default(),
    };
    for (service, origin) in services.iter().zip(origins) {
        resolver.add_service(service, origin)?;
    }
    for (index, crowd) in crowds.iter().enumerate() {
        resolver.add_crowd(crowd, Origin::entry("clients", index, &crowd.load.crowd))?;
    }
    Ok(resolver.plan)
}

fn check_services(services: &[ServiceConfig], origins: &[Origin]) -> Result<(), Problem> {
    if let Some(extra) = origins.get(MAX_SERVICES) {
        return Err(Problem::new(
            extra.path(),
            "a scenario has at most 10,000 services",
        ));
    }
    let mut replicas = 0;
    for (service, origin) in services.iter().zip(origins) {
        let at = origin.path();
        within(
            at.key("replicas"),
            service.replicas.unwrap_or(1),
            1..=MAX_SHARDS,
        )?;
        within(
            at.key("redeliveries"),
            service.redeliveries(),
            0..=MAX_REDELIVERIES,
        )?;
        check_cache(service, &at)?;
        check_autoscale(service, &at)?;
        replicas += service.most_replicas();
        if replicas > MAX_REPLICAS {
            let why = "with this service, there would be more than 100,000 replicas in all";
            return Err(Problem::new(at, why));
        }
    }
    Ok(())
}

fn check_cache(service: &ServiceConfig, at: &KeyPath) -> Result<(), Problem> {
    let Some(cache) = service.cache else {
        return Ok(());
    };
    cache.check(&at.key("cache"))?;
    let key = match (service.autoscale, &service.actor.weights) {
        (Some(_), _) => "autoscale",
        (_, Some(_)) => "weights",
        (None, None) => return Ok(()),
    };
    let why = format!(
        "a cache's entries are dealt out evenly over fixed replicas, so it cannot have `{key}`"
    );
    Err(Problem::new(at.key(key), why).at_key())
}

fn check_autoscale(service: &ServiceConfig, at: &KeyPath) -> Result<(), Problem> {
    let Some(autoscale) = service.autoscale else {
        return Ok(());
    };
    autoscale.check(&at.key("autoscale"))?;
    let replicas = service.replicas_at_start();
    let min = autoscale.min;
    let max = autoscale.max;
    if !(min..=max).contains(&replicas) {
        let why = format!("`replicas` is {replicas}, but `autoscale` keeps it from {min} to {max}");
        return Err(Problem::new(at.key("replicas"), why)
            .help("it is the number at the start; leave it out for `min`"));
    }
    if service.actor.cores.is_none() && service.actor.workers().limit().is_none() {
        let why = "an autoscaler goes by a busy share, and unlimited workers have none";
        return Err(Problem::new(at.key("autoscale"), why)
            .help("give the service `cores`, or a number of `workers`")
            .at_key());
    }
    if service.actor.weights.is_some() {
        let why = "`weights` needs a fixed number of replicas, and `autoscale` changes that";
        return Err(Problem::new(at.key("weights"), why).at_key());
    }
    Ok(())
}

struct Resolver<'a> {
    services: &'a [ServiceConfig],
    targets: CallTargets,
    plan: Plan,
}

impl Resolver<'_> {
    fn add_service(&mut self, service: &ServiceConfig, origin: Origin) -> Result<(), Problem> {
        let at = origin.path();
        let first_call = self.plan.calls.len();
        service.calls.check(&at)?;
        let mut add_script = |name: String, steps: &[StepConfig], at: &KeyPath| {
            let first = self.plan.calls.len();
            let mut resolver = StepResolver {
                services: self.services,
                targets: &self.targets,
                calls: &mut self.plan.calls,
                route: service.route,
                defaults: &service.calls,
            };
            let steps = resolver.steps(steps, &at.key("steps"))?;
            self.plan.scripts.push(Script {
                origin: origin.clone(),
                name,
                steps,
                calls: first..self.plan.calls.len(),
            });
            Ok::<_, Problem>(self.plan.scripts.len() - 1)
        };
        let own_script = add_script(service.name.clone(), &service.steps, &at)?;
        let mut endpoints = vec![EndpointPlan {
            service: service.actor.service.clone(),
            script: own_script,
            errors: service.errors,
        }];
        for (index, endpoint) in service.endpoints.iter().enumerate() {
            let name = format!("{}.{}", service.name, endpoint.name);
            let at = at.key("endpoints").index(index);
            endpoints.push(EndpointPlan {
                service: endpoint
                    .service
                    .as_ref()
                    .unwrap_or(&service.actor.service)
                    .clone(),
                script: (endpoint.steps.as_ref())
                    .map_or(Ok(own_script), |steps| add_script(name, steps, &at))?,
                errors: endpoint.errors.unwrap_or(service.errors),
            });
        }
        self.plan.services.push(ServicePlan {
            origin,
            calls: first_call..self.plan.calls.len(),
            blocking: service.blocking.unwrap_or(true),
            dedupe: service.actor.dedupe == Some(true),
            redeliveries: service.redeliveries(),
            endpoints,
        });
        Ok(())
    }

    fn add_crowd(&mut self, crowd: &ClientsConfig, origin: Origin) -> Result<(), Problem> {
        let at = origin.path();
        let first_call = self.plan.calls.len();
        let defaults = &crowd.load.crowd.calls;
        defaults.check(&at)?;
        let mut resolver = StepResolver {
            services: self.services,
            targets: &self.targets,
            calls: &mut self.plan.calls,
            route: crowd.load.route,
            defaults,
        };
        let steps = match (&crowd.call, crowd.steps.as_deref()) {
            (Some(_), None) => {
                let only = StepConfig {
                    call: crowd.call.clone(),
                    ..StepConfig::default()
                };
                vec![resolver.step(&only, &at)?]
            }
            (None, Some(steps @ [_, ..])) => resolver.steps(steps, &at.key("steps"))?,
            (Some(_), Some(_)) => {
                let why = "a crowd has `call` or `steps`, not both";
                return Err(Problem::new(at.key("call"), why).help("make the call a step"));
            }
            (None, _) => {
                return Err(Problem::new(at, "this crowd has nothing to do")
                    .help("name a service, as in `call = \"api\"`, or give it `steps`"));
            }
        };
        let name = origin.name.clone();
        let calls = first_call..self.plan.calls.len();
        self.plan.crowds.push(Script {
            origin,
            name,
            steps,
            calls,
        });
        Ok(())
    }
}
