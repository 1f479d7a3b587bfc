//! The metrics of endpoints and of single replicas, `weights`, and names with dots.

use super::{MS, bottleneck, expect, expect_near, scenario};
use crate::support::piped;

#[test]
fn an_endpoint_has_its_own_counts_and_times() {
    let db = "mailbox = 1, when_full = 'reject', endpoints = [{ name = 'read', service = '1ms' }, { name = 'wait', service = '5ms', errors = 1 }]";
    let steps = "steps = [{ call = 'db.read', repeat = 2 }, { call = 'db.wait', repeat = 3, parallel = 3, optional = true }]";
    let text = scenario(&[("db", db)], steps);
    let expected = [
        ("services.db.read.requests", 2.0),
        ("services.db.read.time.max", MS),
        ("services.db.wait.requests", 2.0),
        ("services.db.wait.rejected", 1.0),
        ("services.db.wait.errors", 2.0),
        ("services.db.wait.wait.max", 5.0 * MS),
        ("services.db.wait.mean", 1.25 * MS),
    ];
    expect(&text, &expected);
    piped(
        "sweep",
        &text,
        "--seeds 0..2 --metric services.db.wait.mean",
    )
    .exits(0)
    .says(&["1.25ms"]);
}

#[test]
fn a_hot_replica_is_the_bottleneck_though_the_mean_is_low() {
    for route in ["random", "round-robin"] {
        let text = scenario(
            &[("db", "replicas = 3, weights = [8, 1, 1], service = '1ms'")],
            &format!("rate = '1125/s', call = 'db', route = '{route}'"),
        );
        let named =
            "[thresholds]\nservices.db.0.utilization = '> 0'\nservices.db.2.time.p50 = '> 0'";
        let expected = [
            ("services.db.utilization", 0.375),
            ("services.db.utilization_max", 0.9),
            ("services.db.0.utilization", 0.9),
            ("services.db.2.throughput", 112.5),
        ];
        let report = expect_near(&format!("duration = '1m'\n{text}{named}"), 0.04, &expected);
        assert_eq!(bottleneck(&report), ["services.db", "saturated"]);
        assert_eq!(report.metric("services.db.1.utilization"), None);
    }
}

#[test]
fn a_sweep_can_ask_for_one_replica() {
    let text = scenario(
        &[("db", "replicas = 2, weights = [3, 1]")],
        "count = 400, call = 'db', route = 'round-robin'",
    );
    piped(
        "sweep",
        &text,
        "--seeds 0..2 --metric services.db.0.requests",
    )
    .exits(0)
    .says(&["300"]);
    piped(
        "sweep",
        &text,
        "--seeds 0..2 --metric services.db.2.requests",
    )
    .exits(2)
    .says(&["no metric"]);
}

#[test]
fn names_may_hold_dots() {
    let text = r#"
        services = [{ name = "shop.Cart", service = "1ms", endpoints = [{ name = "GET /v1.0" }] }, { name = "shop" }]
        clients = [{ count = 2, steps = [{ call = '"shop.Cart"."GET /v1.0"' }, { call = "shop.Cart" }] }]
        faults = [{ kind = "pause", target = 'services."shop.Cart".1', at = "1h", for = "1s" }]
        thresholds.services."shop.Cart".requests = "== 4"
    "#;
    let report = piped(
        "run",
        text,
        r#"-q --json - --set 'services."shop.Cart".replicas=2'"#,
    )
    .exits(0)
    .json();
    assert_eq!(
        report["metrics"]["services.shop.Cart.GET /v1.0.requests"],
        2
    );
    assert_eq!(report["metrics"]["services.shop.requests"], 0);
}
