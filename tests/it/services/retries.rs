//! Timeouts, backoff, budgets, and where a call gets its keys from.

use super::{MS, expect, fault, scenario};

const BAD: (&str, &str) = ("db", "service = '1ms', errors = 1");
const ATTEMPTS: &str = "clients.main.attempts";

#[test]
fn backoff_doubles_up_to_max_backoff() {
    for (cap, waits) in [
        ("1h", 2 + 4 + 8 + 16),
        ("5ms", 2 + 4 + 5 + 5),
        ("1ms", 4),
        ("0", 0),
    ] {
        let call = format!("call = 'db', retries = 4, backoff = '2ms', max_backoff = '{cap}'");
        expect(
            &scenario(&[BAD], &format!("steps = [{{ {call}, optional = true }}]")),
            &[
                ("clients.main.visit_time.max", f64::from(5 + waits) * MS),
                ("clients.main.retries", 4.0),
                ("clients.main.sent", 1.0),
            ],
        );
    }
}

/// Seven waits are drawn from zero up to 1, 2, 4, 8, 16, 20 and 20 s, and the eighth up to 20 s.
#[test]
fn max_backoff_limits_the_range_that_a_wait_is_drawn_from() {
    let text = scenario(
        &[("db", "errors = 1")],
        "count = 1000, retries = 8, backoff = '0s..1s', max_backoff = '20s', \
         steps = [{ call = 'db', optional = true }]",
    );
    let report = expect(&text, &[]);
    let visit = |figure| {
        report
            .metric(&format!("clients.main.visit_time.{figure}"))
            .unwrap()
    };
    let deviation = ((1.0 + 4.0 + 16.0 + 64.0 + 256.0 + 3.0 * 400.0) / 12.0_f64).sqrt();
    assert!((visit("mean") - 45.5).abs() < 4.0 * deviation / 1000.0_f64.sqrt());
    assert!((visit("sd") / deviation - 1.0).abs() < 0.1);
}

#[test]
fn calls_with_different_shares_have_different_budgets() {
    let db = (
        "db",
        "errors = 1, endpoints = [{ name = 'read' }, { name = 'write' }]",
    );
    let crowd = "repeat = 101, retries = 99, steps = [\
        { call = 'db.read', retry_budget = '0%', optional = true }, \
        { call = 'db.write', retry_budget = '50%', optional = true }]";
    expect(
        &scenario(&[db], crowd),
        &[
            ("clients.main.calls.db.read.retries", 10.0),
            ("clients.main.calls.db.write.retries", 60.0),
        ],
    );
}

#[test]
fn a_late_answer_is_wasted_and_does_not_pass_for_that_of_a_retry() {
    expect(
        &scenario(
            &[("db", "workers = 3, service = '10ms'")],
            "call = 'db', timeout = '6ms', retries = 2",
        ),
        &[
            ("clients.main.failed", 1.0),
            ("clients.main.timeouts", 3.0),
            ("services.db.requests", 3.0),
            ("services.db.wasted", 3.0),
        ],
    );
}

#[test]
fn a_rejection_is_retried() {
    expect(
        &scenario(
            &[("db", "service = '10ms', mailbox = 0, when_full = 'reject'")],
            "count = 2, call = 'db', retries = 2, backoff = '4ms'",
        ),
        &[
            ("services.db.rejected", 2.0),
            ("clients.main.latency.max", 22.0 * MS),
        ],
    );
}

#[test]
fn a_budget_starts_with_ten_and_earns_its_share_of_first_attempts() {
    // The first deposit finds the bucket full, and the other 100 count.
    for (share, earned) in [("0%", 0.0), ("10%", 10.0), ("25%", 25.0), ("100%", 100.0)] {
        let crowd = format!("repeat = 101, call = 'db', retries = 99, retry_budget = '{share}'");
        expect(
            &scenario(&[BAD], &crowd),
            &[("clients.main.retries", 10.0 + earned)],
        );
    }
}

#[test]
fn a_budget_holds_no_more_than_ten() {
    let text = scenario(
        &[("db", "service = '1ms'")],
        "repeat = 101, call = 'db', retries = 99, retry_budget = '50%', think = '9ms'",
    );
    expect(
        &(text + &fault("crash", "db", 1005, 2000)),
        &[("clients.main.ok", 100.0), ("clients.main.retries", 10.0)],
    );
}

#[test]
fn a_crowd_has_one_budget_for_each_service_which_its_endpoints_share() {
    let erring = "errors = 1, endpoints = [{ name = 'read' }]";
    let steps = ["a", "a.read", "b"].map(|it| format!("{{ call = '{it}', optional = true }}"));
    let crowd = format!(
        "count = 5, retries = 99, retry_budget = 0, steps = [{}]",
        steps.join(", ")
    );
    expect(
        &scenario(&[("a", erring), ("b", erring)], &crowd),
        &[
            ("clients.main.calls.a.retries", 10.0),
            ("clients.main.calls.b.retries", 10.0),
        ],
    );
}

#[test]
fn each_replica_has_its_own_budget_and_a_crash_refills_it() {
    let api = (
        "api",
        "replicas = 3, retries = 99, retry_budget = 0, steps = [{ call = 'db' }]",
    );
    let text = scenario(
        &[api, BAD],
        "repeat = 6, think = '1s', call = 'api', route = 'round-robin'",
    );
    expect(&text, &[("services.api.calls.db.retries", 30.0)]);
    expect(
        &(text + &fault("crash", "api.1", 3500, 3500)),
        &[("services.api.calls.db.retries", 40.0)],
    );
}

#[test]
fn a_call_overrides_its_callers_defaults_key_by_key() {
    for (keys, attempts, millis) in [
        ("", 3.0, 3.0 + 10.0 + 20.0),
        ("retries = 0", 1.0, 1.0),
        ("retries = 1", 2.0, 2.0 + 10.0),
        ("backoff = 0", 3.0, 3.0),
        ("timeout = '500us'", 3.0, 1.5 + 10.0 + 20.0),
    ] {
        let caller = format!(
            "retries = 2, backoff = '10ms', timeout = '1s', \
             steps = [{{ optional = true, all = [{{ call = 'db', {keys} }}] }}]"
        );
        let visit = ("clients.main.visit_time.max", millis * MS);
        expect(&scenario(&[BAD], &caller), &[(ATTEMPTS, attempts), visit]);
        for api in [
            caller.clone(),
            caller.replace("steps", "endpoints = [{ name = 'x', steps") + " }]",
        ] {
            let target = if api == caller { "api" } else { "api.x" };
            expect(
                &scenario(&[("api", &api), BAD], &format!("call = '{target}'")),
                &[("services.api.calls.db.attempts", attempts), visit],
            );
        }
    }
}

#[test]
fn defaults_hold_only_for_their_callers_own_calls() {
    expect(
        &scenario(
            &[
                ("api", "steps = [{ call = 'db' }]"),
                ("db", "errors = 1, retries = 5, steps = [{ call = 'log' }]"),
                ("log", ""),
            ],
            "call = 'api', retries = 1",
        ),
        &[(ATTEMPTS, 2.0), ("services.api.calls.db.attempts", 2.0)],
    );
}

#[test]
fn a_copy_takes_effect_again_unless_the_service_dedupes() {
    for (keys, effects) in [("", 2.0), ("dedupe = true", 1.0)] {
        for blocking in [true, false] {
            let api = format!("blocking = {blocking}, steps = [{{ call = 'db' }}], {keys}");
            let text = scenario(
                &[("api", &api), ("db", "service = '1ms'")],
                "repeat = 10, think = '1s', call = 'api'",
            );
            expect(
                &(text + "network.duplicate = 1"),
                &[
                    ("clients.main.calls.api.ok", 10.0),
                    ("services.api.requests", 20.0),
                    ("services.api.calls.db.sent", 10.0 * effects),
                ],
            );
        }
    }
}

#[test]
fn with_dedupe_a_retry_gets_the_answer_that_is_under_way() {
    expect(
        &scenario(
            &[
                (
                    "api",
                    "dedupe = true, workers = 2, steps = [{ call = 'db' }]",
                ),
                ("db", "service = '10ms'"),
            ],
            "call = 'api', timeout = '6ms', retries = 1",
        ),
        &[
            ("clients.main.latency.max", 10.0 * MS),
            ("services.db.requests", 1.0),
        ],
    );
}

#[test]
fn dedupe_does_not_repeat_an_error() {
    expect(
        &scenario(
            &[("api", "dedupe = true, steps = [{ call = 'db' }]"), BAD],
            "call = 'api', retries = 2",
        ),
        &[("services.db.requests", 3.0)],
    );
}

#[test]
fn only_the_failures_in_retry_on_are_retried() {
    let failing = [
        ("timeout", "service = '1s', workers = 9"),
        ("error", "errors = 1"),
        ("rejection", "rate_limit = '1/h', service = '1s'"),
        ("crash", ""),
    ];
    for (cause, db) in failing {
        for (kind, _) in failing {
            let first = "{ call = 'db', retries = 0, optional = true }";
            let crowd = format!(
                "timeout = '1ms', retries = 2, retry_on = ['{kind}'], steps = [{first}, {{ call = 'db' }}]"
            );
            let outage = if cause == "crash" {
                fault("crash", "db", 0, 9000)
            } else {
                String::new()
            };
            expect(
                &(scenario(&[("db", db)], &crowd) + &outage),
                &[(
                    "clients.main.retries",
                    if kind == cause { 2.0 } else { 0.0 },
                )],
            );
        }
    }
}

#[test]
fn backoff_grows_by_its_factor() {
    let crowd = "steps = [{ call = 'db', retries = 3, backoff = '8ms', backoff_factor = 1.5, optional = true }]";
    expect(
        &scenario(&[("db", "errors = 1")], crowd),
        &[("clients.main.visit_time.max", (8.0 + 12.0 + 18.0) * MS)],
    );
}

#[test]
fn a_total_timeout_ends_the_call_but_not_the_servers_work() {
    for (key, served) in [("total_timeout", 3.0), ("deadline", 2.0)] {
        let crowd = format!(
            "count = 3, steps = [{{ call = 'db', {key} = '15ms', retries = 5, optional = true }}]"
        );
        let expected = [
            ("services.db.requests", served),
            ("clients.main.visit_time.max", 15.0 * MS),
            ("clients.main.retries", 0.0),
        ];
        expect(&scenario(&[("db", "service = '10ms'")], &crowd), &expected);
    }
}

#[test]
fn a_budget_begins_with_its_reserve() {
    let crowd = "count = 200, call = 'db', retries = 1, retry_budget = { share = 0, reserve = 70 }";
    expect(
        &scenario(&[("db", "errors = 1")], crowd),
        &[("clients.main.retries", 70.0)],
    );
}
