//! A second attempt beside the first.

use super::{MS, expect, fault, scenario};

const HEDGES: &str = "clients.main.hedges";
const LATENCY: &str = "clients.main.latency.max";

/// Two replicas that take 10 ms, and one client whose home is the first.
fn pair(crowd: &str) -> String {
    scenario(
        &[("db", "replicas = 2, service = '10ms'")],
        &format!("call = 'db', route = 'home', {crowd}"),
    )
}

#[test]
fn an_answer_in_time_needs_no_hedge() {
    expect(
        &pair("hedge = '11ms'"),
        &[(HEDGES, 0.0), ("services.db.requests", 1.0)],
    );
}

#[test]
fn the_first_answer_wins_and_the_other_is_still_served() {
    for (trouble, latency) in [(String::new(), 10.0), (fault("pause", "db.0", 0, 50), 13.0)] {
        expect(
            &(pair("hedge = '3ms'") + &trouble),
            &[
                (LATENCY, latency * MS),
                (HEDGES, 1.0),
                ("clients.main.attempts", 2.0),
                ("clients.main.retries", 0.0),
                ("clients.main.canceled", 0.0),
                ("services.db.requests", 2.0),
                ("services.db.wasted", 1.0),
            ],
        );
    }
}

#[test]
fn a_hedge_goes_to_another_replica_if_there_is_one() {
    for route in [
        "random",
        "home",
        "round-robin",
        "least-loaded",
        "two-choices",
    ] {
        for (replicas, wait) in [(1, 7.0), (2, 0.0), (3, 0.0)] {
            expect(
                &scenario(
                    &[("db", &format!("replicas = {replicas}, service = '10ms'"))],
                    &format!(
                        "call = 'db', route = '{route}', hedge = '3ms', repeat = 30, think = '1s'"
                    ),
                ),
                &[(HEDGES, 30.0), ("services.db.wait.max", wait * MS)],
            );
        }
    }
}

#[test]
fn a_call_goes_on_while_either_attempt_does() {
    for (replica, latency) in [("db.0", 13.0), ("db.1", 10.0)] {
        expect(
            &(pair("hedge = '3ms', retries = 5") + &fault("crash", replica, 5, 50)),
            &[(LATENCY, latency * MS), ("clients.main.attempts", 2.0)],
        );
    }
}

#[test]
fn a_call_is_hedged_once_and_keeps_its_retries() {
    // The hedge times out at 7 ms, and each retry 4 ms later.
    let text = scenario(
        &[("db", "workers = 9, service = '1s'")],
        "hedge = '3ms', timeout = '4ms', retries = 2, steps = [{ call = 'db', optional = true }]",
    );
    expect(
        &text,
        &[
            ("clients.main.visit_time.max", 15.0 * MS),
            (HEDGES, 1.0),
            ("clients.main.retries", 2.0),
            ("clients.main.timeouts", 4.0),
        ],
    );
}

#[test]
fn the_delay_counts_from_the_attempt_before() {
    // The first attempt fails at once. The retry leaves at 20 ms, and the hedge at 23.
    let faults = fault("crash", "db.0", 0, 15) + &fault("pause", "db.1", 0, 99);
    expect(
        &(pair("hedge = '3ms', retries = 1, backoff = '20ms'") + &faults),
        &[(LATENCY, 33.0 * MS), (HEDGES, 1.0)],
    );
}

#[test]
fn a_hedge_takes_from_the_budget_or_is_not_made() {
    expect(
        &pair("hedge = '3ms', retry_budget = 0, repeat = 25, think = '1s'"),
        &[(HEDGES, 10.0), ("clients.main.ok", 25.0)],
    );
}
