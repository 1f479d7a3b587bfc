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
            ("firm.mailbox.max", f64::from(mailbox.min(9))),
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
