//! Services and their clients, as a scenario has them.

use std::iter::zip;
use std::sync::{Arc, OnceLock};

use schemars::JsonSchema;
use serde::Deserialize;

use super::code::Code;
use super::config::{ClientsConfig, ServiceConfig};
use super::graph::{self, Estimate};
use super::plan::{Plan, Step};
use super::resolve::resolve;
use super::runtime::Services;
use crate::engine::{
    ActorSpec, CallPolicy, Calling, GroupKind, HealthCheck, RunConfig, VisitProfile, VisitorsSpec,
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
        counts: &["fanout"],
        safeguards: &[
            "replicas",
            "blocking",
            "optional",
            "chance",
            "health_check",
            "every",
            "failures",
            "successes",
        ],
        quorums: &["need"],
        references: &[("call", "services")],
        lists: &["steps", "all", "endpoints"],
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
        let plans = &self.checked().plan.services;
        let leaves = zip(&self.services, plans).filter(|(_, plan)| plan.script.calls.is_empty());
        let warnings = leaves.filter_map(|(service, plan)| {
            let (name, key) = (&plan.script.origin.name, service.calls.first_key()?);
            Some(format!("{name}: `{key}` has no effect, as it makes no calls; for calls to it, put it on those"))
        });
        warnings.take(MOST_WARNINGS).collect()
    }

    fn describe(&self, description: &mut Description) {
        let (CheckedServices { plan, visits, .. }, topology) =
            (self.checked(), &mut description.topology);
        let first_service = topology.actors.len();
        for (config, service) in zip(&self.services, &plan.services) {
            let (origin, replicas) = (service.script.origin.clone(), config.replicas.unwrap_or(1));
            let health_check =
                (config.health_check).map_or(Some(HealthCheck::default()), |key| key.0);
            let spec = ActorSpec::new(origin, &config.actor, GroupKind::Service, replicas);
            topology.add_group(spec.with_health_check(health_check));
        }
        // Each of the plan's calls gets a site, in their order.
        let of_services = plan
            .services
            .iter()
            .map(|service| (Calling::Service as fn(_) -> _, &service.script));
        let of_crowds = plan
            .crowds
            .iter()
            .map(|script| (Calling::Crowd as fn(_) -> _, script));
        for (calling, script) in of_services.chain(of_crowds) {
            for call in &plan.calls[script.calls.clone()] {
                let policy = CallPolicy::new(
                    calling(script.origin.name.clone()),
                    call.route,
                    &call.config,
                );
                let endpoint = call.label.split_once('.').map(|(_, endpoint)| endpoint);
                topology.add_site(&policy, first_service + call.service, endpoint);
            }
        }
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
