//! `faults.N.recovery`.

use serde_json::Value;

use crate::support::{piped, simulate};

/// The firm serves 1,000 a second, so each second of pause leaves 500 that take a second to work off.
const EVEN: &str = "duration = '20s'
    firm = { service = '1ms', mailbox = 100000 }
    buyers = [{ rate = '500/s', arrivals = 'even', steps = ['buy'] }]";

#[track_caller]
fn assert_recovers(scenario: &str, faults: &str, expected: &[Option<f64>]) {
    let report = simulate(&format!("{scenario}\nfaults = [{faults}]"));
    for (index, expected) in expected.iter().enumerate() {
        let found = report.metric(&format!("faults.{index}.recovery"));
        let is_near = found
            .zip(*expected)
            .map_or(found == *expected, |(a, b)| (a - b).abs() < 0.03);
        assert!(is_near, "{index}: {found:?}, not {expected:?}");
    }
}

#[test]
fn it_is_the_time_that_the_backlog_takes() {
    let pause = |at, lasts| format!("{{ kind = 'pause', at = '{at}s', for = '{lasts}s' }},");
    assert_recovers(
        EVEN,
        &(pause(12, 1) + &pause(3, 2)),
        &[Some(1.0), Some(2.0)],
    );
    // The second comes before the first has worn off, and both end at 9 s.
    assert_recovers(EVEN, &(pause(3, 2) + &pause(6, 1)), &[Some(4.0), Some(2.0)]);
    // No level is known before the first, and the last comes after all requests.
    assert_recovers(EVEN, &(pause(0, 1) + &pause(30, 1)), &[None, None]);
}

#[test]
fn a_crash_leaves_no_backlog() {
    assert_recovers(
        EVEN,
        "{ kind = 'crash', at = '5s', for = '2s' }",
        &[Some(0.0)],
    );
}

#[test]
fn for_a_service_it_goes_by_the_visits_of_clients() {
    let scenario = "duration = '20s'
        services = [{ name = 'db', service = '1ms', mailbox = 100000 }, { name = 'spare' }]
        clients = [{ rate = '500/s', arrivals = 'even', call = 'db' }]";
    let pause = |target| {
        format!("{{ kind = 'pause', target = 'services.{target}', at = '5s', for = '2s' }}")
    };
    assert_recovers(scenario, &pause("db"), &[Some(2.0)]);
    assert_recovers(scenario, &pause("spare"), &[Some(0.0)]);
}

#[test]
fn noise_does_not_pass_for_a_lasting_effect() {
    // At 700/s, a pause of a second leaves 700, which are worked off at 300/s.
    let scenario = "duration = '30s'
        firm = { service = 'exp(1ms)', mailbox = 100000 }
        buyers = [{ rate = '700/s', steps = ['buy'] }]
        faults = [{ kind = 'pause', at = '5s', for = '1s' }]";
    let lines = piped("sweep", scenario, "--seeds 0..20 --json -")
        .exits(0)
        .stdout;
    let time = |line: &str| {
        line.parse::<Value>().unwrap()["metrics"]["faults.0.recovery"]
            .as_f64()
            .unwrap()
    };
    let times = Vec::from_iter(lines.lines().map(time));
    assert!(times.iter().all(|it| (1.5..3.5).contains(it)), "{times:?}");
    assert!(
        (times.iter().sum::<f64>() / 20.0 - 7.0 / 3.0).abs() < 0.2,
        "{times:?}"
    );
}

#[test]
fn a_retry_storm_never_recovers_and_fails_a_threshold() {
    let (storm, cure) = (
        include_str!("../../scenarios/retry-storm.toml"),
        include_str!("../../scenarios/retry-storm-cured.toml"),
    );
    let flags = "-q --set duration=25s --set 'thresholds={ faults.0.recovery = \"< 8s\" }'";
    piped("run", storm, flags)
        .exits(1)
        .says(&["2s  never recovered", "has no value: it never recovered"]);
    piped("run", cure, flags).exits(0);
    let flags = "--seeds 0..2 --set duration=25s --vary buyers.main.retries=0,3 --limit faults.0.recovery=+900%";
    piped("compare", storm, flags).exits(1).says(&[
        "in 2 of 2 runs of buyers.main.retries=3",
        "it never recovered",
    ]);
    piped(
        "sweep",
        cure,
        "--seeds 0..2 --set duration=25s --metric faults.0.recovery",
    )
    .says(&["faults.0.recovery", "2/2"]);
}

/// The recovery times of a fault from 5 s to 6 s, on four workers that take 10 ms. A run that never
/// recovers has an endless one.
fn recovery_times(service: &str, rate: u32, fault: &str, seeds: u32) -> Vec<f64> {
    let scenario = format!(
        "duration = '20s'
        services = [{{ name = 'db', workers = 4, service = '{service}', errors = '1%' }}]
        clients = [{{ rate = '{rate}/s', call = 'db' }}]
        faults = [{{ {fault}, target = 'services.db', at = '5s', for = '1s' }}]"
    );
    sweep_times(&scenario, seeds)
}

fn sweep_times(scenario: &str, seeds: u32) -> Vec<f64> {
    let lines = piped("sweep", scenario, &format!("--seeds 0..{seeds} --json -")).stdout;
    let time = |line: &str| line.parse::<Value>().unwrap()["metrics"]["faults.0.recovery"].as_f64();
    let times = Vec::from_iter(
        lines
            .lines()
            .map(|line| time(line).unwrap_or(f64::INFINITY)),
    );
    assert_eq!(times.len(), seeds as usize);
    times
}

#[test]
fn a_fault_that_does_nothing_needs_no_recovery() {
    let long_tail = "percentiles(p50 = 4ms, p99 = 100ms)";
    for (service, rate) in [("exp(10ms)", 200), (long_tail, 200), ("exp(10ms)", 360)] {
        let times = recovery_times(service, rate, "kind = 'slow', factor = 1", 60);
        let slow = times.iter().filter(|&&time| time > 1.0).count();
        assert!(slow <= 3, "{slow} of 60 with {service} at {rate}/s");
    }
}

#[test]
fn a_real_backlog_is_found_among_the_same_noise() {
    // The pause leaves 300 requests, which are worked off at 100 a second.
    let times = recovery_times("exp(10ms)", 300, "kind = 'pause'", 20);
    let mean = times.iter().sum::<f64>() / 20.0;
    assert!((2.6..3.4).contains(&mean), "{times:?}");
}

/// The recovery times of 40 seeds, shortest first, for a pause of a second at `at` seconds. One
/// worker serves `db`, and nothing calls `spare`.
fn after_a_pause(target: &str, at: u32, service: &str, rate: u32, timeout: &str) -> Vec<f64> {
    let scenario = format!(
        "duration = '32s'
        services = [{{ name = 'db', service = '{service}' }}, {{ name = 'spare' }}]
        clients = [{{ rate = '{rate}/s', call = 'db', timeout = '{timeout}' }}]
        faults = [{{ kind = 'pause', target = 'services.{target}', at = '{at}s', for = '1s' }}]"
    );
    let mut times = sweep_times(&scenario, 40);
    times.sort_by(f64::total_cmp);
    times
}

#[test]
fn a_backlog_is_found_however_noisy_or_short_the_calm_was() {
    // The pause leaves 80 requests, which are worked off at 20 a second. That takes 4 s, with a
    // standard deviation of 1.3 s. The median is a little less, with a standard error of 0.3 s.
    for (at, timeout) in [(10, "1m"), (1, "1m"), (10, "200ms")] {
        let times = after_a_pause("db", at, "exp(10ms)", 80, timeout);
        assert!(times[0] > 1.0 && times[39] < 12.0, "{at}: {times:?}");
        assert!((3.0..4.8).contains(&times[20]), "{at}: {times:?}");
    }
}

#[test]
fn a_backlog_is_found_under_a_long_tail() {
    // The 50 requests of the pause mostly take under 0.5 s, as do those that come in each second
    // after it. In a few runs one of them takes many seconds.
    let times = after_a_pause("db", 10, "lognormal(2ms, 200ms)", 50, "10m");
    assert!(times[2] > 0.0 && times[31] < 6.0, "{times:?}");
    assert!((1.0..2.5).contains(&times[20]), "{times:?}");
}

#[test]
fn a_pause_that_no_request_meets_needs_no_recovery() {
    for (at, service, rate) in [(10, "exp(10ms)", 90), (1, "exp(10ms)", 80)] {
        let times = after_a_pause("spare", at, service, rate, "10m");
        assert!(times[37] <= 1.0, "{at} {service}: {times:?}");
    }
}
