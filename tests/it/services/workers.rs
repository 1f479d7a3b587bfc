//! A replica's mailbox and workers.

use super::{MS, expect, scenario, spaced};

/// A service that takes 10 ms, and its clients.
fn db(keys: &str, crowd: &str) -> String {
    let keys = format!("service = '10ms', {keys}");
    scenario(&[("db", &keys)], &format!("call = 'db', {crowd}"))
}

#[test]
fn workers_share_one_mailbox() {
    // Three are answered at 10 ms, three at 20 ms, and the last at 30 ms.
    expect(
        &db("workers = 3", "count = 7"),
        &[
            ("clients.main.latency.mean", 120.0 / 7.0 * MS),
            ("services.db.time.mean", 120.0 / 7.0 * MS),
            ("services.db.wait.mean", 50.0 / 7.0 * MS),
            ("services.db.wait.max", 20.0 * MS),
            ("services.db.mailbox.max", 4.0),
            ("services.db.mailbox.mean", 50.0 / 30.0),
            ("services.db.utilization", 7.0 / 9.0),
            ("services.db.blocked", 0.0),
        ],
    );
}

#[test]
fn unlimited_workers_keep_nobody_waiting_and_have_no_busy_share() {
    let report = expect(
        &db(
            "workers = 'unlimited', mailbox = 0, when_full = 'reject'",
            "count = 500",
        ),
        &[
            ("clients.main.ok", 500.0),
            ("clients.main.latency.max", 10.0 * MS),
            ("services.db.mailbox.max", 0.0),
        ],
    );
    assert_eq!(report.metric("services.db.utilization"), None);
    assert_eq!(report.metric("services.db.blocked"), None);
}

#[test]
fn lifo_serves_the_newest_first() {
    // They come at 0, 1, 2 and 3 ms. The second is served at 10 ms, or else at 30 ms.
    for (queue, longest) in [("fifo", 37.0), ("lifo", 39.0)] {
        expect(
            &db(&format!("queue = '{queue}'"), &spaced(4, 1)),
            &[
                ("clients.main.latency.max", longest * MS),
                ("clients.main.latency.mean", 23.5 * MS),
            ],
        );
    }
}

#[test]
fn a_request_is_rejected_at_the_moment_that_it_has_waited_too_long() {
    // Two are served in time. The others wait in the mailbox, or for room in it.
    for keys in ["", "queue = 'lifo'", "mailbox = 1", "mailbox = 0"] {
        let text = scenario(
            &[(
                "db",
                &format!("service = '10ms', max_wait = '15ms', {keys}"),
            )],
            "count = 5, steps = [{ call = 'db', optional = true }]",
        );
        expect(
            &text,
            &[
                ("services.db.requests", 2.0),
                ("services.db.rejected", 3.0),
                (
                    "clients.main.visit_time.mean",
                    (10.0 + 20.0 + 3.0 * 15.0) / 5.0 * MS,
                ),
            ],
        );
    }
}

#[test]
fn a_max_wait_of_zero_rejects_only_those_who_find_no_worker() {
    expect(
        &db("workers = 2, max_wait = 0", "count = 5"),
        &[("services.db.requests", 2.0), ("services.db.rejected", 3.0)],
    );
}

#[test]
fn a_full_mailbox_rejects_all_but_its_capacity_and_the_workers() {
    for mailbox in [0, 2] {
        let keys = format!("workers = 3, mailbox = {mailbox}, when_full = 'reject'");
        expect(
            &db(&keys, "count = 10"),
            &[
                ("clients.main.ok", f64::from(3 + mailbox)),
                ("services.db.rejected", f64::from(7 - mailbox)),
                ("services.db.errors", 0.0),
            ],
        );
    }
}

#[test]
fn a_timeout_withdraws_a_request_that_waits_for_room_but_not_one_in_the_mailbox() {
    expect(
        &db("workers = 2, mailbox = 1", "count = 10, timeout = '5ms'"),
        &[
            ("clients.main.timeouts", 10.0),
            ("services.db.requests", 3.0),
            ("services.db.wasted", 3.0),
        ],
    );
}

#[test]
fn a_blocking_service_keeps_its_worker_during_calls_and_waits() {
    for step in ["{ call = 'db' }", "{ wait = '9ms' }"] {
        // Three requests each work for 1 ms, and wait for 9.
        for (blocking, last, busy, blocked) in [(true, 30.0, 1.0, 0.9), (false, 12.0, 0.25, 0.0)] {
            let api = format!("service = '1ms', blocking = {blocking}, steps = [{step}]");
            expect(
                &scenario(
                    &[("api", &api), ("db", "workers = 3, service = '9ms'")],
                    "count = 3, call = 'api'",
                ),
                &[
                    ("services.api.time.max", last * MS),
                    ("services.api.utilization", busy),
                    ("services.api.blocked", blocked),
                ],
            );
        }
    }
}

#[test]
fn work_queues_for_a_worker_again_ahead_of_the_mailbox() {
    // a is served until 4 ms, b until 8. Then a works until 10, b until 12, and c is served until 16,
    // waits until 17, and works until 19.
    let api = "blocking = false, service = '4ms', steps = [{ wait = '1ms' }, { work = '2ms' }]";
    expect(
        &scenario(&[("api", api)], "count = 3, call = 'api'"),
        &[
            ("services.api.time.mean", (10.0 + 12.0 + 19.0) / 3.0 * MS),
            ("services.api.wait.max", 12.0 * MS),
            ("services.api.utilization", 18.0 / 19.0),
        ],
    );
}

#[test]
fn work_that_queues_for_a_worker_makes_no_room_in_the_mailbox() {
    // The first is in its further work when the third comes, and the second has the only place.
    let api = "blocking = false, mailbox = 1, when_full = 'reject', service = '3ms', steps = [{ work = '3ms' }]";
    expect(
        &scenario(&[("api", api)], &format!("{}, call = 'api'", spaced(3, 2))),
        &[
            ("services.api.mailbox.max", 1.0),
            ("services.api.rejected", 1.0),
        ],
    );
}

#[test]
fn work_within_all_overlaps_on_a_held_worker_and_otherwise_takes_one_each() {
    for (keys, time, busy) in [
        ("blocking = true", 5.0, 1.0),
        ("blocking = false", 8.0, 1.0),
        ("blocking = false, workers = 2", 5.0, 0.8),
    ] {
        let api = format!("{keys}, steps = [{{ all = [{{ work = '3ms' }}, {{ work = '5ms' }}] }}]");
        expect(
            &scenario(&[("api", &api)], "call = 'api'"),
            &[
                ("services.api.time.max", time * MS),
                ("services.api.utilization", busy),
                ("services.api.blocked", 0.0),
            ],
        );
    }
}
