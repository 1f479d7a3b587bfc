//! Pages with every list past its cap, and every text made of what grows most when escaped.

use serde_json::{Value, json};

use super::*;
use crate::report::{
    Commands, Report, Sequence, SequenceMessage, Summary, SweepFailure, SweepMetric, SweepReport,
    SweepRow, SweepSummary,
};

const MOST_BYTES: usize = 2_000_000;

/// Text that differs by `index`, and takes six bytes a character in HTML.
fn noise(length: usize, index: usize) -> String {
    format!("{index}{}", "\"".repeat(length))
}

fn many(count: usize, item: impl Fn(String) -> Value) -> Value {
    (0..count).map(|index| item(noise(400, index))).collect()
}

fn crowded_report() -> Report {
    let bins = (0..80).map(|it| json!({ "from": it + 1, "to": it + 2, "count": u32::MAX }));
    let bins = Value::from_iter(bins);
    let (mut metrics, mut histograms) = (json!({}), json!({}));
    for name in (0..30).map(|index| noise(400, index)) {
        for (game, first_column, spread) in [
            ("firm", "sent", "latency"),
            ("buyers", "started", "visit_time"),
            ("bingo", "games", "calls"),
            ("mastermind", "games", "guesses"),
        ] {
            for ending in ["requests", "offered_rate", "latency.mean", first_column] {
                metrics[format!("{game}.{name}.{ending}")] = json!(1);
            }
            histograms[format!("{game}.{name}.{spread}")] = bins.clone();
        }
    }
    let examples = many(
        10,
        |it| json!({ "task": it, "request": 1, "at": 9, "message": it }),
    );
    let point = |at| json!({ "at": at, "for": 1, "sent": 999, "ok": 999, "failed": 999, "mailbox": 9, "p50": 1, "p99": 2 });
    let history = json!({
        "series": Value::from_iter((0..256).map(point)),
        "slowest": many(10, |it| json!({ "task": it, "request": 1, "at": 1, "latency": 1 })),
    });
    let actors = (0..30).map(|index| (noise(400, index), history.clone()));
    let fault = |index: usize| json!({ "kind": "partition", "target": noise(400, index % 30), "at": 0, "for": 256 });
    serde_json::from_value(json!({
        "version": 1, "scenario": noise(400, 0), "seed": "1", "clock": "virtual", "digest": "0",
        "outcome": "failed", "elapsed": 256, "metrics": metrics, "histograms": histograms,
        "checks": many(11, |_| json!({ "name": "no-leak", "status": "failed", "judged": 99,
            "violations": 99, "examples": examples })),
        "thresholds": many(500, |it| json!({ "metric": it, "bound": it, "status": "failed" })),
        "faults": Value::from_iter((0..15_000).map(fault)),
        "slowest": [], "actors": Value::from_iter(actors),
        "warnings": many(500, Value::from),
        "host": { "wall": 1, "threads": 1 },
    }))
    .unwrap()
}

#[test]
fn the_fullest_run_fits() {
    let (report, text) = (crowded_report(), noise(100_000, 0));
    let message = |index| SequenceMessage {
        sent: 1.0,
        arrived: None,
        from: noise(400, index),
        to: "firm.0".to_owned(),
        request: 1,
        attempt: 1,
        text: noise(400, index),
        repeats: None,
    };
    let sequence = Sequence {
        tasks: (0..40).map(|index| noise(400, index)).collect(),
        violation: report.first_violation().unwrap().clone(),
        omitted: 7,
        remarks: Vec::new(),
        is_selection: false,
        messages: (0..40).map(message).collect(),
    };
    let commands = Commands {
        replay: text.clone(),
        follow: Some(text.clone()),
        shrink: Some(text.clone()),
        advice: None,
    };
    let layouts = crate::models::layouts();
    let summary = Summary {
        sequence: Some(&sequence),
        ..Summary::new(&report, &layouts, &commands)
    };
    let outline = summary.outline();
    assert!(outline.for_terminal(80, false).lines().count() <= 60);
    let page = outline.to_html(&ScenarioSource {
        program: "parlor",
        description: &text,
        text: &text,
    });
    assert!(page.len() < MOST_BYTES, "{} bytes", page.len());
    for cap in [
        "10 of 500 warnings",
        "of 500 rows",
        "100 of 500 faults",
        "24 of 120 distributions",
        "4 of 30 timelines",
    ] {
        assert!(page.contains(cap), "{cap}");
    }
}

/// A sweep of `values` by `lines` combinations.
fn sweep_page(values: usize, lines: usize, metrics: usize, text_length: usize) -> String {
    let text = |index| noise(text_length, index);
    let metric = |index| SweepMetric {
        name: text(index),
        unit: crate::value::Unit::Number,
        is_headline: false,
        seeds: 1,
        mean: Some(1e9),
        p50: Some(1e9),
        p95: Some(1e9),
        extremes: Some((1e9, 1e9)),
    };
    let row = |index| SweepRow {
        vary: vec![
            (text(0), text(index % values)),
            (text(1), text(index / values)),
        ],
        seeds: 1,
        metrics: (0..metrics).map(metric).collect(),
        ..SweepRow::default()
    };
    let failure = |index| SweepFailure {
        name: text(index),
        is_threshold: false,
        runs: 1,
        seed: 0,
        vary: Vec::new(),
        divergence: None,
    };
    let report = SweepReport {
        made_twice: 0,
        scenario: text(0),
        seeds: 0..1,
        complete: true,
        rows: (0..values * lines).map(row).collect(),
        failures: (0..50).map(failure).collect(),
    };
    let long = noise(100_000, 0);
    let summary = SweepSummary {
        report: &report,
        command: &|_, _, _| long.clone(),
    };
    let mut outline = summary.outline();
    outline.again = Some(long.clone());
    assert!(outline.for_terminal(80, false).lines().count() <= 60);
    outline.to_html(&ScenarioSource {
        program: "parlor",
        description: &long,
        text: &long,
    })
}

#[test]
fn the_fullest_sweeps_fit() {
    for (page, caps) in [
        (
            sweep_page(100, 100, 1, 1),
            ["of 10,000 rows", "50 of 100 values"],
        ),
        (
            sweep_page(50, 7, 11, 120),
            ["10 of 11 metrics", "6 of 7 lines"],
        ),
    ] {
        assert!(page.len() < MOST_BYTES, "{} bytes", page.len());
        assert!(caps.iter().all(|cap| page.contains(cap)), "{caps:?}");
    }
}
