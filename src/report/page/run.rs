//! The page of one run.

use maud::{Markup, html};

use super::parts::{command, list, name, sentence, table, warnings};
use super::{Frame, ScenarioSource, histograms, sequence, timeline};
use crate::report::human::{Count, Counted, Quantity, Span};
use crate::report::style::{DIM, PLAIN};
use crate::report::summary::{metrics, verdicts};
use crate::report::table::{Cell, Table};
use crate::report::{CheckResult, Commands, Report, Sequence, Status};
use crate::value::{ClockKind, Unit};

const MOST_EXAMPLES: usize = 3;

pub(crate) struct RunPage<'a> {
    pub report: &'a Report,
    pub script: ScenarioSource<'a>,
    pub commands: &'a Commands,
    pub sequence: Option<&'a Sequence>,
}

impl RunPage<'_> {
    pub fn to_html(&self) -> String {
        let report = self.report;
        let frame = Frame {
            scenario: &report.scenario,
            script: &self.script,
            verdict: report.verdict(),
            facts: facts(report),
        };
        frame.around(html! {
            (warnings(&report.warnings))
            (failures(report))
            (headlines(report))
            @if let Some(sequence) = self.sequence { (sequence::section(sequence, &report.faults)) }
            (timeline::section(report))
            (histograms::section(report))
            (judgments(report))
            section #metrics {
                h2 { "Metrics" }
                div .card { @for it in metrics::tables(report) { (table(&it)) } }
            }
            div .pairs { (slowest(report)) (faults(report)) }
            section #commands {
                h2 { "Commands" }
                div .card {
                    @for (label, line) in self.commands.labeled(report.clock) { (command(label, line)) }
                }
            }
        })
    }
}

fn facts(report: &Report) -> Vec<String> {
    let [elapsed, wall] = [report.elapsed, report.host.wall].map(Span::from_seconds);
    let time = match report.clock {
        ClockKind::Virtual => format!("{elapsed} of virtual time in {wall}"),
        ClockKind::Real => format!(
            "{elapsed} on {}",
            Counted(report.host.threads as u64, "thread")
        ),
    };
    let digest = report.digest.as_ref().map(|it| format!("digest {it}"));
    [format!("seed {}", report.seed), time]
        .into_iter()
        .chain(digest)
        .collect()
}

/// The few figures that a reader asks for first.
fn headlines(report: &Report) -> Markup {
    let total = |game: &str, ending: &str| {
        let is_part = |name: &&String| matches!(Vec::from_iter(name.split('.'))[..], [first, _, last] if first == game && last == ending);
        let parts = report.metrics.keys().filter(is_part);
        parts
            .filter_map(|name| report.metric(name))
            .reduce(|a, b| a + b)
    };
    let memory = (report.host.peak_memory).filter(|_| report.clock == ClockKind::Real);
    let figures = [
        (
            "requests served",
            Some(report.throughput()).filter(|&it| it > 0.0),
            Unit::PerSecond,
        ),
        ("locks sold", report.metric("firm.sold"), Unit::Number),
        (
            "p99 of a purchase",
            report.metric("firm.buy.latency.p99"),
            Unit::Seconds,
        ),
        ("failed visits", total("buyers", "failed"), Unit::Number),
        ("Bingo games", total("bingo", "games"), Unit::Number),
        (
            "MasterMind games",
            total("mastermind", "games"),
            Unit::Number,
        ),
        (
            "MB at the peak",
            memory.map(|bytes| bytes as f64 / 1e6),
            Unit::Number,
        ),
    ];
    html! {
        dl #headlines {
            @for (label, value, unit) in figures {
                @if let Some(value) = value {
                    div .card { dt .dim { (label) } dd { (Quantity(value, unit)) } }
                }
            }
        }
    }
}

/// Why the run failed, right under the verdict.
fn failures(report: &Report) -> Markup {
    let missed = (report.thresholds.iter()).filter(|it| it.status == Status::Failed);
    let missed = verdicts::threshold_table(missed);
    html! {
        @for check in report.checks.iter().filter(|it| it.status == Status::Failed) {
            (violations(check))
        }
        @if !missed.rows().is_empty() { div .card .notice .bad { (list(&missed)) } }
    }
}

fn violations(check: &CheckResult) -> Markup {
    let shown = &check.examples[..check.examples.len().min(MOST_EXAMPLES)];
    let more = check.violations.saturating_sub(shown.len() as u64);
    html! {
        div .card .notice .bad {
            h3 { "✗ " (check.name) ": " (Counted(check.violations, "violation")) }
            @for example in shown {
                p {
                    code { (name(&example.task)) }
                    @if let Some(request) = example.request { ", request " (request) }
                    ", at " (verdicts::exact_time(example.at)) ": " (sentence(&example.message))
                }
            }
            @if more > 0 { p .note { "and " (Count(more)) " more" } }
        }
    }
}

fn judgments(report: &Report) -> Markup {
    let checks = verdicts::check_table(&report.checks);
    let thresholds = verdicts::threshold_table(&report.thresholds);
    html! {
        div .pairs {
            section #checks { h2 { "Checks" } div .card { (list(&checks)) } }
            @if !report.thresholds.is_empty() {
                section #thresholds { h2 { "Thresholds" } div .card { (list(&thresholds)) } }
            }
        }
    }
}

fn slowest(report: &Report) -> Markup {
    let rows = report.slowest.iter().map(|it| {
        [
            it.task.clone(),
            it.request.to_string(),
            time(it.at),
            time(it.latency),
        ]
    });
    let headings = ["task", "request", "due at", "latency"];
    listing("slowest", "Slowest requests", 1, headings, rows)
}

fn faults(report: &Report) -> Markup {
    let rows = (report.faults.iter()).map(|it| {
        [
            it.kind.clone(),
            it.target.clone(),
            time(it.at),
            time(it.lasts),
        ]
    });
    listing("faults", "Faults", 2, ["kind", "target", "at", "for"], rows)
}

fn time(seconds: f64) -> String {
    Span::from_seconds(seconds).to_string()
}

/// A section of one table, or nothing if there are no rows.
fn listing<const N: usize>(
    id: &str,
    title: &str,
    word_columns: usize,
    headings: [&str; N],
    rows: impl Iterator<Item = [String; N]>,
) -> Markup {
    let mut all = Table::new(word_columns);
    all.row(headings.map(|heading| Cell::new(heading, DIM)));
    rows.for_each(|row| all.row(row.map(|text| Cell::new(text, PLAIN))));
    html! {
        @if all.rows().len() > 1 { section id=(id) { h2 { (title) } div .card { (table(&all)) } } }
    }
}
