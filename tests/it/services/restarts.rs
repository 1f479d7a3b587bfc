//! The fault `restart`: a rolling deploy.

use super::{MS, expect, fault, json, scenario};

#[test]
fn nothing_fails_under_any_route() {
    for route in [
        "random",
        "home",
        "round-robin",
        "least-loaded",
        "two-choices",
    ] {
        let api = (
            "api",
            "replicas = 3, service = 'exp(10ms)', blocking = false, steps = [{ wait = '20ms' }]",
        );
        let text = scenario(
            &[api],
            &format!("rate = '90/s', call = 'api', route = '{route}'"),
        );
        let report = expect(
            &format!(
                "duration = '1m'\nnetwork.delay = '5ms'\n{text}{}",
                fault("restart", "api", 5000, 15_000)
            ),
            &[("clients.main.failed", 0.0)],
        );
        let lasts = json(&report)["faults"][0]["for"].as_f64().unwrap();
        assert!((30.0..31.0).contains(&lasts), "{lasts}");
    }
}

#[test]
fn each_replica_in_turn_is_away() {
    let text = scenario(
        &[("api", "replicas = 2")],
        "rate = '100/s', arrivals = 'even', call = 'api', route = 'round-robin'",
    );
    let watched = "[thresholds]\nwindows.first.services.api.0.requests = '== 0'\nwindows.second.services.api.0.requests = '== 100'\n";
    let top = "duration = '4s'\nwindows = { first = '1s..2s', second = '2s..3s' }\n";
    expect(
        &format!(
            "{top}{text}{}{watched}",
            fault("restart", "api", 1000, 2000)
        ),
        &[("clients.main.ok", 400.0)],
    );
}

#[test]
fn a_replica_drains_for_thirty_seconds_at_most() {
    for (service, failed, lasts) in [
        ("20s", 0.0, 20.0 + 20.0 * MS),
        ("1m", 1.0, 30.0 + 20.0 * MS),
    ] {
        let text = scenario(
            &[("api", &format!("service = '{service}'"))],
            "call = 'api'",
        ) + &fault("restart", "api", 10, 30);
        let report = expect(&text, &[("clients.main.failed", failed)]);
        assert!((json(&report)["faults"][0]["for"].as_f64().unwrap() - lasts).abs() < 1e-9);
    }
}

#[test]
fn a_lone_replica_leaves_a_gap() {
    let text = scenario(
        &[("api", "")],
        "count = 100, rate = '100/s', arrivals = 'even', call = 'api'",
    );
    expect(
        &(text + &fault("restart", "api", 205, 505)),
        &[("clients.main.failed", 30.0)],
    );
}
