//! `autoscale`: the rule of Kubernetes, with its delays.

use super::{expect, expect_near, scenario};

const AUTOSCALE: &str = "autoscale = { min = 2, max = 20, target = '60%', every = '15s', start_up = '60s', cool_down = '2m' }";

fn api(keys: &str, stages: &str) -> String {
    let api = format!("replicas = 4, service = '10ms', {AUTOSCALE}, {keys}");
    scenario(
        &[("api", &api)],
        &format!("call = 'api', route = 'round-robin', arrivals = 'even', stages = [{stages}]"),
    )
}

#[test]
fn four_replicas_at_ninety_percent_are_six_after_one_decision_and_one_start() {
    for keys in ["workers = 1", "cores = 1"] {
        let text = "windows = { before = '0s..75s', after = '75s..5m' }\n".to_owned()
            + &api(keys, "{ for = '5m', rate = '360/s' }");
        let busy_share = if keys == "cores = 1" {
            "windows.after.services.api.cpu"
        } else {
            "windows.after.services.api.utilization"
        };
        let expected = [
            ("windows.before.services.api.replicas.max", 4.0),
            ("windows.after.services.api.replicas.mean", 6.0),
            ("services.api.replicas.mean", 5.5),
            (busy_share, 0.6),
        ];
        expect_near(&text, 0.001, &expected);
    }
}

#[test]
fn nothing_changes_within_a_tenth_of_the_target() {
    expect(
        &api("", "{ for = '5m', rate = '260/s' }"),
        &[
            ("services.api.replicas.max", 4.0),
            ("services.api.replicas.mean", 4.0),
        ],
    );
}

#[test]
fn it_scales_down_after_the_cool_down_and_fails_nothing() {
    // The last wish for four comes at 60 s, and lapses two minutes later.
    let windows = "windows = { cooling = '0s..180s', after = '181s..5m' }\n";
    let text = windows.to_owned()
        + &api(
            "",
            "{ for = '1m', rate = '240/s' }, { for = '4m', rate = '50/s' }",
        );
    let expected = [
        ("windows.cooling.services.api.replicas.mean", 4.0),
        ("windows.after.services.api.replicas.max", 2.0),
        ("clients.main.failed", 0.0),
    ];
    expect(&text, &expected);
}

#[test]
fn new_replicas_take_messages() {
    let mail = "service = '1s', autoscale = { max = 2, every = '1s', start_up = '1s' }";
    let text = scenario(&[("mail", mail)], "count = 10, steps = [{ send = 'mail' }]");
    expect(
        &text,
        &[
            ("services.mail.lag.max", 6.0),
            ("services.mail.replicas.max", 2.0),
        ],
    );
}

/// One replica is enough for this load, and after the cool-down it must be one that runs.
#[test]
fn replicas_that_are_down_are_the_first_to_be_removed() {
    let text = "duration = '10m'
        windows.later = '6m..10m'
        services = [{ name = 'api', replicas = 3, service = '10ms', autoscale = { max = 10 } }]
        clients = [{ rate = '10/s', call = 'api', retries = 2 }]
        faults = [{ kind = 'crash', target = 'services.api.0', at = '10s', for = '1h' }]";
    let expected = [
        ("clients.main.failed", 0.0),
        ("windows.later.services.api.replicas.mean", 1.0),
    ];
    expect(text, &expected);
}

/// The load needs two replicas. The second would be in zone `b`, if that were not lost.
#[test]
fn a_new_replica_starts_in_a_zone_that_is_up() {
    let text = "duration = '3m'
        zones = ['a', 'b']
        windows.later = '2m..3m'
        services = [{ name = 'api', service = '10ms', health_check = false, autoscale = { max = 4 } }]
        clients = [{ rate = '90/s', arrivals = 'even', route = 'round-robin', call = 'api' }]
        faults = [{ kind = 'crash', target = 'zones.b', at = '0', for = '1h' }]";
    let expected = [
        ("clients.main.failed", 0.0),
        ("windows.later.services.api.replicas.mean", 2.0),
    ];
    expect(text, &expected);
}
