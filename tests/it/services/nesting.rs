//! Steps with steps inside them: `steps`, `one_of`, `repeat` and `fallback`.

use super::{MS, expect, expect_near, scenario};

const SERVICES: [(&str, &str); 4] = [
    ("a", "workers = 'unlimited', service = '10ms'"),
    ("b", "workers = 'unlimited', service = '1ms'"),
    ("bad", "workers = 'unlimited', service = '2ms', errors = 1"),
    ("drawn", "workers = 'unlimited', service = 'exp(10ms)'"),
];

fn visits(count: u32, steps: &str) -> String {
    scenario(&SERVICES, &format!("count = {count}, steps = [{steps}]"))
}

#[test]
fn repetitions_take_turns_or_run_three_at_once() {
    for (keys, mean) in [("", 100.0), ("parallel = 3", 41.67)] {
        let text = visits(
            10_000,
            &format!("{{ call = 'drawn', repeat = 10, {keys} }}"),
        );
        expect_near(
            &text,
            0.015,
            &[
                ("clients.main.visit_time.mean", mean * MS),
                ("services.drawn.requests", 100_000.0),
            ],
        );
    }
}

#[test]
fn a_range_includes_both_ends() {
    for keys in ["", "parallel = 1"] {
        let report = expect(
            &visits(2000, &format!("{{ call = 'b', repeat = '0..4', {keys} }}")),
            &[
                ("clients.main.visit_time.min", 0.0),
                ("clients.main.visit_time.max", 4.0 * MS),
            ],
        );
        assert!((report.metric("services.b.requests").unwrap() - 4000.0).abs() < 200.0);
    }
}

#[test]
fn the_first_failure_ends_the_repetitions_unless_they_are_optional() {
    for (keys, requests, failed) in [
        ("", 1.0, 1.0),
        ("parallel = 2", 2.0, 1.0),
        ("optional = true", 5.0, 0.0),
        ("optional = true, parallel = 2", 5.0, 0.0),
    ] {
        let text = visits(1, &format!("{{ call = 'bad', repeat = 5, {keys} }}"));
        expect(
            &text,
            &[
                ("services.bad.requests", requests),
                ("clients.main.failed", failed),
            ],
        );
    }
}

#[test]
fn chance_and_optional_cover_a_whole_sequence() {
    let text = visits(
        1,
        "{ steps = [{ call = 'b' }, { call = 'bad' }, { call = 'a' }], optional = true }, { call = 'b' }",
    );
    expect(
        &text,
        &[
            ("services.a.requests", 0.0),
            ("clients.main.visit_time.max", 4.0 * MS),
        ],
    );

    let text = visits(
        4000,
        "{ steps = [{ call = 'a' }, { call = 'b' }], chance = 0.25, repeat = 2 }",
    );
    let report = expect_near(&text, 0.1, &[("services.a.requests", 2000.0)]);
    assert_eq!(
        report.metric("services.a.requests"),
        report.metric("services.b.requests")
    );
    assert_eq!(
        report.metric("clients.main.visit_time.p90"),
        report.metric("clients.main.visit_time.max")
    );
}

#[test]
fn one_of_takes_exactly_one_by_its_weight() {
    let text = visits(
        8000,
        "{ one_of = [{ weight = 3, call = 'a' }, { call = 'b' }, { weight = 0, call = 'bad' }] }",
    );
    let expected = [
        ("services.a.requests", 6000.0),
        ("services.bad.requests", 0.0),
    ];
    assert_eq!(
        expect_near(&text, 0.025, &expected).metric("clients.main.sent"),
        Some(8000.0)
    );
}

#[test]
fn a_fallback_decides_a_step_that_failed() {
    for (step, time, failed) in [
        ("call = 'b', fallback = [{ call = 'a' }]", 2.0, 0.0),
        (
            "call = 'bad', fallback = [{ call = 'a' }, { call = 'b' }]",
            14.0,
            0.0,
        ),
        (
            "call = 'bad', fallback = [{ call = 'bad', fallback = [] }]",
            5.0,
            0.0,
        ),
        (
            "call = 'bad', repeat = 2, fallback = [{ call = 'b' }]",
            7.0,
            0.0,
        ),
        (
            "all = [{ call = 'bad', fallback = [{ call = 'b' }] }, { steps = [{ call = 'b' }, { call = 'b' }] }]",
            4.0,
            0.0,
        ),
        ("call = 'bad', fallback = [{ call = 'bad' }]", 0.0, 1.0),
    ] {
        let report = expect(
            &visits(1, &format!("{{ {step} }}, {{ call = 'b' }}")),
            &[("clients.main.failed", failed)],
        );
        let took = report.metric("clients.main.visit_time.max").unwrap_or(0.0);
        assert!((took - time * MS).abs() < 1e-9, "{step}: {took}");
    }
}

#[test]
fn a_client_thinks_before_each_call_that_it_makes_in_turn() {
    for (step, time) in [
        (
            "steps = [{ call = 'b' }, { wait = '1ms' }, { call = 'b' }]",
            203.0,
        ),
        ("call = 'b', repeat = 3", 303.0),
        ("call = 'b', repeat = 3, parallel = 3", 101.0),
        ("call = 'bad', fallback = [{ call = 'b' }]", 103.0),
    ] {
        let text = scenario(
            &SERVICES,
            &format!("think = '100ms', steps = [{{ {step} }}]"),
        );
        expect(&text, &[("clients.main.visit_time.max", time * MS)]);
    }
}
