//! A backtest replays the recorded arrivals, and says where a scenario is off.

use super::{Node, Workers, assert_near, backtest, leaf, server};

const MODEL: &str = "duration = '1s'
    clients = [{ rate = '1/s', call = 'api' }]
    services = [
      { name = 'api', workers = 'unlimited', service = '2ms', steps = [{ call = 'db' }] },
      { name = 'db', service = '10ms' },
    ]";

/// Four visits at once, each second. They take 12, 22, 32 and 42 ms.
fn bursts() -> Vec<Node> {
    let mut db = Workers::new(1);
    let visit = |nth: u32| {
        let now = f64::from(nth / 4) * 1000.0;
        let (_, end) = db.serve(now + 2.0, 10.0);
        server("api", now, end, vec![leaf("db", now + 2.0, end)])
    };
    (0..100).map(visit).collect()
}

#[test]
fn the_recorded_arrivals_take_the_place_of_the_rate() {
    let report = backtest(MODEL, &bursts(), &["--json", "-"]).exits(0).json();
    for (metric, expected) in [
        ("clients.main.visit_time.mean", 0.027),
        ("clients.main.visit_time.p99", 0.042),
        ("services.db.time.p50", 0.020),
    ] {
        for side in ["measured", "simulated", "low", "high"] {
            assert_near(&report["metrics"][metric][side], expected, 1e-9);
        }
    }
}

#[test]
fn a_gap_fails_it_beyond_the_tolerance_and_is_traced_to_its_service() {
    let with = |flags: &[&str]| backtest(MODEL, &bursts(), flags);
    with(&["--set", "services.db.service=13ms"])
        .exits(1)
        .says(&["The gap begins in services.db, which adds 7.5ms more"]);
    with(&["--set", "services.db.service=13ms", "--tolerance", "30%"]).exits(0);
    with(&["--set", "services.api.service=9ms"])
        .exits(1)
        .says(&["The gap begins in services.api"]);
    with(&["--set", "services.db.errors=50%"])
        .exits(1)
        .says(&["failed_share"]);
    with(&["--set", "services.api.steps=[]"])
        .exits(1)
        .says(&["the traces reach services.db, but the scenario does not"]);
    with(&["--html", "-"])
        .exits(0)
        .says(&["<title>PASSED", "27ms"]);
    with(&["--markdown", "-"])
        .exits(0)
        .says(&["| p99 | 42ms | 42ms |"]);
}

#[test]
fn the_recorded_mix_takes_the_place_of_the_weights() {
    let model = "duration = '1s'
        clients = [{ rate = '1/s', steps = [{ one_of = [{ weight = 99, call = 'api.quick' }, { call = 'api.slow' }] }] }]
        services = [{ name = 'api', endpoints = [{ name = 'quick', service = '1ms' }, { name = 'slow', service = '50ms' }] }]";
    let visit = |nth: u32| {
        leaf(
            "api slow",
            f64::from(nth) * 100.0,
            f64::from(nth) * 100.0 + 50.0,
        )
    };
    let report = backtest(model, &Vec::from_iter((0..50).map(visit)), &["--json", "-"])
        .exits(0)
        .json();
    assert_near(
        &report["metrics"]["services.api.slow.time.mean"]["simulated"],
        0.05,
        1e-9,
    );
}

#[test]
fn a_crowd_that_cannot_be_replayed_is_refused() {
    backtest(&MODEL.replace("rate = '1/s'", "count = 2"), &bursts(), &[])
        .exits(2)
        .says(&["no arrivals to replace", "model.toml:2"]);
}
