//! `cores`: a replica's working requests share its processors.

use super::{MS, bottleneck, crowds, expect, expect_near, fault, json, scenario};

#[test]
fn each_size_of_request_is_slowed_by_the_same_factor() {
    let api = "cores = 1, endpoints = [{ name = 'small', service = '2ms' }, { name = 'large', service = '60ms' }]";
    let mix = "rate = '120/s', steps = [{ one_of = [{ weight = 95, call = 'api.small' }, { weight = 5, call = 'api.large' }] }]";
    expect_near(
        &format!("duration = '50m'\n{}", scenario(&[("api", api)], mix)),
        0.04,
        &[
            ("services.api.small.time.mean", 4.854 * MS),
            ("services.api.large.time.mean", 145.6 * MS),
            ("services.api.cpu", 0.588),
        ],
    );
}

#[test]
fn two_cores_have_the_mean_of_two_servers_whatever_the_service_times() {
    for service in ["1ms", "exp(1ms)", "0..2ms"] {
        let text = scenario(
            &[("api", &format!("cores = 2, service = '{service}'"))],
            "rate = '1600/s', call = 'api'",
        );
        expect_near(
            &format!("duration = '4m'\n{text}"),
            0.05,
            &[("services.api.time.mean", 2.778 * MS)],
        );
    }
}

#[test]
fn half_a_core_doubles_the_work() {
    let text = scenario(
        &[("api", "cores = 0.5, service = '1ms'")],
        "rate = '400/s', call = 'api'",
    );
    let expected = [
        ("services.api.time.mean", 10.0 * MS),
        ("services.api.cpu", 0.8),
    ];
    expect_near(&format!("duration = '15m'\n{text}"), 0.04, &expected);
}

/// One request of 10 ms from the start, and one of 2 ms from 4 ms on.
fn long_and_short(keys: &str) -> String {
    let api = format!(
        "{keys}, endpoints = [{{ name = 'long', service = '10ms' }}, {{ name = 'short', steps = [{{ work = '2ms' }}] }}]"
    );
    scenario(
        &[("api", &api)],
        &crowds(&[
            "name = 'long', call = 'api.long'",
            "name = 'short', start = '4ms', call = 'api.short'",
        ]),
    )
}

#[test]
fn requests_share_equally_but_use_one_core_at_most() {
    for (keys, long, short, cpu) in [
        ("cores = 1", 12.0, 4.0, 1.0),
        ("cores = 8", 10.0, 2.0, 12.0 / 80.0),
        ("cores = 1.5", 10.0 + 2.0 / 3.0, 8.0 / 3.0, 0.75),
        ("cores = 1, workers = 1", 10.0, 8.0, 1.0),
    ] {
        let expected = [
            ("clients.long.visit_time.max", long * MS),
            ("clients.short.visit_time.max", short * MS),
            ("services.api.cpu", cpu),
        ];
        expect_near(&long_and_short(keys), 1e-6, &expected);
    }
}

#[test]
fn a_pause_stops_the_processor_and_a_crash_empties_it() {
    let text = long_and_short("cores = 1");
    let paused = [
        ("clients.long.visit_time.max", 15.0 * MS),
        ("clients.short.visit_time.max", 7.0 * MS),
        ("services.api.cpu", 0.8),
    ];
    expect(&(text.clone() + &fault("pause", "api", 5, 8)), &paused);
    expect(
        &(text + &fault("crash", "api", 2, 3)),
        &[
            ("clients.long.failed", 1.0),
            ("clients.short.visit_time.max", 2.0 * MS),
        ],
    );
}

#[test]
fn ten_thousand_requests_on_one_core_end_together() {
    let text = scenario(
        &[("api", "cores = 1, service = '1ms'")],
        "count = 10000, call = 'api'",
    );
    expect_near(
        &text,
        1e-6,
        &[
            ("clients.main.visit_time.min", 10.0),
            ("clients.main.visit_time.max", 10.0),
        ],
    );
}

#[test]
fn cores_that_get_too_much_are_the_bottleneck_and_warned_of() {
    let services = [
        ("web", "workers = 50, steps = [{ call = 'api' }]"),
        ("api", "cores = 1, service = 'exp(2ms)'"),
    ];
    let report = expect(
        &format!(
            "duration = '5s'\n{}",
            scenario(&services, "rate = '600/s', call = 'web'")
        ),
        &[],
    );
    assert_eq!(bottleneck(&report), ["services.api", "cores"]);

    let report = expect(
        &format!(
            "duration = '5s'\n{}",
            scenario(&services, "rate = '600/s', call = 'api'")
        ),
        &[],
    );
    let warning = &json(&report)["warnings"][0];
    assert_eq!(
        [&warning["kind"], &warning["subject"]],
        ["queue-growing", "services.api"]
    );
}

#[test]
fn the_firm_can_share_cores_too() {
    let text = "firm = { cores = 2, service = '1ms' }\nbuyers = [{ count = 6, steps = ['buy'] }]";
    expect(
        text,
        &[
            ("firm.buy.latency.min", 3.0 * MS),
            ("firm.buy.latency.max", 3.0 * MS),
            ("firm.cpu", 1.0),
        ],
    );
}

#[test]
fn work_that_outlasts_the_run_keeps_cores_no_more_than_busy() {
    let steps = "cores = 1, steps = [{ all = [{ wait = '10ms' }, { work = '1s' }], need = 1 }]";
    expect(
        &scenario(&[("api", steps)], "call = 'api'"),
        &[("services.api.cpu", 1.0)],
    );
}
