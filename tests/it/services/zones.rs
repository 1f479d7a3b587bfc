//! `zones`, faults with several targets, and `load`.

use serde_json::json;

use super::{MS, crowds, expect, json, scenario};

const ZONES: &str = "zones = ['a', 'b', 'c']\n";

fn hit(kind: &str, target: &str) -> String {
    format!("[[faults]]\nkind = '{kind}'\ntarget = {target}\nat = 0\nfor = '1h'\n")
}

#[test]
fn a_zone_has_every_third_replica_of_each_service_that_is_in_it() {
    let services = [
        ("api", "replicas = 5"),
        ("db", "replicas = 2, zones = ['b']"),
        ("far", "zones = ['c']"),
    ];
    let text = scenario(&services, "count = 10, call = 'api', route = 'home'");
    let report = expect(
        &format!("{ZONES}{text}{}", hit("crash", "'zones.b'")),
        &[("clients.main.failed", 4.0)],
    );
    assert_eq!(
        json(&report)["faults"][0]["actors"],
        json!([
            "services.api.1",
            "services.api.4",
            "services.db.0",
            "services.db.1"
        ])
    );
    expect(
        &format!(
            "{ZONES}{text}{}",
            hit("crash", "['zones.b', 'services.api.0']")
        ),
        &[("clients.main.failed", 6.0)],
    );
}

#[test]
fn only_a_message_between_two_zones_takes_longer() {
    let services = [
        (
            "api",
            "zones = ['a'], steps = [{ call = 'near' }, { call = 'far' }]",
        ),
        ("near", "zones = ['a']"),
        ("far", "zones = ['b']"),
    ];
    let text = format!(
        "network = {{ delay = '1ms', between_zones = '10ms' }}\n{}",
        scenario(&services, "call = 'api'")
    );
    let expected = [
        ("services.api.calls.near.latency.max", 2.0 * MS),
        ("services.api.calls.far.latency.max", 22.0 * MS),
        ("clients.main.latency.max", 26.0 * MS),
    ];
    expect(&text, &expected);
}

#[test]
fn health_checks_route_around_a_zone_that_is_down_or_cut_off() {
    let text = scenario(
        &[("api", "replicas = 6")],
        "count = 60, start = '10s', call = 'api', timeout = '1s'",
    );
    for kind in ["crash", "partition"] {
        expect(
            &format!("{ZONES}{text}{}", hit(kind, "'zones.a'")),
            &[("clients.main.ok", 60.0)],
        );
    }
}

#[test]
fn a_partition_between_two_zones_leaves_the_others_alone() {
    let api = "zones = ['a'], timeout = '1ms', steps = [{ call = 'db', fanout = 3, need = 2 }]";
    let text = scenario(
        &[("api", api), ("db", "replicas = 3, health_check = false")],
        "call = 'api', timeout = '1s'",
    );
    let cut = hit("partition", "'zones.a'") + "peer = 'zones.b'";
    expect(
        &format!("{ZONES}{text}{cut}"),
        &[("clients.main.ok", 1.0), ("services.db.requests", 2.0)],
    );
}

#[test]
fn load_multiplies_rates_stages_and_fixed_counts() {
    let all = crowds(&[
        "name = 'rate', rate = '10/s', arrivals = 'even', call = 'api'",
        "name = 'stages', stages = [{ for = '2s', rate = '5/s' }], arrivals = 'even', call = 'api'",
        "name = 'count', count = 4, call = 'api'",
    ]);
    let expected = [
        ("clients.rate.started", 50.0),
        ("clients.stages.started", 25.0),
        ("clients.count.started", 10.0),
    ];
    expect(
        &format!(
            "load = 2.5\nduration = '2s'\n{}",
            scenario(&[("api", "")], &all)
        ),
        &expected,
    );
}

#[test]
fn a_fault_of_an_empty_zone_gets_a_warning() {
    let text = "zones = ['a', 'b']
        services = [{ name = 'api' }]
        clients = [{ call = 'api' }]
        faults = [{ kind = 'crash', target = 'zones.b', at = 0, for = '1s' }]";
    crate::support::run(text, &[]).says(&["warning: faults.0: `zones.b` has no replica to hit"]);
}
