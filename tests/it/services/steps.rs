//! Steps, endpoints and errors.

use super::{MS, expect, scenario};

const VISIT: &str = "clients.main.visit_time.max";

/// Services that answer, or else err, after the milliseconds in their names.
const LEAVES: [(&str, &str); 5] = [
    ("ok2", "service = '2ms'"),
    ("ok5", "service = '5ms'"),
    ("ok9", "service = '9ms'"),
    ("bad1", "service = '1ms', errors = 1"),
    ("bad7", "service = '7ms', errors = 1"),
];

/// Asserts that these steps take this long and go well or not, both in a service and in a visit.
#[track_caller]
fn assert_steps(steps: &str, millis: f64, goes_well: bool) {
    let (steps, failed) = (format!("steps = [{steps}]"), f64::from(!goes_well));
    expect(
        &scenario(&[&LEAVES[..], &[("api", &steps)]].concat(), "call = 'api'"),
        &[
            ("services.api.time.max", millis * MS),
            ("services.api.errors", failed),
            ("clients.main.failed", failed),
        ],
    );
    let metrics = [("clients.main.failed", failed), (VISIT, millis * MS)];
    expect(
        &scenario(&LEAVES, &steps),
        &metrics[..=usize::from(goes_well)],
    );
}

#[test]
fn steps_follow_each_other_up_to_the_first_that_fails() {
    assert_steps(
        "{ call = 'ok2' }, { work = '1ms' }, { wait = '3ms' }, { call = 'ok5' }",
        11.0,
        true,
    );
    assert_steps(
        "{ call = 'ok2' }, { call = 'bad1' }, { call = 'ok5' }",
        3.0,
        false,
    );
}

#[test]
fn an_optional_step_takes_its_time_but_cannot_fail() {
    assert_steps(
        "{ call = 'bad7', optional = true }, { call = 'ok2' }",
        9.0,
        true,
    );
    assert_steps(
        "{ call = 'ok9', optional = true, timeout = '3ms' }",
        3.0,
        true,
    );
    assert_steps(
        "{ all = [{ call = 'bad1' }, { call = 'ok9' }], optional = true }",
        1.0,
        true,
    );
    assert_steps(
        "{ all = [{ call = 'bad1', optional = true }, { call = 'ok9' }] }",
        9.0,
        true,
    );
}

#[test]
fn all_ends_as_soon_as_its_outcome_is_known() {
    for (calls, need, millis, goes_well) in [
        (["ok2", "ok5", "ok9"], 3, 9.0, true),
        (["ok2", "ok5", "ok9"], 2, 5.0, true),
        (["ok9", "ok5", "ok2"], 1, 2.0, true),
        (["bad1", "ok5", "ok9"], 3, 1.0, false),
        (["bad1", "ok5", "ok9"], 2, 9.0, true),
        (["bad1", "bad7", "ok9"], 2, 7.0, false),
        (["bad1", "bad7", "ok9"], 1, 9.0, true),
    ] {
        let calls = calls.map(|it| format!("{{ call = '{it}' }}")).join(", ");
        assert_steps(
            &format!("{{ all = [{calls}], need = {need} }}"),
            millis,
            goes_well,
        );
    }
}

#[test]
fn all_may_be_nested() {
    let inner = "{ all = [{ call = 'ok9' }, { call = 'ok5' }], need = 1 }";
    assert_steps(
        &format!("{{ all = [{inner}, {{ wait = '3ms' }}] }}"),
        5.0,
        true,
    );
}

#[test]
fn a_step_that_chance_skips_counts_for_nothing() {
    let never = "{ call = 'bad1', chance = 0 }";
    assert_steps(
        &format!("{never}, {{ call = 'ok2', chance = 1 }}"),
        2.0,
        true,
    );
    assert_steps(&format!("{{ all = [{never}] }}"), 0.0, true);
    for need in [1, 2] {
        let all = format!("{{ all = [{never}, {{ call = 'ok5' }}], need = {need} }}");
        assert_steps(&all, 5.0, true);
    }
}

#[test]
fn a_fan_out_goes_to_different_replicas_as_far_as_there_are() {
    for route in [
        "random",
        "home",
        "round-robin",
        "least-loaded",
        "two-choices",
    ] {
        for (fanout, rounds) in [(3, 1.0), (4, 1.0), (5, 2.0), (8, 2.0), (9, 3.0)] {
            let step = format!("{{ call = 'db', fanout = {fanout}, route = '{route}' }}");
            expect(
                &scenario(
                    &[("db", "replicas = 4, service = '1ms'")],
                    &format!("repeat = 20, steps = [{step}]"),
                ),
                &[
                    (VISIT, rounds * MS),
                    ("clients.main.sent", f64::from(20 * fanout)),
                ],
            );
        }
    }
}

#[test]
fn calls_beyond_a_quorum_are_canceled_but_still_served() {
    let text = scenario(
        &[("db", "service = '1ms'")],
        "steps = [{ call = 'db', fanout = 5, need = 2 }]",
    );
    expect(
        &(text + "thresholds.clients.main.within.1ms = '> 0'"),
        &[
            (VISIT, 2.0 * MS),
            ("clients.main.calls.db.sent", 5.0),
            ("clients.main.calls.db.ok", 2.0),
            ("clients.main.calls.db.canceled", 3.0),
            ("clients.main.calls.db.failed", 0.0),
            ("clients.main.within.1ms", 0.5),
            ("services.db.requests", 5.0),
            ("services.db.wasted", 3.0),
        ],
    );
}

#[test]
fn a_canceled_call_is_not_retried() {
    // It errs at 1 ms and at 4 ms, and would be tried again at 8 ms.
    let all = "{ call = 'ok5' }, { call = 'bad1', retries = 9, backoff = '2ms' }";
    expect(
        &scenario(
            &LEAVES,
            &format!("steps = [{{ all = [{all}], need = 1 }}, {{ wait = '1s' }}]"),
        ),
        &[
            ("services.bad1.requests", 2.0),
            ("clients.main.calls.bad1.canceled", 1.0),
        ],
    );
}

#[test]
fn an_error_comes_after_all_the_work() {
    let api = (
        "api",
        "errors = 1, service = '1ms', steps = [{ call = 'ok5' }]",
    );
    expect(
        &scenario(&[api, LEAVES[1]], "call = 'api'"),
        &[
            ("services.api.time.max", 6.0 * MS),
            ("services.api.errors", 1.0),
            ("services.api.calls.ok5.ok", 1.0),
            ("clients.main.calls.api.failed", 1.0),
        ],
    );
}

const ENDPOINTS: &str = "service = '1ms', steps = [{ wait = '10ms' }], errors = 1, endpoints = [
    { name = 'same' }, { name = 'slow', service = '3ms' }, { name = 'bare', steps = [] },
    { name = 'sound', errors = 0 }]";

#[test]
fn an_endpoint_takes_from_its_service_what_it_leaves_out() {
    for (target, millis, errors) in [
        ("db", 11.0, 1.0),
        ("db.same", 11.0, 1.0),
        ("db.slow", 13.0, 1.0),
        ("db.bare", 1.0, 1.0),
        ("db.sound", 11.0, 0.0),
    ] {
        expect(
            &scenario(&[("db", ENDPOINTS)], &format!("call = '{target}'")),
            &[
                ("services.db.time.max", millis * MS),
                ("services.db.errors", errors),
            ],
        );
    }
}

#[test]
fn endpoints_share_the_workers_and_count_both_apart_and_together() {
    expect(
        &scenario(
            &[("db", ENDPOINTS)],
            "steps = [{ all = [{ call = 'db.sound', fanout = 2 }, \
             { call = 'db.slow', optional = true }, { call = 'db', optional = true }] }]",
        ),
        &[
            (VISIT, (3.0 * 11.0 + 13.0) * MS),
            ("clients.main.calls.db.sent", 4.0),
            ("clients.main.calls.db.failed", 2.0),
            ("clients.main.calls.db.sound.ok", 2.0),
            ("clients.main.calls.db.slow.failed", 1.0),
        ],
    );
}
