//! `parlor shrink`.

use std::fs;

use serde_json::Value;

use crate::support::{Finished, command, finish, parlor, run};

const LOST_SALES: &str = r#"
# A comment that would be stale.
description = "A busy day"
seed = 1
firm = { shards = 4, service = "exp(1ms)", sync = "200ms", reply = "before-sync" }
network = { delay = "1ms..5ms", loss = "1%", duplicate = "1%" }
thresholds = { bingo.hall.games = ">= 1" }

[[buyers]]
name = "town"
count = 1000
start = "0s..30s"
think = "10ms..100ms"
timeout = "200ms"
retries = 3
backoff = "50ms"

[[bingo]]
name = "hall"
players = 20
call_every = "1s"
timeout = "200ms"
retries = 3

[[faults]]
kind = "pause"
target = "bingo.hall"
at = "5s"
for = "2s"

[[faults]]
kind = "crash"
at = "20s"
for = "2s"

[[faults]]
kind = "slow"
target = "firm.3"
at = "8s..12s"
for = "3s"
factor = 10
"#;

const DOUBLE_SALE: &str = r#"
seed = 1
duration = "5s"
firm = { shards = 2, dedupe = false }
network = { delay = "1ms..5ms", loss = "10%" }
buyers = [{ rate = "40/s", timeout = "100ms", retries = 3 }]
thresholds = { firm.buy.retries = "== 0" }
"#;

fn shrink(scenario: &str, flags: &[&str]) -> Finished {
    // Far more than is needed, so that a slow machine gets the same result.
    let args = [&["shrink", "-", "--time-limit", "1h"], flags].concat();
    finish(command(&args), scenario)
}

/// Shrinks a scenario, and gives the result as data, with the report of its failing run.
#[track_caller]
fn shrunk(scenario: &str, flags: &[&str]) -> (Value, Value) {
    let text = shrink(scenario, flags).exits(0).stdout;
    let report = run(&text, &["-q", "--json", "-"]).exits(1).json();
    (toml_edit::de::from_str(&text).unwrap(), report)
}

fn fails(report: &Value, check: &str) -> bool {
    let mut checks = report["checks"].as_array().unwrap().iter();
    checks.any(|it| it["name"] == check && it["status"] == "failed")
}

fn buyers(report: &Value) -> u64 {
    let metrics = report["metrics"].as_object().unwrap().iter();
    let started = metrics.filter(|(name, _)| name.ends_with(".started"));
    started.map(|(_, count)| count.as_u64().unwrap()).sum()
}

#[test]
fn a_thousand_buyers_who_lose_sales_shrink_to_at_most_two_and_a_crash() {
    let (file, report) = shrunk(LOST_SALES, &[]);
    assert!(fails(&report, "no-lost-sale"));
    assert!(buyers(&report) <= 2, "{file}");
    assert_eq!(file["faults"].as_array().unwrap().len(), 1, "{file}");
    assert_eq!(file["faults"][0]["kind"], "crash");
    for key in ["bingo", "network", "thresholds", "description"] {
        assert!(file[key].is_null(), "{file}");
    }
}

#[test]
fn a_rare_loss_among_arrivals_becomes_a_certain_one() {
    let (file, report) = shrunk(include_str!("../../scenarios/lost-sales.toml"), &[]);
    assert!(fails(&report, "no-lost-sale"));
    assert_eq!(buyers(&report), 1, "{file}");
    assert!(file["network"].is_null(), "{file}");
}

#[test]
fn a_double_sale_needs_one_buyer_and_one_retry() {
    let (file, report) = shrunk(DOUBLE_SALE, &[]);
    assert!(fails(&report, "no-double-sale"));
    assert_eq!(buyers(&report), 1, "{file}");
    assert_eq!(file["buyers"][0]["retries"], 1, "{file}");
    assert!(file["buyers"][0]["rate"].is_null(), "{file}");
}

#[test]
fn a_twice_counted_guess_needs_one_player_and_one_game() {
    let scenario = r#"
        seed = 1
        duration = "2s"
        network = { duplicate = "20%" }
        buyers = [{ count = 10 }]
        mastermind = [{ players = 5, games = "forever", think = "100ms", dedupe = false }]
    "#;
    let (file, report) = shrunk(scenario, &["--failure", "true-guess-count"]);
    assert!(fails(&report, "true-guess-count"));
    assert_eq!(file["mastermind"][0]["players"], 1, "{file}");
    for gone in [&file["mastermind"][0]["games"], &file["buyers"]] {
        assert!(gone.is_null(), "{file}");
    }
}

#[test]
fn a_threshold_keeps_its_samples_and_just_enough_load() {
    // Buyers who come at once are served 10 ms apart, so the 13th is the first to wait over 125 ms.
    let scenario = r#"
        firm.service = "10ms"
        buyers = [{ count = 100 }]
        thresholds = { firm.sold = "> 0", firm.recover.latency.max = "< 125ms" }
    "#;
    let (file, report) = shrunk(scenario, &["--seed", "18446744073709551615"]);
    assert_eq!(buyers(&report), 13, "{file}");
    let thresholds = report["thresholds"].as_array().unwrap();
    assert_eq!(thresholds.len(), 1);
    assert!(thresholds[0]["value"].as_f64().unwrap() > 0.125);
}

#[test]
fn the_result_does_not_depend_on_the_threads() {
    let on = |threads| shrink(DOUBLE_SALE, &["--threads", threads]).exits(0).stdout;
    assert_eq!(on("1"), on("3"));
}

#[test]
fn the_result_goes_beside_the_input_and_never_over_it() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("day.toml");
    let scenario = "# Stale.\nbuyers = [{ count = 9, steps = ['buy', { expect = 'unlocked' }] }]";
    fs::write(&path, scenario).unwrap();
    let input = path.to_str().unwrap();

    let refused = parlor(&["shrink", input, "-o", input]).exits(2);
    assert!(refused.stderr.contains("would overwrite the scenario"));
    parlor(&["shrink", input]).exits(0);
    assert_eq!(fs::read_to_string(&path).unwrap(), scenario);
    let text = fs::read_to_string(folder.path().join("day.min.toml")).unwrap();
    assert!(text.starts_with("# With this seed, the check `expectations` fails"));
    assert!(text.contains("day.min.toml") && !text.contains("Stale"));
    run(&text, &[]).exits(1);
}

#[test]
fn what_cannot_be_shrunk_is_refused_with_the_reason() {
    for (flags, reason) in [
        (["--set", "network.loss=0"], "passes with seed 1"),
        (["--clock", "real"], "real clock"),
        (["--failure", "no-leak"], "what fails is `no-double-sale`"),
    ] {
        let refused = shrink(DOUBLE_SALE, &flags).exits(2);
        assert!(refused.stderr.contains(reason), "{}", refused.stderr);
        assert_eq!(refused.stdout, "");
    }
}

#[test]
fn the_time_limit_cuts_even_the_first_run() {
    let endless = "duration = '100d'\nbuyers = [{ repeat = 'forever', think = '1us' }]";
    let args = ["shrink", "-", "--time-limit", "50ms"];
    let cut = finish(command(&args), endless).exits(2);
    assert!(cut.stderr.contains("raise --time-limit"), "{}", cut.stderr);
}

/// It passes as it is. `auth` and `cache` have no part in any of the troubles below.
const SHOP: &str = r#"
seed = 1
duration = "500ms"
thresholds.clients.web.failed = "== 0"
clients = [
  { name = "web", rate = "200/s", call = "api", timeout = "100ms" },
  { name = "admin", count = 2, call = "auth" },
]

[[services]]
name = "api"
replicas = 2
workers = 32
service = "exp(100us)"
steps = [
  { call = "auth", hedge = "5ms" },
  { call = "cache", optional = true, timeout = "5ms" },
  { call = "db.read", breaker = { window = 1000 } },
]

[[services]]
name = "auth"
workers = 4
steps = [{ call = "cache", fanout = 3, need = 2, optional = true }]

[[services]]
name = "cache"
replicas = 3
errors = "50%"

[[services]]
name = "db"
replicas = 3
workers = 4
endpoints = [{ name = "read", service = "10ms" }, { name = "write", service = "20ms" }]
"#;

/// Shrinks the shop with these overrides, and asserts that only the way to `db` is left.
#[track_caller]
fn shrunk_shop(overrides: &[&str]) -> (Value, Value) {
    let overrides = overrides.iter().flat_map(|it| ["--set", it]);
    let (file, report) = shrunk(SHOP, &Vec::from_iter(overrides));
    let names =
        |list: &Value| Vec::from_iter(list.as_array().unwrap().iter().map(|it| it["name"].clone()));
    assert_eq!(names(&file["services"]), ["api", "db"], "{file}");
    assert_eq!(names(&file["clients"]).len(), 1, "{file}");
    assert_eq!(names(&file["services"][1]["endpoints"]), ["read"], "{file}");
    assert!(
        file["services"][0]["steps"][0]["breaker"].is_null(),
        "{file}"
    );
    (file, report)
}

#[test]
fn retries_through_layers_shrink_to_one_visit() {
    let overrides = [
        "clients.web.retries=3",
        "services.api.steps.2.retries=3",
        "services.db.endpoints.read.errors=100%",
        "services.db.endpoints.read.service=1ms",
        "thresholds.clients.web.failed=>= 0",
        "thresholds.services.api.calls.db.attempts=< 9",
    ];
    let (file, report) = shrunk_shop(&overrides);
    assert!(
        report["metrics"]["services.api.calls.db.attempts"].as_f64() >= Some(9.0),
        "{file}"
    );
    assert!(buyers(&report) == 1, "{file}");
}

#[test]
fn an_exhausted_pool_keeps_its_size() {
    // Four workers answer 36 requests in 90 ms, so the 37th is the first to time out.
    let overrides = [
        "services.db.replicas=1",
        "clients.web.rate=800/s",
        "clients.web.timeout=95ms",
    ];
    let (file, report) = shrunk_shop(&overrides);
    assert_eq!(file["services"][1]["workers"], 4, "{file}");
    assert_eq!(buyers(&report), 37, "{file}");
}

#[test]
fn a_crash_of_one_replica_does_not_become_one_of_all() {
    let crash =
        "faults=[{ kind = 'crash', target = 'services.db.1', at = '200ms', for = '200ms' }]";
    let (file, report) = shrunk_shop(&[crash]);
    assert_eq!(file["services"][1]["replicas"], 3, "{file}");
    assert_eq!(file["faults"][0]["target"], "services.db.1", "{file}");
    assert_eq!(buyers(&report), 1, "{file}");
    assert!(file["services"][0]["workers"].is_null(), "{file}");
}
