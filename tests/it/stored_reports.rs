//! Reports of version 1 open whole, and those of today tell all that a reader needs.
//!
//! The files in `tests/release/version-1` were written by the last program that wrote that version.
//! `release.rs` opens those of the first.

use serde_json::{Value, json};

use crate::support::{files, parlor, piped, report};

const FOLDER: &str = "tests/release/version-1";

/// Each report in the files with this extension, and what it is after it has been opened.
fn stored_and_opened(extension: &str) -> Vec<(Value, Value)> {
    let mut all = Vec::new();
    for (_, text) in files(FOLDER, extension) {
        let reports = serde_json::Deserializer::from_str(&text).into_iter::<Value>();
        // A run that never ended has a line, but no report.
        for stored in reports
            .map(Result::unwrap)
            .filter(|line| line.get("metrics").is_some())
        {
            let opened = open(&stored);
            all.push((stored, opened));
        }
    }
    all
}

fn open(stored: &Value) -> Value {
    let report: parlor::Report = serde_json::from_value(stored.clone()).unwrap();
    report.to_json().parse().unwrap()
}

fn of_each<'a>(list: &'a Value, key: &str) -> Vec<&'a Value> {
    list.as_array()
        .unwrap()
        .iter()
        .map(|item| &item[key])
        .collect()
}

#[test]
fn runs_and_sweep_lines_of_version_1_open_whole() {
    for (stored, opened) in [stored_and_opened("json"), stored_and_opened("jsonl")].concat() {
        for (key, value) in stored.as_object().unwrap() {
            match key.as_str() {
                "version" => assert_eq!(opened[key], 2),
                "vary" => {}
                "warnings" => {
                    assert_eq!(json!(of_each(&opened[key], "message")), *value);
                }
                "series" | "slowest" => {
                    assert!(opened.get(key).is_none());
                    assert!(*value == json!([]) || opened["actors"]["firm"][key] == *value);
                }
                _ => assert_eq!(opened[key], *value, "{key}"),
            }
        }
        assert_eq!(open(&opened), opened);
    }
}

#[test]
fn warnings_of_version_1_get_their_kinds() {
    let (_, opened) = stored_and_opened("json").pop().unwrap();
    assert_eq!(
        of_each(&opened["warnings"], "kind"),
        ["no-effect", "dropped-arrivals"]
    );
    assert_eq!(
        of_each(&opened["warnings"], "subject"),
        ["services.db", "clients.main"]
    );
}

#[test]
fn every_wording_of_version_1_has_its_kind() {
    let (mut stored, _) = stored_and_opened("json").remove(0);
    let wordings = [
        (
            "no client runs, since the scenario has no `[[clients]]`",
            "no-effect",
        ),
        (
            "windows.a: nothing starts in it, as `duration` is 1s",
            "no-effect",
        ),
        (
            "buyers.a: did nothing in the measured span; see `start`",
            "idle-crowd",
        ),
        (
            "buyers.a: the generator fell behind. 2 of 9 arrivals began 10 ms late",
            "late-arrivals",
        ),
        (
            "this machine ran timers late, by 1ms at p99, and",
            "late-timers",
        ),
        (
            "9% of visits failed, and buyers.a.visit_time.max covers only the rest.",
            "hidden-failures",
        ),
        ("worker a was lost: this report is partial", "partial"),
        (
            "the trace stops 1s into the run, at its limit of 20kB",
            "trace-cut",
        ),
        (
            "1 of 2 spans were dropped: the collector did not keep up",
            "dropped-spans",
        ),
    ];
    stored["warnings"] = json!(wordings.map(|(message, _)| message));
    assert_eq!(
        of_each(&open(&stored)["warnings"], "kind"),
        wordings.map(|(_, kind)| kind)
    );
}

#[test]
fn a_line_of_version_1_gets_the_units_that_the_run_of_its_scenario_told() {
    let runs = stored_and_opened("json");
    for (line, opened) in stored_and_opened("jsonl") {
        let is_its_run = |(run, _): &&(Value, Value)| run["scenario"] == line["scenario"];
        let (run, _) = runs.iter().find(is_its_run).unwrap();
        let units = run["units"].as_object().unwrap();
        for metric in line["metrics"].as_object().unwrap().keys() {
            assert_eq!(opened["units"].get(metric), units.get(metric), "{metric}");
        }
    }
}

#[test]
fn a_users_distribution_of_numbers_is_not_shown_as_a_time() {
    let (mut old, mut new) = stored_and_opened("jsonl").remove(0);
    for line in [&mut old, &mut new] {
        // Version 1 wrote whole numbers without a fraction, and times with one.
        line["metrics"]["model.batch.max"] = json!(90);
        line["metrics"]["model.pause.max"] = json!(120.0);
    }
    new["units"]["model.pause.max"] = json!("seconds");
    for line in [old, new] {
        let mut other = line.clone();
        other["vary"] = json!({ "key": 1 });
        let flags = "--metric model.batch.max --metric model.pause.max";
        let output = piped("compare", &format!("{line}\n{other}"), flags).exits(0);
        let words = Vec::from_iter(output.stdout.split_whitespace());
        assert!(
            words
                .windows(2)
                .any(|pair| pair == ["model.batch.max", "90"])
                && words
                    .windows(2)
                    .any(|pair| pair == ["model.pause.max", "2m"]),
            "{}",
            output.stdout
        );
    }
}

#[test]
fn a_sweeps_line_has_the_units_of_a_run() {
    let scenario = "buyers = [{}]\nthresholds.firm.buy.within.1s = '> 0%'";
    let line = piped("sweep", scenario, "--seeds 0..1 --json -")
        .exits(0)
        .json();
    assert_eq!(line["units"]["firm.buy.within.1s"], "share");
    assert_eq!(line["units"], report(scenario)["units"]);
}

#[test]
fn sweeps_of_version_1_are_sides_with_their_warnings() {
    let [services, endless] = ["services", "endless"].map(|name| format!("{FOLDER}/{name}.jsonl"));
    parlor(&["compare", &services, &endless]).exits(0).says(&[
        "services.db: `timeout` has no effect",
        "in 2 of 2 runs of tests/release/version-1/endless.jsonl",
        "more than 500 years",
    ]);
}
