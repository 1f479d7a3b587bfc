//! Which zone each replica is in.

use std::collections::BTreeSet;

use super::{ActorSpec, Network, Topology, check_name, zone_of};
use crate::value::decode::choices;
use crate::value::{KeyPath, Problem};

const MAX_ZONES: usize = 1_000;

impl ActorSpec {
    /// The place of a replica's zone among the topology's, if it is in any.
    pub fn zone_of(&self, replica: u16) -> Option<usize> {
        let place = usize::from(replica).checked_rem(self.zones.len())?;
        Some(self.zones[place].into())
    }
}

impl Topology {
    /// Gives each group the zones that it names, or else those `of_run`. Without those, any name will do.
    pub(super) fn deal_zones(&mut self, of_run: &[String]) -> Result<(), Problem> {
        check_zones(&KeyPath::root().key("zones"), of_run)?;
        self.zones = of_run.to_vec();
        for actor in &mut self.actors {
            let at = actor.origin.path().key("zones");
            let Some(own) = &actor.config.zones else {
                actor.zones = (0..of_run.len() as u16).collect();
                continue;
            };
            if own.is_empty() {
                return Err(Problem::new(at, "`zones` needs at least one zone"));
            }
            check_zones(&at, own)?;
            for (index, name) in own.iter().enumerate() {
                let place = match self.zones.iter().position(|zone| zone == name) {
                    Some(place) => place,
                    None if !of_run.is_empty() => {
                        let known = Vec::from_iter(of_run.iter().map(String::as_str));
                        let why = format!("the run has no zone `{name}`");
                        return Err(
                            Problem::new(at.index(index), why).help(choices(name, &known, "zones"))
                        );
                    }
                    None if self.zones.len() == MAX_ZONES => return Err(too_many(at)),
                    None => {
                        self.zones.push(name.clone());
                        self.zones.len() - 1
                    }
                };
                actor.zones.push(place as u16);
            }
        }
        Ok(())
    }

    /// Tells of a delay between zones that no message can have.
    pub fn zone_warning(&self, network: &Network) -> Option<String> {
        let is_unused = !network.between_zones.is_zero() && self.zones.len() < 2;
        is_unused.then(|| "network: `between_zones` has no effect without two `zones`".to_owned())
    }

    /// The names that a fault's target stands for: those of a zone's replicas, or else its own.
    fn expand(&self, target: &str) -> Vec<String> {
        let Some(zone) = zone_of(target) else {
            return vec![target.to_owned()];
        };
        let place = self.zones.iter().position(|name| name == zone);
        let of_group = |actor: &ActorSpec| {
            let inside =
                (0..actor.replicas as u16).filter(|&replica| actor.zone_of(replica) == place);
            Vec::from_iter(inside.map(|replica| actor.replica_name(replica)))
        };
        self.actors.iter().flat_map(of_group).collect()
    }

    /// The names of the groups and replicas that a fault with these targets hits.
    pub fn hit_by(&self, targets: &[String]) -> Vec<String> {
        targets
            .iter()
            .flat_map(|target| self.expand(target))
            .collect()
    }
}

fn check_zones(at: &KeyPath, zones: &[String]) -> Result<(), Problem> {
    if zones.len() > MAX_ZONES {
        return Err(too_many(at.clone()));
    }
    let mut seen = BTreeSet::new();
    for (index, name) in zones.iter().enumerate() {
        check_name(at.index(index), name)?;
        if !seen.insert(name) {
            return Err(Problem::new(
                at.index(index),
                format!("the zone `{name}` is named twice"),
            ));
        }
    }
    Ok(())
}

fn too_many(at: KeyPath) -> Problem {
    Problem::new(at, "a scenario has at most 1,000 zones")
}
