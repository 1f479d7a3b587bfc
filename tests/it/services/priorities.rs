//! `priority`, and the queue that goes by it.

use super::{MS, crowds, expect, expect_near, scenario};

#[test]
fn two_classes_wait_as_cobham_says() {
    let both = crowds(&[
        "name = 'high', priority = 1, rate = '400/s', call = 'db'",
        "name = 'low', rate = '400/s', call = 'db'",
    ]);
    let text = scenario(&[("db", "queue = 'priority', service = 'exp(1ms)'")], &both);
    let expected = [
        ("clients.high.latency.mean", 2.333 * MS),
        ("clients.low.latency.mean", 7.667 * MS),
    ];
    expect_near(&format!("duration = '10m'\n{text}"), 0.05, &expected);
}

/// Three low requests at once, and a high one a millisecond later, all through `api`.
fn low_then_high(db: &str) -> String {
    let services = [
        ("api", "workers = 'unlimited', steps = [{ call = 'db' }]"),
        (
            "db",
            &*format!("queue = 'priority', service = '10ms', {db}"),
        ),
    ];
    scenario(
        &services,
        &crowds(&[
            "name = 'low', priority = -1, count = 3, call = 'api'",
            "name = 'high', start = '1ms', call = 'api'",
        ]),
    )
}

#[test]
fn a_priority_passes_down_and_interrupts_no_service() {
    expect(
        &low_then_high("mailbox = 9"),
        &[
            ("clients.high.latency.max", 19.0 * MS),
            ("clients.low.latency.max", 40.0 * MS),
        ],
    );
}

#[test]
fn a_full_mailbox_rejects_the_lowest() {
    expect(
        &low_then_high("mailbox = 2"),
        &[
            ("clients.high.ok", 1.0),
            ("clients.low.failed", 1.0),
            ("services.db.rejected", 1.0),
        ],
    );
}

#[test]
fn max_wait_rejects_the_oldest_whatever_its_priority() {
    expect(
        &low_then_high("max_wait = '15ms'"),
        &[("clients.high.ok", 1.0), ("clients.low.failed", 2.0)],
    );
}
