//! The page of one run.

use std::iter::zip;

use maud::{Markup, html};

use super::parts::{command, list, name, sentence, table, warnings};
use super::{Frame, ScenarioSource, histograms, sequence, timeline};
use crate::report::human::{Count, Counted, Quantity, Span};
use crate::report::layout::{Headline, Layout};
use crate::report::style::{DIM, PLAIN};
use crate::report::summary::{metrics, verdicts};
use crate::report::table::{Cell, Table};
use crate::report::{CheckResult, Commands, Report, Sequence, Status};
use crate::value::{ClockKind, Unit};

const MOST_EXAMPLES: usize = 3;

pub(crate) struct RunPage<'a> {
    pub report: &'a Report,
    pub layouts: &'a [&'a Layout],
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
            (headlines(report, self.layouts))
            @if let Some(sequence) = self.sequence { (sequence::section(sequence, &report.faults)) }
            (timeline::sections(report))
            (histograms::section(report, self.layouts))
            (judgments(report))
            section #metrics {
                h2 { "Metrics" }
                div .card { @for it in metrics::tables(report, self.layouts) { (table(&it)) } }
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
fn headlines(report: &Report, layouts: &[&Layout]) -> Markup {
    let total = |headline: &Headline| {
        let pattern = Vec::from_iter(headline.metrics.split('.'));
        let matches = |name: &&str| {
            let words = Vec::from_iter(name.split('.'));
            words.len() == pattern.len()
                && zip(words, &pattern).all(|(word, &it)| it == "*" || it == word)
        };
        let names = Vec::from_iter(report.measured_metrics().filter(matches));
        let sum = names
            .iter()
            .filter_map(|name| report.metric(name))
            .reduce(|a, b| a + b);
        Some((headline.label, sum?, report.units.of(names.first()?)))
    };
    let served = Some(report.throughput()).filter(|&it| it > 0.0);
    let memory = (report.host.peak_memory).filter(|_| report.clock == ClockKind::Real);
    let figures = (served
        .map(|it| ("requests served", it, Unit::PerSecond))
        .into_iter())
    .chain(layouts.iter().flat_map(|it| it.headlines).filter_map(total))
    .chain(memory.map(|bytes| ("MB at the peak", bytes as f64 / 1e6, Unit::Number)));
    html! {
        dl #headlines {
            @for (label, value, unit) in figures {
                div .card { dt .dim { (label) } dd { (Quantity(value, unit)) } }
            }
        }
    }
}

/// Why the run failed, right under the verdict.
fn failures(report: &Report) -> Markup {
    let missed = (report.thresholds.iter()).filter(|it| it.status == Status::Failed);
    let missed = verdicts::threshold_table(missed, &report.units);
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
    let thresholds = verdicts::threshold_table(&report.thresholds, &report.units);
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
    let rows = report.histories().into_iter().flat_map(|(actor, history)| {
        history.slowest.iter().map(move |it| {
            [
                actor.to_owned(),
                it.task.clone(),
                it.request.to_string(),
                time(it.at),
                time(it.latency),
            ]
        })
    });
    let headings = ["actor", "task", "request", "due at", "latency"];
    listing("slowest", "Slowest requests", 2, headings, rows)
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
