//! What version 0.1.0 shipped and wrote keeps working.
//!
//! The files under `tests/release/0.1.0` are that release's own. Never edit them or write them anew.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::support::{Finished, files, parlor, run};

const SCENARIOS: &str = "tests/release/0.1.0/scenarios";
/// Each report lies beside the scenario that gave it.
const REPORTS: &str = "tests/release/0.1.0/reports";

/// The digests of the built-in scenarios under seed 1. A change here means that users' seeds give
/// other runs than before, so make one only on purpose.
const DIGESTS: [(&str, &str); 24] = [
    ("bingo", "bf1b64871d117cb5"),
    ("black-friday", "8521f01678b8fef7"),
    ("chaos", "bab2fdfb9c5630f4"),
    ("cold-cache", "50269644dd93a926"),
    ("cold-cache-cured", "adb03e27241808ea"),
    ("double-sale", "7069324b7e6fa58a"),
    ("fan-out", "716a76c3a7221066"),
    ("fan-out-cured", "5b774d9b5b408e8a"),
    ("late-autoscaler", "1431d4954022664f"),
    ("late-autoscaler-cured", "30599805f2cf1671"),
    ("lock", "5d9f4d1be01ed94c"),
    ("lost-sales", "820bdb899ef2c2fc"),
    ("mastermind", "819337f1a46f326f"),
    ("million-buyers", "0ef57003a4f5e92c"),
    ("retry-layers", "86d9d49e066bcfa5"),
    ("retry-layers-cured", "419af48ac8516896"),
    ("retry-policies", "21a63f0972939335"),
    ("retry-storm", "7e43a632dcb3905d"),
    ("retry-storm-cured", "af51844d1023672a"),
    ("rush-hour", "7f35e008a2e7fe5d"),
    ("shop", "878fa4195b79bdaf"),
    ("slow-dependency", "32fac205b6b285d8"),
    ("slow-dependency-cured", "216bafeefa4ee710"),
    ("town", "a6c9ba3882043c69"),
];

/// Runs a scenario in virtual time, with a crowd of a million cut down.
fn run_small(name: &str, text: &str, flags: &[&str]) -> Finished {
    let smaller: &[&str] = match name {
        "million-buyers" => &["--set", "buyers.main.count=1000"],
        _ => &[],
    };
    let virtually = ["-q", "--json", "-", "--clock", "virtual"];
    run(text, &[&virtually, smaller, flags].concat())
}

/// Every value that holds no others, by its JSON pointer.
fn leaves<'a>(value: &'a Value, at: &str) -> Vec<(String, &'a Value)> {
    let inside = |key: &str, value| leaves(value, &format!("{at}/{key}"));
    match value {
        Value::Object(fields) if !fields.is_empty() => {
            Vec::from_iter(fields.iter().flat_map(|(key, it)| inside(key, it)))
        }
        Value::Array(items) if !items.is_empty() => Vec::from_iter(
            (0..)
                .zip(items)
                .flat_map(|(index, it): (u32, _)| inside(&index.to_string(), it)),
        ),
        _ => vec![(at.to_owned(), value)],
    }
}

/// A report of version 1, with each value at the place where version 2 has it.
fn moved(mut report: Value) -> Value {
    let fields = report.as_object_mut().unwrap();
    fields.remove("version");
    let history = ["series", "slowest"].map(|key| (key, fields.remove(key)));
    for (key, list) in history {
        if let Some(list) = list.filter(|list| list != &json!([])) {
            report["actors"]["firm"][key] = list;
        }
    }
    for warning in report["warnings"].as_array_mut().unwrap() {
        *warning = json!({ "message": warning });
    }
    report
}

/// Every field and metric of a report, as in `checks/examples/task`, and the names of its checks.
fn names(report: &Value) -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    for (pointer, _) in leaves(report, "") {
        let mut name = String::new();
        for key in pointer.split('/').filter(|key| key.parse::<u32>().is_err()) {
            name = format!("{name}/{key}");
            names.insert(name.clone());
        }
    }
    let checks = report["checks"].as_array().unwrap().iter();
    names.extend(checks.map(|check| check["name"].to_string()));
    names
}

#[test]
fn its_scenarios_are_valid_and_end_as_they_did() {
    for (name, text) in files(SCENARIOS, "toml") {
        parlor(&["check", &format!("{SCENARIOS}/{name}.toml")]).exits(0);
        let fails = ["double-sale", "lost-sales", "retry-storm"].contains(&&*name);
        // A seed repeats within one release only, and `lost-sales` fails with few. This is one of them.
        let seed = ["--seed", "1"];
        let report = run_small(&name, &text, &seed).exits(fails.into()).json();
        assert_eq!(report["scenario"], name);
    }
}

#[test]
fn its_reports_open_whole() {
    for (name, text) in files(REPORTS, "json") {
        let report: parlor::Report = serde_json::from_str(&text).unwrap();
        let [stored, opened]: [Value; 2] = [text, report.to_json()].map(|it| it.parse().unwrap());
        assert_eq!(opened["version"], 2);
        for (pointer, value) in leaves(&moved(stored), "") {
            assert_eq!(opened.pointer(&pointer), Some(value), "{name}: {pointer}");
        }
        assert_eq!(report.passed(), name != "failed");
        assert_eq!(report.metric("firm.sold"), Some(2.0), "{name}");
    }
}

#[test]
fn every_field_and_metric_of_its_reports_is_still_written() {
    for (name, text) in files(REPORTS, "json") {
        let stored = moved(text.parse().unwrap());
        let today = parlor(&[
            "run",
            &format!("{REPORTS}/{name}.toml"),
            "-q",
            "--json",
            "-",
        ])
        .json();
        let (before, now) = (names(&stored), names(&today));
        let lost = Vec::from_iter(before.difference(&now));
        assert!(lost.is_empty(), "{name}: {lost:?}");
        assert_eq!(today["outcome"], stored["outcome"], "{name}");
    }
}

/// Every key that a schema allows, by its path from the top of a file. Steps hold steps, so paths
/// end at a depth.
fn key_paths(root: &Value, schema: &Value, at: &str) -> BTreeSet<String> {
    let mut paths = BTreeSet::new();
    if at.matches('/').count() > 5 {
        return paths;
    }
    for (key, inner) in schema["properties"].as_object().into_iter().flatten() {
        let path = format!("{at}/{key}");
        paths.extend(key_paths(root, inner, &path));
        paths.insert(path);
    }
    let target = schema["$ref"]
        .as_str()
        .and_then(|to| root.pointer(&to[1..]));
    let choices = ["anyOf", "oneOf", "allOf"].map(|key| schema[key].as_array());
    let choices = choices.into_iter().flatten().flatten();
    for inner in choices.chain(target).chain(schema.get("items")) {
        paths.extend(key_paths(root, inner, at));
    }
    paths
}

#[test]
fn every_key_of_its_schema_is_still_allowed() {
    let stored: Value = include_str!("../release/0.1.0/schema.json")
        .parse()
        .unwrap();
    let today = parlor(&["schema"]).exits(0).json();
    let [before, now] = [stored, today].map(|schema| key_paths(&schema, &schema, ""));
    assert!(before.contains("/buyers/stages/ramp_to"));
    let lost = Vec::from_iter(before.difference(&now));
    assert!(lost.is_empty(), "{lost:?}");
}

/// Each line has a command, then the flags that its help listed.
#[test]
fn every_command_still_has_its_flags() {
    for line in include_str!("../release/0.1.0/flags.txt").lines() {
        let (command, flags) = line.split_once(' ').unwrap();
        let help = parlor(&[command, "--help"]).exits(0).stdout;
        let entries = help.lines().filter(|it| it.trim().starts_with('-'));
        let listed = entries.flat_map(|it| it.split_whitespace().take(2));
        let listed = Vec::from_iter(listed.map(|it| it.trim_end_matches([',', '.'])));
        for flag in flags.split(' ') {
            assert!(listed.contains(&flag), "{command} {flag}");
        }
    }
}

#[test]
fn the_built_in_scenarios_keep_their_digests() {
    let digest = |(name, text): (String, String)| {
        let report = run_small(&name, &text, &["--seed", "1"]).json();
        (name, report["digest"].as_str().unwrap().to_owned())
    };
    assert_eq!(
        Vec::from_iter(files("scenarios", "toml").into_iter().map(digest)),
        DIGESTS.map(|(name, digest)| (name.to_owned(), digest.to_owned()))
    );
}
