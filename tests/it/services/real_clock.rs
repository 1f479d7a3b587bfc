//! Services on the real clock. Only counts are asserted, which no load on the machine changes.

use super::{fault, scenario};
use crate::support::run;

#[track_caller]
fn expect_counts(text: &str, counts: &[(&str, u64)]) {
    for threads in ["1", "2", "3"] {
        let flags = ["-q", "--json", "-", "--clock", "real", "--threads", threads];
        let report = run(text, &flags).exits(0).json();
        for &(name, count) in counts {
            assert_eq!(
                report["metrics"][name], count,
                "{name} on {threads} threads"
            );
        }
    }
}

#[test]
fn every_call_of_a_graph_is_served_once() {
    let api = "replicas = 3, workers = 2, route = 'least-loaded', steps = [{ work = '10us' }, \
               { all = [{ call = 'db.read', fanout = 4 }, { call = 'cache' }] }]";
    let services = [
        ("api", api),
        (
            "cache",
            "blocking = false, steps = [{ call = 'db' }, { work = '10us' }]",
        ),
        (
            "db",
            "replicas = 5, mailbox = 1, queue = 'lifo', endpoints = [{ name = 'read' }]",
        ),
    ];
    for load in ["count = 10, repeat = 20", "count = 200, rate = '5000/s'"] {
        expect_counts(
            &scenario(
                &services,
                &format!("call = 'api', route = 'two-choices', {load}"),
            ),
            &[
                ("clients.main.ok", 200),
                ("services.api.calls.db.read.ok", 800),
                ("services.cache.requests", 200),
                ("services.db.requests", 1000),
                ("services.db.wasted", 0),
            ],
        );
    }
}

#[test]
fn retries_multiply() {
    expect_counts(
        &scenario(
            &[
                (
                    "api",
                    "replicas = 2, steps = [{ call = 'db', retries = 2, backoff = '100us' }]",
                ),
                ("db", "replicas = 3, errors = 1"),
            ],
            "count = 10, call = 'api', retries = 1",
        ),
        &[
            ("clients.main.failed", 10),
            ("services.api.errors", 20),
            ("services.db.errors", 60),
        ],
    );
}

#[test]
fn a_hedge_gets_past_a_replica_that_is_cut_off() {
    let text = scenario(
        &[
            (
                "api",
                "steps = [{ call = 'db', route = 'home', hedge = '1ms' }]",
            ),
            ("db", "replicas = 2"),
        ],
        "count = 6, repeat = 5, call = 'api', deadline = '1h'",
    );
    expect_counts(
        &(text + &fault("partition", "db.0", 0, 3_600_000)),
        &[
            ("clients.main.ok", 30),
            ("services.api.calls.db.hedges", 30),
            ("services.api.calls.db.attempts", 60),
            ("services.db.requests", 30),
        ],
    );
}

#[test]
fn a_quorum_does_without_a_replica_that_hangs() {
    let text = scenario(
        &[("db", "replicas = 3")],
        "count = 6, repeat = 5, steps = [{ call = 'db', fanout = 3, need = 2 }]",
    );
    expect_counts(
        &(text + &fault("pause", "db.1", 0, 3_600_000)),
        &[
            ("clients.main.ok", 30),
            ("clients.main.calls.db.sent", 90),
            ("clients.main.calls.db.ok", 60),
            ("clients.main.calls.db.canceled", 30),
        ],
    );
}

#[test]
fn a_replica_that_is_down_fails_its_share_of_each_fan_out() {
    let text = scenario(
        &[("db", "replicas = 3")],
        "count = 6, repeat = 5, steps = [{ call = 'db', fanout = 3, route = 'home' }]",
    );
    expect_counts(
        &(text + &fault("crash", "db.2", 0, 3_600_000)),
        &[
            ("clients.main.failed", 30),
            ("clients.main.calls.db.failed", 30),
        ],
    );
}

#[test]
fn a_crash_fails_the_requests_under_way() {
    let text = scenario(
        &[(
            "api",
            "replicas = 3, workers = 2, steps = [{ wait = '1h' }]",
        )],
        "count = 12, call = 'api', route = 'home'",
    );
    expect_counts(
        &(text + &fault("crash", "api", 50, 3_600_000)),
        &[
            ("clients.main.failed", 12),
            ("services.api.errors", 6),
            ("services.api.refused", 6),
        ],
    );
}

#[test]
fn cores_pools_and_priorities_serve_every_call_across_threads() {
    let api = "replicas = 2, cores = 0.5, service = '20us', pool = 2, steps = [{ call = 'db', repeat = 3, parallel = 2 }, { work = '10us' }]";
    let services = [
        ("api", api),
        (
            "db",
            "replicas = 3, weights = [2, 1, 1], queue = 'priority', service = '20us', rate_limit = '9000/s'",
        ),
    ];
    let text = scenario(
        &services,
        "count = 10, repeat = 20, priority = 1, call = 'api'",
    );
    expect_counts(
        &text,
        &[("clients.main.ok", 200), ("services.db.requests", 600)],
    );
}

#[test]
fn caches_messages_autoscalers_and_restarts_lose_nothing() {
    let scaled = "autoscale = { min = 2, max = 4, target = '1%', every = '5ms', start_up = '5ms' }";
    let api = format!(
        "{scaled}, service = '500us', steps = [{{ call = 'cache', on_miss = [] }}, {{ send = 'mail' }}]"
    );
    let services = [
        ("api", &*api),
        ("cache", "cache = { hits = 1, size = 9 }"),
        ("mail", "replicas = 2, service = '100us'"),
    ];
    let text = scenario(&services, "count = 4, repeat = 50, call = 'api'")
        + &fault("restart", "api", 5, 10)
        + &fault("crash", "mail", 5, 15);
    expect_counts(
        &text,
        &[
            ("clients.main.ok", 200),
            ("services.cache.hits", 200),
            ("services.mail.handled", 200),
            ("services.api.replicas.max", 4),
        ],
    );
}
