//! No value holds whose work is more than the workers can do while the load lasts.

use crate::load_end::{capacity, warnings_of_kind};
use crate::support::report;

/// Searches `rates`, and expects a limit somewhat below what the workers can serve.
#[track_caller]
fn assert_limit(scenario: &str, rates: &str, ceiling: f64) {
    let flags = format!("--vary {rates} --seeds 0..10 --precision 3%");
    let found = capacity(scenario, &flags).unwrap();
    assert!(
        (0.5 * ceiling..=ceiling).contains(&found),
        "{found} of {ceiling}\n{scenario}"
    );
}

fn overloads(scenario: &str) -> Vec<String> {
    let warnings = warnings_of_kind(&report(scenario), "overloaded");
    Vec::from_iter(warnings.iter().map(|found| found["message"].to_string()))
}

#[test]
fn a_run_too_short_to_fill_the_workers_certifies_no_more_than_they_can_serve() {
    for (keys, ceiling) in [
        ("replicas = 50, service = 'exp(500ms)'", 100.0),
        ("workers = 100, service = '20s'", 5.0),
        ("workers = 100, service = 'exp(20s)'", 5.0),
        ("workers = 100, steps = [{ wait = '20s' }]", 5.0),
        (
            "workers = 100, blocking = false, steps = [{ work = '20s' }]",
            5.0,
        ),
    ] {
        for span in ["", "measure_from = '2s'", "measure_until = '10s'"] {
            let scenario = format!(
                "duration = '10s'\n{span}
                services = [{{ name = 'api', {keys} }}]
                clients = [{{ rate = '1/s', call = 'api' }}]
                thresholds.clients.main.failed_share = '== 0'"
            );
            assert_limit(&scenario, "clients.main.rate=2/s..200/s", ceiling);
        }
    }
}

#[test]
fn the_demand_is_the_work_of_the_load_over_what_the_workers_can_do() {
    // 80 requests of 20 s each, for 100 workers in 10 s.
    let load = "rate = '8/s', arrivals = 'even'";
    for actors in [
        format!(
            "services = [{{ name = 'api', workers = 100, service = '20s' }}]
            clients = [{{ {load}, call = 'api' }}]"
        ),
        format!(
            "firm = {{ workers = 100, service = '20s' }}
            buyers = [{{ {load}, steps = ['buy'] }}]"
        ),
    ] {
        let found = overloads(&format!("duration = '10s'\n{actors}"));
        assert!(found[0].contains("offered 160%"), "{found:?}");
    }
}

#[test]
fn a_breaker_hides_no_overload() {
    let breaker = "breaker = { window = 20 }";
    let full = "when_full = 'reject', mailbox = 10";
    for (of_clients, of_api, of_db) in [
        ("", breaker, full),
        (breaker, "", full),
        ("", &format!("{breaker}, timeout = '100ms'"), ""),
    ] {
        let scenario = format!(
            "duration = '5s'
            services = [
                {{ name = 'api', workers = 'unlimited', steps = [{{ call = 'db', {of_api} }}] }},
                {{ name = 'db', service = '10ms', {of_db} }},
            ]
            clients = [{{ rate = '50/s', call = 'api', {of_clients} }}]
            thresholds.clients.main.latency.p99 = '< 5s'"
        );
        assert_limit(&scenario, "clients.main.rate=10/s..1000/s", 100.0);
    }
    let firm = format!(
        "duration = '5s'
        firm = {{ service = '10ms', {full} }}
        buyers = [{{ rate = '50/s', steps = ['buy'], {breaker} }}]
        thresholds.firm.buy.latency.p99 = '< 5s'"
    );
    assert_limit(&firm, "buyers.main.rate=10/s..1000/s", 100.0);
}

#[test]
fn a_quiet_crowd_hides_no_overload() {
    for probe in ["rate = '1/s'", "repeat = 'forever', think = '1s'"] {
        let scenario = format!(
            "duration = '10s'
            services = [{{ name = 'api', service = '10ms' }}]
            clients = [
                {{ name = 'web', rate = '1/s', count = 1500, call = 'api' }},
                {{ name = 'probe', {probe}, call = 'api' }},
            ]
            thresholds.clients.web.latency.p99 = '< 10s'"
        );
        assert_limit(&scenario, "clients.web.rate=10/s..1000/s", 100.0);
    }
}

#[test]
fn arrivals_that_visit_twice_bring_twice_the_work() {
    let scenario = "services = [{ name = 'api', service = '5ms' }]
        clients = [{ rate = '1/s', count = 500, repeat = 2, call = 'api' }]
        thresholds.clients.main.failed_share = '== 0'";
    assert_limit(scenario, "clients.main.rate=10/s..500/s", 100.0);
}

#[test]
fn a_load_that_the_workers_can_bear_is_no_overload() {
    let api = "services = [{ name = 'api', service = '10ms' }]";
    for scenario in [
        // Exactly full.
        format!("{api}\nclients = [{{ rate = '100/s', arrivals = 'even', count = 300, call = 'api' }}]"),
        // A spike that is worked off before the load ends.
        format!("{api}\nclients = [{{ call = 'api', stages = [{{ for = '2s', rate = '150/s' }}, {{ for = '2s', rate = '5/s' }}] }}]"),
        // Users who ramp up, and then wait for each answer.
        format!("{api}\nclients = [{{ rate = '100/s', count = 20, repeat = 50, call = 'api' }}]"),
        format!(
            "duration = '5s'\n{api}
            clients = [{{ name = 'users', count = 50, repeat = 'forever', call = 'api' }}, {{ name = 'probe', rate = '2/s', call = 'api' }}]"
        ),
        // Waits that hold no worker.
        "duration = '5s'
        services = [{ name = 'api', blocking = false, service = '10ms', steps = [{ wait = '1m' }] }]
        clients = [{ rate = '80/s', call = 'api' }]".to_owned(),
        // Requests that reach a service late, with a warm-up that allows for it.
        format!(
            "duration = '12s'\nmeasure_from = '6s'\n{api}
            clients = [{{ rate = '80/s', steps = [{{ wait = '6s' }}, {{ call = 'api' }}] }}]"
        ),
    ] {
        let found = overloads(&format!("seed = 1\n{scenario}"));
        assert!(found.is_empty(), "{found:?}\n{scenario}");
    }
}
