//! Services that call each other.

use super::{MS, expect, json, scenario};
use crate::support::{check, simulate};

fn circle(keys: &str, crowd: &str) -> String {
    let orders = format!(
        "{keys}, steps = [{{ call = 'users' }}], endpoints = [{{ name = 'count', steps = [] }}]"
    );
    scenario(
        &[
            ("orders", &format!("service = '1ms', {orders}")),
            ("users", "workers = 9, steps = [{ call = 'orders.count' }]"),
        ],
        crowd,
    )
}

#[test]
fn a_service_may_be_called_back_at_another_endpoint() {
    for keys in ["workers = 2", "blocking = false"] {
        expect(
            &circle(keys, "call = 'orders'"),
            &[("clients.main.latency.max", 2.0 * MS)],
        );
    }
}

#[test]
fn workers_that_wait_for_each_other_fail_the_run_and_are_named() {
    let autoscaled = "autoscale = { max = 1 }";
    for (clock, keys, crowd) in [
        ("virtual", "workers = 2", "count = 2, call = 'orders'"),
        ("real", "workers = 1", "call = 'orders'"),
        ("virtual", autoscaled, "call = 'orders'"),
        ("virtual", "workers = 1", "steps = [{ send = 'orders' }]"),
    ] {
        let report = json(&simulate(&format!(
            "clock = '{clock}'\n{}",
            circle(keys, crowd)
        )));
        assert_eq!(report["outcome"], "failed");
        let examples = check(&report, "all-answered")["examples"].to_string();
        assert!(
            examples.contains(
                "services.orders.0 waits for services.users.0, which waits for services.orders.0"
            ),
            "{examples}"
        );
    }
}

#[test]
fn a_timeout_breaks_the_deadlock() {
    expect(
        &circle("timeout = '1s'", "call = 'orders'"),
        &[("clients.main.failed", 1.0)],
    );
}
