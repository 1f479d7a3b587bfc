//! The critical path, of scenarios and of real traces. Times are fixed, and worked out by hand.

use serde_json::Value;

use super::{Workers, jaeger, leaf, on_input, server, span};
use crate::support::{piped, report};

/// Asserts the milliseconds of every part of the typical visit, or of the slowest.
#[track_caller]
fn assert_parts(explanation: &Value, which: &str, expected: &[(&str, f64)]) {
    let whole = explanation[format!("{which}_time")].as_f64().unwrap() * 1e3;
    let part = |part: &Value| {
        let name = format!(
            "{} {}",
            part["service"].as_str().unwrap(),
            part["cause"].as_str().unwrap()
        );
        (
            name.replace("services.", ""),
            (part[which].as_f64().unwrap() * whole * 1e6).round() / 1e6,
        )
    };
    let mut parts = Vec::from_iter(
        explanation["parts"]
            .as_array()
            .unwrap()
            .iter()
            .map(part)
            .filter(|it| it.1 > 0.0),
    );
    parts.sort_by(|one, other| one.0.cmp(&other.0));
    assert_eq!(
        Vec::from_iter(parts.iter().map(|(name, time)| (name.as_str(), *time))),
        expected
    );
}

fn explained(scenario: &str) -> Value {
    piped("explain", scenario, "--seed 1 --json -")
        .exits(0)
        .json()
}

#[test]
fn only_what_a_visit_waits_for_is_on_its_path() {
    let explanation = explained(
        "network.delay = '1ms'
        clients = [{ call = 'api' }]
        services = [
          { name = 'api', service = '3ms', steps = [{ send = 'mail' }, { all = [{ call = 'quick' }, { call = 'slow' }, { work = '9ms' }] }, { wait = '5ms' }, { work = '4ms' }] },
          { name = 'quick', service = '10ms' },
          { name = 'slow', service = '20ms' },
          { name = 'mail', service = '1s' },
        ]",
    );
    let expected = [
        ("api network", 2.0),
        ("api wait", 5.0),
        ("api work", 7.0),
        ("slow network", 2.0),
        ("slow work", 20.0),
    ];
    assert_parts(&explanation, "typical", &expected);
}

#[test]
fn a_queue_is_told_from_a_pool() {
    let scenario = |crowd: &str| {
        format!(
            "clients = [{{ count = 5, call = 'db'{crowd} }}]\nservices = [{{ name = 'db', service = '10ms' }}]"
        )
    };
    assert_parts(
        &explained(&scenario("")),
        "tail",
        &[("db queue", 40.0), ("db work", 10.0)],
    );
    assert_parts(
        &explained(&scenario(", pool = 2")),
        "tail",
        &[("db pool", 30.0), ("db queue", 10.0), ("db work", 10.0)],
    );
}

#[test]
fn failed_attempts_with_their_backoff_and_lost_hedges_are_retries() {
    let services = "services = [{ name = 'db', replicas = 2, service = '10ms' }]
        faults = [{ kind = 'pause', target = 'services.db.0', at = 0, for = '1s' }]";
    let retried = explained(&format!(
        "clients = [{{ call = 'db', route = 'home', timeout = '30ms', retries = 1, backoff = '7ms' }}]\n{services}"
    ));
    assert_parts(&retried, "tail", &[("db retry", 37.0), ("db work", 10.0)]);
    let hedged = explained(&format!(
        "clients = [{{ call = 'db', route = 'home', hedge = '15ms' }}]\n{services}"
    ));
    assert_parts(&hedged, "tail", &[("db retry", 15.0), ("db work", 10.0)]);
}

/// An M/M/1 queue at half load. Only a sample of so long a run is kept, which must not shift its figures.
#[test]
fn a_long_run_is_sampled_fairly() {
    let explanation = explained(
        "duration = '600s'\nclients = [{ rate = '500/s', call = 'db' }]\nservices = [{ name = 'db', service = 'exp(1ms)' }]",
    );
    assert!(explanation["visits"].as_u64().unwrap() < 200_000);
    super::assert_near(&explanation["typical_time"], 0.002 * 2_f64.ln(), 0.04);
    super::assert_near(
        &explanation["tail_time"],
        0.002 * (100_f64.ln() + 1.0),
        0.08,
    );
}

#[test]
fn real_traces_are_explained_with_the_queue_that_they_show() {
    let mut db = Workers::new(1);
    let visit = |nth: u32| {
        let now = f64::from(nth / 5) * 1000.0 + f64::from(nth % 5);
        let (_, end) = db.serve(now + 3.0, 10.0);
        let call = span(
            "client",
            "api",
            now + 2.0,
            end + 1.0,
            vec![leaf("db", now + 3.0, end)],
        );
        server("api", now, end + 1.0, vec![call])
    };
    let traces = jaeger(&Vec::from_iter((0..200).map(visit))).to_string();
    let explanation = on_input(&["explain", "-", "--json", "-"], traces.clone())
        .exits(0)
        .json();
    assert_parts(
        &explanation,
        "tail",
        &[
            ("api work", 2.0),
            ("db network", 2.0),
            ("db queue", 36.0),
            ("db work", 10.0),
        ],
    );
    on_input(&["explain", "-"], traces).says(&["of that difference is the queue of services.db"]);
}

#[test]
fn the_page_of_a_run_has_the_same_picture() {
    let scenario =
        "clients = [{ count = 5, call = 'db' }]\nservices = [{ name = 'db', service = '10ms' }]";
    piped("run", scenario, "--html -")
        .exits(0)
        .says(&["Where the time goes", "<td>queue</td>"]);
}

#[test]
fn the_bottleneck_is_first_what_a_visit_waits_for() {
    let bottleneck = |mail: &str| {
        let scenario = format!(
            "duration = '10s'
            clients = [{{ rate = '100/s', arrivals = 'even', steps = [{{ send = 'mail' }}, {{ call = 'db' }}] }}]
            services = [{{ name = 'db', service = '5ms' }}, {{ name = 'mail', service = '{mail}' }}]"
        );
        report(&scenario)["bottleneck"].clone()
    };
    assert_eq!(bottleneck("9ms")["service"], "services.db");
    assert_eq!(bottleneck("9ms")["others"][0], "services.mail");
    assert_eq!(bottleneck("20ms")["service"], "services.mail");
}
