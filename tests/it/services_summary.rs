//! What the summary says of services. Times are constant, so the utilization law gives the figures.

use serde_json::{Value, json};

use crate::support::{report, run};

/// A request every 10 ms calls `api`, for two seconds.
fn system(services: &str) -> String {
    format!(
        "seed = 1\nduration = '2s'
        clients = [{{ name = 'web', rate = '100/s', arrivals = 'even', call = 'api' }}]
        services = [{services}]"
    )
}

/// One client calls each of `count` services at once. The last is 100 times as slow as the others.
pub fn many(count: usize) -> String {
    let calls = String::from_iter((0..count).map(|it| format!("{{ call = 's{it}' }},")));
    let services = String::from_iter((0..count).map(|it| {
        let time = if it + 1 == count { "100ms" } else { "1ms" };
        format!("{{ name = 's{it}', service = '{time}' }},")
    }));
    format!(
        "duration = '1s'\nservices = [{services}]
        clients = [{{ name = 'web', count = 1, steps = [{{ all = [{calls}] }}] }}]"
    )
}

/// With runs of spaces as one.
fn summary(scenario: &str) -> String {
    let text = run(scenario, &["--details"]).exits(0).stdout;
    let lines = (text.lines()).map(|it| Vec::from_iter(it.split_whitespace()).join(" "));
    Vec::from_iter(lines).join("\n")
}

#[track_caller]
fn assert_says(scenario: &str, parts: &[&str]) {
    let summary = summary(scenario);
    for part in parts {
        assert!(summary.contains(part), "no {part:?} in\n{summary}");
    }
}

/// The service, its state, and the pools that it exhausts.
fn bottleneck(scenario: &str) -> Value {
    let it = &report(scenario)["bottleneck"];
    json!([it["service"], it["state"], it["exhausts"]])
}

#[test]
fn with_room_to_spare_the_busiest_is_named() {
    let scenario = system("{ name = 'api', service = '2ms' }");
    assert_eq!(
        bottleneck(&scenario),
        json!(["services.api", "busiest", []])
    );
    let parts = [
        "None. The busiest is services.api",
        "about 5 times",
        "Wasted work None.",
    ];
    assert_says(&scenario, &parts);
    let link = json!({ "clients.web.calls.api": { "from": "clients.web", "to": "services.api" } });
    assert_eq!(report(&scenario)["calls"], link);
}

#[test]
fn unlimited_workers_are_never_full() {
    let scenario = system("{ name = 'api', workers = 'unlimited', service = '1s' }");
    assert_eq!(report(&scenario).get("bottleneck"), None);
    assert_says(&scenario, &["Bottleneck None"]);
}

#[test]
fn a_full_pool_is_traced_to_the_service_that_it_waits_for() {
    for (db, state) in [("1", "saturated"), ("50", "slow"), ("'unlimited'", "slow")] {
        let scenario = system(&format!(
            "{{ name = 'api', workers = 2, steps = [{{ call = 'cache', fanout = 80 }}, {{ call = 'proxy' }}] }},
            {{ name = 'cache', workers = 'unlimited', service = '1ms' }},
            {{ name = 'proxy', blocking = false, service = '1ms', steps = [{{ call = 'db' }}] }},
            {{ name = 'db', workers = {db}, service = '40ms' }}"
        ));
        assert_eq!(
            bottleneck(&scenario),
            json!(["services.db", state, ["services.api"]])
        );
        assert_says(&scenario, &["It ties up the workers of services.api"]);
    }
}

#[test]
fn calls_that_only_time_out_hold_a_pool_too() {
    let scenario = system(
        "{ name = 'api', steps = [{ call = 'cache' }, { call = 'db', timeout = '20ms' }] },
        { name = 'cache', service = '1ms' },
        { name = 'db', workers = 'unlimited', service = '50ms' }",
    );
    assert_eq!(
        bottleneck(&scenario),
        json!(["services.db", "slow", ["services.api"]])
    );
}

#[test]
fn a_pool_that_its_own_work_or_waits_fill_is_the_cause() {
    for own in ["work", "wait"] {
        let scenario = system(&format!(
            "{{ name = 'api', steps = [{{ {own} = '20ms' }}, {{ call = 'db' }}] }},
            {{ name = 'db', service = '2ms' }}"
        ));
        assert_eq!(
            bottleneck(&scenario),
            json!(["services.api", "saturated", []])
        );
    }
}

#[test]
fn a_backlog_is_not_lost_in_the_mean() {
    let pause = "faults = [{ kind = 'pause', target = 'services.api', at = '500ms', for = '1s' }]";
    let scenario = format!("{pause}\n{}", system("{ name = 'api', service = '1ms' }"));
    assert_eq!(
        bottleneck(&scenario),
        json!(["services.api", "backlogged", []])
    );
}

#[test]
fn attempts_and_waste_are_counted_through_the_layers() {
    // All three attempts at db time out, so 2 of 4 attempts are retries, and 3 of 4 answers wasted.
    let scenario = system(
        "{ name = 'api', workers = 50, steps = [{ call = 'db', timeout = '1ms', retries = 2 }] },
        { name = 'db', workers = 50, service = '5ms' }",
    );
    let parts = [
        "Attempts 1 for each visit, or 4 with those between services.",
        "50% are retries",
        "600 answers (75%)",
        "All at services.db: 100% of what it served.",
    ];
    assert_says(&scenario, &parts);
    let warnings = &report(&scenario)["warnings"];
    assert_eq!(warnings.as_array().unwrap().len(), 1, "{warnings}");
}

#[test]
fn a_crowds_latency_hides_failed_calls_though_no_visit_fails() {
    let scenario = "thresholds.clients.web.latency.p99 = '< 1s'
        services = [{ name = 'api', service = '1ms' }, { name = 'ads', errors = '100%' }]
        [[clients]]
        name = 'web'
        steps = [{ call = 'api' }, { call = 'ads', optional = true }]";
    let report = report(scenario);
    let [warning] = &report["warnings"].as_array().unwrap()[..] else {
        panic!("{}", report["warnings"]);
    };
    let start = "50% of requests failed, and clients.web.latency.p99";
    assert!(
        warning["message"].as_str().unwrap().starts_with(start),
        "{warning}"
    );
}

#[test]
fn of_many_services_those_that_matter_come_first() {
    let summary = summary(&many(40));
    for (title, first) in [
        ("Services", "services.s39 "),
        ("Calls", "clients.web.calls.s39 "),
    ] {
        let mut lines = summary.lines().skip_while(|it| !it.starts_with(title));
        assert!(lines.nth(1).unwrap().starts_with(first), "{summary}");
    }
}
