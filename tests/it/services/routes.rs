//! Which replica gets a request. One that is down shows its share as failures.

use super::{MS, expect, fault, scenario, spaced};

const FAILED: &str = "clients.main.failed";

/// Four replicas that take 10 ms, and their clients.
fn four(route: &str, crowd: &str) -> String {
    scenario(
        &[("db", "replicas = 4, service = '10ms'")],
        &format!("call = 'db', route = '{route}', {crowd}"),
    )
}

#[test]
fn round_robin_gives_each_its_turn_and_a_retry_the_next() {
    for replica in ["db.0", "db.3"] {
        let down = fault("crash", replica, 0, 9999);
        expect(
            &(four("round-robin", "repeat = 40") + &down),
            &[(FAILED, 10.0)],
        );
        expect(
            &(four("round-robin", "repeat = 40, retries = 1") + &down),
            &[(FAILED, 0.0)],
        );
    }
}

#[test]
fn a_member_stays_at_home_even_for_a_retry() {
    let text = four("home", "count = 6, repeat = 10, retries = 3");
    expect(
        &(text.clone() + &fault("crash", "db.1", 0, 9999)),
        &[(FAILED, 20.0)],
    );
    expect(
        &(text + &fault("crash", "db.2", 0, 9999)),
        &[(FAILED, 10.0)],
    );
}

#[test]
fn a_replicas_home_is_its_number_modulo_those_of_the_target() {
    let text = scenario(
        &[
            (
                "api",
                "replicas = 5, route = 'home', steps = [{ call = 'db' }]",
            ),
            ("db", "replicas = 3"),
        ],
        "call = 'api', route = 'round-robin', repeat = 50",
    );
    for (replica, failed) in [("db.0", 20.0), ("db.1", 20.0), ("db.2", 10.0)] {
        expect(
            &(text.clone() + &fault("crash", replica, 0, 9999)),
            &[(FAILED, failed)],
        );
    }
}

#[test]
fn least_loaded_evens_out_a_burst_and_shuns_a_replica_that_hangs() {
    expect(
        &four("least-loaded", "count = 40"),
        &[("clients.main.latency.max", 100.0 * MS)],
    );
    let text = four("least-loaded", &spaced(100, 20)) + &fault("pause", "db.2", 0, 9999);
    expect(
        &(text + "[thresholds]\nclients.main.within.10ms = '> 0'"),
        &[("clients.main.within.10ms", 0.99)],
    );
}

#[test]
fn two_choices_are_never_the_same_one() {
    let text = scenario(
        &[("db", "replicas = 2, service = '10ms'")],
        "call = 'db', route = 'two-choices', count = 100",
    );
    expect(&text, &[("clients.main.latency.max", 500.0 * MS)]);
}

/// Failures are binomial, and may be off by four standard deviations.
#[test]
fn draws_and_ties_are_even_and_a_retry_draws_again() {
    for route in ["random", "least-loaded", "two-choices"] {
        for (retries, share) in [(0, 0.25_f64), (1, 0.0625)] {
            let text = four(route, &format!("repeat = 2000, retries = {retries}"));
            let report = expect(&(text + &fault("crash", "db.0", 0, 99_999)), &[]);
            let failed = report.metric(FAILED).unwrap();
            let tolerance = 4.0 * (2000.0 * share * (1.0 - share)).sqrt();
            assert!(
                (failed - 2000.0 * share).abs() < tolerance,
                "{route}: {failed}"
            );
        }
    }
}

#[test]
fn a_call_may_have_its_own_route() {
    let text = scenario(
        &[("db", "replicas = 4")],
        "route = 'home', repeat = 40, steps = [{ call = 'db', route = 'round-robin' }]",
    );
    expect(
        &(text + &fault("crash", "db.0", 0, 9999)),
        &[(FAILED, 10.0)],
    );
}
