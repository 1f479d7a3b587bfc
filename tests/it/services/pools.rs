//! `pool`: a limit on a caller's attempts under way to one service.

use super::{MS, bottleneck, expect, expect_near, fault, json, scenario};

const DB: (&str, &str) = ("db", "workers = 'unlimited', service = '10ms'");

#[test]
fn a_pool_of_ten_is_a_queue_with_ten_servers() {
    let text = scenario(
        &[("db", "workers = 'unlimited', service = 'exp(10ms)'")],
        "rate = '800/s', call = 'db', pool = 10",
    );
    let report = expect_near(
        &format!("duration = '10m'\n{text}"),
        0.02,
        &[("clients.main.latency.mean", 12.046 * MS)],
    );
    let wait = report
        .metric("clients.main.calls.db.pool_wait.mean")
        .unwrap();
    assert!((wait / (2.046 * MS) - 1.0).abs() < 0.08, "{wait}");
}

#[test]
fn attempts_get_connections_in_turn() {
    expect(
        &scenario(&[DB], "count = 6, call = 'db', pool = 2"),
        &[
            ("clients.main.latency.max", 30.0 * MS),
            ("clients.main.calls.db.pool_wait.mean", 10.0 * MS),
            ("services.db.time.max", 10.0 * MS),
        ],
    );
}

#[test]
fn each_replica_has_its_own_pool_which_its_steps_share() {
    let api = "replicas = 2, workers = 'unlimited', pool = 1, steps = [{ all = [{ call = 'db' }, { call = 'db' }] }]";
    let text = scenario(
        &[("api", api), DB],
        "count = 4, call = 'api', route = 'round-robin'",
    );
    expect(
        &text,
        &[
            ("clients.main.latency.min", 20.0 * MS),
            ("clients.main.latency.max", 40.0 * MS),
        ],
    );
}

#[test]
fn a_wait_for_a_connection_counts_toward_the_timeout() {
    expect(
        &scenario(&[DB], "count = 4, call = 'db', pool = 1, timeout = '25ms'"),
        &[
            ("clients.main.ok", 2.0),
            ("clients.main.calls.db.timeouts", 2.0),
            ("clients.main.calls.db.pool_timeouts", 1.0),
            ("services.db.requests", 3.0),
        ],
    );
}

#[test]
fn max_wait_rejects_an_attempt_which_may_be_retried() {
    let crowd = "count = 2, call = 'db', pool = { size = 1, max_wait = '4ms' }, retries = 2";
    let retried = [
        ("clients.main.ok", 2.0),
        ("clients.main.retries", 2.0),
        ("clients.main.timeouts", 0.0),
        ("clients.main.latency.max", 20.0 * MS),
    ];
    expect(&scenario(&[DB], crowd), &retried);
    expect(
        &scenario(&[DB], &format!("{crowd}, retry_on = ['timeout']")),
        &[("clients.main.failed", 1.0)],
    );
}

#[test]
fn canceled_calls_and_a_crash_give_their_connections_back() {
    let quorum = "repeat = 3, pool = 1, steps = [{ all = [{ call = 'db' }, { call = 'db' }, { wait = '1ms' }], need = 1 }]";
    expect(
        &scenario(&[DB], quorum),
        &[
            ("services.db.requests", 3.0),
            ("clients.main.visit_time.max", MS),
        ],
    );

    let api = (
        "api",
        "workers = 'unlimited', pool = 1, steps = [{ call = 'db' }]",
    );
    let text = scenario(
        &[api, DB],
        "count = 3, call = 'api', retries = 1, backoff = '5ms'",
    ) + &fault("crash", "api", 2, 3);
    expect(
        &text,
        &[
            ("services.db.requests", 4.0),
            ("clients.main.latency.max", 37.0 * MS),
        ],
    );
}

#[test]
fn a_pool_that_is_too_small_is_the_bottleneck_and_warned_of() {
    let api = (
        "api",
        "workers = 'unlimited', steps = [{ call = 'db', pool = 2 }]",
    );
    let text = scenario(
        &[api, ("db", "workers = 20, service = '10ms'")],
        "rate = '300/s', call = 'api'",
    );
    let report = expect(&format!("duration = '3s'\n{text}"), &[]);
    assert_eq!(bottleneck(&report), ["services.db", "pool"]);
    assert_eq!(
        json(&report)["bottleneck"]["calls"],
        "services.api.calls.db"
    );
    assert_eq!(
        json(&report)["warnings"][0]["subject"],
        "services.api.calls.db.pool"
    );
}

#[test]
fn buyers_can_share_a_pool_too() {
    let text = "firm = { workers = 8, service = '1ms' }\nbuyers = [{ count = 6, pool = 2, steps = ['buy'] }]";
    expect(
        text,
        &[
            ("firm.buy.latency.max", 3.0 * MS),
            ("firm.buy.pool_wait.mean", MS),
        ],
    );
}
