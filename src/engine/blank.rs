//! The metrics that a topology has, with nothing counted. Thresholds are checked against them before a run.

use super::stats::{
    CacheMeter, CallMeter, CpuMeter, GroupMeter, MessageMeter, PartMeter, Presence, ReplicaCount,
    ReplicaScope, VisitStats, WorkMeter,
};
use super::{ActorSpec, Measurement, Stats, Topology};

impl Topology {
    /// Writes the metrics of all its groups, crowds and calls.
    pub fn write_blank(&self, measurement: &Measurement, stats: &mut Stats) {
        for group in &self.actors {
            write_group(group, measurement, stats);
        }
        for crowd in &self.visitors {
            let name = &crowd.origin.name;
            let calls_services = crowd.actor.is_none();
            let mut visits = VisitStats::windowed(name, measurement);
            VisitStats::write_to(
                &mut visits,
                name,
                crowd.load.arrives(),
                calls_services,
                stats,
            );
        }
        for scopes in self.sites.iter().flat_map(|site| &site.scopes) {
            CallMeter::new(scopes, measurement).write_to(scopes, measurement, stats);
        }
    }

    /// Writes the metrics of the replica with this name, if there is one.
    pub fn write_blank_replica(&self, name: &str, measurement: &Measurement, stats: &mut Stats) {
        let Some((group, _)) = self.find_replica(name) else {
            return;
        };
        let meter = blank_meter(group, measurement);
        write_work(group, &meter, name, measurement, stats);
        if group.kind.is_service() {
            PartMeter::of_replica(name.to_owned(), measurement).write_to(&meter, stats);
        }
    }
}

fn blank_meter(group: &ActorSpec, measurement: &Measurement) -> GroupMeter {
    GroupMeter::new(
        &group.origin.name,
        group.kind.is_service(),
        measurement,
        false,
        false,
    )
}

fn write_group(group: &ActorSpec, measurement: &Measurement, stats: &mut Stats) {
    let name = &group.origin.name;
    let mut meter = blank_meter(group, measurement);
    meter.write_to(measurement, stats);
    write_work(group, &meter, name, measurement, stats);
    for endpoint in &group.endpoints {
        PartMeter::of_endpoint(format!("{name}.{endpoint}"), measurement).write_to(&meter, stats);
    }
    if group.cache.is_some() {
        CacheMeter::new(measurement, false).write_to(&meter, stats);
    }
    if group.redeliveries.is_some() {
        MessageMeter::new(name, measurement, false).write_to(&meter, 0, stats);
    }
    if group.autoscale.is_some() {
        ReplicaCount::new(0, 0).write_to(&meter, measurement, stats);
    }
}

fn write_work(
    group: &ActorSpec,
    meter: &GroupMeter,
    name: &str,
    measurement: &Measurement,
    stats: &mut Stats,
) {
    let scope = ReplicaScope {
        group: meter,
        config: &group.config,
        name,
        presence: Presence::During(&[]),
        now: 0,
    };
    WorkMeter::new(measurement).write_to(&scope, stats);
    if let Some(cores) = group.config.cores {
        CpuMeter::new(cores, measurement).write_to(&scope, stats);
    }
}
