//! Runs on the real clock. They assert counts and lower bounds, which no load on the machine breaks.

use std::io::{Read, Write};
use std::process::{Command, Stdio};

use serde_json::Value;

use crate::support::{command, report, run};

/// The report of a scenario that must pass on this many real threads.
#[track_caller]
fn real(scenario: &str, threads: u32) -> Value {
    let threads = threads.to_string();
    let flags = ["--json", "-", "--clock", "real", "--threads", &threads];
    run(scenario, &flags).exits(0).json()
}

#[track_caller]
fn metric(report: &Value, name: &str) -> f64 {
    let value = report["metrics"][name].as_f64();
    value.unwrap_or_else(|| panic!("{name} has no value"))
}

fn list<'a>(report: &'a Value, key: &str) -> &'a [Value] {
    report[key].as_array().unwrap()
}

fn warns(report: &Value, of: &str) -> bool {
    report["warnings"].to_string().contains(of)
}

const TOWN: &str = r#"
seed = 5
[[buyers]]
count = 40
repeat = 5
steps = ["buy", "recover-wrong-serial", "forget", "recover", "dial", { expect = "unlocked" }]
[[bingo]]
players = 10
games = 3
[[mastermind]]
players = 3
games = 4
"#;

#[test]
fn all_three_games_run_with_every_check_on() {
    for threads in [1, 3] {
        let report = real(TOWN, threads);
        assert_eq!(report["host"]["threads"], threads);
        assert_eq!(report["digest"], Value::Null);
        assert_eq!(list(&report, "checks").len(), 11);
        for check in list(&report, "checks") {
            assert_eq!(check["status"], "passed", "{check}");
        }
    }
}

#[test]
fn the_firm_logs_every_request_that_it_serves_at_once() {
    let scenario = "[[buyers]]\ncount = 7\nrepeat = 3\nsteps = [\"buy\", \"recover\"]";
    let log = run(scenario, &["--clock", "real", "-v"]).exits(0).stderr;
    for line in ["sells lock", "tells the combination"] {
        assert_eq!(log.matches(line).count(), 21, "{log}");
    }
}

#[test]
fn both_clocks_give_the_same_counts() {
    let (simulated, real) = (report(TOWN), real(TOWN, 2));
    for (name, count) in [
        ("firm.sold", 200.0),
        ("firm.recovered", 200.0),
        ("firm.recover.denied", 200.0),
        ("firm.recover.ok", 400.0),
        ("firm.requests", 600.0),
        ("bingo.main.games", 3.0),
        ("mastermind.main.games", 12.0),
    ] {
        assert_eq!(metric(&simulated, name), count, "{name}");
        assert_eq!(metric(&real, name), count, "{name}");
    }
}

/// With no timeout and no log, requests are plain, and both sides take a shortcut.
#[test]
fn plain_requests_end_as_those_with_a_timeout_do() {
    let counts = |keys: &str| {
        let scenario = TOWN.replace("count = 40", &format!("count = 40\n{keys}"));
        let report = real(&format!("firm.shards = 3\n{scenario}"), 2);
        let metrics = report["metrics"].as_object().unwrap().clone();
        let is_count =
            |name: &str| report["units"].get(name).is_none() && !name.contains("mailbox");
        let counts = metrics.into_iter().filter(|(name, _)| is_count(name));
        (Vec::from_iter(counts), report["checks"].clone())
    };
    let plain = counts("");
    assert!(plain.0.contains(&("firm.recover.ok".into(), 400.into())));
    assert_eq!(plain, counts("timeout = '1h'"));
}

#[test]
fn one_shard_serves_buyers_on_other_threads() {
    // A mailbox of one makes distant buyers wait for room, too.
    for mailbox in [1, 1024] {
        let scenario = format!("firm.mailbox = {mailbox}\n[[buyers]]\ncount = 2000\nrepeat = 2");
        let report = real(&scenario, 4);
        assert_eq!(metric(&report, "firm.recovered"), 4000.0);
        assert!(metric(&report, "firm.mailbox.max") <= f64::from(mailbox));
    }
}

#[test]
fn a_crowd_that_retries_is_deduplicated_beside_one_that_does_not() {
    let patient = "[[buyers]]\nname = 'patient'\ncount = 10";
    let hasty = "[[buyers]]\nname = 'hasty'\ncount = 10\ntimeout = '20ms'\nretries = 1000";
    for (first, second) in [(patient, hasty), (hasty, patient)] {
        let report = real(&format!("firm.sync = '200ms'\n{first}\n{second}"), 2);
        assert_eq!(metric(&report, "firm.sold"), 20.0);
        assert!(metric(&report, "firm.buy.retries") > 0.0);
    }
}

#[test]
fn shards_serve_everyone_under_both_routes() {
    for route in ["home", "random"] {
        for (shards, threads) in [(2, 2), (5, 2), (2, 3)] {
            let scenario = format!(
                "firm.shards = {shards}\n[[buyers]]\ncount = 100\nrepeat = 10\nroute = '{route}'"
            );
            let report = real(&scenario, threads);
            assert_eq!(metric(&report, "firm.sold"), 1000.0, "{scenario}");
            assert_eq!(metric(&report, "firm.recovered"), 1000.0, "{scenario}");
        }
    }
}

#[test]
fn a_service_of_microseconds_is_neither_skipped_nor_rounded_up() {
    let scenario = "firm.service = '50us'\n[[buyers]]\nrepeat = 2000\nsteps = ['buy']";
    assert_eq!(report(scenario)["elapsed"], 0.1);
    let real = real(scenario, 1);
    assert!(real["elapsed"].as_f64().unwrap() >= 0.1);
    // Load can delay many requests, but hardly the luckiest of 2,000.
    let least = metric(&real, "firm.buy.latency.min");
    assert!((49e-6..1e-3).contains(&least), "{least}");
}

#[test]
fn arrivals_come_at_gaps_under_a_millisecond() {
    let scenario = "[[buyers]]\nrate = '10000/s'\narrivals = 'even'\ncount = 500\nsteps = ['buy']";
    assert_eq!(report(scenario)["elapsed"], 0.0499);
    let real = real(scenario, 2);
    assert_eq!(metric(&real, "firm.sold"), 500.0);
    assert!(real["elapsed"].as_f64().unwrap() >= 0.0499);
}

#[test]
fn stages_offer_the_area_under_their_rates() {
    // 100 at the steady rate, then 200 on the ramp.
    let scenario = "[[buyers]]\narrivals = 'even'\nsteps = ['buy']
        stages = [{ for = '100ms', rate = '1000/s' }, { for = '100ms', ramp_to = '3000/s' }]";
    for report in [report(scenario), real(scenario, 2)] {
        assert_eq!(metric(&report, "firm.sold"), 300.0);
        assert_eq!(metric(&report, "buyers.main.offered_rate").round(), 1500.0);
    }
}

#[test]
fn arrivals_beyond_max_active_are_dropped_and_counted() {
    let scenario = "[[buyers]]\nrate = '10000/s'\narrivals = 'even'\ncount = 100\nmax_active = 5
        steps = ['buy', { wait = '1s' }]";
    for report in [report(scenario), real(scenario, 2)] {
        assert_eq!(metric(&report, "buyers.main.offered"), 100.0);
        assert_eq!(metric(&report, "buyers.main.started"), 5.0);
        assert_eq!(metric(&report, "buyers.main.dropped"), 95.0);
        assert_eq!(metric(&report, "buyers.main.failed_share"), 0.95);
        assert!(warns(&report, "95 of 100 arrivals were dropped"));
    }
}

#[test]
fn a_generator_that_cannot_keep_up_says_so() {
    let scenario = "duration = '200ms'\n[[buyers]]\nrate = '100000000/s'\nsteps = ['buy']";
    let report = real(scenario, 1);
    assert!(warns(&report, "the generator fell behind"));
    let [offered, achieved, dropped] = ["offered", "achieved", "dropped"]
        .map(|kind| metric(&report, &format!("buyers.main.{kind}_rate")));
    assert!((offered / 1e8 - 1.0).abs() < 0.01, "{offered}");
    assert!(dropped > 0.0);
    assert!((achieved + dropped - offered).abs() < 1.0);
}

#[test]
fn a_stall_under_a_fixed_rate_shows_in_the_percentiles() {
    // A fifth of the requests are due in the first 100ms of the pause, and wait 200ms or more.
    let scenario = "[[buyers]]\nrate = '1000/s'\narrivals = 'even'\ncount = 500\nsteps = ['buy']
        [[faults]]\nkind = 'pause'\ntarget = 'firm'\nat = '100ms'\nfor = '300ms'";
    for report in [report(scenario), real(scenario, 2)] {
        assert_eq!(metric(&report, "firm.sold"), 500.0);
        assert!(metric(&report, "firm.buy.latency.p90") >= 0.2);
    }
}

#[test]
fn metrics_skip_the_warm_up_but_checks_do_not() {
    let scenario = "measure_from = '150ms'
        [[buyers]]\nrate = '1000/s'\narrivals = 'even'\ncount = 200\nsteps = ['buy']";
    for report in [report(scenario), real(scenario, 2)] {
        assert_eq!(metric(&report, "firm.buy.sent"), 50.0);
        assert_eq!(metric(&report, "buyers.main.started"), 50.0);
        let mut checks = list(&report, "checks").iter();
        let sales = checks.find(|check| check["name"] == "no-lost-sale");
        assert_eq!(sales.unwrap()["judged"], 200);
    }
}

#[test]
fn the_audit_judges_every_sale_of_every_thread_once() {
    let scenario = "firm.shards = 5\n[[buyers]]\ncount = 40\nrepeat = 25\nsteps = ['buy']";
    for threads in [1, 3, 7] {
        let report = real(scenario, threads);
        for name in ["no-lost-sale", "no-double-sale"] {
            let mut checks = list(&report, "checks").iter();
            let check = checks.find(|check| check["name"] == name).unwrap();
            assert_eq!(check["judged"], 40 * 25, "{name} on {threads} threads");
        }
    }
}

#[test]
fn the_series_is_short_and_adds_up_to_the_counts() {
    let scenario = |think: &str| {
        format!(
            "[firm]\nmailbox = 1\nwhen_full = 'reject'\nservice = '100us'
            [[buyers]]\ncount = 50\nrepeat = 60\nthink = '{think}'\nsteps = ['buy']"
        )
    };
    for report in [report(&scenario("0s..1h")), real(&scenario("1ms"), 2)] {
        let series = list(&report["actors"]["firm"], "series");
        assert!((2..=1000).contains(&series.len()), "{}", series.len());
        assert_eq!(metric(&report, "firm.buy.sent"), 3000.0);
        for key in ["sent", "ok", "failed"] {
            let sum: f64 = series.iter().map(|it| it[key].as_f64().unwrap()).sum();
            assert_eq!(sum, metric(&report, &format!("firm.buy.{key}")), "{key}");
        }
    }
}

#[test]
fn the_ten_slowest_requests_are_listed_worst_first() {
    // All ask at once, so the last of the 30 waits for 30 services.
    let scenario = "firm.service = '1ms'\n[[buyers]]\ncount = 30\nsteps = ['buy']";
    let latencies = |report: &Value| -> Vec<f64> {
        let slowest = list(&report["actors"]["firm"], "slowest").iter();
        slowest.map(|it| it["latency"].as_f64().unwrap()).collect()
    };
    let expected = (21..=30).rev().map(|millis| f64::from(millis) / 1000.0);
    assert_eq!(latencies(&report(scenario)), Vec::from_iter(expected));

    let real = real(scenario, 2);
    let slowest = latencies(&real);
    assert_eq!(slowest.len(), 10);
    assert!(slowest.is_sorted_by(|a, b| a >= b), "{slowest:?}");
    assert_eq!(slowest[0], metric(&real, "firm.buy.latency.max"));
}

/// No request of this scenario ever finds another at the firm.
#[cfg(unix)]
#[test]
fn a_machine_that_stalls_gets_a_warning_and_adds_no_queue() {
    let mut command = command(&[
        "run",
        "-",
        "--threads",
        "2",
        "--json",
        "-",
        "--progress",
        "1ms",
    ]);
    command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    let scenario = "clock = 'real'\nduration = '3s'
        firm = { service = '100us', mailbox = 2, when_full = 'reject' }
        buyers = [{ rate = '1000/s', arrivals = 'even', steps = ['buy'] }]";
    child
        .stdin
        .take()
        .unwrap()
        .write_all(scenario.as_bytes())
        .unwrap();
    // A line of progress tells that the run is under way.
    child.stderr.as_mut().unwrap().read_exact(&mut [0]).unwrap();
    let stall = format!("kill -STOP {0}; sleep 0.3; kill -CONT {0}", child.id());
    assert!(
        Command::new("sh")
            .args(["-c", &stall])
            .status()
            .unwrap()
            .success()
    );

    let report = serde_json::from_slice(&child.wait_with_output().unwrap().stdout).unwrap();
    assert_eq!(metric(&report, "firm.rejected"), 0.0);
    assert_eq!(metric(&report, "firm.mailbox.max"), 0.0);
    assert!(report["lateness"]["max"].as_f64().unwrap() >= 0.29);
    assert!(warns(&report, "ran timers late"), "{}", report["warnings"]);
}

#[test]
fn progress_in_a_pipe_tells_failures_from_answers() {
    let scenario = "clock = 'real'\nduration = '3s'
        buyers = [{ rate = '1000/s', steps = ['buy'] }]
        faults = [{ kind = 'crash', at = '1s', for = '2s' }]";
    let lines = run(scenario, &["--progress", "200ms"]).exits(0).stderr;
    let has_line = |wanted: &dyn Fn(&str) -> bool| lines.lines().any(wanted);
    let fails = |line: &str| line.ends_with("/s failed") && !line.ends_with(" 0/s failed");
    assert!(
        has_line(&|line| line.contains(" 0/s failed · p99")),
        "{lines}"
    );
    assert!(
        has_line(&|line| line.contains(" 0/s answered") && fails(line)),
        "{lines}"
    );
}
