//! `cache` and `on_miss`.

use super::{expect, expect_near, fault, json, scenario};

const LOOKUPS: &str =
    "rate = '1000/s', arrivals = 'even', steps = [{ call = 'cache', on_miss = [{ call = 'db' }] }]";

fn shop(cache: &str, db: &str) -> String {
    let cache = format!("cache = {{ hits = '95%', size = 10000 }}, {cache}");
    let windows = "duration = '40s'\nwindows = { before = '0s..20s', down = '20s..30s', back = '30s..40s' }\n";
    windows.to_owned() + &scenario(&[("cache", &cache), ("db", db)], LOOKUPS)
}

#[test]
fn a_crash_sends_every_lookup_to_the_database_until_the_entries_are_back() {
    let report = expect_near(
        &(shop("", "") + &fault("crash", "cache", 20_000, 30_000)),
        0.1,
        &[("windows.before.services.db.throughput", 50.0)],
    );
    let metric = |name| report.metric(name).unwrap();
    assert_eq!(metric("windows.down.services.db.requests"), 10_000.0);
    assert_eq!(metric("windows.down.services.cache.hit_share"), 0.0);
    assert!((metric("windows.back.services.db.requests") - 6633.0).abs() < 130.0);
    assert_eq!(metric("clients.main.failed"), 0.0);

    let json = json(&report);
    let course = json["actors"]["services.cache"]["levels"]["hit_share"]
        .as_array()
        .unwrap();
    let at = |time: f64| {
        course
            .iter()
            .rfind(|level| level["at"].as_f64() <= Some(time))
            .unwrap()["value"]
            .as_f64()
            .unwrap()
    };
    assert!(at(10.0) > 0.85 && at(25.0) == 0.0 && (0.4..0.7).contains(&at(39.0)));
}

#[test]
fn a_crash_of_one_replica_costs_only_its_share_of_the_entries() {
    let text = shop("replicas = 4", "") + &fault("crash", "cache.1", 20_000, 30_000);
    expect_near(
        &text,
        0.02,
        &[("windows.down.services.cache.hit_share", 0.95 * 0.75)],
    );
}

#[test]
fn an_entry_comes_back_only_if_its_steps_succeed() {
    let text = shop("", "errors = 1") + &fault("crash", "cache", 20_000, 20_001);
    expect(
        &text,
        &[
            ("windows.back.services.cache.hits", 0.0),
            ("windows.back.clients.main.failed_share", 1.0),
        ],
    );
}

#[test]
fn a_pause_keeps_the_entries_and_a_restart_does_not() {
    expect_near(
        &(shop("", "") + &fault("pause", "cache", 20_000, 20_100)),
        0.02,
        &[("windows.down.services.cache.hit_share", 0.95)],
    );
    expect_near(
        &(shop("", "") + &fault("restart", "cache", 20_000, 20_000)),
        0.04,
        &[("windows.down.services.cache.hits", 3367.0)],
    );
}
