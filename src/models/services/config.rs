//! `[[services]]` and `[[clients]]` in a scenario file.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::engine::{
    ActorConfig, AutoscaleConfig, CacheConfig, CallConfig, HealthCheckKey, LoadConfig, MAX_SHARDS,
    MAX_WEIGHT, Route,
};
use crate::value::{Chance, CountRange, Delay};

pub(super) const MAX_FANOUT: u64 = 100_000;
pub(super) const MAX_REPEAT: u64 = 100_000;
pub(super) const MAX_REDELIVERIES: u64 = 1_000;
const DEFAULT_REDELIVERIES: u64 = 5;

/// A service. Its keys of callers are the defaults of its calls.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ServiceConfig {
    /// What calls name it by.
    #[schemars(length(min = 1))]
    pub name: String,
    /// How many there are of it, each with its own mailbox and workers; 1 by default. With `autoscale`, the number at the start.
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
    /// Makes it a cache, in which a step with `on_miss` can look.
    pub cache: Option<CacheConfig>,
    /// Adds and removes replicas to keep them at a busy share, as Kubernetes does.
    pub autoscale: Option<AutoscaleConfig>,
    /// How often a message is delivered again after an error or a crash; 5 by default.
    #[schemars(range(max = MAX_REDELIVERIES))]
    pub redeliveries: Option<u64>,
    /// Whether its unlimited workers only stand in for a limit that is not known, which `capacity` then says.
    #[serde(default)]
    pub unknown_limit: bool,
    #[serde(default)]
    pub route: Route,
    #[serde(rename = "..actor")]
    #[schemars(flatten)]
    pub actor: ActorConfig,
    #[serde(rename = "..calls")]
    #[schemars(flatten)]
    pub calls: CallConfig,
}

impl ServiceConfig {
    pub fn replicas_at_start(&self) -> u64 {
        self.replicas
            .or(self.autoscale.map(|autoscale| autoscale.min))
            .unwrap_or(1)
    }

    pub fn most_replicas(&self) -> u64 {
        self.autoscale
            .map_or(self.replicas_at_start(), |autoscale| autoscale.max)
    }

    pub fn redeliveries(&self) -> u64 {
        self.redeliveries.unwrap_or(DEFAULT_REDELIVERIES)
    }
}

/// One kind of request to a service. A key that is left out is as the service has it.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct EndpointConfig {
    /// What calls name it by, after its service's name and a dot.
    #[schemars(length(min = 1))]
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

/// One step, with one of `call`, `send`, `work`, `wait`, `steps`, `all` and `one_of`.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub(super) struct StepConfig {
    /// Calls a service, or an endpoint as "SERVICE.NAME", and waits for the answer.
    pub call: Option<String>,
    /// Hands a message for a service or an endpoint to a broker, and goes on.
    pub send: Option<String>,
    /// Takes these steps in turn, as one step.
    #[schemars(length(min = 1))]
    pub steps: Option<Vec<StepConfig>>,
    /// Takes exactly one of these steps, by their `weight`.
    #[schemars(length(min = 1))]
    pub one_of: Option<Vec<StepConfig>>,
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
    /// Within `one_of`: its share against the others; 1 by default.
    #[schemars(range(min = 0, max = MAX_WEIGHT))]
    pub weight: Option<f64>,
    /// Takes the step this many times. A range such as "3..23" is drawn each time, and includes both ends.
    pub repeat: Option<CountRange>,
    /// With `repeat`: this many at once, and the next as soon as one ends.
    #[schemars(range(min = 1, max = MAX_REPEAT))]
    pub parallel: Option<u64>,
    /// Steps to take if this one fails. If they succeed, so does it.
    pub fallback: Option<Vec<StepConfig>>,
    /// With a `call` to a cache: steps to take if it misses, or fails.
    pub on_miss: Option<Vec<StepConfig>>,
    /// Whether its failure is ignored.
    pub optional: bool,
    /// Which replica gets the call.
    pub route: Option<Route>,
    #[serde(rename = "..calls")]
    #[schemars(flatten)]
    pub calls: CallConfig,
}
