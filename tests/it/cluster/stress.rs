//! Real-clock runs on workers. None needs JetStream.

use serde_json::Value;

use super::rig::{Process, Server};
use crate::support::{Finished, command};

const TOWN: &str = r#"
clock = "real"

[firm]
shards = 3

[[buyers]]
count = 300
repeat = 5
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

/// With one thread on each of two workers, one client is beside the service and the other is not.
fn two_calls(service: &str) -> String {
    format!(
        "clock = 'real'
        services = [{{ name = 'api', workers = 2, service = '{service}' }}]
        clients = [{{ count = 2, call = 'api' }}]"
    )
}

#[test]
fn a_slow_service_is_waited_for_as_in_a_local_run() {
    let server = Server::with("");
    let _workers = [server.worker("a"), server.worker("b")];
    let report = on_two_workers(&server, &two_calls("6s")).exits(0).json();
    let metrics = &report["metrics"];
    assert_eq!(metrics["clients.main.ok"], 2);
    assert_eq!(metrics["clients.main.calls.api.attempts"], 2);
    assert!(metrics["clients.main.latency.min"].as_f64() > Some(5.9));
}

#[test]
fn a_lost_message_ends_the_run_with_a_partial_report() {
    let server = Server::with("");
    let url = server.lossy_url();
    let _workers = [(); 2].map(|()| {
        let mut worker = Process::start(command(&["worker", "--threads", "1", "--nats", &url]));
        worker.says("is ready");
        worker
    });
    let report = on_two_workers(&server, &two_calls("1ms")).exits(3).json();
    assert_eq!(report["outcome"], "interrupted");
    let warnings = report["warnings"].to_string();
    assert!(
        warnings.contains("NATS lost a message from worker"),
        "{warnings}"
    );
}

#[test]
#[cfg(feature = "prometheus")]
fn no_counter_falls_when_a_worker_is_lost() {
    use super::rig::wait_until;
    use crate::watching::prometheus::{request, value};

    let server = Server::with("");
    let worker = server.worker("doomed");
    let flags = "stress --duration 1h --buyers 4 --set firm.service=1ms --prometheus 0";
    let mut stress = server.parlor(&Vec::from_iter(flags.split(' ')));
    let address = stress
        .says("Serving metrics at http://")
        .replace("/metrics", "");
    let mut before = String::new();
    wait_until(|| {
        before = request("GET", &address);
        value(&before, "parlor_served_requests_total{actor=\"firm\"}") > 0.0
    });
    drop(worker);
    stress.says("for one more scrape");
    let after = request("GET", &address);
    assert_eq!(value(&after, "parlor_run_finished"), 1.0);
    let gauges = ["#", "parlor_waiting_requests", "parlor_busy_workers"];
    let is_counter = |line: &&str| !gauges.iter().any(|start| line.starts_with(start));
    for line in before.lines().filter(is_counter) {
        let (series, _) = line.rsplit_once(' ').unwrap();
        assert!(value(&after, series) >= value(&before, series), "{series}");
    }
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
