//! Real-clock runs on workers. None needs JetStream.

use serde_json::Value;

use super::rig::Server;
use crate::support::Finished;

const TOWN: &str = r#"
clock = "real"

[firm]
shards = 3

[[buyers]]
count = 300
repeat = 5
timeout = "1m"
steps = ["buy", "forget", "recover-wrong-lock", "recover", "dial", { expect = "unlocked" }]

[[bingo]]
players = 10

[[mastermind]]
players = 2
"#;

/// Runs the text of a scenario, with its JSON report on standard output.
fn on_two_workers(server: &Server, scenario: &str) -> Finished {
    let file = server.file("scenario.toml", scenario);
    server
        .parlor(&["run", &file, "--workers", "2", "--json", "-"])
        .finish()
}

#[test]
fn two_workers_give_one_report_with_every_check_passed() {
    // Batches and tallies must then be split.
    let server = Server::with("max_payload: 2048");
    let _workers = ["a", "b"].map(|name| server.worker_with(&["--name", name, "--threads", "2"]));
    let report = on_two_workers(&server, TOWN).exits(0).json();

    assert_eq!(report["host"]["threads"], 4);
    assert!(
        report["checks"]
            .as_array()
            .unwrap()
            .iter()
            .all(|check| check["status"] == "passed"),
        "{report}"
    );
    assert_eq!(report["checks"][1]["judged"], 1500, "every sale is audited");
    for (metric, count) in [
        ("firm.sold", 1500),
        ("firm.requests", 4500),
        ("bingo.main.games", 1),
        ("mastermind.main.games", 2),
    ] {
        assert_eq!(report["metrics"][metric], count, "{metric}");
    }
    let bins = report["histograms"]["firm.recover.latency"]
        .as_array()
        .unwrap();
    assert_eq!(
        bins.iter()
            .map(|bin| bin["count"].as_u64().unwrap())
            .sum::<u64>(),
        3000
    );
}

#[test]
fn the_audit_finds_a_sale_that_another_worker_lost() {
    let server = Server::with("");
    let _workers = [server.worker("a"), server.worker("b")];
    let scenario = "clock = 'real'\nfirm = { sync = '1h', reply = 'before-sync' }\n\
        buyers = [{ count = 10, steps = ['buy'] }]\nfaults = [{ kind = 'crash', at = '10m', for = '1s' }]";
    let report = on_two_workers(&server, scenario).exits(1).json();
    assert_eq!(report["checks"][1]["name"], "no-lost-sale");
    assert_eq!(report["checks"][1]["violations"], 10);
}

#[test]
fn every_worker_knows_which_replica_fails_its_health_checks() {
    let server = Server::with("");
    let _workers = [server.worker("a"), server.worker("b")];
    let scenario = "clock = 'real'
        services = [{ name = 'api', replicas = 3, health_check = { every = '1ms' } }]
        clients = [{ call = 'api', start = '20ms', count = 12, repeat = 10 }]
        faults = [{ kind = 'crash', target = 'services.api.1', at = 0, for = '1h' }]";
    let report = on_two_workers(&server, scenario).exits(0).json();
    assert_eq!(report["metrics"]["clients.main.ok"], 120);
}

#[test]
fn a_lost_worker_ends_the_run_with_a_partial_report() {
    let server = Server::with("");
    let (_steady, mut doomed) = (server.worker("steady"), server.worker("doomed"));
    let stress = server.parlor(&[
        "stress",
        "--workers",
        "2",
        "--set",
        "buyers.main.think=0..1s",
        "--duration",
        "1h",
        "--json",
        "-",
    ]);
    doomed.says("joined run");
    // Past the start, which follows the last worker's joining at once.
    std::thread::sleep(std::time::Duration::from_secs(2));
    drop(doomed);
    let report: Value = stress.finish().exits(3).json();
    assert_eq!(report["outcome"], "interrupted");
    assert!(
        report["warnings"]
            .to_string()
            .contains("worker doomed was lost"),
        "{report}"
    );
    assert!(report["metrics"]["firm.sold"].as_u64() > Some(0));
}

#[test]
fn a_virtual_run_is_refused() {
    let stderr = Server::with("")
        .parlor(&["run", "scenarios/town.toml"])
        .finish()
        .exits(2)
        .stderr;
    assert!(stderr.contains("--clock real"), "{stderr}");
}

#[test]
fn services_call_each_other_across_two_workers() {
    let server = Server::start();
    let _workers = ["a", "b"].map(|name| server.worker_with(&["--name", name, "--threads", "2"]));
    let scenario = format!("clock = 'real'\n{}", super::SERVICES);
    let report = on_two_workers(&server, &scenario).exits(0).json();
    assert_eq!(report["host"]["threads"], 4);
    for (metric, count) in [
        ("clients.web.ok", 100),
        ("services.api.calls.cache.ok", 200),
        ("services.api.calls.db.read.ok", 100),
    ] {
        assert_eq!(report["metrics"][metric], count, "{metric}");
    }
}
