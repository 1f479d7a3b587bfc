//! `send`: messages that wait in a broker.

use super::{MS, crowds, expect, expect_near, fault, json, scenario, spaced};

const SENDS: &str = "steps = [{ send = 'mail' }]";

#[test]
fn two_replicas_share_one_queue() {
    let text = scenario(
        &[("mail", "replicas = 2, service = 'exp(1ms)'")],
        &format!("rate = '1600/s', {SENDS}"),
    );
    // By Little's law, 1,600 a second that wait for 1.778 ms.
    let expected = [
        ("services.mail.lag.mean", 2.778 * MS),
        ("services.mail.backlog.mean", 2.844),
        ("clients.main.visit_time.max", 0.0),
    ];
    expect_near(&format!("duration = '5m'\n{text}"), 0.06, &expected);
}

#[test]
fn every_message_is_handled_through_any_fault() {
    let text = scenario(
        &[("mail", "replicas = 8, service = '10ms', redeliveries = 1")],
        &format!("{}, {SENDS}", spaced(500, 2)),
    );
    for (kind, redelivered) in [
        ("crash", 5.0),
        ("pause", 0.0),
        ("partition", 0.0),
        ("restart", 0.0),
    ] {
        let expected = [
            ("services.mail.handled", 500.0),
            ("services.mail.redelivered", redelivered),
            ("services.mail.dead_letters", 0.0),
        ];
        expect(&(text.clone() + &fault(kind, "mail", 101, 400)), &expected);
    }
}

#[test]
fn a_message_that_keeps_failing_becomes_a_dead_letter() {
    for (keys, deliveries) in [("", 6.0), ("redeliveries = 0", 1.0)] {
        let text = scenario(
            &[("mail", &format!("errors = 1, {keys}"))],
            &format!("count = 3, {SENDS}"),
        );
        let expected = [
            ("services.mail.requests", 3.0 * deliveries),
            ("services.mail.dead_letters", 3.0),
            ("clients.main.ok", 3.0),
        ];
        expect(&text, &expected);
    }
}

#[test]
fn a_message_carries_no_deadline_and_takes_none_of_its_senders_time() {
    let services = [
        ("api", "service = '1ms', steps = [{ send = 'mail' }]"),
        ("mail", "service = '1s', steps = [{ call = 'db' }]"),
        ("db", ""),
    ];
    let expected = [
        ("clients.main.latency.max", MS),
        ("services.mail.lag.max", 1.0),
        ("services.db.requests", 1.0),
    ];
    expect(
        &scenario(&services, "call = 'api', deadline = '5ms'"),
        &expected,
    );
}

#[test]
fn calls_go_ahead_of_messages() {
    let both = crowds(&[
        &format!("name = 'senders', count = 5, {SENDS}"),
        "name = 'caller', start = '1ms', call = 'mail'",
    ]);
    let expected = [
        ("clients.caller.latency.max", 19.0 * MS),
        ("services.mail.lag.max", 60.0 * MS),
        ("services.mail.backlog.max", 4.0),
    ];
    expect(&scenario(&[("mail", "service = '10ms'")], &both), &expected);
}

#[test]
fn a_backlog_that_grows_is_warned_of_and_has_a_course() {
    let text = scenario(
        &[("mail", "service = '10ms'")],
        &format!("rate = '200/s', arrivals = 'even', {SENDS}"),
    );
    let report = json(&expect_near(
        &format!("duration = '10s'\n{text}"),
        0.01,
        &[("services.mail.backlog.max", 1000.0)],
    ));
    assert_eq!(report["warnings"][0]["kind"], "queue-growing");
    let course = report["actors"]["services.mail"]["levels"]["backlog"]
        .as_array()
        .unwrap();
    let highest = course
        .iter()
        .filter_map(|level| level["value"].as_f64())
        .fold(0.0, f64::max);
    assert!((950.0..=1000.0).contains(&highest), "{highest}");
}
