//! The keys that every actor and every crowd has in a scenario file.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::Deserialize;

use super::policy::RateLimit;
use super::{CallConfig, MAX_SHARDS, RunConfig};
use crate::value::{
    Delay, KeyPath, Problem, Roll, Shorthand, Time, Workers, number_within, schema, within,
};

/// The most tasks that may be alive at once.
pub(crate) const MAX_TASKS: u64 = 20_000_000;
const MAX_MAILBOX: u64 = 100_000_000;
const MIN_CORES: f64 = 0.001;
const MAX_CORES: f64 = 100_000.0;
/// The largest weight or cost that is allowed.
pub(crate) const MAX_WEIGHT: f64 = 1e9;

/// What happens to a request that finds the mailbox full.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum WhenFull {
    /// It waits for room, first come first served. This is the default.
    Wait,
    /// It fails at once.
    Reject,
}

/// Which request in the mailbox is served next.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum QueueOrder {
    /// The oldest.
    #[default]
    Fifo,
    /// The newest.
    Lifo,
    /// The oldest of the highest `priority`. A full mailbox rejects the newest of the lowest.
    Priority,
}

/// The keys of every actor.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct ActorConfig {
    /// How many requests may wait, besides those being served.
    #[schemars(range(max = MAX_MAILBOX))]
    pub mailbox: u64,
    /// What a request does that finds the mailbox full. It waits by default, except in a priority queue.
    when_full: Option<WhenFull>,
    /// How long one request occupies a worker.
    pub service: Delay,
    /// How many requests are served at once, from one mailbox; or "unlimited". It is 1 by default, but
    /// unlimited with `cores`.
    workers: Option<Workers>,
    /// The processors of one replica. Its working requests share them equally, and each uses one at most.
    #[schemars(range(min = MIN_CORES, max = MAX_CORES))]
    pub cores: Option<f64>,
    pub queue: QueueOrder,
    /// A request that has waited this long is rejected.
    pub max_wait: Option<Time>,
    /// Whether a repeated request gets its first answer again, and has no second effect. It is on
    /// by default, but off for a service.
    pub dedupe: Option<bool>,
    /// A token bucket in each replica. A request without a token is rejected.
    pub rate_limit: Option<Shorthand<RateLimit>>,
    /// The share of each replica under the routes "random" and "round-robin".
    #[schemars(inner(range(min = 0, max = MAX_WEIGHT)))]
    pub weights: Option<Vec<f64>>,
    /// The zones that its replicas are dealt out over; all of the run's by default.
    #[schemars(length(min = 1))]
    pub zones: Option<Vec<String>>,
    /// What one replica costs in a search for the cheapest; 1 by default.
    #[schemars(range(min = 0, max = MAX_WEIGHT))]
    pub cost: f64,
}

impl Default for ActorConfig {
    fn default() -> Self {
        Self {
            mailbox: 1024,
            when_full: None,
            service: Delay::default(),
            workers: None,
            cores: None,
            queue: QueueOrder::Fifo,
            max_wait: None,
            dedupe: None,
            rate_limit: None,
            weights: None,
            zones: None,
            cost: 1.0,
        }
    }
}

impl ActorConfig {
    pub fn workers(&self) -> Workers {
        let by_default = self.cores.map_or(Workers::ONE, |_| Workers::Unlimited);
        self.workers.unwrap_or(by_default)
    }

    /// Whether a request that finds the mailbox full costs one its place, rather than waiting for room.
    pub fn rejects_when_full(&self) -> bool {
        self.when_full == Some(WhenFull::Reject) || self.queue == QueueOrder::Priority
    }

    fn check(&self, at: &KeyPath, replicas: u64) -> Result<(), Problem> {
        within(at.key("mailbox"), self.mailbox, 0..=MAX_MAILBOX)?;
        within(
            at.key("workers"),
            self.workers().limit().unwrap_or(1),
            1..=Workers::MAX,
        )?;
        number_within(
            at.key("cores"),
            self.cores.unwrap_or(1.0),
            MIN_CORES..=MAX_CORES,
        )?;
        number_within(at.key("cost"), self.cost, 0.0..=MAX_WEIGHT)?;
        if let Some(Shorthand(limit)) = self.rate_limit {
            limit.check(&at.key("rate_limit"))?;
        }
        if self.queue == QueueOrder::Priority && self.when_full == Some(WhenFull::Wait) {
            let why = "a priority queue that is full rejects the lowest request, so none can wait for room";
            return Err(
                Problem::new(at.key("when_full"), why).help("remove this key, and raise `mailbox`")
            );
        }
        (self.weights.as_ref()).map_or(Ok(()), |weights| {
            check_weights(&at.key("weights"), weights, replicas)
        })
    }
}

fn check_weights(at: &KeyPath, weights: &[f64], replicas: u64) -> Result<(), Problem> {
    if weights.len() as u64 != replicas {
        let why = format!(
            "`weights` has {} entries, but there must be {replicas}",
            weights.len()
        );
        return Err(Problem::new(at.clone(), why).help("give each replica or shard one weight"));
    }
    for (index, &weight) in weights.iter().enumerate() {
        number_within(at.index(index), weight, 0.0..=MAX_WEIGHT)?;
    }
    if weights.iter().all(|&weight| weight == 0.0) {
        return Err(Problem::new(
            at.clone(),
            "at least one weight must be above zero",
        ));
    }
    Ok(())
}

/// The keys of an actor that can be split into shards.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct ShardsConfig {
    /// How many tasks the actor is, each with its own state.
    #[serde(rename = "shards")]
    #[schemars(range(min = 1, max = MAX_SHARDS))]
    pub count: u64,
    #[serde(rename = "..actor")]
    #[schemars(flatten)]
    pub actor: ActorConfig,
}

impl Default for ShardsConfig {
    fn default() -> Self {
        Self {
            count: 1,
            actor: ActorConfig::default(),
        }
    }
}

impl ShardsConfig {
    pub fn check(&self, at: &KeyPath) -> Result<(), Problem> {
        within(at.key("shards"), self.count, 1..=MAX_SHARDS)?;
        self.actor.check(at, self.count)
    }
}

/// The keys of every crowd.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct CrowdConfig {
    /// Any text without a dot; "main" by default, and required when there are several of a kind.
    #[schemars(transform = schema::name)]
    pub name: Option<String>,
    /// The delay before each member begins; with a rate, before arrivals begin.
    pub start: Delay,
    /// The delay before each request.
    pub think: Delay,
    #[serde(rename = "..calls")]
    #[schemars(flatten)]
    pub calls: CallConfig,
}

impl CrowdConfig {
    /// Whether a request to this actor takes any virtual time.
    pub fn request_takes_time(&self, actor: &ActorConfig, run: &RunConfig) -> bool {
        let delays = [&self.think, &actor.service, &run.network.delay];
        delays.iter().any(|delay| !delay.is_zero())
    }

    /// `actor` is the group that the crowd talks to.
    pub fn check(&self, at: &KeyPath, actor: &str, run: &RunConfig) -> Result<(), Problem> {
        self.calls.check(at)?;
        if self.calls.gives_up() {
            return Ok(());
        }
        run.check_nothing_is_lost(at, "crowd", &[actor])
    }
}

/// Refuses a name that cannot stand inside a task's or a metric's name.
pub(crate) fn check_name(at: KeyPath, name: &str) -> Result<(), Problem> {
    if name.is_empty() {
        return Err(Problem::new(at, "a name cannot be empty"));
    }
    if name.contains('.') {
        return Err(Problem::new(at, "a name cannot hold a dot")
            .help("dots separate the parts of task and metric names; use `-` or `_`"));
    }
    Ok(())
}

/// Refuses too few or too many players, and names that do not tell them apart.
pub(crate) fn check_players(at: KeyPath, players: &Roll) -> Result<(), Problem> {
    within(at.clone(), players.count(), 1..=MAX_TASKS)?;
    let mut seen = BTreeSet::new();
    for (index, name) in players.names().iter().enumerate() {
        let at = at.index(index);
        check_name(at.clone(), name)?;
        if !seen.insert(name) {
            return Err(Problem::new(at, format!("two players are named {name:?}"))
                .help("logs and results go by name, so give each player its own"));
        }
    }
    Ok(())
}
