//! The files in `scenarios/`, and `parlor example`.

use serde_json::Value;

use crate::support::{files, parlor, run, simulate};

/// The examples that are meant to fail, and the checks or thresholds that each fails.
const FAILURES: [(&str, &[&str]); 8] = [
    (
        "retry-storm",
        &["buyers.main.failed_share", "firm.buy.within.200ms"],
    ),
    ("lost-sales", &["no-lost-sale"]),
    ("double-sale", &["no-double-sale"]),
    (
        "retry-layers",
        &["windows.outage.services.orders.calls.db.attempts"],
    ),
    (
        "slow-dependency",
        &[
            "windows.slow.clients.searches.within.100ms",
            "windows.slow.services.api.blocked",
        ],
    ),
    ("fan-out", &["clients.users.within.100ms"]),
    (
        "cold-cache",
        &[
            "windows.later.services.cache.hit_share",
            "windows.later.clients.users.failed_share",
        ],
    ),
    ("late-autoscaler", &["clients.shoppers.failed_share"]),
];

/// The checks and thresholds of a report that have this status.
fn with_status<'a>(report: &'a Value, status: &str) -> Vec<&'a str> {
    let all = ["checks", "thresholds"].map(|key| report[key].as_array().unwrap());
    let chosen = all
        .into_iter()
        .flatten()
        .filter(|it| it["status"] == status);
    Vec::from_iter(chosen.filter_map(|it| it["name"].as_str().or(it["metric"].as_str())))
}

#[test]
fn the_list_matches_the_folder() {
    let list = parlor(&["example"]).exits(0).stdout;
    let mut listed: Vec<_> = list
        .lines()
        .map_while(|line| line.split_whitespace().next())
        .collect();
    listed.sort_unstable();
    let files = files("scenarios", "toml");
    assert_eq!(listed, Vec::from_iter(files.iter().map(|(name, _)| name)));
}

#[test]
fn an_example_prints_its_file() {
    for (name, text) in files("scenarios", "toml") {
        assert_eq!(parlor(&["example", &name]).exits(0).stdout, text);
    }
}

#[test]
fn a_misspelled_example_gets_a_suggestion() {
    let error = parlor(&["example", "twon"]).exits(2).stderr;
    assert!(error.contains("'town'"), "{error}");
}

#[test]
fn every_example_passes_or_fails_as_it_is_meant_to() {
    for (name, text) in files("scenarios", "toml") {
        let smaller: &[&str] = match name.as_str() {
            "million-buyers" => &["--set", "buyers.main.count=1000"],
            _ => &[],
        };
        // In virtual time, no example waits or depends on how busy this machine is.
        let flags = [&["-q", "--json", "-", "--clock", "virtual"], smaller].concat();
        let failure = FAILURES.iter().find(|(example, _)| *example == name);
        let report = run(&text, &flags).exits(failure.is_some().into()).json();
        assert_eq!(report["scenario"], name);
        assert_eq!(
            with_status(&report, "failed"),
            failure.map_or(&[][..], |it| it.1)
        );
        assert!(!with_status(&report, "passed").is_empty(), "{name}");
    }
}

#[test]
fn the_list_marks_the_examples_that_are_meant_to_fail() {
    let list = parlor(&["example"]).exits(0).stdout;
    let marked = list.lines().filter(|line| line.ends_with("meant to fail"));
    let marked = Vec::from_iter(marked.filter_map(|line| line.split_whitespace().next()));
    assert_eq!(marked, FAILURES.map(|(name, _)| name));
}

#[test]
fn each_flaw_yields_to_the_cure_that_its_file_names() {
    for text in [
        include_str!("../../scenarios/lost-sales.toml"),
        include_str!("../../scenarios/double-sale.toml"),
    ] {
        let cure = text
            .lines()
            .find_map(|line| line.strip_prefix("# The cure: "));
        run(text, &Vec::from_iter(cure.unwrap().split(' '))).exits(0);
    }
}

#[test]
fn sales_are_lost_in_some_seeds_only() {
    let text = include_str!("../../scenarios/lost-sales.toml");
    let mut scenario: parlor::Scenario = text.parse().unwrap();
    let failures = (0..60).filter(|seed| {
        scenario.set("seed", &seed.to_string()).unwrap();
        !parlor::run(&scenario).unwrap().passed()
    });
    // Ten sales a second, each at risk for 10ms: about one seed in ten.
    assert!((1..=15).contains(&failures.count()));
}

#[test]
fn chaos_gives_every_check_work_and_fails_none() {
    let text = include_str!("../../scenarios/chaos.toml");
    for seed in 0..20 {
        let report = simulate(&format!("seed = {seed}\n{text}")).to_json();
        let report: Value = serde_json::from_str(&report).unwrap();
        assert_eq!(with_status(&report, "passed").len(), 11, "seed {seed}");
    }
}

#[test]
fn the_town_tells_of_all_three_games() {
    let town = parlor(&["run", "scenarios/town.toml"]).exits(0);
    for task in ["buyers.neighbors", "bingo.hall", "mastermind.club"] {
        assert!(town.stderr.contains(task), "{task}: {}", town.stderr);
        assert!(town.stdout.contains(task), "{task}: {}", town.stdout);
    }
}

/// Runs an example with these overrides, and gives a way to look up its metrics.
fn metrics(name: &str, overrides: &[&str]) -> impl Fn(&str) -> f64 + use<> {
    let file = format!("scenarios/{name}.toml");
    let mut args = vec!["run", &file, "-q", "--json", "-"];
    args.extend(overrides.iter().flat_map(|it| ["--set", it]));
    let report = parlor(&args).json();
    move |metric| report["metrics"][metric].as_f64().expect(metric)
}

#[track_caller]
fn assert_near(value: f64, expected: f64, margin: f64) {
    assert!(
        (value - expected).abs() <= margin,
        "{value} is not {expected} ± {margin}"
    );
}

#[test]
fn the_shop_is_limited_by_its_database() {
    // A visit costs it 30% of 10ms and 10% of 20ms, and it has four workers.
    let limit = 4.0 / (0.3 * 0.010 + 0.1 * 0.020);
    let usual = metrics("shop", &[]);
    assert_near(usual("services.db.utilization"), 400.0 / limit, 0.05);
    for tier in ["web", "catalog", "orders"] {
        assert!(
            usual(&format!("services.{tier}.utilization")) < 0.2,
            "{tier}"
        );
    }

    let past = metrics(
        "shop",
        &[
            "clients.shoppers.rate=1000/s",
            "duration=10s",
            "measure_from=5s",
            "measure_until=10s",
        ],
    );
    assert!(past("services.db.utilization") > 0.99);
    assert!(past("clients.shoppers.calls.web.browse.within.100ms") < 0.5);
    let working = past("services.catalog.utilization") - past("services.catalog.blocked");
    assert!(past("services.catalog.blocked") > 0.8 && working < 0.1);
}

#[test]
fn retries_multiply_through_layers_unless_each_has_a_budget() {
    let load = |name| {
        let metric = metrics(name, &[]);
        assert_eq!(metric("windows.before.clients.users.failed"), 0.0);
        assert!(metric("windows.before.services.db.errors") > 0.0);
        metric("windows.outage.services.orders.calls.db.attempts")
            / metric("windows.outage.clients.users.started")
    };
    // A few visits straddle the outage's edges.
    assert_near(load("retry-layers"), 3.0 * 3.0 * 3.0, 0.3);
    // Each layer also spends its reserve of 10 retries, on about 500 visits.
    let reserves = 10.0 * (1.1 * 1.1 + 1.1 + 1.0) / 500.0;
    assert_near(load("retry-layers-cured"), 1.1 * 1.1 * 1.1 + reserves, 0.03);
}

#[test]
fn a_slow_dependency_holds_as_many_workers_as_littles_law_says() {
    let blocked_by = |wait: f64| 50.0 * wait / 20.0;
    let flawed = metrics("slow-dependency", &[]);
    assert_near(
        flawed("windows.before.services.api.blocked"),
        blocked_by(0.020),
        0.01,
    );
    // It would take five pools. One fills in 0.4s, and only the searches before that are quick.
    assert!(flawed("windows.slow.services.api.blocked") > 0.9);
    assert!(flawed("windows.slow.clients.searches.within.100ms") < 0.1);

    let cured = metrics("slow-dependency-cured", &[]);
    assert_near(
        cured("windows.slow.services.api.blocked"),
        blocked_by(0.100),
        0.04,
    );
    assert_eq!(cured("clients.pages.failed"), 0.0);
    assert_near(cured("services.reviews.wasted"), 50.0 * 10.0, 80.0);
}

#[test]
fn a_fan_out_meets_the_tail_unless_it_hedges() {
    // The margins are over three standard errors, for 300 searches.
    let all_quick = |slow: f64| (1.0 - slow).powi(100);
    let flawed = metrics("fan-out", &[]);
    assert_near(flawed("clients.users.within.100ms"), all_quick(0.01), 0.09);

    // The hedge has 90ms left, which 1.2% of calls exceed.
    let cured = metrics("fan-out-cured", &[]);
    assert_near(
        cured("clients.users.within.100ms"),
        all_quick(0.01 * 0.012),
        0.02,
    );
    let calls = |name| cured(&format!("services.search.calls.index.{name}"));
    assert_near(calls("hedges") / calls("sent"), 0.05, 0.005);
}

/// The database answers 200 of the 500 misses a second, and none of them in time.
#[test]
fn a_cold_cache_stays_cold_unless_its_database_sheds_load() {
    let (cold, cured) = (metrics("cold-cache", &[]), metrics("cold-cache-cured", &[]));
    assert_near(cold("windows.before.services.cache.hit_share"), 0.95, 0.01);
    assert_near(cold("windows.later.services.db.throughput"), 200.0, 10.0);
    assert_eq!(cold("windows.later.services.cache.hit_share"), 0.0);
    assert_near(cured("windows.later.services.cache.hit_share"), 0.95, 0.01);
}

#[test]
fn a_quick_start_alone_does_not_cure_a_late_autoscaler() {
    let failed_share =
        |overrides| metrics("late-autoscaler", overrides)("clients.shoppers.failed_share");
    let (slow, quick) = (
        failed_share(&[]),
        failed_share(&["services.api.autoscale.start_up=5s"]),
    );
    assert!(0.001 < quick && quick < slow, "{quick} and {slow}");
}
