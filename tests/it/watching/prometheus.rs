//! `--prometheus`, as Prometheus and its `promtool` see it.

use std::fs;
use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Command;
use std::thread;
use std::time::Duration;

use serde_json::Value;
use tempfile::{TempDir, tempdir};

use super::{ROUGH, assert_undisturbed};
use crate::process::{Process, wait_until};
use crate::support::{command, example_command, finish, piped};

/// A run that serves its metrics on a free port.
struct Served {
    process: Process,
    address: String,
    folder: TempDir,
}

impl Served {
    fn start(scenario: &str, mut program: Command) -> Self {
        let folder = tempdir().unwrap();
        fs::write(folder.path().join("in.toml"), scenario).unwrap();
        program
            .args(["--prometheus", "0", "--json", "report"])
            .current_dir(&folder);
        let mut process = Process::start(program);
        let address = process
            .says("Serving metrics at http://")
            .replace("/metrics", "");
        assert!(address.starts_with("127.0.0.1:"), "{address}");
        Self {
            process,
            address,
            folder,
        }
    }

    fn scrape(&self) -> String {
        request("GET", &self.address)
    }

    /// Waits for the last scrape, which `promtool` must find clean.
    fn last_scrape(&mut self) -> String {
        self.process.says("for one more scrape");
        let (text, mut promtool) = (self.scrape(), Command::new("promtool"));
        promtool.args(["check", "metrics"]);
        assert_eq!(finish(promtool, &*text).exits(0).stderr, "");
        assert_eq!(value(&text, "parlor_run_finished"), 1.0);
        text
    }

    fn report(self) -> Value {
        self.process.finish().exits(0);
        serde_json::from_slice(&fs::read(self.folder.path().join("report")).unwrap()).unwrap()
    }
}

/// Asks for `/metrics`, and gives the body of the answer.
pub fn request(method: &str, address: &str) -> String {
    let mut connection = TcpStream::connect(address).unwrap();
    let request = format!("{method} /metrics HTTP/1.0\r\n\r\n");
    connection.write_all(request.as_bytes()).unwrap();
    let mut answer = String::new();
    connection.read_to_string(&mut answer).unwrap();
    answer.split_once("\r\n\r\n").unwrap().1.to_owned()
}

#[track_caller]
pub fn value(scrape: &str, series: &str) -> f64 {
    let value = scrape
        .lines()
        .find_map(|line| line.strip_prefix(series)?.strip_prefix(' '));
    value
        .unwrap_or_else(|| panic!("{series}\n{scrape}"))
        .parse()
        .unwrap()
}

/// A real server that scrapes one target.
struct Prometheus {
    url: String,
    _process: Process,
    _folder: TempDir,
}

impl Prometheus {
    fn start(target: &str) -> Self {
        let (folder, mut server) = (tempdir().unwrap(), Command::new("prometheus"));
        let job = format!(
            "{{job_name: parlor, scrape_interval: 500ms, static_configs: [{{targets: ['{target}']}}]}}"
        );
        fs::write(
            folder.path().join("config"),
            format!("scrape_configs: [{job}]"),
        )
        .unwrap();
        server.current_dir(&folder).args([
            "--config.file=config",
            "--storage.tsdb.path=data",
            // By default it finds its target only after 5 s.
            "--scrape.discovery-reload-interval=100ms",
            "--web.listen-address=127.0.0.1:0",
        ]);
        let mut process = Process::start(server);
        let url = format!("http://{}", process.says("\"Listening on\" address="));
        process.says("Server is ready");
        Self {
            url,
            _process: process,
            _folder: folder,
        }
    }

    fn query(&self, expression: &str) -> Option<f64> {
        let mut promtool = Command::new("promtool");
        promtool
            .args(["query", "-o", "json", "instant", &self.url, expression])
            .env("NO_PROXY", "*");
        let answer = finish(promtool, "").exits(0).json();
        Some(answer[0]["value"][1].as_str()?.parse().unwrap())
    }
}

#[test]
fn prometheus_scrapes_a_run_and_finds_the_reports_counts() {
    let served = Served::start(ROUGH, command(&["run", "in.toml", "--speed", "1"]));
    let prometheus = Prometheus::start(&served.address);
    let report = served.report();
    let queried =
        |series: &str| prometheus.query(&format!("sum(max_over_time(parlor_{series}[1h]))"));
    assert_eq!(queried("run_finished"), Some(1.0));

    let metric = |name: &str| report["metrics"][name].as_f64().expect(name);
    for (series, name) in [
        ("served_requests_total{actor='firm'}", "firm.requests"),
        ("model_events_total{actor='firm',name='sold'}", "firm.sold"),
        ("calls_total{kind='buy',outcome='ok'}", "firm.buy.ok"),
        (
            "served_requests_total{actor='services.db'}",
            "services.db.requests",
        ),
        (
            "error_replies_total{actor='services.db'}",
            "services.db.errors",
        ),
        (
            "wasted_replies_total{actor='services.api'}",
            "services.api.wasted",
        ),
        (
            "call_retries_total{caller='services.api'}",
            "services.api.calls.db.retries",
        ),
        (
            "call_attempts_total{crowd='clients.web'}",
            "clients.web.calls.api.attempts",
        ),
        (
            "call_hedges_total{crowd='clients.web'}",
            "clients.web.calls.api.hedges",
        ),
        (
            "call_timeouts_total{crowd='clients.web'}",
            "clients.web.calls.api.timeouts",
        ),
        (
            "visits_total{crowd='clients.web',outcome='failed'}",
            "clients.web.failed",
        ),
        (
            "visit_duration_seconds_count{crowd='clients.web'}",
            "clients.web.ok",
        ),
    ] {
        assert!(metric(name) > 0.0, "{name}");
        assert_eq!(queried(series), Some(metric(name)), "{series}");
    }
    let total = queried("visit_duration_seconds_sum{crowd='clients.web'}").unwrap();
    assert!(
        (total / metric("clients.web.ok") / metric("clients.web.visit_time.mean") - 1.0).abs()
            < 1e-6
    );
    assert_undisturbed(report);
}

#[test]
fn buckets_are_those_worked_by_hand_and_names_stay_text() {
    // Ten callers at once wait for one worker: 3, 6, and so on to 30 ms.
    let scenario = r#"services = [{ name = 'db', service = '3ms' }]
        clients = [{ name = '"\}é', count = 10, call = 'db' }]"#;
    let mut served = Served::start(scenario, command(&["run", "in.toml"]));
    let text = served.last_scrape();
    let crowd = r#"crowd="clients.\"\\}é""#;
    for (bound, count) in [
        ("0.0025", 0),
        ("0.005", 1),
        ("0.01", 3),
        ("0.025", 8),
        ("+Inf", 10),
    ] {
        let labels = format!("{crowd},le=\"{bound}\"");
        assert_eq!(
            value(
                &text,
                &format!("parlor_visit_duration_seconds_bucket{{{labels}}}")
            ),
            f64::from(count)
        );
    }
    assert_eq!(
        value(
            &text,
            &format!("parlor_visit_duration_seconds_sum{{{crowd}}}")
        ),
        0.165
    );
    served.report();
}

#[test]
fn counters_rise_during_a_stress_test_and_end_at_the_reports() {
    let args = [
        "stress",
        "--duration",
        "1h",
        "--buyers",
        "8",
        "--threads",
        "2",
        "--set",
        "firm.service=1ms",
    ];
    let served = Served::start("", command(&args));
    let mut counts = vec![0.0];
    wait_until(|| {
        let count = value(
            &served.scrape(),
            "parlor_served_requests_total{actor=\"firm\"}",
        );
        assert!(
            counts.iter().all(|&earlier| earlier <= count),
            "{counts:?} {count}"
        );
        counts.push(count);
        counts.dedup();
        counts.len() > 4
    });
    served.process.signal("INT");
    served.process.finish().exits(130);
    let report: Value =
        serde_json::from_slice(&fs::read(served.folder.path().join("report")).unwrap()).unwrap();
    assert!(report["metrics"]["firm.requests"].as_f64() >= counts.pop());
}

#[test]
fn every_game_and_a_users_model_have_clean_metrics() {
    let town = include_str!("../../../scenarios/town.toml");
    let store = include_str!("../../../examples/scenarios/kv/safe.toml");
    let args = ["run", "in.toml", "--log", "off"];
    for (scenario, program, actor) in [
        (town, command(&args), "bingo.hall"),
        (store, example_command("kv", &args), "actors.store"),
    ] {
        let mut served = Served::start(scenario, program);
        let count = value(
            &served.last_scrape(),
            &format!("parlor_served_requests_total{{actor=\"{actor}\"}}"),
        );
        assert_eq!(
            served.report()["metrics"][format!("{actor}.requests")],
            count
        );
    }
}

#[test]
fn a_head_request_is_not_the_last_scrape() {
    let mut served = Served::start("[[buyers]]", command(&["run", "in.toml"]));
    served.process.says("for one more scrape");
    assert_eq!(request("HEAD", &served.address), "");
    // The program leaves 2 s after its last scrape.
    thread::sleep(Duration::from_secs(3));
    assert_eq!(value(&served.scrape(), "parlor_run_finished"), 1.0);
    served.report();
}

#[test]
fn a_bad_address_is_refused_before_the_run() {
    piped("run", ROUGH, "--prometheus 99999")
        .exits(2)
        .says(&["a port such as 9464"]);
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = taken.local_addr().unwrap();
    piped("run", ROUGH, &format!("--prometheus {address}"))
        .exits(3)
        .says(&[&format!("cannot listen at {address}")]);
}
