//! The report of a user's model, whose actors call themselves and each other.

use serde_json::{Value, json};

use super::*;
use crate::report::Constraint;
use crate::report::Report;

/// A crowd calls `a`, which calls itself and `b`, which calls `a`. Each is `[busy, blocked]`.
fn report(a: [f64; 2], b: [f64; 2]) -> Report {
    let mut metrics = json!({
        "clients.c.started": 100, "clients.c.attempts_per_visit": 1,
        "model.events": 1234, "model.sent": 7, "model.wasted": 8,
        "model.latency.mean": 0.5, "model.latency.p50": 0.25, "model.latency.max": 1,
    });
    for (name, [busy, blocked]) in [("a", a), ("b", b)] {
        let figures = [("requests", 100.0), ("wasted", 30.0), ("time.mean", 1.0)];
        for (figure, value) in [("utilization", busy), ("blocked", blocked)]
            .iter()
            .chain(&figures)
        {
            metrics[format!("actors.{name}.{figure}")] = json!(value);
        }
    }
    let mut calls = json!({});
    for (from, to, sent) in [
        ("clients.c", "a", 100),
        ("clients.c", "b", 0),
        ("actors.a", "a", 1),
        ("actors.a", "b", 100),
        ("actors.b", "a", 100),
        ("actors.b", "b", 0),
    ] {
        let name = format!("{from}.calls.{to}");
        for figure in ["sent", "ok", "attempts"] {
            metrics[format!("{name}.{figure}")] = json!(sent);
        }
        metrics[format!("{name}.latency.mean")] = json!((sent > 0).then_some(0.9));
        calls[name] = json!({ "from": from, "to": format!("actors.{to}") });
    }
    let times = ["mean", "p50", "max"].map(|it| (format!("model.latency.{it}"), "seconds"));
    let bins = [0.25, 1.0].map(|it| json!({ "from": it, "to": it, "count": 50 }));
    let example = json!({ "task": "model", "at": 1, "message": "stuck:\na waits\u{1b}\nPASSED" });
    let mut report: Report = serde_json::from_value(json!({
        "version": 1, "scenario": "s", "seed": "1", "clock": "virtual", "outcome": "failed",
        "elapsed": 1, "metrics": metrics, "units": Value::from_iter(times), "calls": calls,
        "checks": [{ "name": "c", "status": "failed", "judged": 1, "violations": 1, "examples": [example] }],
        "thresholds": [], "warnings": [], "slowest": [], "histograms": { "model.latency": bins },
        "host": { "wall": 1, "threads": 1 },
    }))
    .unwrap();
    report.bottleneck = report.find_bottleneck();
    report
}

/// Its lines, with single spaces.
fn summary(report: &Report) -> Vec<String> {
    let summary = Summary::new(report, &[], &Commands::default())
        .outline()
        .for_terminal(80, true);
    let text = anstream::adapter::strip_str(&summary).to_string();
    let squeezed =
        |line: &str| Vec::from_iter(line.split(' ').filter(|it| !it.is_empty())).join(" ");
    assert!(
        text.contains("model, at 1s: stuck:\n      a waits\\u{1b}\n      PASSED\n"),
        "{text}"
    );
    text.lines().map(squeezed).collect()
}

#[test]
fn own_metrics_are_shown_whatever_their_names() {
    let mut lines = summary(&report([0.1, 0.0], [0.1, 0.0]));
    lines.retain(|it| it.starts_with("model") && !it.starts_with("model,"));
    let expected = [
        // The title of its histogram.
        "model.latency",
        "model.events 1,234",
        "model.sent 7",
        "model.wasted 8",
        "model.latency 500ms 250ms 1s",
    ];
    assert_eq!(lines, expected);
}

#[test]
fn unused_connections_and_idle_findings_are_left_out() {
    let text = summary(&report([0.1, 0.0], [0.1, 0.0])).join("\n");
    assert!(text.contains("actors.a.calls.a") && text.contains("actors.b.calls.a"));
    for noise in ["c.calls.b", "b.calls.b", "Bottleneck", "Attempts", "Wasted"] {
        assert!(!text.contains(noise), "{noise}: {text}");
    }
}

#[test]
fn of_actors_that_wait_for_each_other_the_one_that_works_most_is_the_bottleneck() {
    let report = report([1.0, 0.9], [0.95, 0.6]);
    let found = report.bottleneck.as_ref().unwrap();
    assert_eq!(
        (&*found.service, found.state),
        ("actors.b", Constraint::Saturated)
    );
    assert_eq!(found.exhausts, ["actors.a"]);
    assert!(
        summary(&report)
            .iter()
            .any(|it| it.starts_with("Bottleneck actors.b"))
    );
}
