//! The order of calls, with their repeats, choices, messages and errors.

use rand::RngExt;
use serde_json::{Value, json};

use super::{Node, assert_near, backtest, import, leaf, server, service, span, visits};
use crate::support::{report, toml};

/// The steps of an API that takes 1 ms and then makes the calls that `calls` gives for the nth visit.
fn steps_of(calls: impl Fn(usize, f64) -> Vec<Node>) -> Value {
    let visit = |nth: usize| {
        let (start, calls) = (nth as f64 * 1000.0, calls(nth, nth as f64 * 1000.0 + 1.0));
        let end = calls
            .iter()
            .map(|call| call.end)
            .fold(start + 1.0, f64::max);
        server("api", start, end, calls)
    };
    let imported = import(&Vec::from_iter((0..120).map(visit)));
    report(&imported.stdout);
    service(&imported, "api")["steps"].clone()
}

/// Calls of 10 ms each, one after another.
fn in_turn(targets: &[&str], start: f64) -> Vec<Node> {
    let call = |(nth, target): (u8, &&str)| {
        leaf(
            target,
            start + 10.0 * f64::from(nth),
            start + 10.0 * f64::from(nth + 1),
        )
    };
    (0..).zip(targets).map(call).collect()
}

#[test]
fn calls_keep_their_order_and_the_work_between_them() {
    let steps = steps_of(|_, start| {
        [
            in_turn(&["db", "auth"], start),
            in_turn(&["db"], start + 25.0),
        ]
        .concat()
    });
    assert_eq!(
        steps,
        json!([{ "call": "db" }, { "call": "auth" }, { "work": "5ms" }, { "call": "db" }])
    );
}

#[test]
fn repeats_become_a_range() {
    let steps = steps_of(|nth, start| in_turn(&vec!["db"; 3 + nth % 4], start));
    assert_eq!(steps, json!([{ "call": "db", "repeat": "3..6" }]));
}

#[test]
fn calls_at_once_become_lanes_or_parallel_repeats() {
    let steps = steps_of(|_, start| {
        [
            in_turn(&["a", "b"], start),
            vec![leaf("c", start, start + 18.0)],
        ]
        .concat()
    });
    let lanes = steps[0]["all"].as_array().unwrap();
    assert!(
        lanes.contains(&json!({ "steps": [{ "call": "a" }, { "call": "b" }] }))
            && lanes.contains(&json!({ "call": "c" }))
    );
    let steps = steps_of(|_, start| vec![leaf("db", start, start + 5.0); 4]);
    assert_eq!(steps, json!([{ "call": "db", "repeat": 4, "parallel": 4 }]));
}

#[test]
fn independent_calls_have_chances_and_exclusive_ones_a_choice() {
    let present =
        |all: &[(&'static str, bool)]| Vec::from_iter(all.iter().filter(|it| it.1).map(|it| it.0));
    let steps = steps_of(|nth, start| {
        in_turn(
            &present(&[("a", nth % 2 == 0), ("b", nth % 5 == 0), ("log", true)]),
            start,
        )
    });
    assert_eq!(
        steps,
        json!([{ "call": "a", "chance": "50%" }, { "call": "b", "chance": "20%" }, { "call": "log" }])
    );
    let steps =
        steps_of(|nth, start| in_turn(&["auth", if nth % 4 == 0 { "b" } else { "a" }], start));
    assert_eq!(
        steps,
        json!([{ "call": "auth" }, { "one_of": [{ "weight": 90, "call": "a" }, { "weight": 30, "call": "b" }] }])
    );
}

#[test]
fn a_message_is_no_part_of_the_visit() {
    let handled = |start: f64| {
        vec![span(
            "consumer",
            "mail",
            start + 50.0,
            start + 80.0,
            Vec::new(),
        )]
    };
    let steps = steps_of(|_, start| vec![span("producer", "api", start, start, handled(start))]);
    assert_eq!(steps, json!([{ "send": "mail" }]));
}

#[test]
fn an_error_belongs_to_the_service_in_which_it_begins() {
    let traces = visits(1000, 100.0, |now, random| {
        let fail = |node: Node, fails| if fails { node.failed() } else { node };
        let (db_fails, ads_fail) = (random.random_bool(0.1), random.random_bool(0.3));
        let mut calls = vec![
            fail(leaf("ads", now, now + 5.0), ads_fail),
            fail(leaf("db", now + 5.0, now + 9.0), db_fails),
        ];
        calls.extend((!db_fails).then(|| leaf("log", now + 9.0, now + 10.0)));
        fail(
            server("api", now, calls.last().unwrap().end, calls),
            db_fails,
        )
    });
    let imported = import(&traces);
    let api = service(&imported, "api");
    assert_eq!(
        api["steps"],
        json!([{ "call": "ads", "optional": true }, { "call": "db" }, { "call": "log" }])
    );
    assert!(api["errors"].is_null());
    assert_near(
        &report(&imported.stdout)["metrics"]["clients.main.failed_share"],
        0.1,
        0.25,
    );
}

#[test]
fn a_cycle_is_unrolled() {
    let root = server(
        "a get",
        0.0,
        9.0,
        vec![server(
            "b get",
            1.0,
            8.0,
            vec![server("a get", 2.0, 7.0, vec![leaf("b get", 3.0, 6.0)])],
        )],
    );
    let metrics = &report(&import(&[root]).stdout)["metrics"];
    assert_near(&metrics["clients.main.visit_time.max"], 0.009, 1e-9);
    assert_eq!(
        metrics["services.a.requests"],
        2 * metrics["clients.main.ok"].as_u64().unwrap()
    );
}

/// With a chance of a third for each, three visits in ten would store nothing.
#[test]
fn exactly_one_of_several_calls_goes_on_to_store() {
    let traces = visits(600, 100.0, |now, random| {
        let storing = random.random_range(0..3);
        let branch = |nth: usize| match nth == storing {
            true => server(
                ["a", "b", "c"][nth],
                now,
                now + 21.0,
                vec![leaf("store", now + 1.0, now + 21.0)],
            ),
            false => leaf(["a", "b", "c"][nth], now, now + 1.0),
        };
        server("api", now, now + 21.0, (0..3).map(branch).collect())
    });
    let metrics = &report(&import(&traces).stdout)["metrics"];
    assert_eq!(
        metrics["services.store.requests"],
        metrics["clients.main.ok"]
    );
}

#[test]
fn visits_that_are_slow_everywhere_become_a_stretch() {
    let traces = |is_common: bool| {
        visits(1000, 1000.0, |now, random| {
            let (common, mut end) = (random.random_range(2.0..20.0), now);
            let calls = ["a", "b", "c", "d", "e"].map(|target| {
                let start = end;
                end += if is_common {
                    common
                } else {
                    random.random_range(2.0..20.0)
                };
                leaf(target, start, end)
            });
            server("api", now, end, calls.into())
        })
    };
    for is_common in [true, false] {
        let imported = import(&traces(is_common));
        assert_eq!(
            toml(&imported.stdout)["clients"][0]["stretch"].is_array(),
            is_common
        );
        backtest(&imported.stdout, &traces(is_common), &["--tolerance", "5%"]).exits(0);
    }
}
