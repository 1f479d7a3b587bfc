//! A deadline, for a whole call and for all that it leads to.

use super::{MS, expect, scenario};

const VISIT: &str = "clients.main.visit_time.max";

#[test]
fn a_deadline_covers_all_attempts() {
    // Attempts begin at 0, 4 and 8 ms, and the last is cut short.
    expect(
        &scenario(
            &[("db", "workers = 9, service = '1s'")],
            "timeout = '4ms', retries = 9, deadline = '10ms', steps = [{ call = 'db', optional = true }]",
        ),
        &[(VISIT, 10.0 * MS), ("clients.main.attempts", 3.0)],
    );
}

#[test]
fn a_retry_is_not_made_if_its_backoff_would_pass_the_deadline() {
    // It errs at 1 ms and at 6 ms, and the next attempt would begin at 14 ms.
    expect(
        &scenario(
            &[("db", "service = '1ms', errors = 1")],
            "retries = 9, backoff = '4ms', deadline = '10ms', steps = [{ call = 'db', optional = true }]",
        ),
        &[(VISIT, 6.0 * MS), ("clients.main.attempts", 2.0)],
    );
}

#[test]
fn a_service_skips_a_request_past_its_deadline_but_not_one_past_its_timeout() {
    // The third is under way at 25 ms.
    for (key, served, expired) in [("deadline", 3.0, 7.0), ("timeout", 10.0, 0.0)] {
        expect(
            &scenario(
                &[("db", "service = '10ms'")],
                &format!("count = 10, call = 'db', {key} = '25ms'"),
            ),
            &[
                ("clients.main.ok", 2.0),
                ("services.db.requests", served),
                ("services.db.expired", expired),
                ("services.db.wasted", served - 2.0),
                ("services.db.rejected", 0.0),
            ],
        );
    }
}

#[test]
fn a_deadline_travels_down_and_the_earlier_of_two_holds() {
    for (own, ends) in [
        ("", 10.0),
        ("deadline = '1h'", 10.0),
        ("deadline = '3ms'", 5.0),
    ] {
        let middle = format!("service = '1ms', steps = [{{ call = 'db', {own} }}]");
        expect(
            &scenario(
                &[
                    ("api", "service = '1ms', steps = [{ call = 'middle' }]"),
                    ("middle", &middle),
                    ("db", "service = '1s'"),
                ],
                "call = 'api', deadline = '10ms'",
            ),
            &[
                ("services.api.time.max", ends * MS),
                ("services.middle.time.max", (ends - 1.0) * MS),
                ("services.db.wasted", 1.0),
            ],
        );
    }
}

#[test]
fn a_call_whose_deadline_has_passed_fails_unsent() {
    expect(
        &scenario(
            &[
                (
                    "api",
                    "service = '20ms', steps = [{ call = 'db', retries = 3 }]",
                ),
                ("db", ""),
            ],
            "call = 'api', deadline = '10ms'",
        ),
        &[
            ("services.api.calls.db.failed", 1.0),
            ("services.api.calls.db.attempts", 0.0),
            ("services.db.requests", 0.0),
            ("services.db.expired", 0.0),
        ],
    );
}

#[test]
fn a_deadline_may_pass_on_the_network() {
    let text = scenario(&[("db", "")], "call = 'db', deadline = '3ms'");
    expect(
        &(text + "network.delay = '5ms'"),
        &[("services.db.expired", 1.0), ("services.db.requests", 0.0)],
    );
}
