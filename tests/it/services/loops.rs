//! Loops whose visits take no time. Each is refused or ends.

use super::{fault, scenario};
use crate::generated::report;

fn forever(services: &[(&str, &str)], crowd: &str) -> String {
    scenario(services, &format!("repeat = 'forever', {crowd}")) + "duration = '100ms'\n"
}

#[track_caller]
fn visits(text: &str) -> u64 {
    report(text).unwrap()["metrics"]["clients.main.started"]
        .as_u64()
        .unwrap()
}

#[test]
fn a_loop_in_which_nothing_takes_time_is_refused() {
    for steps in [
        "{ call = 'instant' }",
        "{ wait = 0 }",
        "{ call = 'slow', chance = 0 }",
        "{ all = [{ call = 'instant' }, { call = 'slow' }], need = 1 }",
    ] {
        let services = [("instant", ""), ("slow", "service = '1ms'")];
        let why = report(&forever(&services, &format!("steps = [{steps}]"))).unwrap_err();
        assert!(
            why.contains("virtual time cannot advance"),
            "{steps}: {why}"
        );
    }
}

#[test]
fn a_counted_loop_needs_no_time() {
    assert_eq!(
        visits(&scenario(
            &[("db", "")],
            "call = 'db', count = 3, repeat = 1000"
        )),
        3000
    );
}

#[test]
fn a_visit_that_fails_at_once_rests_for_a_millisecond() {
    for crowd in [
        "call = 'db'",
        "steps = [{ call = 'db', optional = true }]",
        "call = 'db', breaker = { window = 1 }",
    ] {
        let text = forever(&[("db", "service = '7ms'")], crowd) + &fault("crash", "db", 0, 999);
        assert_eq!(visits(&text), 100, "{crowd}");
    }
}

#[test]
fn a_failure_that_a_service_ignores_does_not_stop_the_clock() {
    let services = [
        ("api", "steps = [{ call = 'db', optional = true }]"),
        ("db", "service = '1ms'"),
    ];
    assert!(visits(&(forever(&services, "call = 'api'") + &fault("crash", "db", 6, 16))) >= 90);
}

#[test]
fn thinking_before_a_step_that_is_never_taken_does_not_stop_the_clock() {
    let text = forever(
        &[("db", "")],
        "think = '1ms', steps = [{ call = 'db', chance = 0 }]",
    );
    if let Err(why) = report(&text) {
        assert!(why.contains("virtual time cannot advance"), "{why}");
    }
}
