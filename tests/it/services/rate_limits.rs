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
