//! `[network]` and `[[faults]]` in a scenario file.

use schemars::JsonSchema;
use serde::Deserialize;

use super::targets::{Targets, zone_of};
use crate::value::{Chance, Delay, Offset, Time, is_in_group, schema, unquoted};

pub(in crate::engine) const MIN_CLOCK_FACTOR: f64 = 1e-6;
pub(in crate::engine) const MAX_FACTOR: f64 = 1e6;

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
    /// Its service times and syncs are multiplied by `factor`.
    Slow,
    /// Every message to and from it is lost.
    Partition,
    /// A rolling deploy: each replica in turn leaves the routing, drains, and is away for `for`.
    Restart,
    /// The replicas that are hit reach each other and the clients, but not the rest of their group.
    Split,
    /// Its links are worse by `delay` and `loss`.
    Network,
    /// Its clock jumps by `offset`, or runs `factor` times as fast.
    Clock,
}

/// Something that goes wrong with an actor for a while.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Fault")]
pub(crate) struct FaultConfig {
    pub kind: FaultKind,
    /// An actor, one of its replicas as in "NAME.0", a zone as in "zones.a", or a list of those.
    #[serde(default)]
    pub target: Targets,
    /// Each time, it hits only this many of the target's replicas, drawn anew.
    #[schemars(range(min = 1))]
    pub pick: Option<u64>,
    /// When it first begins, from the start of the run. With `every`, the default is one such delay.
    pub at: Option<Delay>,
    /// How long it lasts each time.
    #[serde(rename = "for")]
    pub lasts: Delay,
    /// The delay from one beginning to the next.
    #[schemars(transform = schema::not_zero)]
    pub every: Option<Delay>,
    /// With `every`: it no longer begins from this time on. The default is `duration`.
    pub until: Option<Time>,
    /// For "slow": what service times are multiplied by. For "clock": how many times as fast that runs.
    #[schemars(range(min = MIN_CLOCK_FACTOR, max = MAX_FACTOR))]
    pub factor: Option<f64>,
    /// For "clock": how far ahead that is, or with a minus sign how far behind.
    pub offset: Option<Offset>,
    /// For "network": how much longer a message travels.
    pub delay: Option<Delay>,
    /// For "network": the further chance that a message is lost.
    pub loss: Option<Chance>,
    /// For "partition": the one actor, group, zone or crowd that the target is cut off from.
    pub peer: Option<String>,
    /// For "partition": whether only what the target sends is lost.
    #[serde(default)]
    pub one_way: bool,
    /// For "crash": whether callers hear nothing, as when a machine loses power.
    #[serde(default)]
    pub silent: bool,
    /// For "crash": whether what the actor has persisted is lost too.
    #[serde(default)]
    pub wipe: bool,
}

impl FaultConfig {
    /// A fault with no target and no times.
    pub fn of_kind(kind: FaultKind) -> Self {
        Self {
            kind,
            target: Targets::List(Vec::new()),
            pick: None,
            at: None,
            lasts: Delay::default(),
            every: None,
            until: None,
            factor: None,
            offset: None,
            delay: None,
            loss: None,
            peer: None,
            one_way: false,
            silent: false,
            wipe: false,
        }
    }

    pub fn peer(&self) -> Option<String> {
        self.peer.as_deref().map(unquoted)
    }

    /// Whether it may hit an actor of the group with this name. One that hits a zone may hit any.
    pub fn may_hit(&self, group: &str) -> bool {
        self.target
            .names()
            .iter()
            .any(|target| may_name(target, group))
    }

    /// Whether it may make a replica of this group fail its health checks.
    pub fn may_fail_checks(&self, group: &str) -> bool {
        let is_peer = self.peer().is_some_and(|peer| may_name(&peer, group));
        self.kind.fails_checks() && (is_peer || self.may_hit(group))
    }

    /// What to call it, if it can leave a caller without any reply.
    pub fn as_cause_of_loss(&self) -> Option<&'static str> {
        match self.kind {
            FaultKind::Partition => Some("a partition"),
            FaultKind::Split => Some("a split"),
            FaultKind::Crash if self.silent => Some("a silent crash"),
            FaultKind::Network if self.loss.is_some_and(|loss| !loss.is_zero()) => {
                Some("the `loss` of a fault")
            }
            _ => None,
        }
    }
}

fn may_name(target: &str, group: &str) -> bool {
    zone_of(target).is_some() || is_in_group(target, group)
}

impl FaultKind {
    /// A replica that restarts is out of the routing anyway, so its checks do not matter.
    pub fn fails_checks(self) -> bool {
        matches!(self, Self::Crash | Self::Pause | Self::Partition)
    }
}

impl std::fmt::Display for FaultKind {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::Crash => "crash",
            Self::Pause => "pause",
            Self::Slow => "slow",
            Self::Partition => "partition",
            Self::Restart => "restart",
            Self::Split => "split",
            Self::Network => "network",
            Self::Clock => "clock",
        })
    }
}
