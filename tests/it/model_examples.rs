//! The models in `examples/`, through their own command lines.

use std::fs;

use serde_json::Value;

use crate::support::{Finished, example_command, finish};

// For their own tests. Cargo would build either those or the programs, and not both.
#[expect(dead_code, reason = "nothing calls its `main`")]
#[path = "../../examples/election.rs"]
mod election;
#[expect(dead_code, reason = "nothing calls its `main`")]
#[path = "../../examples/kv.rs"]
mod kv;
#[expect(dead_code, reason = "nothing calls its `main`")]
#[path = "../../examples/raft/main.rs"]
mod raft;

struct Example(&'static str);

impl Example {
    fn run(&self, args: &[&str], input: &str) -> Finished {
        finish(example_command(self.0, args), input)
    }

    fn scenario(&self, name: &str) -> String {
        self.run(&["example", name], "").exits(0).stdout
    }

    /// The reports of the first hundred seeds.
    #[track_caller]
    fn sweep(&self, scenario: &str, flags: &[&str], code: i32) -> Vec<Value> {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("reports.json");
        let json = path.to_str().unwrap();
        let sweep = ["sweep", "-", "--seeds", "0..100", "--json", json];
        self.run(&[&sweep, flags].concat(), scenario).exits(code);
        let lines = fs::read_to_string(path).unwrap();
        Vec::from_iter(lines.lines().map(|it| serde_json::from_str(it).unwrap()))
    }
}

fn failed_checks(report: &Value) -> Vec<&str> {
    let checks = report["checks"].as_array().unwrap().iter();
    let failed = checks.filter(|check| check["violations"] != 0);
    Vec::from_iter(failed.map(|check| check["name"].as_str().unwrap()))
}

/// The bug that turning `setting` off makes is found by `check` alone, and shrinks.
fn assert_found_and_shrunk(example: &'static str, scenario: &str, setting: &str, check: &str) {
    let example = Example(example);
    let scenario = example.scenario(scenario);
    assert!(scenario.starts_with("# Meant to fail.\n"));

    let reports = example.sweep(&scenario, &[], 1);
    let failures = reports.iter().map(failed_checks);
    assert!(failures.clone().flatten().all(|name| name == check));
    let seed = failures.take_while(Vec::is_empty).count().to_string();

    let shrunk = example.run(&["shrink", "-", "--seed", &seed], &scenario);
    let shrunk = shrunk.exits(0).stdout;
    assert!(shrunk.lines().count() <= 40, "{shrunk}");
    let replay = example.run(&["run", "-", "-q", "--json", "-"], &shrunk);
    assert_eq!(failed_checks(&replay.exits(1).json()), [check]);

    example.sweep(&scenario, &["--set", &format!("{setting}=true")], 0);
}

/// `safe` passes, and not because it is too mild to show the bug.
fn assert_safe(example: &'static str, setting: &str, check: &str) {
    let example = Example(example);
    let scenario = example.scenario("safe");
    example.sweep(&scenario, &[], 0);
    let reports = example.sweep(&scenario, &["--set", &format!("{setting}=false")], 1);
    assert!(reports.iter().any(|it| failed_checks(it) == [check]));
}

#[test]
fn stale_reads_are_found_and_shrunk() {
    assert_found_and_shrunk("kv", "stale-reads", "model.write_back", "linearizable");
}

#[test]
fn a_split_brain_is_found_and_shrunk() {
    assert_found_and_shrunk(
        "election",
        "split-brain",
        "model.persist_votes",
        "one-leader",
    );
}

#[test]
fn the_store_is_safe_only_with_the_write_back() {
    assert_safe("kv", "model.write_back", "linearizable");
}

#[test]
fn the_election_is_safe_only_with_durable_votes() {
    assert_safe("election", "model.persist_votes", "one-leader");
}

#[test]
fn settings_that_cannot_work_are_refused_at_their_line() {
    for (example, line) in [
        ("kv", "keys = 0"),
        ("election", "election_timeout = \"0s\""),
    ] {
        let scenario = format!("duration = \"1s\"\n[model]\n{line}\n");
        let refusal = Example(example).run(&["check", "-"], &scenario);
        let stderr = refusal.exits(2).stderr;
        assert!(stderr.contains(&format!("3 | {line}")), "{stderr}");
    }
}

#[test]
fn a_commit_of_an_old_term_is_found_and_shrinks_to_a_few_faults_and_elections() {
    let raft = Example("raft");
    let scenario = raft.scenario("old-term");
    let reports = raft.sweep(&scenario, &[], 1);
    let breaks = |report: &Value| failed_checks(report).contains(&"committed-stays");
    let seed = reports.iter().position(breaks).unwrap().to_string();
    raft.sweep(&scenario, &["--set", "model.commit_old_terms=false"], 0);

    let shrink = [
        "shrink",
        "-",
        "--seed",
        &seed,
        "--failure",
        "committed-stays",
        "--time-limit",
        "1h",
    ];
    let shrunk = raft.run(&shrink, &scenario).exits(0).stdout;
    assert!(!shrunk.contains("nemeses"), "{shrunk}");
    assert!(shrunk.matches("[[faults]]").count() <= 6, "{shrunk}");
    // One leader writes the entry, another a rival to it, a third commits it, and a fourth overwrites it.
    let page = raft
        .run(&["run", "-", "--html", "-"], &shrunk)
        .exits(1)
        .stdout;
    assert!(page.matches("is elected").count() >= 4, "{page}");
}
