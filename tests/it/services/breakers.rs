//! Circuit breakers.

use super::{expect, fault, scenario, spaced};

const BREAKER: &str = "breaker = { window = 4, open_for = '95ms', probes = 2 }";
const BAD: (&str, &str) = ("db", "service = '1ms', errors = 1");
const ATTEMPTS: &str = "clients.main.attempts";
const STOPPED: &str = "clients.main.short_circuited";

#[test]
fn a_full_window_opens_it_and_failed_probes_open_it_again() {
    // Calls come every 10 ms. It opens at 31 ms, probes at 130 and 140, and again at 240 and 250.
    for (calls, attempts) in [(4, 4), (13, 4), (14, 5), (24, 6), (30, 8)] {
        expect(
            &scenario(
                &[BAD],
                &format!("call = 'db', {BREAKER}, {}", spaced(calls, 10)),
            ),
            &[
                ("services.db.requests", f64::from(attempts)),
                (ATTEMPTS, f64::from(attempts)),
                (STOPPED, f64::from(calls - attempts)),
                ("clients.main.calls.db.failed", f64::from(calls)),
            ],
        );
    }
}

#[test]
fn it_opens_at_its_share_and_good_probes_close_it() {
    // Calls fail from 100 ms on. The second failure stops those from 120 to 200 ms.
    for (until, failures, stopped) in [(105, 1.0, 0.0), (115, 2.0, 9.0)] {
        let text = scenario(
            &[("db", "service = '1ms'")],
            &format!("call = 'db', {BREAKER}, {}", spaced(50, 10)),
        );
        expect(
            &(text + &fault("crash", "db", 95, until)),
            &[
                (STOPPED, stopped),
                ("clients.main.failed", failures + stopped),
            ],
        );
    }
}

#[test]
fn timeouts_count_and_only_the_probes_pass_while_they_are_under_way() {
    // The fourth timeout is at 65 ms, after seven calls. Probes leave at 170 and 180 ms.
    let breaker = BREAKER.replace("95ms", "100ms");
    expect(
        &scenario(
            &[("db", "workers = 99, service = '1s'")],
            &format!(
                "call = 'db', timeout = '35ms', {breaker}, {}",
                spaced(30, 10)
            ),
        ),
        &[(ATTEMPTS, 9.0), (STOPPED, 21.0)],
    );
}

#[test]
fn it_counts_retries_and_a_call_that_it_stops_is_not_retried() {
    expect(
        &scenario(
            &[BAD],
            &format!("call = 'db', retries = 99, backoff = '5ms', {BREAKER}"),
        ),
        &[(ATTEMPTS, 4.0), (STOPPED, 1.0)],
    );
}

#[test]
fn by_default_it_judges_a_hundred_and_probes_with_ten_after_five_seconds() {
    expect(
        &scenario(
            &[BAD],
            &format!("call = 'db', breaker = {{}}, {}", spaced(1000, 10)),
        ),
        &[(ATTEMPTS, 110.0), (STOPPED, 890.0)],
    );
}

#[test]
fn endpoints_share_a_breaker_and_other_services_have_their_own() {
    let db = (
        "db",
        "errors = 1, endpoints = [{ name = 'sound', errors = 0 }]",
    );
    let steps = ["db", "db", "db", "db", "db.sound", "other"];
    let steps = steps
        .map(|it| format!("{{ call = '{it}', optional = true }}"))
        .join(", ");
    expect(
        &scenario(
            &[db, ("other", "")],
            &format!("{BREAKER}, steps = [{steps}]"),
        ),
        &[
            ("clients.main.calls.db.sound.short_circuited", 1.0),
            ("clients.main.calls.other.ok", 1.0),
        ],
    );
}

/// The second opens after 20 calls, and lets 10 probes through 5, 10 and 15 s later.
#[test]
fn calls_with_different_settings_have_different_breakers() {
    let db = (
        "db",
        "endpoints = [{ name = 'read' }, { name = 'write', errors = 1 }]",
    );
    let steps = "{ call = 'db.read', breaker = { window = 10, failures = '100%' } }, \
                 { call = 'db.write', breaker = { window = 20, failures = '20%' } }";
    expect(
        &scenario(&[db], &format!("{}, steps = [{steps}]", spaced(2000, 10))),
        &[
            ("clients.main.calls.db.read.ok", 2000.0),
            ("clients.main.calls.db.write.short_circuited", 1950.0),
        ],
    );
}

#[test]
fn each_replica_has_its_own_breaker_and_a_crash_closes_it() {
    let api = "replicas = 2, breaker = { window = 4, open_for = '1h' }, steps = [{ call = 'db' }]";
    let text = scenario(
        &[("api", api), BAD],
        &format!("call = 'api', route = 'round-robin', {}", spaced(40, 10)),
    );
    expect(&text, &[("services.db.requests", 8.0)]);
    expect(
        &(text + &fault("crash", "api.0", 205, 205)),
        &[("services.db.requests", 12.0)],
    );
}

#[test]
fn a_breaker_for_each_replica_ejects_the_one_that_fails() {
    let breaker =
        "breaker = { per = 'replica', failures = 1, window = 5, open_for = '1s', probes = 1 }";
    let crowd = format!(
        "{}, call = 'db', route = 'round-robin', {breaker}",
        spaced(300, 10)
    );
    let text = scenario(&[("db", "replicas = 3, health_check = false")], &crowd);
    // Five failures eject it, and it is probed again in each of the next two seconds.
    expect(
        &(text.clone() + &fault("crash", "db.1", 0, 9000)),
        &[
            ("clients.main.failed", 7.0),
            ("clients.main.short_circuited", 0.0),
        ],
    );
    expect(
        &(text + &fault("crash", "db", 0, 9000)),
        &[
            ("services.db.refused", 21.0),
            ("clients.main.short_circuited", 279.0),
        ],
    );
}
