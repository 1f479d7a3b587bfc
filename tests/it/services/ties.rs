//! What happens when several things are due at one instant.

use std::collections::BTreeSet;

use super::{expect, scenario, spaced};
use crate::support::report;

#[test]
fn a_reply_beats_a_timeout_of_the_same_instant() {
    let crowd = format!("{}, call = 'db', timeout = '100ms'", spaced(200, 200));
    let text = scenario(&[("db", "service = '100ms'")], &crowd);
    expect(&text, &[("clients.main.calls.db.ok", 200.0)]);

    // The same holds where the reply has to pass through another service first.
    let tiers = [
        ("api", "steps = [{ call = 'db' }], timeout = '100ms'"),
        ("db", "service = '100ms'"),
    ];
    let text = scenario(&tiers, &crowd.replace("'db'", "'api'"));
    expect(&text, &[("clients.main.calls.api.ok", 200.0)]);
}

#[test]
fn a_request_gets_the_worker_that_becomes_free_as_it_comes() {
    let db = "service = '100ms', mailbox = 0, when_full = 'reject'";
    let text = scenario(&[("db", db)], &format!("{}, call = 'db'", spaced(200, 100)));
    let expected = [
        ("services.db.rejected", 0.0),
        ("clients.main.calls.db.ok", 200.0),
    ];
    expect(&text, &expected);
}

/// Five clients can come in 120 orders, so 40 seeds give about 34 different ones.
#[test]
fn the_seed_orders_clients_that_call_at_once() {
    for start in ["0s", "1ms"] {
        let crowd = format!("count = 5, start = '{start}', call = 'db'");
        let text = scenario(&[("db", "service = '1ms'")], &crowd);
        let order = |seed| {
            let report = report(&format!("seed = {seed}\n{text}"));
            let slowest = report["actors"]["services.db"]["slowest"]
                .as_array()
                .unwrap();
            assert_eq!(slowest.len(), 5);
            Vec::from_iter(slowest.iter().map(|request| request["task"].to_string()))
        };
        let orders = BTreeSet::from_iter((0..40).map(order));
        assert!(orders.len() > 25, "{start}: {orders:?}");
    }
}

/// A member rests for 1 ms after a visit that failed in no time. Another crowd's failure is no cause.
#[test]
fn one_crowds_failures_do_not_hold_up_another() {
    let text = "measure_until = '1ms'
        services = [{ name = 'sound' }, { name = 'broken', errors = '100%' }]
        clients = [
            { name = 'lucky', repeat = 100, call = 'sound' },
            { name = 'unlucky', count = 50, repeat = 100, retries = 20, call = 'broken' },
        ]";
    let expected = [
        ("clients.lucky.started", 100.0),
        ("clients.unlucky.started", 50.0),
    ];
    expect(text, &expected);
}

#[test]
fn a_quorum_cancels_no_call_that_is_answered_at_the_same_instant() {
    for service in ["0s", "1ms"] {
        let db = format!("replicas = 3, service = '{service}'");
        let crowd = "count = 4, start = '0s..1s', steps = [{ call = 'db', fanout = 3, need = 2 }]";
        let expected = [
            ("clients.main.calls.db.ok", 12.0),
            ("services.db.wasted", 0.0),
        ];
        expect(&scenario(&[("db", &db)], crowd), &expected);
    }
}

#[test]
fn nothing_queues_if_it_may_not_wait_at_all() {
    let db = "service = '1ms', max_wait = '0s'";
    let expected = [
        ("services.db.rejected", 4.0),
        ("services.db.mailbox.max", 0.0),
    ];
    expect(
        &scenario(&[("db", db)], "count = 5, call = 'db'"),
        &expected,
    );
}
