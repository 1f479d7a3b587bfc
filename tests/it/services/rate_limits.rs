//! `rate_limit`: a token bucket in each replica.

use super::{bottleneck, expect, expect_near, scenario, spaced};

#[test]
fn a_bucket_of_one_rejects_half_of_poisson_arrivals_at_its_rate() {
    let text = scenario(
        &[("api", "rate_limit = { rate = '100/s', burst = 1 }")],
        "rate = '100/s', call = 'api'",
    );
    let report = expect_near(
        &format!("duration = '10m'\n{text}"),
        0.02,
        &[("clients.main.failed_share", 0.5)],
    );
    assert_eq!(bottleneck(&report), ["services.api", "rate-limit"]);
}

#[test]
fn even_arrivals_at_the_rate_all_pass() {
    let text = scenario(
        &[("api", "rate_limit = { rate = '30/s', burst = 1 }")],
        "count = 900, rate = '30/s', arrivals = 'even', call = 'api'",
    );
    expect(&text, &[("clients.main.failed", 0.0)]);
}

#[test]
fn each_replica_begins_with_a_seconds_worth() {
    let api = [("api", "replicas = 2, rate_limit = '10/s'")];
    expect(
        &scenario(&api, "count = 50, call = 'api', route = 'round-robin'"),
        &[
            ("services.api.rate_limited", 30.0),
            ("services.api.rejected", 30.0),
        ],
    );
    // The last arrival comes after 1.99 s, which has earned its replica 19 more.
    expect(
        &scenario(
            &api,
            &format!("{}, call = 'api', route = 'round-robin'", spaced(200, 10)),
        ),
        &[("clients.main.ok", 58.0)],
    );
}

#[test]
fn the_firm_can_have_one_too() {
    expect(
        "firm.rate_limit = '5/s'\nbuyers = [{ count = 8, steps = ['buy'] }]",
        &[("firm.sold", 5.0), ("firm.rate_limited", 3.0)],
    );
}

#[test]
fn a_load_that_lives_off_the_first_tokens_does_not_hold() {
    let text = "duration = '10s'
        services = [{ name = 'api', rate_limit = { rate = '100/s', burst = 1000 } }]
        clients = [{ rate = '10/s', arrivals = 'even', call = 'api' }]";
    let flags = "--seeds 0..2 --vary clients.main.rate=10/s..1000/s --json -";
    let search = crate::support::piped("capacity", text, flags)
        .exits(0)
        .json();
    assert_eq!(
        search["results"][0]["holds"].as_f64().unwrap().round(),
        100.0
    );
}
