//! `[network]` and `[[faults]]` in a scenario file.

use schemars::JsonSchema;
use serde::Deserialize;

use super::Group;
use crate::value::{Chance, Delay, KeyPath, Problem, schema};

/// The actor that a fault hits unless it names another, and whose history a report repeats at its
/// top level.
pub(crate) const DEFAULT_ACTOR: &str = "firm";

const MAX_FACTOR: f64 = 1e6;

/// The network between every client and every actor, each way.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub(crate) struct Network {
    /// How long a message travels.
    pub delay: Delay,
    /// The chance that a message is lost.
    #[schemars(transform = schema::not_certain)]
    pub loss: Chance,
    /// The chance that a message arrives twice.
    pub duplicate: Chance,
}

impl Network {
    pub fn is_perfect(&self) -> bool {
        self.delay.is_zero() && self.loss.is_zero() && self.duplicate.is_zero()
    }
}

/// What a fault does to an actor.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum FaultKind {
    /// It loses its mailbox and what it has not made durable, and fails every request.
    Crash,
    /// It stops while its mailbox fills.
    Pause,
    /// Its service times are multiplied by `factor`.
    Slow,
    /// Every message to and from it is lost.
    Partition,
}

/// Something that goes wrong with an actor for a while.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Fault {
    pub kind: FaultKind,
    /// The name of an actor, or of one of its shards, as in "NAME.0".
    #[serde(default = "Fault::default_target")]
    pub target: String,
    /// When it begins, from the start of the run; drawn once.
    pub at: Delay,
    /// How long it lasts; drawn once.
    #[serde(rename = "for")]
    pub lasts: Delay,
    /// For "slow": what service times are multiplied by.
    #[schemars(range(min = 1, max = MAX_FACTOR))]
    pub factor: Option<f64>,
    /// For "partition": the one actor, group or crowd that the target is cut off from.
    pub peer: Option<String>,
    /// For "partition": whether only what the target sends is lost.
    #[serde(default)]
    pub one_way: bool,
}

impl Fault {
    fn default_target() -> String {
        DEFAULT_ACTOR.to_owned()
    }

    pub(super) fn check(&self, at: &KeyPath, actors: &[Group]) -> Result<(), Problem> {
        if !actors.iter().any(|group| group.has_actor(&self.target)) {
            let targets: Vec<_> = actors.iter().take(8).map(targets_of).collect();
            let message = format!("this scenario has no actor `{}`", self.target);
            let mut help = format!("it has {}", targets.join(", "));
            if self.target == DEFAULT_ACTOR {
                help += "; name one as the fault's `target`";
            }
            return Err(Problem::new(at.key("target"), message).help(help));
        }
        let refuse = |why| {
            Err(Problem::new(at.key("factor"), why)
                .help("`factor = 10` makes a \"slow\" actor ten times slower"))
        };
        match (self.kind, self.factor) {
            (FaultKind::Slow, None) => refuse("a slow fault needs a `factor`"),
            (FaultKind::Slow, Some(factor)) if !(1.0..=MAX_FACTOR).contains(&factor) => {
                refuse("a factor must be from 1 to a million")
            }
            (FaultKind::Slow, _) | (_, None) => Ok(()),
            (_, Some(_)) => refuse("only a slow fault has a `factor`"),
        }
    }

    /// Refuses a `peer` or `one_way` that cannot work. `callers` are the groups of services and of
    /// the crowds that call them.
    pub fn check_sides(&self, at: &KeyPath, callers: &[Group]) -> Result<(), Problem> {
        let has = |name: &str| callers.iter().any(|group| group.has_actor(name));
        let key = match (&self.peer, self.one_way) {
            (None, false) => return Ok(()),
            (None, true) => "one_way",
            (Some(_), _) => "peer",
        };
        let refuse = |why: String| Problem::new(at.key(key), why);
        match &self.peer {
            _ if self.kind != FaultKind::Partition => {
                Err(refuse(format!("only a partition has `{key}`")).at_key())
            }
            _ if !has(&self.target) => Err(refuse(format!(
                "`{key}` is for actors that make calls, which `{}` does not",
                self.target
            ))
            .at_key()),
            Some(peer) if !has(peer) => {
                let peers = Vec::from_iter(callers.iter().take(8).map(targets_of));
                Err(
                    refuse(format!("`{peer}` is no actor or crowd that makes calls"))
                        .help(format!("this scenario has {}", peers.join(", "))),
                )
            }
            _ => Ok(()),
        }
    }

    /// Whether it hits an actor of the group with this name.
    pub fn hits(&self, group: &str) -> bool {
        let rest = self.target.strip_prefix(group);
        rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
    }
}

impl std::fmt::Display for FaultKind {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::Crash => "crash",
            Self::Pause => "pause",
            Self::Slow => "slow",
            Self::Partition => "partition",
        })
    }
}

/// The ways to name a group's actors.
fn targets_of(group: &Group) -> String {
    match (&group.name, group.members) {
        (name, _) if group.hosted => format!("`{name}`"),
        (name, u64::MAX) => format!("`{name}`"),
        (name, 1) => format!("`{name}`, `{name}.0`"),
        (name, shards) => format!("`{name}`, `{name}.0` to `{name}.{}`", shards - 1),
    }
}
