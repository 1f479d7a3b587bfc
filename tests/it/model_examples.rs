//! The models in `examples/`, through their own command lines.

use std::process::Command;
use std::{env, fs};

use serde_json::Value;

use crate::support::{Finished, example_command, finish};

struct Example(&'static str);

impl Example {
    /// `cargo test` builds an example that has tests only as a test, and leaves no program.
    fn build(name: &'static str) -> Self {
        let mut cargo = Command::new(env!("CARGO"));
        cargo.current_dir(env!("CARGO_MANIFEST_DIR"));
        cargo.args(["build", "--example", name]);
        // As the outer cargo was run, so that nothing else is built again.
        cargo.args(cfg!(feature = "nats").then_some("--features=nats"));
        cargo.args((!cfg!(debug_assertions)).then_some("--release"));
        for (variable, _) in env::vars_os() {
            let text = variable.to_string_lossy();
            if ["CARGO_PKG_", "CARGO_MANIFEST_", "OUT_DIR"]
                .iter()
                .any(|it| text.starts_with(it))
            {
                cargo.env_remove(&variable);
            }
        }
        finish(cargo, "").exits(0);
        Self(name)
    }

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
    let example = Example::build(example);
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
    let example = Example::build(example);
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
        let refusal = Example::build(example).run(&["check", "-"], &scenario);
        let stderr = refusal.exits(2).stderr;
        assert!(stderr.contains(&format!("3 | {line}")), "{stderr}");
    }
}
