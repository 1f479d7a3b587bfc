//! Closed and open crowds of clients.

use super::{MS, expect, scenario, spaced};

const DB: (&str, &str) = ("db", "service = '10ms'");
const STARTED: &str = "clients.main.started";

#[test]
fn a_closed_crowd_goes_at_the_pace_of_its_service() {
    // The three begin at once, and one more at each answer before the end.
    let text = scenario(&[DB], "count = 3, repeat = 'forever', call = 'db'");
    expect(
        &(text + "duration = '995ms'"),
        &[
            (STARTED, 102.0),
            ("clients.main.ok", 102.0),
            ("clients.main.latency.max", 30.0 * MS),
            ("services.db.throughput", 100.0),
        ],
    );
}

#[test]
fn an_open_crowd_keeps_coming_unless_too_many_are_active() {
    let crowd = format!("call = 'db', {}", spaced(100, 4));
    expect(
        &scenario(&[DB], &crowd),
        &[
            (STARTED, 100.0),
            ("clients.main.latency.max", (1000.0 - 396.0) * MS),
        ],
    );
    expect(
        &scenario(&[DB], &format!("{crowd}, max_active = 1")),
        &[(STARTED, 34.0), ("clients.main.dropped", 66.0)],
    );
}

#[test]
fn stages_set_the_rate() {
    let stages = "stages = [{ for = '1s', rate = '10/s' }, { for = '1s', rate = '50/s' }]";
    let text = scenario(&[DB], &format!("call = 'db', arrivals = 'even', {stages}"));
    expect(
        &(text + "windows.second = '1s..2s'"),
        &[
            (STARTED, 60.0),
            ("windows.second.services.db.utilization", 0.5),
        ],
    );
}

#[test]
fn a_client_thinks_before_each_step_that_makes_calls() {
    let steps = "{ call = 'db' }, { wait = '1ms' }, { work = '2ms' }, { all = [{ wait = '3ms' }] }, \
                 { all = [{ call = 'db' }, { call = 'db' }] }, { call = 'db', chance = 0 }";
    expect(
        &scenario(&[DB], &format!("think = '100ms', steps = [{steps}]")),
        &[
            ("clients.main.visit_time.max", 236.0 * MS),
            ("clients.main.latency.max", 20.0 * MS),
            ("clients.main.attempts_per_visit", 3.0),
        ],
    );
}

#[test]
fn only_what_was_due_in_the_measured_span_counts() {
    let text = scenario(&[DB], "call = 'db', start = '50ms', repeat = 20");
    expect(
        &(text + "measure_from = '15ms'\nmeasure_until = '85ms'"),
        &[
            ("clients.main.calls.db.ok", 4.0),
            ("services.db.requests", 4.0),
            ("services.db.utilization", 0.5),
        ],
    );
}

#[test]
fn a_services_metrics_last_through_the_work_that_its_clients_left_behind() {
    expect(
        &scenario(
            &[("api", "service = '10ms', steps = [{ call = 'db' }]"), DB],
            "count = 5, call = 'api', timeout = '1ms'",
        ),
        &[
            ("services.api.wasted", 5.0),
            ("services.api.time.max", 100.0 * MS),
            ("services.api.calls.db.ok", 5.0),
            ("services.db.wasted", 0.0),
            ("services.db.utilization", 0.5),
        ],
    );
}

#[test]
fn a_crowd_that_makes_no_call_counts_none() {
    let text = scenario(
        &[("db", "service = '1ms'")],
        "count = 3, steps = [{ wait = '1ms' }]",
    );
    let expected = [
        ("clients.main.ok", 3.0),
        ("clients.main.sent", 0.0),
        ("clients.main.timeouts", 0.0),
    ];
    expect(&text, &expected);
}

/// A visit takes 10 ms or 30 ms, and never anything between.
#[test]
fn a_member_stretches_all_its_times_by_one_factor() {
    let services = [
        (
            "api",
            "service = '2ms', steps = [{ work = '3ms' }, { wait = '1ms' }, { call = 'db' }]",
        ),
        ("db", "service = '4ms'"),
    ];
    let text = scenario(
        &services,
        "call = 'api', rate = '1/s', arrivals = 'even', count = 2000, stretch = [1, 1, 1, 3]",
    );
    let expected = [
        ("clients.main.visit_time.min", 10.0 * MS),
        ("clients.main.visit_time.p90", 30.0 * MS),
    ];
    let mean = expect(&text, &expected)
        .metric("clients.main.visit_time.mean")
        .unwrap();
    assert!((mean - 15.0 * MS).abs() < 0.6 * MS, "{mean}");
}
