//! The firm and its buyers in virtual time, in cases small enough to work out by hand.

use crate::support::{assert_metrics, run, simulate};

const BUY: &str = "[[buyers]]\nsteps = [\"buy\"]";

#[test]
fn even_arrivals_are_exact() {
    let report = simulate(&format!(
        "duration = \"30s\"\n{BUY}\nrate = \"30/s\"\narrivals = \"even\""
    ));
    assert_metrics(
        &report,
        &[("firm.sold", 900.0), ("buyers.main.offered_rate", 30.0)],
    );
}

#[test]
fn buyers_wait_their_turn_whether_in_the_mailbox_or_for_room() {
    for mailbox in [0, 1, 100] {
        let report = simulate(&format!(
            "[firm]\nservice = \"50us\"\nmailbox = {mailbox}\n{BUY}\ncount = 10"
        ));
        let expected = [
            ("firm.buy.latency.min", 50e-6),
            ("firm.buy.latency.mean", 275e-6),
            ("firm.buy.latency.max", 500e-6),
            ("firm.utilization", 1.0),
            ("firm.mailbox.max", 9.0),
        ];
        assert_metrics(&report, &expected);
    }
}

#[test]
fn a_full_mailbox_rejects_all_but_its_capacity_and_one() {
    let report = simulate(&format!(
        "[firm]\nservice = \"1ms\"\nmailbox = 3\nwhen_full = \"reject\"\n{BUY}\ncount = 10"
    ));
    assert_metrics(
        &report,
        &[
            ("firm.sold", 4.0),
            ("firm.rejected", 6.0),
            ("buyers.main.failed_share", 0.6),
        ],
    );
    assert!(
        report.passed(),
        "a failed visit alone does not fail the run"
    );
}

#[test]
fn a_visit_under_way_finishes_and_no_other_starts() {
    let report =
        simulate("duration = \"5s\"\n[firm]\nservice = \"1s\"\n[[buyers]]\nrepeat = \"forever\"");
    assert_metrics(
        &report,
        &[
            ("buyers.main.ok", 3.0),
            ("firm.requests", 6.0),
            ("buyers.main.visit_time.max", 2.0),
        ],
    );
}

#[test]
fn thinking_is_no_part_of_latency() {
    let report = simulate("[firm]\nservice = \"1ms\"\n[[buyers]]\nthink = \"1s\"");
    assert_metrics(
        &report,
        &[
            ("firm.recover.latency.max", 0.001),
            ("buyers.main.visit_time.mean", 2.002),
        ],
    );
}

#[test]
fn another_crowd_leaves_a_crowds_draws_alone() {
    let crowd = "[[buyers]]\nname = \"a\"\ncount = 50\nthink = \"exp(1s)\"\n";
    let mean = |text: &str| simulate(text).metric("buyers.a.visit_time.mean").unwrap();
    assert_eq!(
        mean(crowd),
        mean(&format!(
            "[[buyers]]\nname = \"b\"\nthink = \"exp(1s)\"\n{crowd}"
        ))
    );
}

#[test]
fn a_hundred_thousand_owners_all_open_their_locks() {
    let report = simulate(
        "[firm]\nshards = 3\nservice = \"exp(1ms)\"\n[[buyers]]\ncount = 100000\nthink = \"exp(1s)\"",
    );
    assert!(report.passed());
    assert_metrics(&report, &[("firm.recovered", 1e5), ("buyers.main.ok", 1e5)]);
}

#[test]
fn a_wrong_expectation_fails_the_run() {
    let scenario =
        "[[buyers]]\nsteps = [{ make = [1, 2, 3] }, { first = 1 }, { expect = \"unlocked\" }]";
    let report = run(scenario, &["-q", "--json", "-"]).exits(1).json();
    let check = report["checks"]
        .as_array()
        .unwrap()
        .iter()
        .find(|it| it["name"] == "expectations")
        .unwrap();
    assert_eq!(check["examples"][0]["task"], "buyers.main.0");
    assert!(
        check["examples"][0]["message"]
            .as_str()
            .unwrap()
            .contains("1-0-0 locked")
    );
}

#[test]
fn scenarios_that_cannot_run_are_refused_with_the_cause() {
    for (scenario, cause) in [
        ("", "no crowd"),
        ("[[buyers]]\ncount = 0", "count"),
        ("[[buyers]]\ncount = 20000001", "count"),
        ("[[buyers]]\nrate = \"0/s\"\ncount = 1", "nobody arrives"),
        ("[[buyers]]\nrate = \"5/s\"", "never end"),
        ("[[buyers]]\nrepeat = \"forever\"", "needs a duration"),
        (
            "duration = \"1s\"\n[[buyers]]\nrepeat = \"forever\"",
            "`think`",
        ),
        (
            "[[buyers]]\nsteps = [\"buy\", \"forget\", \"dial\"]",
            "forgotten",
        ),
        ("[[buyers]]\n[[buyers]]", "needs a name"),
        ("[[buyers]]\nname = \"a.b\"", "dot"),
        ("[firm]\ndial_size = 1\n[[buyers]]", "dial_size"),
        ("log = \"inof\"\n[[buyers]]", "\"info\""),
        (
            "[[buyers]]\n[thresholds]\nfirm.soled = \"> 1\"",
            "`firm.sold`",
        ),
        (
            "[[buyers]]\nrepeat = 600\nsteps = [{ wait = \"365d\" }]",
            "500 years",
        ),
    ] {
        let stderr = run(scenario, &[]).exits(2).stderr;
        assert!(stderr.contains(cause), "{scenario}\n{stderr}");
    }
}

#[test]
fn ten_thousand_crowds_take_little_memory() {
    let crowds = String::from_iter((0..10_000).map(|nth| format!("{{ name = '{nth}' }},")));
    let scenario = format!("firm.service = '1ms'\nbuyers = [{crowds}]");
    crate::support::run(&scenario, &["-q", "--max-memory", "300MiB"]).exits(0);
}

/// Asserts the metrics of a firm that takes 10 ms and of its buyers, and that every check holds.
#[track_caller]
fn assert_market(firm: &str, buyers: &str, expected: &[(&str, f64)]) {
    let report = simulate(&format!(
        "[firm]\nservice = '10ms'\n{firm}\n{BUY}\n{buyers}"
    ));
    assert!(report.passed(), "{firm}\n{buyers}");
    assert_metrics(&report, expected);
}

#[test]
fn each_shard_serves_as_many_at_once_as_it_has_workers() {
    assert_market(
        "shards = 2\nworkers = 3",
        "count = 14\nroute = 'home'",
        &[
            ("firm.buy.latency.max", 0.03),
            ("firm.utilization", 7.0 / 9.0),
        ],
    );
    assert_market(
        "workers = 'unlimited'",
        "count = 99",
        &[("firm.buy.latency.max", 0.01)],
    );
}

#[test]
fn lifo_keeps_the_second_buyer_waiting_until_the_end() {
    assert_market(
        "queue = 'lifo'",
        "count = 4\nrate = '1000/s'\narrivals = 'even'",
        &[("firm.buy.latency.max", 0.039)],
    );
}

#[test]
fn nothing_is_sold_past_max_wait_or_a_deadline() {
    assert_market(
        "max_wait = '15ms'",
        "count = 5",
        &[("firm.sold", 2.0), ("firm.rejected", 3.0)],
    );
    // The late buyer keeps the firm's metrics going.
    assert_market(
        "",
        &format!("name = 'rush'\ncount = 5\ndeadline = '15ms'\n{BUY}\nname = 'late'\nstart = '1s'"),
        &[
            ("firm.requests", 3.0),
            ("firm.expired", 3.0),
            ("buyers.rush.ok", 1.0),
        ],
    );
}

#[test]
fn routes_that_balance_give_each_shard_its_share() {
    for (route, shards) in [("round-robin", 4), ("least-loaded", 4), ("two-choices", 2)] {
        assert_market(
            &format!("shards = {shards}"),
            &format!("count = 40\nroute = '{route}'"),
            &[("firm.buy.latency.max", 0.4 / f64::from(shards))],
        );
    }
}

#[test]
fn a_hedge_or_a_retry_stays_on_its_shard_and_buys_no_second_lock() {
    for keys in ["hedge = '3ms'", "timeout = '11ms'\nretries = 1"] {
        assert_market(
            "shards = 4\nworkers = 'unlimited'\nsync = '5ms'",
            &format!("count = 20\nroute = 'round-robin'\n{keys}"),
            &[("firm.buy.attempts", 40.0), ("firm.sold", 20.0)],
        );
    }
}

#[test]
fn budgets_breakers_and_backoff_caps_curb_buyers_too() {
    let down = "retries = 99\n[[faults]]\nkind = 'crash'\nat = 0\nfor = '1s'";
    for (keys, expected) in [
        (
            "retry_budget = 0\ncount = 5",
            [("firm.buy.attempts", 15.0), ("firm.buy.failed", 5.0)],
        ),
        (
            "breaker.window = 4",
            [
                ("firm.buy.attempts", 4.0),
                ("firm.buy.short_circuited", 1.0),
            ],
        ),
        // It tries at 0, 100 and 300 ms, and then every 300 ms.
        (
            "backoff = '100ms'\nmax_backoff = '300ms'",
            [("firm.buy.attempts", 6.0), ("firm.buy.latency.max", 1.21)],
        ),
    ] {
        assert_market("", &format!("{keys}\n{down}"), &expected);
    }
}
