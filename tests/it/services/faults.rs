//! Each fault, on a whole service and on one replica, as a target and as a caller.

use super::{MS, expect, fault, scenario, spaced};

const LATENCY: &str = "clients.main.latency.max";

/// `api` is served until 2 ms, waits for `db` until 12 ms, works until 15 and waits until 20.
fn chain(crowd: &str) -> String {
    let api = "service = '2ms', \
               steps = [{ call = 'db', timeout = '50ms' }, { work = '3ms' }, { wait = '5ms' }]";
    scenario(
        &[("api", api), ("db", "service = '10ms'")],
        &format!("call = 'api', timeout = '1s', {crowd}"),
    )
}

#[test]
fn a_fault_hits_every_replica_or_the_one_that_it_names() {
    for (target, hit) in [("db", 3.0), ("db.1", 1.0)] {
        let text = scenario(
            &[("db", "replicas = 3, service = '10ms'")],
            "count = 3, call = 'db', route = 'home', timeout = '1s'",
        );
        let under = |kind| text.clone() + &fault(kind, target, 0, 30);
        let mean = ("clients.main.latency.mean", (10.0 + 10.0 * hit) * MS);
        let failed = ("clients.main.failed", hit);
        expect(&under("crash"), &[failed, ("clients.main.timeouts", 0.0)]);
        expect(
            &under("partition"),
            &[failed, ("clients.main.timeouts", hit)],
        );
        expect(&under("pause"), &[mean]);
        expect(&(under("slow") + "factor = 4"), &[mean]);
    }
}

#[test]
fn a_fault_on_one_caller_leaves_the_other_replicas_calls_alone() {
    let text = scenario(
        &[
            (
                "api",
                "replicas = 3, steps = [{ wait = '5ms' }, { call = 'db', timeout = '9ms' }]",
            ),
            ("db", ""),
        ],
        "count = 3, call = 'api', route = 'home', timeout = '1s'",
    );
    for (kind, served) in [("crash", 2.0), ("partition", 2.0), ("pause", 3.0)] {
        expect(
            &(text.clone() + &fault(kind, "api.1", 3, 8)),
            &[
                ("clients.main.ok", served),
                ("services.db.requests", served),
            ],
        );
    }
}

#[test]
fn a_crash_fails_every_request_at_once_and_cancels_the_calls() {
    // Two wait for `db`, and one for a worker.
    let text = scenario(
        &[
            ("api", "workers = 2, steps = [{ call = 'db', retries = 5 }]"),
            ("db", "service = '10ms'"),
        ],
        "count = 3, steps = [{ call = 'api', optional = true }]",
    );
    expect(
        &(text + &fault("crash", "api", 5, 6)),
        &[
            ("clients.main.visit_time.max", 5.0 * MS),
            ("clients.main.calls.api.failed", 3.0),
            ("services.api.errors", 2.0),
            ("services.api.refused", 1.0),
            ("services.api.calls.db.canceled", 2.0),
            ("services.db.requests", 2.0),
            ("services.db.wasted", 2.0),
        ],
    );
}

#[test]
fn after_a_crash_at_any_step_a_retry_begins_anew() {
    for at in [1, 5, 13, 17] {
        expect(
            &(chain("retries = 1, backoff = '100ms'") + &fault("crash", "api", at, at + 1)),
            &[(LATENCY, f64::from(at + 120) * MS)],
        );
    }
}

#[test]
fn a_crash_below_is_an_error_above() {
    expect(
        &(chain("") + &fault("crash", "db", 5, 6)),
        &[
            ("services.api.errors", 1.0),
            ("services.api.time.max", 5.0 * MS),
        ],
    );
}

#[test]
fn a_pause_holds_up_service_work_and_handlers() {
    for (from, until, ends) in [
        (1, 31, 50.0),
        // The answer from `db` is there when it ends.
        (5, 35, 43.0),
        (5, 8, 20.0),
        (13, 43, 50.0),
        // So is the end of the wait.
        (17, 47, 47.0),
    ] {
        expect(
            &(chain("") + &fault("pause", "api", from, until)),
            &[(LATENCY, ends * MS)],
        );
    }
}

/// `db` errs at 5 ms, so the retry is due at 15 ms. The pause lasts until 106 ms.
fn paused_in_backoff(keys: &str) -> String {
    let api = format!("steps = [{{ call = 'db', retries = 1, backoff = '10ms', {keys} }}]");
    scenario(
        &[("api", &api), ("db", "service = '5ms', errors = 1")],
        "call = 'api'",
    ) + &fault("pause", "api", 6, 106)
}

#[test]
fn a_retry_that_falls_due_in_a_pause_is_sent_when_that_ends() {
    expect(
        &paused_in_backoff(""),
        &[
            ("services.api.time.max", 111.0 * MS),
            ("services.db.time.max", 5.0 * MS),
        ],
    );
}

#[test]
fn a_retry_is_not_sent_after_a_pause_that_outlasts_its_deadline() {
    expect(
        &paused_in_backoff("deadline = '50ms'"),
        &[("services.db.requests", 1.0)],
    );
}

#[test]
fn slowness_stretches_service_and_work_but_no_wait() {
    for (target, ends) in [("api", 30.0), ("db", 40.0)] {
        expect(
            &(chain("") + &fault("slow", target, 0, 999) + "factor = 3"),
            &[(LATENCY, ends * MS)],
        );
    }
}

#[test]
fn a_partition_loses_a_callers_own_calls_and_their_replies() {
    for (from, until, served) in [(1, 3, 0.0), (11, 13, 1.0)] {
        expect(
            &(chain("") + &fault("partition", "api", from, until)),
            &[
                ("services.db.requests", served),
                ("services.api.calls.db.timeouts", 1.0),
                ("services.api.time.max", 52.0 * MS),
                ("clients.main.timeouts", 0.0),
            ],
        );
    }
}

#[test]
fn the_network_delays_every_hop_each_way() {
    expect(
        &(chain("") + "network.delay = '1ms'"),
        &[(LATENCY, 24.0 * MS)],
    );
}

#[test]
fn a_window_shows_the_outage_that_it_covers() {
    let windows = "[windows]\nbefore = '0..300ms'\nduring = '300ms..500ms'";
    expect(
        &(chain(&spaced(10, 100)) + &fault("crash", "db", 290, 490) + windows),
        &[
            ("windows.before.clients.main.calls.api.ok", 3.0),
            ("windows.before.services.api.errors", 0.0),
            ("windows.before.services.api.utilization", 0.2),
            ("windows.before.services.api.blocked", 0.15),
            ("windows.before.services.db.requests", 3.0),
            ("windows.during.clients.main.failed", 2.0),
            ("windows.during.services.api.errors", 2.0),
            ("windows.during.services.api.calls.db.failed", 2.0),
            ("windows.during.services.api.time.max", 2.0 * MS),
            ("windows.during.services.db.requests", 0.0),
            ("clients.main.ok", 8.0),
        ],
    );
}

#[test]
fn what_has_waited_too_long_in_a_pause_is_rejected_when_it_ends() {
    let crowd = format!("{}, call = 'db'", super::spaced(10, 10));
    let text = scenario(&[("db", "max_wait = '25ms'")], &crowd) + &fault("pause", "db", 5, 80);
    // The requests of 10 to 50 ms have waited for over 25 ms by then.
    expect(
        &text,
        &[("services.db.rejected", 5.0), ("services.db.requests", 5.0)],
    );
}
