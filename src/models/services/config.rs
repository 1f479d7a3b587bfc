//! `[[services]]` and `[[clients]]` in a scenario file.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::engine::{ActorConfig, CallConfig, HealthCheckKey, LoadConfig, MAX_SHARDS, Route};
use crate::value::{Chance, Delay, schema};

pub(super) const MAX_FANOUT: u64 = 100_000;

/// A service. Its keys of callers are the defaults of its calls.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ServiceConfig {
    /// What calls name it by: any text without a dot.
    #[schemars(transform = schema::name)]
    pub name: String,
    /// How many there are of it, each with its own mailbox and workers; 1 by default.
    #[schemars(range(min = 1, max = MAX_SHARDS))]
    pub replicas: Option<u64>,
    /// Checks that keep callers from a replica that is down; on by default, or `false` for none.
    pub health_check: Option<HealthCheckKey>,
    /// What a request does after its `service` time.
    #[serde(default)]
    pub steps: Vec<StepConfig>,
    /// Whether a request keeps its worker during calls and waits, as in a thread pool; true by default.
    pub blocking: Option<bool>,
    /// The chance that it answers with an error, after its work.
    #[serde(default)]
    pub errors: Chance,
    /// Kinds of request that share its workers. They are called as "SERVICE.NAME".
    #[serde(default)]
    pub endpoints: Vec<EndpointConfig>,
    #[serde(default)]
    pub route: Route,
    #[serde(rename = "..actor")]
    #[schemars(flatten)]
    pub actor: ActorConfig,
    #[serde(rename = "..calls")]
    #[schemars(flatten)]
    pub calls: CallConfig,
}

/// One kind of request to a service. A key that is left out is as the service has it.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct EndpointConfig {
    /// Any text without a dot.
    #[schemars(transform = schema::name)]
    pub name: String,
    /// How long one request occupies a worker.
    pub service: Option<Delay>,
    /// What a request does after that.
    pub steps: Option<Vec<StepConfig>>,
    /// The chance that it answers with an error, after its work.
    pub errors: Option<Chance>,
}

/// A crowd that calls services. Its keys of callers are the defaults of its calls.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ClientsConfig {
    /// The service or endpoint that a visit calls, instead of `steps`.
    pub call: Option<String>,
    /// What a member does in one visit.
    #[schemars(length(min = 1))]
    pub steps: Option<Vec<StepConfig>>,
    #[serde(rename = "..load")]
    #[schemars(flatten)]
    pub load: LoadConfig,
}

/// One step, with one of `call`, `all`, `work` and `wait`.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub(super) struct StepConfig {
    /// Calls a service, or an endpoint as "SERVICE.NAME", and waits for the answer.
    pub call: Option<String>,
    /// Takes these steps at once.
    #[schemars(length(min = 1))]
    pub all: Option<Vec<StepConfig>>,
    /// More service time.
    pub work: Option<Delay>,
    /// A delay that is not work.
    pub wait: Option<Delay>,
    /// Makes the call to this many replicas at once, different ones as far as there are.
    #[schemars(range(min = 1, max = MAX_FANOUT))]
    pub fanout: Option<u64>,
    /// How many of `fanout` or `all` must succeed; all of them by default.
    #[schemars(range(min = 1))]
    pub need: Option<u64>,
    /// The step is taken only this often.
    pub chance: Option<Chance>,
    /// Whether its failure is ignored.
    pub optional: bool,
    /// Which replica gets the call.
    pub route: Option<Route>,
    #[serde(rename = "..calls")]
    #[schemars(flatten)]
    pub calls: CallConfig,
}
