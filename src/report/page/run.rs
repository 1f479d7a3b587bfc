//! The page of one run.

use std::fmt::Display;
use std::iter::zip;

use maud::{Markup, html};

use super::parts::{blocks, class, command, list, sentence, table, violation, warnings};
use super::{ScenarioSource, document, graph, histograms, sequence, timeline};
use crate::report::call_graph::CallGraph;
use crate::report::human::{Count, Counted, Quantity, Span};
use crate::report::layout::{Headline, Layout, stem};
use crate::report::style::{DIM, PLAIN};
use crate::report::summary::{metrics, recovery, run_time, verdicts};
use crate::report::table::{Cell, Table};
use crate::report::{CheckResult, Commands, Explanation, Report, Sequence, Status};
use crate::value::{ClockKind, Unit};

const SLOWEST_OF_A_SERVICE: usize = 2;

pub(crate) struct RunPage<'a> {
    pub report: &'a Report,
    pub layouts: &'a [&'a Layout],
    pub source: ScenarioSource<'a>,
    pub commands: &'a Commands,
    pub sequence: Option<&'a Sequence>,
    pub explanation: Option<&'a Explanation>,
}

impl RunPage<'_> {
    pub fn to_html(&self) -> String {
        let report = self.report;
        let mut facts = vec![format!("seed {}", report.seed), run_time(report)];
        facts.extend(report.digest.as_ref().map(|it| format!("digest {it}")));
        let system = &CallGraph::of(report);
        let drawn = graph::Selection::of(system);
        let timelines = timeline::of_services(system, &drawn.nodes);
        let sections = html! {
            (warnings(&report.warnings))
            (failures(report))
            (headlines(report, self.layouts))
            (findings(system))
            @if let Some(explanation) = self.explanation { (blocks(&explanation.blocks())) }
            (graph::section(system, &drawn, &timelines.ids))
            @if let Some(sequence) = self.sequence { (sequence::section(sequence, &report.faults)) }
            (timelines.sections)
            (timeline::sections(system))
            (histograms::section(system, self.layouts))
            (judgments(report))
            section #metrics {
                h2 { "Metrics" }
                div .card { @for it in metrics::tables(system, self.layouts) { (table(&it)) } }
            }
            div .pairs { (slowest(system)) (faults(report)) }
            section #commands {
                h2 { "Commands" }
                div .card {
                    @for (label, line) in self.commands.labeled(report.clock) { (command(label, line)) }
                }
            }
        };
        let verdict = report.verdict();
        document(&report.scenario, &self.source, &verdict, &facts, sections)
    }
}

/// The few figures that a reader asks for first.
fn headlines(report: &Report, layouts: &[&Layout]) -> Markup {
    let figure = |label: &str, value: f64, unit: Unit| {
        html! { div .card { dt .dim { (label) } dd { (Quantity(value, unit)) } } }
    };
    let served = report.throughput();
    let memory = (report.host.peak_memory).filter(|_| report.clock == ClockKind::Real);
    html! {
        dl #headlines {
            @if served > 0.0 { (figure("requests served", served, Unit::PerSecond)) }
            @for headline in layouts.iter().flat_map(|it| it.headlines) {
                @if let Some((sum, unit)) = total(report, headline) { (figure(headline.label, sum, unit)) }
            }
            @if let Some(bytes) = memory { (figure("MB at the peak", bytes as f64 / 1e6, Unit::Number)) }
        }
    }
}

fn findings(system: &CallGraph) -> Markup {
    let findings = system.findings();
    html! {
        @if !findings.is_empty() {
            dl #findings .card {
                @for it in &findings {
                    dt { (it.label) }
                    dd class=[class(it.style)] {
                        @for (index, text) in it.sentences.iter().map(sentence).enumerate() {
                            @if index == 0 && it.style != PLAIN { b { (text) } } @else { " " (text) }
                        }
                    }
                }
            }
        }
    }
}

/// The sum of a headline's metrics, if any has samples.
fn total(report: &Report, headline: &Headline) -> Option<(f64, Unit)> {
    let matches = |name: &&str| {
        let (words, pattern) = (name.split('.'), headline.metrics.split('.'));
        // A star stands for one name, which has dots only if it is a service's.
        let of_service =
            (headline.metrics.strip_prefix("services.*.")).and_then(|ending| stem(name, ending));
        of_service.is_some_and(|scope| report.actors.contains_key(scope))
            || words.clone().count() == pattern.clone().count()
                && zip(words, pattern).all(|(word, it)| it == "*" || it == word)
    };
    let names = Vec::from_iter(report.measured_metrics().filter(matches));
    let values = names.iter().filter_map(|name| report.metric(name));
    Some((values.reduce(|a, b| a + b)?, report.units.of(names[0])))
}

/// Why the run failed, right under the verdict.
fn failures(report: &Report) -> Markup {
    let missed = report.thresholds_with(Status::Failed);
    let missed = verdicts::threshold_table(missed, report);
    html! {
        @for check in report.checks_with(Status::Failed) { (violations(check)) }
        @if !missed.rows.is_empty() { div .card .notice .bad { (list(&missed)) } }
    }
}

fn violations(check: &CheckResult) -> Markup {
    let (shown, more) = verdicts::examples(check);
    html! {
        div .card .notice .bad {
            h3 { "✗ " (check.name) ": " (Counted(check.violations, "violation")) }
            @for example in shown { (violation(example)) }
            @if more > 0 { p .note { "and " (Count(more)) " more" } }
        }
    }
}

fn judgments(report: &Report) -> Markup {
    let checks = verdicts::check_table(&report.checks);
    let thresholds = verdicts::threshold_table(&report.thresholds, report);
    html! {
        div .pairs {
            section #checks { h2 { "Checks" } div .card { (list(&checks)) } }
            @if !report.thresholds.is_empty() {
                section #thresholds { h2 { "Thresholds" } div .card { (list(&thresholds)) } }
            }
        }
    }
}

fn slowest(system: &CallGraph) -> Markup {
    let mut rows = Vec::new();
    for (actor, history) in system.histories() {
        // A slow call is slow in every service on its way, so a few of each say enough.
        let most = if system.holds(actor) {
            SLOWEST_OF_A_SERVICE
        } else {
            usize::MAX
        };
        for it in history.slowest.iter().take(most) {
            let [at, latency] = [it.at, it.latency].map(Span::from_seconds);
            rows.push(cells(&[&actor, &it.task, &it.request, &at, &latency]));
        }
    }
    let headings = ["actor", "task", "request", "due at", "latency"];
    listing("slowest", "Slowest requests", &headings, rows)
}

fn faults(report: &Report) -> Markup {
    let rows = report.faults.iter().map(|it| {
        let [at, lasts] = [it.at, it.lasts].map(Span::from_seconds);
        let mut row = cells(&[&it.kind, &it.sides(), &at, &lasts]);
        row.push(recovery::cell(report, it));
        row
    });
    let headings = ["kind", "target", "at", "for", "recovery"];
    listing("faults", "Faults", &headings, rows.collect())
}

fn cells(values: &[&dyn Display]) -> Vec<Cell> {
    values.iter().map(|it| Cell::new(it, PLAIN)).collect()
}

/// A section of one table whose first two columns hold words, or nothing if there are no rows.
fn listing(id: &str, title: &str, headings: &[&str], rows: Vec<Vec<Cell>>) -> Markup {
    let mut all = Table::new(2);
    all.row(headings.iter().map(|heading| Cell::new(heading, DIM)));
    rows.into_iter().for_each(|row| all.row(row));
    html! {
        @if all.rows.len() > 1 { section id=(id) { h2 { (title) } div .card { (table(&all)) } } }
    }
}
