//! `[network]` and `[[faults]]` in a scenario file.

use schemars::JsonSchema;
use serde::Deserialize;

use super::Group;
use super::targets::{DEFAULT_ACTOR, Targets, zone_of};
use crate::value::decode::choices;
use crate::value::{Chance, Delay, KeyPath, Problem, is_in_group, schema, unquoted};

const MAX_FACTOR: f64 = 1e6;

/// The network between every client and every actor, each way.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub(crate) struct Network {
    /// How long a message travels.
    pub delay: Delay,
    /// How much longer it travels between replicas in different zones.
    pub between_zones: Delay,
    /// The chance that a message is lost.
    #[schemars(transform = schema::not_certain)]
    pub loss: Chance,
    /// The chance that a message arrives twice.
    pub duplicate: Chance,
}

impl Network {
    pub fn is_perfect(&self) -> bool {
        self.delay.is_zero()
            && self.between_zones.is_zero()
            && self.loss.is_zero()
            && self.duplicate.is_zero()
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
    /// A rolling deploy: each replica in turn leaves the routing, drains, and is away for `for`.
    Restart,
}

/// Something that goes wrong with an actor for a while.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Fault {
    pub kind: FaultKind,
    /// An actor, one of its replicas as in "NAME.0", a zone as in "zones.a", or a list of those.
    #[serde(default)]
    pub target: Targets,
    /// When it begins, from the start of the run; drawn once.
    pub at: Delay,
    /// How long it lasts; drawn once.
    #[serde(rename = "for")]
    pub lasts: Delay,
    /// For "slow": what service times are multiplied by.
    #[schemars(range(min = 1, max = MAX_FACTOR))]
    pub factor: Option<f64>,
    /// For "partition": the one actor, group, zone or crowd that the target is cut off from.
    peer: Option<String>,
    /// For "partition": whether only what the target sends is lost.
    #[serde(default)]
    pub one_way: bool,
}

impl Fault {
    pub fn peer(&self) -> Option<String> {
        self.peer.as_deref().map(unquoted)
    }

    pub(super) fn check(
        &self,
        at: &KeyPath,
        actors: &[Group],
        zones: &[&str],
    ) -> Result<(), Problem> {
        for (at, target) in self.target.placed(&at.key("target")) {
            check_target(at, target, actors, zones)?;
        }
        if self.target.names().is_empty() {
            return Err(Problem::new(
                at.key("target"),
                "a fault needs at least one target",
            ));
        }
        if let Some(peer) = self.peer().filter(|peer| zone_of(peer).is_some()) {
            check_target(at.key("peer"), &peer, actors, zones)?;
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
        let has = |name: &str| {
            zone_of(name).is_some() || callers.iter().any(|group| group.has_actor(name))
        };
        let key = match (&self.peer, self.one_way) {
            (None, false) => return Ok(()),
            (None, true) => "one_way",
            (Some(_), _) => "peer",
        };
        let refuse = |why: String| Problem::new(at.key(key), why);
        match &self.peer() {
            _ if self.kind != FaultKind::Partition => {
                Err(refuse(format!("only a partition has `{key}`")).at_key())
            }
            _ if let Some(target) = self.target.names().iter().find(|target| !has(target)) => {
                Err(refuse(format!(
                    "`{key}` is for actors that make calls, which `{target}` does not"
                ))
                .at_key())
            }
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

    /// Whether it may hit an actor of the group with this name. One that hits a zone may hit any.
    pub fn may_hit(&self, group: &str) -> bool {
        let mut targets = self.target.names().iter();
        targets.any(|target| zone_of(target).is_some() || is_in_group(target, group))
    }
}

fn check_target(
    at: KeyPath,
    target: &str,
    actors: &[Group],
    zones: &[&str],
) -> Result<(), Problem> {
    if let Some(zone) = zone_of(target) {
        let help = match zones {
            _ if zones.contains(&zone) => return Ok(()),
            [] => {
                "name the zones at the top of the file, as in `zones = [\"a\", \"b\"]`".to_owned()
            }
            _ => choices(zone, zones, "zones"),
        };
        return Err(Problem::new(at, format!("this scenario has no zone `{zone}`")).help(help));
    }
    if actors.iter().any(|group| group.has_actor(target)) {
        return Ok(());
    }
    let targets: Vec<_> = actors.iter().take(8).map(targets_of).collect();
    let mut help = format!("it has {}", targets.join(", "));
    if target == DEFAULT_ACTOR {
        help += "; name one as the fault's `target`";
    }
    Err(Problem::new(at, format!("this scenario has no actor `{target}`")).help(help))
}

impl std::fmt::Display for FaultKind {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::Crash => "crash",
            Self::Pause => "pause",
            Self::Slow => "slow",
            Self::Partition => "partition",
            Self::Restart => "restart",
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
