//! Refuses faults that cannot work, and warns of those that can do nothing.

use super::fault::{FaultConfig, FaultKind, MAX_FACTOR, MIN_CLOCK_FACTOR};
use super::zone_of;
use super::{ActorSpec, Group, GroupKind, Topology};
use crate::value::decode::choices;
use crate::value::{KeyPath, Nanos, Problem, Time, is_in_group};

/// The most times that one fault may happen, on average.
const MOST_STRIKES: u64 = 100_000_000;
/// The most of those that may be in force at once, on average.
const MOST_OVERLAPS: u64 = 1_000;

impl FaultConfig {
    /// Refuses keys that do not go together. `at` is the fault's place in the file.
    pub fn check_keys(&self, at: &KeyPath) -> Result<(), Problem> {
        use FaultKind::{Clock, Crash, Network, Partition, Slow};

        let keys = [
            (
                "factor",
                self.factor.is_some(),
                &[Slow, Clock][..],
                "a slow fault or a clock fault",
            ),
            ("offset", self.offset.is_some(), &[Clock], "a clock fault"),
            ("delay", self.delay.is_some(), &[Network], "a network fault"),
            ("loss", self.loss.is_some(), &[Network], "a network fault"),
            ("peer", self.peer.is_some(), &[Partition], "a partition"),
            ("one_way", self.one_way, &[Partition], "a partition"),
            ("silent", self.silent, &[Crash], "a crash"),
            ("wipe", self.wipe, &[Crash], "a crash"),
        ];
        if let Some((key, .., owner)) = keys
            .iter()
            .find(|(_, is_given, kinds, _)| *is_given && !kinds.contains(&self.kind))
        {
            return Err(Problem::new(at.key(key), format!("only {owner} has `{key}`")).at_key());
        }
        let slower = "`factor = 10` makes a \"slow\" actor ten times slower";
        let faster =
            "`factor = 1.1` makes a clock run a tenth faster, and `offset = \"-2s\"` sets it back";
        let (key, why, help) = match (self.kind, self.factor) {
            (Slow, None) => ("factor", "a slow fault needs a `factor`", slower),
            (Slow, Some(factor)) if !(1.0..=MAX_FACTOR).contains(&factor) => {
                ("factor", "a factor must be from 1 to a million", slower)
            }
            (Clock, None) if self.offset.is_none() => (
                "kind",
                "a clock fault needs an `offset` or a `factor`",
                faster,
            ),
            (Clock, Some(factor)) if !(MIN_CLOCK_FACTOR..=MAX_FACTOR).contains(&factor) => (
                "factor",
                "a clock's factor must be from a millionth to a million",
                faster,
            ),
            (Network, _) if self.delay.is_none() && self.loss.is_none() => (
                "kind",
                "a network fault needs a `delay` or a `loss`",
                "add one, such as `loss = \"20%\"`",
            ),
            _ if self.target.names().is_empty() => (
                "target",
                "a fault needs at least one target",
                "name an actor, or one of its replicas",
            ),
            _ => return Ok(()),
        };
        Err(Problem::new(at.key(key), why).help(help))
    }

    /// Refuses times that cannot work in a run of this `duration`.
    fn check_times(&self, at: &KeyPath, duration: Option<Nanos>) -> Result<(), Problem> {
        let Some(every) = &self.every else {
            return match (&self.at, self.until) {
                (None, _) => Err(Problem::new(at.clone(), "this fault needs `at` or `every`")
                    .help("say when it begins, as in `at = \"5s\"`, or how often, as in `every = \"exp(2s)\"`")),
                (_, Some(_)) => Err(Problem::new(at.key("until"), "only a fault with `every` has `until`")
                    .help("`for` says how long it lasts")
                    .at_key()),
                _ => Ok(()),
            };
        };
        let (why, help) = match self.until.map(|time| time.0).or(duration) {
            None => (
                "a fault that repeats needs an end",
                "give it an `until`, or the scenario a `duration`",
            ),
            _ if every.mean() == 0 => (
                "a fault cannot repeat with no time between",
                "give a delay such as \"2s\"",
            ),
            Some(end) if end / every.mean() > MOST_STRIKES => (
                "this fault would happen more than 100 million times",
                "give a longer delay, or an earlier `until`",
            ),
            _ if self.lasts.mean() / every.mean() > MOST_OVERLAPS => (
                "this fault would overlap itself more than 1,000 times",
                "give a longer delay, or a shorter `for`",
            ),
            _ => return Ok(()),
        };
        Err(Problem::new(at.key("every"), why).help(help))
    }

    /// Refuses a `peer` or `one_way` that cannot work. `callers` are the groups of services and of
    /// the crowds that call them.
    fn check_sides(&self, at: &KeyPath, callers: &[Group]) -> Result<(), Problem> {
        let has = |name: &str| {
            zone_of(name).is_some() || callers.iter().any(|group| group.has_actor(name))
        };
        let key = match (&self.peer, self.one_way) {
            (None, false) => return Ok(()),
            (None, true) => "one_way",
            (Some(_), _) => "peer",
        };
        if let Some(target) = self.target.names().iter().find(|target| !has(target)) {
            let why = format!("`{key}` is for actors that make calls, which `{target}` does not");
            return Err(Problem::new(at.key(key), why).at_key());
        }
        match self.peer().filter(|peer| !has(peer)) {
            Some(peer) => Err(Problem::new(
                at.key(key),
                format!("`{peer}` is no actor or crowd that makes calls"),
            )
            .help(format!("this scenario has {}", ways_to_name(callers)))),
            None => Ok(()),
        }
    }
}

impl Topology {
    /// `callers` are the groups of services and of the crowds that call them.
    pub(super) fn check_faults<'a>(
        &self,
        faults: impl Iterator<Item = &'a FaultConfig>,
        callers: &[Group],
        duration: Option<Nanos>,
    ) -> Result<(), Problem> {
        let actors = Vec::from_iter(self.actors());
        let zones = Vec::from_iter(self.zones.iter().map(String::as_str));
        for (index, fault) in faults.enumerate() {
            let at = KeyPath::root().key("faults").index(index);
            for (at, target) in fault.target.placed(&at.key("target")) {
                check_target(at, target, &actors, &zones)?;
            }
            if let Some(peer) = fault.peer().filter(|peer| zone_of(peer).is_some()) {
                check_target(at.key("peer"), &peer, &actors, &zones)?;
            }
            fault.check_keys(&at)?;
            fault.check_times(&at, duration)?;
            fault.check_sides(&at, callers)?;
            self.check_reach(fault, &at)?;
        }
        Ok(())
    }

    /// Refuses a fault that its target's actors cannot have.
    fn check_reach(&self, fault: &FaultConfig, at: &KeyPath) -> Result<(), Problem> {
        let is_own = |group: &ActorSpec| group.kind == GroupKind::Actors;
        let makes_calls = |group: &ActorSpec| group.kind.is_service();
        let (key, can_have, why): (_, fn(&ActorSpec) -> bool, _) = match fault.kind {
            FaultKind::Clock => (
                "kind",
                is_own,
                "only actors that are written in Rust read a clock",
            ),
            FaultKind::Crash if fault.wipe => (
                "wipe",
                is_own,
                "only actors that are written in Rust have a disk to wipe",
            ),
            FaultKind::Split => (
                "kind",
                makes_calls,
                "a split parts replicas that call each other",
            ),
            _ if fault.pick.is_some() => ("pick", |_| true, ""),
            _ => return Ok(()),
        };
        let hit = self.replicas_hit(fault);
        if let Some((group, _)) = hit.iter().find(|(group, _)| !can_have(group)) {
            return Err(Problem::new(
                at.key(key),
                format!("{why}, and `{}` has none of those", group.origin.name),
            ));
        }
        let replicas = hit.iter().map(|(_, count)| count).sum();
        match fault.pick {
            Some(pick) if !(1..=replicas).contains(&pick) => Err(Problem::new(
                at.key("pick"),
                format!("`pick` must be from 1 to {replicas}, the replicas of its target"),
            )),
            _ => Ok(()),
        }
    }

    /// The groups that a fault's target reaches into, each with how many of its replicas.
    fn replicas_hit(&self, fault: &FaultConfig) -> Vec<(&ActorSpec, u64)> {
        let mut names = self.hit_by(fault.target.names());
        names.sort_unstable();
        names.dedup();
        let count = |group: &ActorSpec| match names.binary_search(&group.origin.name) {
            Ok(_) => group.replicas,
            Err(_) => names
                .iter()
                .filter(|name| is_in_group(name, &group.origin.name))
                .count() as u64,
        };
        let counts = self.actors.iter().map(|group| (group, count(group)));
        counts.filter(|&(_, count)| count > 0).collect()
    }

    /// Tells of each fault that is valid, but can do nothing.
    pub fn fault_warnings(&self, faults: &[FaultConfig], duration: Option<Nanos>) -> Vec<String> {
        let warning = |(index, fault): (usize, &FaultConfig)| {
            Some(format!(
                "faults.{index}: {}",
                self.why_harmless(fault, duration)?
            ))
        };
        faults.iter().enumerate().filter_map(warning).collect()
    }

    fn why_harmless(&self, fault: &FaultConfig, duration: Option<Nanos>) -> Option<String> {
        let mut targets = fault.target.names().iter();
        if let Some(zone) =
            targets.find(|&target| self.hit_by(std::slice::from_ref(target)).is_empty())
        {
            return Some(format!(
                "`{zone}` has no replica to hit, as replicas go to the first zones first"
            ));
        }
        if let Some(every) = &fault.every
            && let Some(end) = fault.until.or(duration.map(Time))
            && fault.at.as_ref().unwrap_or(every).least() >= end.0
        {
            return Some(format!("it never begins, as its repeats end at {end}"));
        }
        if fault.kind != FaultKind::Split {
            return None;
        }
        let hit = self.replicas_hit(fault);
        let calls_itself = |(group, _): &(&ActorSpec, u64)| {
            let name = &group.origin.name;
            self.calls
                .values()
                .any(|(from, to)| from == name && to == name)
        };
        let all = hit.iter().map(|(group, _)| group.replicas).sum::<u64>();
        if fault
            .pick
            .unwrap_or(hit.iter().map(|(_, count)| count).sum())
            == all
        {
            Some("this split parts nothing, as it hits every replica; add `pick`, or name some replicas".to_owned())
        } else if !hit.iter().any(calls_itself) {
            Some("this split parts nothing, as its replicas never call each other; a \"partition\" cuts off their callers".to_owned())
        } else {
            None
        }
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
    let help = match actors {
        [] => "it has none at all".to_owned(),
        _ => format!("it has {}", ways_to_name(actors)),
    };
    Err(Problem::new(at, format!("this scenario has no actor `{target}`")).help(help))
}

/// The ways to name the actors of the first few groups.
fn ways_to_name(groups: &[Group]) -> String {
    const MOST_GROUPS: usize = 8;
    let ways = groups
        .iter()
        .take(MOST_GROUPS)
        .map(|group| match (&group.name, group.members) {
            (name, _) if group.hosted => format!("`{name}`"),
            (name, u64::MAX) => format!("`{name}`"),
            (name, 1) => format!("`{name}`, `{name}.0`"),
            (name, shards) => format!("`{name}`, `{name}.0` to `{name}.{}`", shards - 1),
        });
    Vec::from_iter(ways).join(", ")
}
