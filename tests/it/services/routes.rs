//! Which replica gets a request. One that is down shows its share as failures.

use super::{MS, expect, fault, scenario, spaced};
use crate::support::simulate;

const FAILED: &str = "clients.main.failed";

const ROUTES: [&str; 5] = [
    "random",
    "home",
    "round-robin",
    "least-loaded",
    "two-choices",
];

/// Four replicas that take 10 ms and have no health checks, and their clients.
fn four(route: &str, crowd: &str) -> String {
    scenario(
        &[("db", "replicas = 4, service = '10ms', health_check = false")],
        &format!("call = 'db', route = '{route}', {crowd}"),
    )
}

#[test]
fn round_robin_gives_each_its_turn_and_a_retry_takes_none() {
    for replica in ["db.0", "db.3"] {
        let down = fault("crash", replica, 0, 9999);
        expect(
            &(four("round-robin", "repeat = 40") + &down),
            &[(FAILED, 10.0)],
        );
        expect(
            &(four("round-robin", "repeat = 40, retries = 1") + &down),
            &[(FAILED, 0.0), ("clients.main.retries", 10.0)],
        );
    }
}

#[test]
fn a_member_stays_at_home() {
    let text = four("home", "count = 6, repeat = 10");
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
fn draws_and_ties_are_even() {
    for route in ["random", "least-loaded", "two-choices"] {
        let text = four(route, "repeat = 2000") + &fault("crash", "db.0", 0, 99_999);
        let failed = expect(&text, &[]).metric(FAILED).unwrap();
        let tolerance = 4.0 * (2000.0 * 0.25 * 0.75_f64).sqrt();
        assert!((failed - 500.0).abs() < tolerance, "{route}: {failed}");
    }
}

/// A dead replica answers at once, so it always looks the least loaded.
#[test]
fn retries_get_past_a_dead_replica_that_draws_the_first_attempts() {
    let text = scenario(
        &[(
            "api",
            "replicas = 3, workers = 'unlimited', service = 'exp(50ms)'",
        )],
        "rate = '200/s', call = 'api', retries = 2, route = 'least-loaded'",
    );
    expect(
        &(text + "duration = '10s'\n" + &fault("crash", "api.0", 0, 20_000)),
        &[(FAILED, 0.0)],
    );
}

#[test]
fn retries_try_every_replica_before_any_of_them_again() {
    let three_down = ["db.0", "db.1", "db.3"].map(|replica| fault("crash", replica, 0, 99_999));
    for route in ROUTES {
        let text = four(route, "count = 8, repeat = 20, retries = 3") + &three_down.concat();
        expect(&text, &[(FAILED, 0.0)]);
    }
}

/// The only live replica is busy for a second with each attempt, so it gets one in every round.
#[test]
fn retries_go_round_again_once_all_replicas_are_tried() {
    for route in ROUTES {
        let text = scenario(
            &[("db", "replicas = 2, workers = 99, service = '1s'")],
            &format!("call = 'db', route = '{route}', timeout = '1ms', retries = 9"),
        );
        expect(
            &(text + &fault("crash", "db.0", 0, 999)),
            &[("clients.main.timeouts", 5.0)],
        );
    }
}

/// Three replicas hang, and the first attempt, its hedge and two retries cover all four.
#[test]
fn hedges_and_retries_avoid_each_others_replicas() {
    let three_hang = ["db.0", "db.2", "db.3"].map(|replica| fault("pause", replica, 0, 99_999));
    for route in ROUTES {
        let keys = "repeat = 40, think = '50ms', hedge = '11ms', timeout = '20ms', retries = 2";
        expect(
            &(four(route, keys) + &three_hang.concat()),
            &[(FAILED, 0.0)],
        );
    }
}

/// Of 120 calls at once, 30 are retried. Spread evenly, each live replica serves 40.
#[test]
fn round_robin_spreads_the_retries_too() {
    let text = four("round-robin", "count = 120, retries = 1") + &fault("crash", "db.1", 0, 999);
    expect(&text, &[("clients.main.latency.max", 400.0 * MS)]);
}

/// If all four crowds begin at one replica, the last request takes 360 ms. That is one seed in 64.
#[test]
fn round_robin_callers_begin_where_the_seed_draws() {
    let keys = "rate = '10/s', arrivals = 'even', count = 8, route = 'round-robin', call = 'db'";
    let crowds = ["a", "b", "c", "d"].map(|name| format!("{{ name = '{name}', {keys} }}"));
    let text = format!(
        "services = [{{ name = 'db', replicas = 4, service = '90ms' }}]\nclients = [{}]",
        crowds.join(", ")
    );
    // How many seeds have at most 1, 2, 3 and 4 crowds in step.
    let mut seeds = [0; 4];
    for seed in 0..256 {
        let report = simulate(&format!("seed = {seed}\n{text}"));
        let longest = report.metric("services.db.time.max").unwrap();
        seeds[(longest / (90.0 * MS)).round() as usize - 1] += 1;
    }
    // Of the 256 ways to begin, so many have those. Of the 36 with two pairs, 24 count as three,
    // since one pair comes to a replica just after the other, and takes 260 ms. Each count may be off
    // by four deviations.
    for (seen, ways) in seeds.into_iter().zip([24.0_f64, 156.0, 72.0, 4.0]) {
        let tolerance = 4.0 * (ways * (1.0 - ways / 256.0)).sqrt();
        assert!((f64::from(seen) - ways).abs() < tolerance, "{seeds:?}");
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
