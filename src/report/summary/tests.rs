use serde_json::json;

use super::*;
use crate::models::layouts;
use crate::report::Report;
use crate::report::outline::{Block, Outline, Picture};
use crate::value::ClockKind;

/// A failed run with every kind of row, and names that a terminal must not obey.
fn troubled() -> Report {
    let mut metrics = serde_json::Map::new();
    let groups = json!({
        "firm": { "requests": 120_450, "rejected": 312, "throughput": 4015.0,
            "utilization": 0.803, "mailbox.mean": 3.21, "mailbox.max": 32 },
        "firm.buy": { "sent": 120_762, "ok": 120_450, "failed": 312, "failed_share": 0.002_583,
            "retries": 0, "latency.mean": 0.005, "latency.p50": 0.003_466, "latency.p90": 0.0115,
            "latency.p99": 0.023_03, "latency.p999": 0.0345, "latency.max": 1.25 },
        "firm.recover": { "sent": 0, "ok": 0, "failed": 0, "failed_share": null,
            "latency.mean": null, "latency.p99": null },
        "buyers.語\n\u{1b}[2J": { "started": 120_762, "ok": 120_450, "failed": 312,
            "visit_time.mean": 0.005, "visit_time.p99": 0.023,
            "offered_rate": 4025.4, "achieved_rate": 4025.4, "dropped_rate": 0.0 },
        "bingo.hall": { "games": 10, "unwon": 0, "calls.mean": 22.4, "calls.min": 9,
            "calls.sd": 6.2, "calls.p50": 23, "calls.p90": 29, "calls.p99": 31,
            "calls.max": 31, "claims.won": 12, "claims.false": 0, "claims.late": 2 },
        "mastermind.club": { "games": 2, "guesses.mean": 3.5, "guesses.max": 4,
            "guesses.total": 7, "players.A. L.games": 2, "players.A. L.guesses.mean": 3.5 },
    });
    for (prefix, group) in groups.as_object().unwrap() {
        for (ending, value) in group.as_object().unwrap() {
            metrics.insert(format!("{prefix}.{ending}"), value.clone());
        }
    }
    let unit = |name: &str| match name {
        _ if name.contains(".latency.") || name.contains(".visit_time.") => "seconds",
        _ if name.ends_with("_share") || name.ends_with(".utilization") => "share",
        _ if name.ends_with("_rate") || name.ends_with(".throughput") => "per_second",
        _ => "number",
    };
    let units = serde_json::Value::from_iter(metrics.keys().map(|name| (name, unit(name))));
    serde_json::from_value(json!({
        "units": units,
        "version": 1, "scenario": "rush", "seed": "18446744073709551615", "clock": "virtual",
        "outcome": "failed", "digest": "0", "elapsed": 30.0, "metrics": metrics,
        "checks": [
            { "name": "unique-serials", "status": "passed", "judged": 120_450, "violations": 0,
              "examples": [] },
            { "name": "no-leak", "status": "idle", "judged": 0, "violations": 0, "examples": [] },
            { "name": "no-lost-sale", "status": "failed", "judged": 120_450, "violations": 14,
              "examples": [{ "task": "buyers.\r.17", "request": 2, "at": 11.2,
                             "message": "the ledger has no such sale" }] },
        ],
        "thresholds": [
            { "metric": "firm.utilization", "bound": "< 90%", "value": 0.803, "status": "passed" },
            { "metric": "firm.buy.latency.p99", "bound": "<= 23ms", "value": 0.023_03,
              "status": "failed" },
            { "metric": "firm.recover.latency.p99", "bound": "< 1s", "value": null,
              "status": "failed" },
        ],
        "warnings": ["arrivals fell behind"], "slowest": [], "histograms": {},
        "host": { "wall": 0.042, "threads": 1, "peak_memory": null },
    }))
    .unwrap()
}

fn printed(report: &Report, details: bool) -> String {
    let commands = Commands {
        replay: "parlor run rush.toml --seed 18446744073709551615".to_owned(),
        ..Commands::default()
    };
    let text = Summary::new(report, &layouts(), &commands)
        .outline()
        .for_terminal(80, details);
    anstream::adapter::strip_str(&text).to_string()
}

#[test]
fn a_troubled_run_reads_at_a_glance() {
    insta::assert_snapshot!(printed(&troubled(), false));
}

#[test]
fn the_details_have_every_table() {
    insta::assert_snapshot!(printed(&troubled(), true));
}

#[test]
fn a_real_run_leads_with_throughput_and_memory() {
    let mut report = troubled();
    report.clock = ClockKind::Real;
    report.host.peak_memory = Some(45_200_000);
    let text = printed(&report, false);
    assert_eq!(
        text.lines().nth(1),
        Some("4,015 requests/s · peak memory 45.2 MB")
    );
}

#[test]
fn a_report_answers_by_metric_name() {
    let report = troubled();
    assert!(!report.passed());
    assert_eq!(report.metric("firm.requests"), Some(120_450.0));
    assert_eq!(report.metric("firm.recover.latency.p99"), None);
    assert_eq!(report.metric("firm.unknown"), None);
    assert_eq!(report, serde_json::from_str(&report.to_json()).unwrap());
}

/// Latency that climbs by 1 ms a second, but for an outage, and a histogram of each kind.
fn plotted(samples: u64, width: usize) -> String {
    let mut report = troubled();
    let point = |at: u32| {
        let p99 = (!(10..15).contains(&at)).then_some(f64::from(at + 1) / 1e3);
        let failed = u8::from(p99.is_none());
        json!({ "at": at, "for": 1, "sent": 0, "ok": samples, "failed": failed, "mailbox": 0, "p99": p99 })
    };
    let series = serde_json::Value::from_iter((0..32).map(point));
    let actors = json!({ "firm": { "series": series, "slowest": [] } });
    report.actors = serde_json::from_value(actors).unwrap();
    let bins = |values: &[f64]| {
        let bin = |(&value, nth)| crate::value::Bin {
            from: value,
            to: value,
            count: samples * nth,
        };
        values.iter().zip(1..).map(bin).collect()
    };
    report.histograms.extend([
        (
            format!("bingo.\n{}.calls", "語".repeat(30)),
            bins(&[5.0, 6.0, 20.0]),
        ),
        (
            "firm.buy.latency".to_owned(),
            bins(&[0.0, 0.001, 0.0011, 0.1]),
        ),
        ("mastermind.club.guesses".to_owned(), bins(&[3.0, 5.0])),
    ]);
    let layouts = layouts();
    let outline = Outline {
        details: [
            Picture::Timelines(&report),
            Picture::Distributions(&report, &layouts),
        ]
        .map(Block::Picture)
        .into(),
        ..Outline::new("", Vec::new(), report.verdict())
    };
    let text = anstream::adapter::strip_str(&outline.for_terminal(width, true)).to_string();
    // The plots lie between the title and the verdict.
    let lines = Vec::from_iter(text.lines());
    lines[1..lines.len() - 2]
        .iter()
        .map(|line| format!("{line}\n"))
        .collect()
}

#[test]
fn plots_show_the_course_and_the_shapes() {
    insta::assert_snapshot!(plotted(10, 80));
}

#[test]
fn plots_keep_to_any_width() {
    for width in 0..200 {
        let text = plotted(1_000_000, width);
        assert!(
            text.lines()
                .all(|line| console::measure_text_width(line) <= width),
            "{text}"
        );
        assert!(width < 40 || text.contains('█'));
    }
}

#[test]
fn a_few_samples_get_no_plot() {
    assert_eq!(plotted(1, 80), "");
}
