//! A fault as a nemesis describes it.

use std::time::Duration;

use super::address::Address;
use super::values::{Delay, nanos};
use crate::engine::{FaultConfig, FaultKind, Targets, Topology};
use crate::value::{self, Chance, KeyPath, Offset, YEAR};

/// A group by its place in the model, and one of its replicas or else all.
type Target = (usize, Option<usize>);

/// Something that goes wrong with some actors, for a [`Nemesis`](super::Nemesis) to begin. Each kind does what it
/// does in a scenario's `[[faults]]`.
///
/// A target is a [`Group`](super::Group), or the [`Address`] of one replica.
#[derive(Debug, Clone)]
#[must_use = "a fault does nothing until a nemesis begins it"]
pub struct Fault {
    config: FaultConfig,
    targets: Vec<Target>,
    peer: Option<Target>,
}

impl Fault {
    fn new<A>(kind: FaultKind, target: impl Into<Address<A>>) -> Self {
        Self {
            config: FaultConfig::of_kind(kind),
            targets: vec![target_of(target)],
            peer: None,
        }
    }

    fn with(mut self, change: impl FnOnce(&mut FaultConfig)) -> Self {
        change(&mut self.config);
        self
    }

    /// The actor loses all that it has not persisted, and fails every request.
    pub fn crash<A>(target: impl Into<Address<A>>) -> Self {
        Self::new(FaultKind::Crash, target)
    }

    /// The actor stops, while its mailbox fills.
    pub fn pause<A>(target: impl Into<Address<A>>) -> Self {
        Self::new(FaultKind::Pause, target)
    }

    /// The actor's service times and syncs take `factor` times as long.
    pub fn slow<A>(target: impl Into<Address<A>>, factor: f64) -> Self {
        Self::new(FaultKind::Slow, target).with(|config| config.factor = Some(factor))
    }

    /// Every message to and from the actor is lost.
    pub fn partition<A>(target: impl Into<Address<A>>) -> Self {
        Self::new(FaultKind::Partition, target)
    }

    /// The replicas that are hit reach each other and the clients, but not the rest of their group.
    pub fn split<A>(target: impl Into<Address<A>>) -> Self {
        Self::new(FaultKind::Split, target)
    }

    /// The actor's messages travel longer by `delay`, and are lost with the further probability `loss`.
    pub fn network<A>(target: impl Into<Address<A>>, delay: impl Into<Delay>, loss: f64) -> Self {
        Self::new(FaultKind::Network, target).with(|config| {
            config.delay = Some(delay.into().0);
            config.loss = Some(Chance::clamped(loss));
        })
    }

    /// The actor's clock runs `factor` times as fast.
    pub fn clock_drift<A>(target: impl Into<Address<A>>, factor: f64) -> Self {
        Self::new(FaultKind::Clock, target).with(|config| config.factor = Some(factor))
    }

    /// The actor's clock is this far ahead.
    pub fn clock_ahead<A>(target: impl Into<Address<A>>, offset: Duration) -> Self {
        Self::new(FaultKind::Clock, target)
            .with(|config| config.offset = Some(Offset(bounded(offset).cast_signed())))
    }

    /// The actor's clock is this far behind.
    pub fn clock_behind<A>(target: impl Into<Address<A>>, offset: Duration) -> Self {
        Self::new(FaultKind::Clock, target)
            .with(|config| config.offset = Some(Offset(-bounded(offset).cast_signed())))
    }

    /// Each replica in turn leaves the routing, drains, and is `away` for that long. It ends by itself.
    pub fn restart<A>(target: impl Into<Address<A>>, away: Duration) -> Self {
        Self::new(FaultKind::Restart, target)
            .with(|config| config.lasts = value::Delay::Fixed(bounded(away)))
    }

    /// Adds a further target.
    pub fn and<A>(mut self, target: impl Into<Address<A>>) -> Self {
        self.targets.push(target_of(target));
        self
    }

    /// For a crash: callers hear nothing, as when a machine loses power.
    pub fn silent(self) -> Self {
        self.with(|config| config.silent = true)
    }

    /// For a crash: what the actor has persisted is lost too.
    pub fn wipe(self) -> Self {
        self.with(|config| config.wipe = true)
    }

    /// For a partition: the target is cut off from this `peer` alone.
    pub fn peer<A>(mut self, peer: impl Into<Address<A>>) -> Self {
        self.peer = Some(target_of(peer));
        self
    }

    /// For a partition: only what the target sends is lost.
    pub fn one_way(self) -> Self {
        self.with(|config| config.one_way = true)
    }

    /// The fault as a scenario would have it, or why it cannot work.
    pub(super) fn into_config(mut self, topology: &Topology) -> Result<FaultConfig, String> {
        let name = |&(group, replica): &Target| {
            let group = &topology.actors[group];
            replica.map_or_else(
                || group.origin.name.clone(),
                |number| group.replica_name(number as u16),
            )
        };
        self.config.target = Targets::List(self.targets.iter().map(name).collect());
        self.config.peer = self.peer.as_ref().map(name);
        self.config
            .check_keys(&KeyPath::root())
            .map_err(|problem| problem.message)?;
        Ok(self.config)
    }
}

fn target_of<A>(target: impl Into<Address<A>>) -> Target {
    let address = target.into();
    (address.group.index, address.number())
}

fn bounded(time: Duration) -> u64 {
    nanos(time).min(YEAR)
}
