//! The settings that all games share.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Fault, FaultKind, Group, Network};
use crate::value::{ClockKind, Delay, KeyPath, NEVER, Nanos, Problem, Repeat, Roll, Time, within};

/// The most tasks that may be alive at once.
pub(crate) const MAX_TASKS: u64 = 20_000_000;
pub(crate) const MAX_MAILBOX: u64 = 100_000_000;
pub(crate) const MAX_RETRIES: u64 = 1_000;

/// The settings of a whole run.
#[derive(Debug, Clone, Default)]
pub(crate) struct RunConfig {
    pub clock: ClockKind,
    pub duration: Option<Nanos>,
    pub network: Network,
    pub faults: Vec<Fault>,
}

impl RunConfig {
    /// No visit or game starts at or after this time.
    pub fn closing_time(&self) -> Nanos {
        self.duration.unwrap_or(NEVER)
    }

    /// Refuses a network or a fault that cannot work. `actors` are the roles that have actors.
    pub fn check(&self, root: &KeyPath, actors: &[Group]) -> Result<(), Problem> {
        if self.network.loss.is_certain() {
            return Err(Problem::new(
                root.key("network").key("loss"),
                "no message would ever arrive",
            )
            .help("give a chance below 100%, or use a \"partition\" fault"));
        }
        let mut faults = self.faults.iter().enumerate();
        faults.try_for_each(|(index, fault)| fault.check(&root.key("faults").index(index), actors))
    }

    /// Refuses a `"forever"` at `at` that would never end. `takes_time` tells whether anything
    /// makes one round last.
    pub fn check_repeat(
        &self,
        at: KeyPath,
        repeat: Repeat,
        takes_time: bool,
    ) -> Result<(), Problem> {
        match repeat {
            Repeat::Times(times) => within(at, times, 1..=i64::MAX as u64),
            Repeat::Forever if self.duration.is_none() => Err(Problem::new(
                at,
                "\"forever\" needs a duration to end the run",
            )
            .help("add one at the top of the file, such as `duration = \"30s\"`")),
            Repeat::Forever if self.clock == ClockKind::Virtual && !takes_time => {
                Err(Problem::new(
                    at,
                    "virtual time cannot advance: nothing in this loop takes time",
                )
                .help("give the crowd a `think` or its actor a `service`, such as \"1ms\""))
            }
            Repeat::Forever => Ok(()),
        }
    }

    /// Whether a request of this crowd to this actor takes any virtual time.
    pub fn request_takes_time(&self, crowd: &CrowdConfig, actor: &ActorConfig) -> bool {
        [crowd.think, actor.service, self.network.delay]
            .iter()
            .any(|delay| !delay.is_zero())
    }
}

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

/// The keys of every actor.
#[derive(Debug, Clone, Copy)]
pub(crate) struct ActorConfig {
    pub mailbox: u64,
    pub when_full: WhenFull,
    pub service: Delay,
    pub dedupe: bool,
}

impl Default for ActorConfig {
    fn default() -> Self {
        Self {
            mailbox: 1024,
            when_full: WhenFull::Wait,
            service: Delay::default(),
            dedupe: true,
        }
    }
}

impl ActorConfig {
    pub fn check(&self, at: &KeyPath) -> Result<(), Problem> {
        within(at.key("mailbox"), self.mailbox, 0..=MAX_MAILBOX)
    }
}

/// The keys of every crowd.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct CrowdConfig {
    pub start: Delay,
    pub think: Delay,
    pub timeout: Option<Time>,
    pub retries: u64,
    pub backoff: Delay,
}

impl CrowdConfig {
    /// `actor` is the role that the crowd talks to.
    pub fn check(&self, at: &KeyPath, actor: &str, run: &RunConfig) -> Result<(), Problem> {
        within(at.key("retries"), self.retries, 0..=MAX_RETRIES)?;
        let partitioned = |fault: &Fault| fault.kind == FaultKind::Partition && fault.hits(actor);
        let loser = match self.timeout {
            Some(Time(0)) => {
                return Err(Problem::new(
                    at.key("timeout"),
                    "a timeout of zero lets no request finish",
                )
                .help("give a time such as \"200ms\", or leave the key out for no timeout"));
            }
            None if !run.network.loss.is_zero() => "the network's `loss`",
            None if run.faults.iter().any(partitioned) => "a partition",
            _ => return Ok(()),
        };
        Err(Problem::new(
            at.clone(),
            format!("this crowd would wait forever for a message lost to {loser}"),
        )
        .help("give it a timeout, such as `timeout = \"200ms\"`"))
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
