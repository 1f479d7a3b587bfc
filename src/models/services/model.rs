//! Services and their clients, as a scenario has them.

use std::iter::zip;
use std::rc::Rc;
use std::sync::{Arc, OnceLock};

use schemars::JsonSchema;
use serde::Deserialize;

use super::config::{ClientsConfig, ServiceConfig};
use super::graph::{self, Estimate};
use super::plan::{Plan, Step};
use super::resolve::resolve;
use super::service::Replica;
use super::steps::Interpreter;
use crate::sim::builtin::{
    BuiltIn, CallPolicy, Calling, Headline, HealthCheck, Layout, ModelInfo, RunConfig, ShrinkHints,
    Tables, VisitProfile, nanos, note,
};
use crate::sim::{Builder, Delay, Group, Model, Task};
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
    ..ModelInfo::new(ServicesModel::NAME, &[])
};

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct ServicesModel {
    /// The services of your own system.
    services: Vec<ServiceConfig>,
    /// The crowds that call them.
    clients: Vec<ClientsConfig>,
    /// With an estimate of each crowd's visit, once the keys have been checked.
    #[serde(skip)]
    plan: OnceLock<(Arc<Plan>, Vec<Estimate>)>,
}

impl BuiltIn for ServicesModel {
    const INFO: &ModelInfo = &INFO;

    fn check(&self, run: &RunConfig) -> Result<(), Problem> {
        let plan = resolve(&self.services, &self.clients)?;
        let visits = graph::check(&plan, run)?;
        self.plan.get_or_init(|| (Arc::new(plan), visits));
        Ok(())
    }

    fn warnings(&self) -> Vec<String> {
        let plans = self
            .plan
            .get()
            .into_iter()
            .flat_map(|(plan, _)| &plan.services);
        let leaves = zip(&self.services, plans).filter(|(_, plan)| plan.script.calls.is_empty());
        let warnings = leaves.filter_map(|(service, plan)| {
            let (name, key) = (&plan.script.origin.name, service.calls.first_key()?);
            Some(format!("{name}: `{key}` has no effect, as it makes no calls; for calls to it, put it on those"))
        });
        warnings.take(MOST_WARNINGS).collect()
    }
}

impl Model for ServicesModel {
    const NAME: &str = "services";

    fn build(&self, builder: &mut Builder) {
        let (plan, visits) = self
            .plan
            .get()
            .expect("a model is checked before it is built");
        let services = Vec::from_iter(zip(&self.services, &plan.services).map(|(config, plan)| {
            let health_check = config.health_check;
            builder.service(
                plan.script.origin.clone(),
                &config.actor,
                config.replicas.unwrap_or(1),
                health_check.map_or(Some(HealthCheck::default()), |key| key.0),
            )
        }));
        let interpreter = Rc::new(connect(builder, plan, &services));
        for (service, &group) in services.iter().enumerate() {
            let (stream, interpreter) = (builder.streams(group), Rc::clone(&interpreter));
            builder.actors(group, move |number, _| Replica {
                interpreter: Rc::clone(&interpreter),
                service,
                errors: stream(number, "errors"),
            });
            builder.distribute(group);
        }
        for (crowd, (config, visit)) in zip(&self.clients, visits).enumerate() {
            let (script, it) = (&plan.crowds[crowd], Rc::clone(&interpreter));
            let think = Some(config.load.crowd.think.clone())
                .filter(|think| !think.is_zero())
                .map(Delay);
            let thinks = think.is_some() && script.steps.iter().any(Step::makes_calls);
            let profile = VisitProfile {
                requests: visit.calls.round() as u64,
                waits: visit.may_take_time || thinks,
            };
            let visit = async move |caller: &Task| {
                let (began, steps) = (caller.now(), &it.plan.crowds[crowd].steps);
                let outcome = it.take_all(caller, steps, think.as_ref()).await;
                let verb = if outcome.is_ok() { "ends" } else { "fails" };
                note!(
                    info,
                    caller,
                    took = nanos(caller.now() - began),
                    "{verb} its visit"
                );
                outcome
            };
            builder.crowd(script.origin.clone(), (&config.load, profile), visit);
        }
    }
}

/// Makes a connection for each of the plan's calls, in their order.
fn connect(
    builder: &mut Builder,
    plan: &Arc<Plan>,
    services: &[Group<Replica>],
) -> Interpreter<Replica> {
    let of_services = (plan.services.iter())
        .map(|it| (Calling::Service(it.script.origin.name.clone()), &it.script));
    let of_crowds = plan
        .crowds
        .iter()
        .map(|it| (Calling::Crowd(it.origin.name.clone()), it));
    let mut targets = Vec::new();
    for (caller, script) in of_services.chain(of_crowds) {
        targets.extend(plan.calls[script.calls.clone()].iter().map(|call| {
            let endpoint = call.label.split_once('.').map(|(_, endpoint)| endpoint);
            let policy = CallPolicy::new(caller.clone(), call.route, &call.config);
            builder.connect(policy, services[call.service], endpoint)
        }));
    }
    Interpreter {
        plan: Arc::clone(plan),
        targets,
        is_observed: builder.setup().is_observed,
    }
}
