//! Services and their clients, as a scenario has them.

use std::iter::zip;
use std::sync::{Arc, OnceLock};

use schemars::JsonSchema;
use serde::Deserialize;

use super::code::Code;
use super::config::{ClientsConfig, ServiceConfig};
use super::estimate::Estimate;
use super::graph;
use super::plan::{CallKind, Plan, Step};
use super::resolve::resolve;
use super::runtime::Services;
use crate::engine::{
    ActorSpec, CallPolicy, Calling, GroupKind, HealthCheck, RunConfig, Topology, VisitProfile,
    VisitorsSpec,
};
use crate::sim::builtin::{
    Description, Headline, Installation, Layout, ModelInfo, ModelKeys, ShrinkHints,
};
use crate::value::Problem;

const MOST_WARNINGS: usize = 3;

const INFO: ModelInfo = ModelInfo {
    layout: Layout {
        headlines: &[
            Headline::new("visits", "clients.*.started"),
            Headline::new("failed visits", "clients.*.failed"),
            Headline::new("wasted answers", "services.*.wasted"),
        ],
        ..Layout::NONE
    },
    shrink: ShrinkHints {
        counts: &["fanout", "parallel"],
        safeguards: &[
            "replicas",
            "blocking",
            "optional",
            "chance",
            "health_check",
            "every",
            "failures",
            "successes",
            "fallback",
            "on_miss",
            "cache",
            "autoscale",
            "redeliveries",
        ],
        quorums: &["need"],
        references: &[("call", "services"), ("send", "services")],
        lists: &["steps", "all", "one_of", "endpoints"],
        paces: &["wait"],
        delays: &["work"],
        ..ShrinkHints::NONE
    },
    ..ModelInfo::new("services", &[])
};

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct ServicesModel {
    /// The services of your own system.
    services: Vec<ServiceConfig>,
    /// The crowds that call them.
    clients: Vec<ClientsConfig>,
    #[serde(skip)]
    checked: OnceLock<CheckedServices>,
}

/// What checking the keys has worked out. All runs share it.
#[derive(Debug)]
struct CheckedServices {
    plan: Arc<Plan>,
    code: Arc<Code>,
    /// An estimate of each crowd's visit.
    visits: Vec<Estimate>,
}

impl ServicesModel {
    fn checked(&self) -> &CheckedServices {
        self.checked
            .get()
            .expect("a model is checked before anything else is asked of it")
    }

    /// For each service: whether any call of this kind goes to it.
    fn services_with(&self, kind: CallKind) -> Vec<bool> {
        let mut has_any = vec![false; self.services.len()];
        for call in self
            .checked()
            .plan
            .calls
            .iter()
            .filter(|call| call.kind == kind)
        {
            has_any[call.service] = true;
        }
        has_any
    }

    fn add_groups(&self, topology: &mut Topology) {
        let plan = &self.checked().plan;
        for ((config, service), gets_messages) in
            zip(&self.services, &plan.services).zip(self.services_with(CallKind::Message))
        {
            topology.add_group(ActorSpec {
                health_check: (config.health_check)
                    .map_or(Some(HealthCheck::default()), |key| key.0),
                endpoints: config
                    .endpoints
                    .iter()
                    .map(|endpoint| endpoint.name.clone())
                    .collect(),
                cache: config.cache,
                unknown_limit: config.unknown_limit,
                autoscale: config
                    .autoscale
                    .map(|autoscale| (autoscale, config.replicas_at_start() as u16)),
                redeliveries: gets_messages.then_some(service.redeliveries as u32),
                ..ActorSpec::new(
                    service.origin.clone(),
                    &config.actor,
                    GroupKind::Service,
                    config.most_replicas(),
                )
            });
            if gets_messages || config.cache.is_some() || config.autoscale.is_some() {
                topology.keep_to_one_thread(
                    "a broker, a cache or an autoscaler serves all replicas of its service",
                );
            }
        }
        if graph::has_circle_of_services(plan) {
            topology.may_deadlock = true;
            topology.keep_to_one_thread("services that call each other are watched for a deadlock");
        }
    }

    /// Gives each of the plan's calls a site, in their order.
    fn add_sites(&self, topology: &mut Topology, first_service: usize) {
        let plan = &self.checked().plan;
        let of_services = plan.services.iter().map(|service| {
            (
                Calling::Service(service.origin.name.clone()),
                &service.calls,
            )
        });
        let of_crowds = plan
            .crowds
            .iter()
            .map(|crowd| (Calling::Crowd(crowd.origin.name.clone()), &crowd.calls));
        for (caller, calls) in of_services.chain(of_crowds) {
            for call in &plan.calls[calls.clone()] {
                let policy = CallPolicy {
                    sends_messages: call.kind == CallKind::Message,
                    ..CallPolicy::new(caller.clone(), call.route, &call.config)
                };
                topology.add_site(
                    &policy,
                    first_service + call.service,
                    call.endpoint.checked_sub(1),
                );
            }
        }
    }
}

impl ModelKeys for ServicesModel {
    fn info(&self) -> &'static ModelInfo {
        &INFO
    }

    fn check(&self, run: &RunConfig) -> Result<(), Problem> {
        let plan = resolve(&self.services, &self.clients)?;
        let visits = graph::check(&plan, run)?;
        self.checked.get_or_init(|| CheckedServices {
            code: Arc::new(Code::new(&plan, &self.clients)),
            plan: Arc::new(plan),
            visits,
        });
        Ok(())
    }

    fn warnings(&self) -> Vec<String> {
        let [gets_lookups, gets_messages] =
            [CallKind::Lookup, CallKind::Message].map(|kind| self.services_with(kind));
        let services = zip(&self.services, &self.checked().plan.services).enumerate();
        let warnings = services.filter_map(|(index, (service, plan))| {
            let (key, why) = match service.calls.first_key() {
                Some(key) if plan.calls.is_empty() => {
                    (key, "it makes no calls; for calls to it, put it on those")
                }
                _ if service.cache.is_some() && !gets_lookups[index] => {
                    ("cache", "no call to it has `on_miss`")
                }
                _ if service.redeliveries.is_some() && !gets_messages[index] => {
                    ("redeliveries", "no step sends it a message")
                }
                _ => return None,
            };
            Some(format!(
                "{}: `{key}` has no effect, as {why}",
                plan.origin.name
            ))
        });
        warnings.take(MOST_WARNINGS).collect()
    }

    fn describe(&self, description: &mut Description) {
        let (CheckedServices { plan, visits, .. }, topology) =
            (self.checked(), &mut description.topology);
        let first_service = topology.actors.len();
        self.add_groups(topology);
        self.add_sites(topology, first_service);
        for ((config, script), visit) in zip(&self.clients, &plan.crowds).zip(visits) {
            let thinks =
                !config.load.crowd.think.is_zero() && script.steps.iter().any(Step::makes_calls);
            topology.visitors.push(VisitorsSpec {
                origin: script.origin.clone(),
                load: config.load.clone(),
                visit: VisitProfile {
                    requests: visit.calls.round() as u64,
                    waits: visit.may_take_time || thinks,
                },
                actor: None,
            });
        }
    }

    fn install(&self, installation: &mut Installation) {
        let CheckedServices { plan, code, .. } = self.checked();
        Services::install(&installation.engine, plan, code, installation.first_site);
    }
}
