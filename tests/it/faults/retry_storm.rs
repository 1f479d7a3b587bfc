//! A retry storm and its cures.
//!
//! The rows come from a separate model, over ten seeds. Each range here is that model's, widened
//! for the noise of one seed by 0.2 points for the storm and 0.1 for the short mailbox.

use std::ops::RangeInclusive;

const SHORT_MAILBOX: [(&str, &str); 2] = [("firm.mailbox", "32"), ("firm.when_full", "reject")];

/// Asserts what percentage of visits fail: in all, and of those in the last ten seconds.
#[track_caller]
fn fails(changes: &[(&str, &str)], in_all: RangeInclusive<f64>, at_the_end: f64) {
    let text = include_str!("../../../scenarios/retry-storm.toml");
    let mut scenario: parlor::Scenario = text.parse().unwrap();
    for (key, value) in changes {
        scenario.set(key, value).unwrap();
    }
    let [whole, end] = ["0", "50s"].map(|from| {
        scenario.set("measure_from", from).unwrap();
        let report = parlor::run(&scenario).unwrap();
        100.0 * report.metric("buyers.main.failed_share").unwrap()
    });
    assert!(in_all.contains(&whole), "{whole}% of all visits failed");
    assert_eq!(end, at_the_end);
}

#[test]
fn without_the_pause_nothing_fails() {
    fails(&[("faults.0.for", "0")], 0.0..=0.0, 0.0);
}

#[test]
fn the_pause_starts_a_storm_that_never_ends() {
    fails(&[], 82.8..=84.2, 100.0);
}

#[test]
fn backoff_alone_does_not_end_it() {
    fails(
        &[("buyers.main.backoff", "100ms..300ms")],
        82.8..=84.2,
        100.0,
    );
}

#[test]
fn a_short_mailbox_ends_it() {
    fails(&SHORT_MAILBOX, 3.2..=3.6, 0.0);
}

#[test]
fn with_backoff_too_nearly_every_visit_succeeds() {
    let backoff = [("buyers.main.backoff", "500ms..1500ms")];
    fails(&[&SHORT_MAILBOX[..], &backoff].concat(), 0.0..=0.01, 0.0);
}
