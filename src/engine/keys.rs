//! The keys that every actor and every crowd has in a scenario file.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::Deserialize;

use super::{CallConfig, RunConfig};
use crate::value::{Delay, KeyPath, Problem, Roll, Time, Workers, schema, within};

/// The most tasks that may be alive at once.
pub(crate) const MAX_TASKS: u64 = 20_000_000;
const MAX_MAILBOX: u64 = 100_000_000;
/// The most shards or replicas that an actor may have.
pub(crate) const MAX_SHARDS: u64 = 4_096;

/// What happens to a request that finds the mailbox full.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum WhenFull {
    /// It waits for room, first come first served.
    #[default]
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
}

/// The keys of every actor.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct ActorConfig {
    /// How many requests may wait, besides those being served.
    #[schemars(range(max = MAX_MAILBOX))]
    pub mailbox: u64,
    pub when_full: WhenFull,
    /// How long one request occupies a worker.
    pub service: Delay,
    /// How many requests are served at once, from one mailbox; or "unlimited".
    pub workers: Workers,
    pub queue: QueueOrder,
    /// A request that has waited this long is rejected.
    pub max_wait: Option<Time>,
    /// Whether a repeated request gets its first answer again, and has no second effect. It is on
    /// by default, but off for a service.
    pub dedupe: Option<bool>,
}

impl Default for ActorConfig {
    fn default() -> Self {
        Self {
            mailbox: 1024,
            when_full: WhenFull::Wait,
            service: Delay::default(),
            workers: Workers::ONE,
            queue: QueueOrder::Fifo,
            max_wait: None,
            dedupe: None,
        }
    }
}

impl ActorConfig {
    pub fn check(&self, at: &KeyPath) -> Result<(), Problem> {
        within(at.key("mailbox"), self.mailbox, 0..=MAX_MAILBOX)?;
        within(
            at.key("workers"),
            self.workers.limit().unwrap_or(1),
            1..=Workers::MAX,
        )
    }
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
        self.actor.check(at)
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
