//! Faults that repeat and pick, and links that get worse.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::support::{assert_metrics, piped, report, run, simulate};

/// One request every 100 ms, from 0 on.
const STEADY: &str = "seed = 1
    duration = '10s'
    services = [{ name = 'api', replicas = 4, service = '1ms', health_check = false }]
    clients = [{ name = 'web', rate = '10/s', arrivals = 'even', call = 'api', timeout = '90ms' }]";

fn with_fault(keys: &str) -> String {
    format!("{STEADY}\nfaults = [{{ target = 'services.api', {keys} }}]")
}

fn starts(report: &Value) -> Value {
    report["faults"]
        .as_array()
        .unwrap()
        .iter()
        .map(|fault| fault["at"].clone())
        .collect()
}

#[test]
fn a_fault_repeats_until_its_end_and_each_time_is_listed() {
    let every = |keys| {
        report(&with_fault(&format!(
            "kind = 'crash', for = '500ms', every = '3s'{keys}"
        )))
    };
    assert_eq!(starts(&every("")), json!([3.0, 6.0, 9.0]));
    assert_eq!(
        starts(&every(", at = '1s', until = '7s'")),
        json!([1.0, 4.0])
    );
    assert_eq!(
        starts(&every(", until = '1h'")),
        json!([3.0, 6.0, 9.0]),
        "none comes after the last client"
    );
    // Each of the three crashes meets five requests.
    assert_eq!(
        every(", at = '1.05s', until = '8s'")["metrics"]["clients.web.failed"],
        15
    );
}

#[test]
fn each_time_picks_other_replicas_and_all_equally_often() {
    let report = report(&with_fault(
        "kind = 'pause', pick = 2, every = '5ms', for = '1ms'",
    ));
    let mut pairs = BTreeMap::<_, u32>::new();
    for fault in report["faults"].as_array().unwrap() {
        assert_ne!(fault["actors"][0], fault["actors"][1]);
        *pairs.entry(fault["target"].as_str().unwrap()).or_default() += 1;
    }
    // 1,999 draws among six pairs give each 333, with a standard deviation of 17.
    assert_eq!(pairs.len(), 6);
    assert!(
        pairs.values().all(|count| (265..400).contains(count)),
        "{pairs:?}"
    );
}

#[test]
fn a_report_lists_ten_thousand_and_counts_the_rest() {
    let report = report(&with_fault(
        "kind = 'pause', at = 0, every = '100us', for = '10us'",
    ));
    assert_eq!(report["faults"].as_array().unwrap().len(), 10_000);
    assert_eq!(report["unlisted_faults"], 90_000);
}

#[test]
fn a_network_fault_adds_its_delay_each_way_and_its_loss() {
    let slow = simulate(&with_fault(
        "kind = 'network', delay = '20ms', at = '5.05s', for = '1m'",
    ));
    assert_metrics(
        &slow,
        &[
            ("clients.web.visit_time.min", 0.001),
            ("clients.web.visit_time.max", 0.041),
        ],
    );
    // A call needs both of its messages, so half of them lost fails three calls in four.
    let lossy =
        with_fault("kind = 'network', loss = '50%', at = 0, for = '1m'").replace("10/s", "1000/s");
    let failed = simulate(&lossy).metric("clients.web.failed_share").unwrap();
    assert!((0.73..0.77).contains(&failed), "{failed}");
}

#[test]
fn a_silent_crash_gives_timeouts_where_a_loud_one_refuses() {
    let timeouts = |silent| {
        let scenario = with_fault(&format!(
            "kind = 'crash', silent = {silent}, at = '50ms', for = '1s'"
        ));
        simulate(&scenario).metric("clients.web.timeouts")
    };
    assert_eq!((timeouts(false), timeouts(true)), (Some(0.0), Some(10.0)));
}

#[test]
fn faults_that_cannot_work_are_refused_and_those_that_do_nothing_get_a_warning() {
    for (keys, why) in [
        ("kind = 'crash', for = '1s'", "needs `at` or `every`"),
        (
            "kind = 'crash', for = '1s', at = 0, until = '2s'",
            "only a fault with `every`",
        ),
        ("kind = 'crash', for = 0, every = 0", "no time between"),
        ("kind = 'crash', for = 0, every = '1ns'", "100 million"),
        ("kind = 'crash', for = '1h', every = '1s'", "overlap itself"),
        (
            "kind = 'crash', for = '1s', at = 0, pick = 5",
            "from 1 to 4",
        ),
        (
            "kind = 'crash', for = '1s', at = 0, wipe = true",
            "written in Rust",
        ),
        (
            "kind = 'clock', for = '1s', at = 0, factor = 2",
            "written in Rust",
        ),
        (
            "kind = 'pause', for = '1s', at = 0, silent = true",
            "only a crash",
        ),
        (
            "kind = 'network', for = '1s', at = 0",
            "needs a `delay` or a `loss`",
        ),
    ] {
        run(&with_fault(keys), &[]).exits(2).says(&[why]);
    }
    for keys in [
        "kind = 'crash', silent = true",
        "kind = 'network', loss = '1%'",
    ] {
        let patient =
            with_fault(&format!("{keys}, at = 0, for = '1s'")).replace(", timeout = '90ms'", "");
        run(&patient, &[]).exits(2).says(&["would wait forever"]);
    }
    for (keys, why) in [
        ("kind = 'split', pick = 1, at = 0", "never call each other"),
        ("kind = 'split', at = 0", "hits every replica"),
        ("kind = 'crash', every = '20s'", "never begins"),
        ("kind = 'slow', factor = 5, at = 0", "slows nothing"),
    ] {
        let instant =
            with_fault(&format!("{keys}, for = '1s'")).replace("service = '1ms'", "service = 0");
        run(&instant, &[]).exits(0).says(&[why]);
    }
}

#[test]
fn shrinking_pins_the_faults_and_leaves_the_one_that_matters() {
    let pause = "{ kind = 'pause', at = '0s..5s', for = '1ms..5ms' },".repeat(23);
    let scenario = format!(
        "duration = '5s'
        firm = {{ shards = 2, sync = '10ms', reply = 'before-sync' }}
        buyers = [{{ rate = '100/s', steps = ['buy'] }}]
        faults = [{pause} {{ kind = 'crash', pick = 1, every = 'exp(300ms)', for = '1ms..5ms' }}]"
    );
    let shrunk = piped("shrink", &scenario, "--seed 1").exits(0).stdout;
    assert_eq!(shrunk.matches("[[faults]]").count(), 1, "{shrunk}");
    assert!(
        !shrunk.contains("every =") && !shrunk.contains("pick"),
        "{shrunk}"
    );
}
