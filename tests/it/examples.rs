//! The files in `scenarios/`, and `parlor example`.

use serde_json::Value;

use crate::support::{files, parlor, run, simulate};

/// The examples that are meant to fail, and the checks or thresholds that each fails.
const FAILURES: [(&str, &[&str]); 3] = [
    (
        "retry-storm",
        &["buyers.main.failed_share", "firm.buy.within.200ms"],
    ),
    ("lost-sales", &["no-lost-sale"]),
    ("double-sale", &["no-double-sale"]),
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
