//! Rates and means end with the load, and what waits or is dropped shows in every figure.

use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use serde_json::Value;

use crate::support::{assert_metrics, piped, report, run, simulate};

/// `api` is 90% busy. One request in a thousand goes on to wait for 30 s.
const RARELY_SLOW: &str = "
    services = [
        { name = 'api', blocking = false, service = '1ms', steps = [{ call = 'report', chance = '0.1%' }] },
        { name = 'report', workers = 'unlimited', service = '30s' },
    ]";

#[track_caller]
pub fn assert_near(value: Option<f64>, expected: f64, tolerance: f64) {
    let value = value.unwrap();
    assert!(
        (value / expected - 1.0).abs() <= tolerance,
        "{value} is not {expected}"
    );
}

pub fn warnings_of_kind(report: &Value, kind: &str) -> Vec<Value> {
    let warnings = report["warnings"].as_array().unwrap().iter();
    warnings
        .filter(|warning| warning["kind"] == kind)
        .cloned()
        .collect()
}

/// The highest value that `capacity` finds to hold, if any does.
pub fn capacity(scenario: &str, flags: &str) -> Option<f64> {
    let found = piped("capacity", scenario, &format!("{flags} --json -"));
    found.json()["results"][0]["holds"].as_f64()
}

#[test]
fn a_slow_request_keeps_its_latency_and_stretches_no_rate() {
    for load in [
        "duration = '10s'\nclients = [{ rate = '900/s', call = 'api' }]",
        "clients = [{ rate = '900/s', count = 9000, call = 'api' }]",
        "clients = [{ stages = [{ for = '10s', rate = '900/s' }], call = 'api' }]",
    ] {
        let report = simulate(&format!("{RARELY_SLOW}\n{load}"));
        assert_near(report.metric("services.api.utilization"), 0.9, 0.04);
        assert_near(report.metric("services.api.throughput"), 900.0, 0.04);
        assert_near(report.metric("clients.main.visit_time.max"), 30.0, 0.01);
        assert_eq!(
            report.metric("clients.main.ok"),
            report.metric("clients.main.offered")
        );
    }
}

#[test]
fn the_stragglers_of_a_crowd_stretch_no_rate() {
    for (chance, load) in [
        ("0.1%", "count = 9000, start = '0s..10s'"),
        ("5%", "count = 9000, start = '0s..10s'"),
        ("0.1%", "count = 3000, start = '0s..10s', repeat = 3"),
        (
            "0.1%",
            "count = 4500, rate = '450/s', arrivals = 'even', repeat = 2",
        ),
    ] {
        let services = RARELY_SLOW.replace("0.1%", chance);
        let report = simulate(&format!(
            "seed = 1\n{services}\nclients = [{{ {load}, call = 'api' }}]"
        ));
        assert_near(report.metric("services.api.utilization"), 0.9, 0.03);
        assert_near(report.metric("services.api.throughput"), 900.0, 0.03);
        assert_near(report.metric("clients.main.visit_time.max"), 30.0, 0.01);
    }
}

#[test]
fn a_lost_message_with_a_long_timeout_stretches_no_rate() {
    let firm = "firm.service = '1ms'
        buyers = [{ rate = '500/s', count = 5000, steps = ['buy'], timeout = '1m' }]";
    let service = "services = [{ name = 'api', service = '1ms' }]
        clients = [{ rate = '500/s', count = 5000, call = 'api', timeout = '1m' }]";
    for (scenario, actor) in [(firm, "firm"), (service, "services.api")] {
        let report = simulate(&format!("{scenario}\nnetwork.loss = '0.1%'"));
        assert_near(report.metric(&format!("{actor}.utilization")), 0.5, 0.04);
    }
}

#[test]
fn a_replica_on_a_thread_without_arrivals_knows_when_they_end() {
    let scenario = "clock = 'real'
        services = [
            { name = 'api', replicas = 2, workers = 100, blocking = false, service = '100ms', steps = [{ call = 'report' }] },
            { name = 'report', workers = 'unlimited', service = '1s' },
        ]
        clients = [{ rate = '200/s', arrivals = 'even', count = 200, call = 'api' }]";
    let report = run(scenario, &["--threads", "2", "--json", "-"])
        .exits(0)
        .json();
    // 190 of the 200 services lie within the second that the load lasts. Over the whole run of 2.1 s,
    // the rate would be 95.
    let throughput = report["metrics"]["services.api.throughput"]
        .as_f64()
        .unwrap();
    assert!((130.0..=200.0).contains(&throughput), "{throughput}");
}

#[test]
fn a_rare_slow_request_changes_no_other_utilization() {
    for seed in 0..12 {
        let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
        let (rate, workers) = (random.random_range(100..400), random.random_range(1..4));
        let service = random.random_range(300..2000) * workers;
        let load = match seed % 3 {
            0 => format!("rate = '{rate}/s', count = 600"),
            1 => format!("stages = [{{ for = '3s', ramp_to = '{rate}/s' }}]"),
            _ => format!("rate = '{rate}/s'"),
        };
        let duration = if seed % 3 == 2 { "duration = '2s'" } else { "" };
        let utilizations = ["1ms", "5m"].map(|slow| {
            let report = simulate(&format!(
                "seed = {seed}\n{duration}
                clients = [{{ {load}, call = 'api' }}]
                [[services]]
                name = 'api'
                blocking = false
                workers = {workers}
                service = 'exp({service}us)'
                steps = [{{ call = 'db' }}, {{ call = 'report', chance = '2%' }}]
                [[services]]
                name = 'db'
                service = 'exp(1ms)'
                [[services]]
                name = 'report'
                workers = 'unlimited'
                service = '{slow}'"
            ));
            assert!(report.metric("services.report.requests") > Some(0.0));
            ["api", "db"].map(|name| {
                report
                    .metric(&format!("services.{name}.utilization"))
                    .unwrap()
            })
        });
        assert_eq!(utilizations[0], utilizations[1], "seed {seed}");
    }
}

#[test]
fn capacity_by_utilization_is_not_fooled_by_a_slow_request() {
    let scenario = format!(
        "{RARELY_SLOW}
        duration = '4s'
        clients = [{{ rate = '900/s', arrivals = 'even', call = 'api' }}]
        thresholds.services.api.utilization = '<= 60%'"
    );
    let found = capacity(
        &scenario,
        "--vary clients.main.rate=100/s..5000/s --seeds 0..2",
    );
    assert_near(found, 600.0, 0.015);
}

#[test]
fn capacity_never_certifies_more_than_the_workers_can_serve() {
    for seed in 0..8 {
        let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
        let (replicas, workers) = (random.random_range(1..3), random.random_range(1..4));
        let millis = random.random_range(2..5) * replicas * workers;
        let most = f64::from(1000 * replicas * workers) / f64::from(millis);
        let service = [format!("{millis}ms"), format!("exp({millis}ms)")];
        // None of these thresholds would notice an overload by itself.
        let (keys, client_keys, threshold) = [
            ("", "", "clients.main.failed_share = '== 0'"),
            ("mailbox = 5", "", "clients.main.latency.p99 = '< 1m'"),
            ("queue = 'lifo'", "", "clients.main.latency.p50 = '< 1s'"),
            ("", "max_active = 50", "clients.main.latency.p99 = '< 1m'"),
            (
                "mailbox = 20, when_full = 'reject'",
                "",
                "clients.main.latency.p99 = '< 1m'",
            ),
            (
                "",
                "deadline = '200ms'",
                "clients.main.latency.p99 = '< 1m'",
            ),
            (
                "max_wait = '100ms'",
                "",
                "services.db.utilization = '<= 100%'",
            ),
            (
                "mailbox = 10",
                "timeout = '300ms'",
                "clients.main.latency.p50 = '< 1s'",
            ),
        ][seed as usize];
        let scenario = format!(
            "duration = '5s'
            services = [{{ name = 'db', replicas = {replicas}, workers = {workers}, service = '{}', {keys} }}]
            clients = [{{ rate = '1/s', call = 'db', {client_keys} }}]
            thresholds.{threshold}",
            service[random.random_range(0..2)]
        );
        let flags = "--vary clients.main.rate=100/s..2000/s --seeds 0..10 --precision 3%";
        let found = capacity(&scenario, flags).unwrap();
        assert!(
            (0.7 * most..=most).contains(&found),
            "{found} of {most}\n{scenario}"
        );
    }
}

#[test]
fn a_queue_counts_the_requests_that_wait_for_room() {
    // 1,250 come each second and 1,000 leave, so the queue rises to 1,000, whatever the mailbox holds.
    for mailbox in [10, 100_000] {
        let report = report(&format!(
            "duration = '4s'
            services = [{{ name = 'api', service = '1ms', mailbox = {mailbox} }}]
            clients = [{{ rate = '1250/s', arrivals = 'even', call = 'api' }}]"
        ));
        let metric = |name: &str| report["metrics"][name].as_f64();
        assert_near(metric("services.api.mailbox.max"), 1000.0, 0.002);
        assert_near(metric("services.api.mailbox.mean"), 500.0, 0.002);
        let series = report["actors"]["services.api"]["series"]
            .as_array()
            .unwrap();
        let deepest = series.iter().filter_map(|point| point["mailbox"].as_f64());
        assert_near(deepest.reduce(f64::max), 1000.0, 0.002);
    }
}

#[test]
fn a_request_stops_waiting_for_room_when_its_caller_gives_up() {
    // The first is served for 10 s. The nine others each wait 250 ms, 100 ms apart.
    let report = simulate(
        "services = [{ name = 'api', service = '10s', mailbox = 0 }]
        duration = '2s'
        clients = [
            { name = 'first', call = 'api' },
            { name = 'others', rate = '10/s', arrivals = 'even', start = '100ms', count = 9, call = 'api', timeout = '250ms' },
        ]",
    );
    assert_metrics(
        &report,
        &[
            ("services.api.mailbox.max", 3.0),
            ("services.api.mailbox.mean", 9.0 * 0.25 / 2.0),
        ],
    );
}

#[test]
fn a_queue_that_still_grows_at_the_end_is_reported() {
    let growing = |load: &str| {
        let report = report(&format!(
            "seed = 1\nservices = [{{ name = 'api', service = 'exp(1ms)' }}]\n{load}"
        ));
        let warnings = warnings_of_kind(&report, "queue-growing");
        Vec::from_iter(warnings.iter().map(|warning| warning["subject"].clone()))
    };
    let steady =
        |rate| format!("duration = '10s'\nclients = [{{ rate = '{rate}/s', call = 'api' }}]");
    let stages = |stages| format!("clients = [{{ call = 'api', stages = [{stages}] }}]");
    assert_eq!(growing(&steady(1200)), ["services.api"]);
    let late = "{ for = '9s', rate = '500/s' }, { for = '1s', rate = '1500/s' }";
    assert_eq!(growing(&stages(late)), ["services.api"]);

    let draining = "{ for = '2s', rate = '2000/s' }, { for = '3s', rate = '500/s' }";
    let closed = "duration = '2s'\nclients = [{ count = 500, repeat = 'forever', call = 'api' }]";
    for load in [steady(900), stages(draining), closed.to_owned()] {
        assert!(growing(&load).is_empty(), "{load}");
    }
}

#[test]
fn work_that_comes_only_after_the_load_is_reported_and_certifies_nothing() {
    let scenario = "duration = '1s'
        services = [{ name = 'db', service = '1ms' }]
        clients = [{ rate = '500/s', steps = [{ wait = '1m' }, { call = 'db' }] }]
        thresholds.services.db.utilization = '< 60%'";
    assert_eq!(
        warnings_of_kind(&run(scenario, &["--json", "-"]).json(), "after-load").len(),
        1
    );
    assert_eq!(
        capacity(
            scenario,
            "--vary clients.main.rate=100/s..5000/s --seeds 0..2"
        ),
        None
    );
}

#[test]
fn a_dropped_arrival_counts_against_within() {
    // A visit takes 150 ms or more, so every other arrival finds the one place taken.
    let load = "rate = '10/s', arrivals = 'even', count = 100, max_active = 1";
    let services = format!(
        "services = [{{ name = 'api', steps = [{{ call = 'db' }}] }}, {{ name = 'db', service = '75ms' }}]
        clients = [{{ {load}, steps = [{{ call = 'api' }}, {{ call = 'api' }}] }}]"
    );
    let firm = format!("firm.service = '150ms'\nbuyers = [{{ {load}, steps = ['buy'] }}]");
    for (scenario, requests) in [
        (&services, "clients.main"),
        (&services, "clients.main.calls.api"),
        (&services, "services.api.calls.db"),
        (&firm, "firm.buy"),
    ] {
        let metric = format!("{requests}.within.1s");
        let scenario = format!("{scenario}\nthresholds.{metric} = '>= 99%'");
        assert_metrics(&simulate(&scenario), &[(&metric, 0.5)]);
        piped("sweep", &scenario, "--seeds 0..2").exits(1);
    }
}

#[test]
fn capacity_does_not_pass_a_load_by_dropping_it() {
    let scenario = "duration = '2s'
        services = [{ name = 'api', workers = 4, service = 'exp(2ms)' }]
        clients = [{ rate = '1000/s', call = 'api', max_active = 100 }]
        thresholds.clients.main.within.100ms = '>= 99%'";
    let found = capacity(
        scenario,
        "--vary clients.main.rate=500/s..50000/s --seeds 0..5",
    );
    assert_near(found, 1900.0, 0.06);
}

#[test]
fn a_service_that_was_out_of_reach_is_named_as_the_cause() {
    let scenario = |kind: &str| {
        format!(
            "duration = '3s'
            services = [{{ name = 'api', workers = 99, steps = [{{ call = 'db', timeout = '20ms' }}] }}, {{ name = 'db', service = '1ms' }}]
            clients = [{{ rate = '100/s', arrivals = 'even', start = '5ms', call = 'api' }}]
            faults = [{{ kind = '{kind}', target = 'services.db', at = '1s', for = '1s' }}]"
        )
    };
    let crashed = report(&scenario("crash"));
    assert_eq!(crashed["metrics"]["services.db.refused"], 100);
    assert_eq!(crashed["bottleneck"]["state"], "down");
    run(&scenario("crash"), &[]).says(&["services.db crashed, and refused 33.3% of its requests."]);
    run(&scenario("crash"), &["--html", "-"]).says(&["33% failed", ">crashed<"]);
    run(&scenario("partition"), &[]).says(&["services.db was cut off, and 33.3% of the attempts"]);
}

#[test]
fn a_breaker_hides_no_outage() {
    let breaker = "breaker = { window = 10, open_for = '10s' }";
    for (of_api, of_clients) in [(breaker, ""), ("", breaker)] {
        let scenario = |kind: &str| {
            format!(
                "duration = '30s'
                services = [{{ name = 'api', workers = 99, steps = [{{ call = 'db', timeout = '20ms', {of_api} }}] }}, {{ name = 'db', service = '1ms' }}]
                clients = [{{ rate = '100/s', arrivals = 'even', start = '5ms', call = 'api', {of_clients} }}]
                faults = [{{ kind = '{kind}', target = 'services.db', at = '10s', for = '10s' }}]"
            )
        };
        // Five failures open the breaker, and it stays open for a third of the run.
        run(&scenario("crash"), &[]).says(&[
            "services.db crashed, and 33.",
            "were refused or were stopped by a breaker.",
        ]);
        run(&scenario("partition"), &[]).says(&["services.db was cut off, and 33."]);
    }
}
