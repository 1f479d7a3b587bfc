//! The outline of one run.

use super::cells::{MOST_ROWS, note_left_out};
use super::{faults, headlines, incident, key_figures, metrics, slowest, verdicts};
use crate::report::call_graph::CallGraph;
use crate::report::human::{Count, Counted, Quantity, Span};
use crate::report::layout::Layout;
use crate::report::outline::{Block, Outline, Picture};
use crate::report::style::{PLAIN, WARN};
use crate::report::table::{Cell, Table};
use crate::report::{Explanation, LimitingService, Report, Sequence};
use crate::value::{ClockKind, Note, Unit};

/// More notes would crowd out the figures. The JSON report has them all.
const NOTES_IN_OVERVIEW: usize = 2;
const MOST_NOTES: usize = 20;

/// A report, and all else that its outline is built from.
pub(crate) struct Summary<'a> {
    pub report: &'a Report,
    pub layouts: &'a [&'a Layout],
    pub commands: &'a Commands,
    /// The messages behind the first violation. Finding them takes a replay, so only a page has them.
    pub sequence: Option<&'a Sequence>,
    /// Where the time goes, which takes a replay too.
    pub explanation: Option<&'a Explanation>,
    /// The span that the metrics cover, in words, unless that is the whole run.
    pub measured_span: Option<&'a str>,
}

/// The shell commands that take a run further.
#[derive(Debug, Default)]
pub(crate) struct Commands {
    /// Repeats the run.
    pub replay: String,
    /// Repeats the run, and logs the task of its first violation.
    pub follow: Option<String>,
    /// Reduces a failure to a small scenario.
    pub shrink: Option<String>,
    /// What to do before they will work.
    pub advice: Option<String>,
}

impl<'a> Summary<'a> {
    pub fn new(report: &'a Report, layouts: &'a [&'a Layout], commands: &'a Commands) -> Self {
        Self {
            report,
            layouts,
            commands,
            sequence: None,
            explanation: None,
            measured_span: None,
        }
    }

    pub fn outline(&self) -> Outline<'a> {
        let report = self.report;
        let system = &CallGraph::of(report);
        let mut facts = vec![format!("seed {}", report.seed), run_time(report)];
        facts.extend(self.measured_span.map(|span| format!("measured {span}")));
        let mut outline = Outline::new(&report.scenario, facts, report.verdict());
        outline.lead = lead(report);
        outline.warnings = report.warnings.iter().map(ToString::to_string).collect();
        outline.closing = self.commands();
        outline.advice = self.commands.advice.clone();

        let Outline {
            overview, details, ..
        } = &mut outline;
        overview.extend(incident::blocks(report, self.measured_span.is_some()));
        overview.extend(
            self.sequence
                .map(|sequence| Block::Picture(Picture::Sequence(sequence, &report.faults))),
        );
        overview.extend(headlines::block(report, self.layouts));
        overview.extend(report.notes.iter().take(NOTES_IN_OVERVIEW).flat_map(note));
        overview.extend(further_notes(report));
        overview.extend(key_figures::blocks(system, self.layouts));

        details.extend(
            [
                Picture::Timelines(report),
                Picture::Distributions(report, self.layouts),
            ]
            .map(Block::Picture),
        );
        let mut tables = metrics::tables(system, self.layouts);
        tables.extend(
            faults::table(report)
                .into_iter()
                .chain(slowest::table(system)),
        );
        Table::align(&mut tables);
        details.extend(tables.into_iter().map(Block::TitledTable));
        details.extend(
            report
                .notes
                .iter()
                .take(MOST_NOTES)
                .skip(NOTES_IN_OVERVIEW)
                .flat_map(note),
        );
        if report.notes.len() > MOST_NOTES {
            let more = Count((report.notes.len() - MOST_NOTES) as u64);
            details.push(Block::Text(format!("The JSON report has {more} more.")));
        }

        // The bottleneck is always worth a word, and any other finding if it is trouble.
        let mut findings = system.findings();
        if let Some(finding) = findings.iter_mut().find(|finding| finding.is_bottleneck()) {
            finding.sentences.extend(behind_thresholds(report));
        }
        let findings = findings.into_iter();
        let (notable, healthy): (Vec<_>, Vec<_>) =
            findings.partition(|finding| finding.is_bottleneck() || finding.style == WARN);
        overview.extend((!notable.is_empty()).then_some(Block::Findings(notable)));
        details.extend((!healthy.is_empty()).then_some(Block::Findings(healthy)));
        overview.extend(self.explanation.into_iter().flat_map(Explanation::blocks));

        verdicts::add_checks(&mut outline, report);
        verdicts::add_thresholds(&mut outline, report);
        outline
    }

    fn commands(&self) -> Vec<Block<'a>> {
        let again = match self.report.clock {
            ClockKind::Virtual => "Replay",
            ClockKind::Real => "Run again",
        };
        let Commands {
            replay,
            follow,
            shrink,
            ..
        } = self.commands;
        let commands = [
            (again, Some(replay)),
            ("Follow", follow.as_ref()),
            ("Shrink", shrink.as_ref()),
        ];
        let commands = commands.into_iter();
        commands
            .filter_map(|(label, line)| Some(Block::Command(label, line?.clone())))
            .collect()
    }
}

fn note<'a>(note: &Note) -> [Block<'a>; 2] {
    [
        Block::heading(&note.title),
        Block::Verbatim(note.lines.clone()),
    ]
}

/// The titles of the notes that the overview has no room for, since a title tells who won.
fn further_notes<'a>(report: &Report) -> Vec<Block<'a>> {
    let notes = report.notes.get(NOTES_IN_OVERVIEW..).unwrap_or_default();
    let mut titles = Table::new(1);
    for note in notes.iter().take(MOST_ROWS) {
        titles.row([Cell::new(format_args!("  {}", note.title), PLAIN)]);
    }
    note_left_out(&mut titles, MOST_ROWS, notes.len());
    if notes.is_empty() {
        Vec::new()
    } else {
        vec![Block::heading("Further results"), Block::List(titles)]
    }
}

/// Names what limits the missed thresholds, if the system's bottleneck has no part in them.
fn behind_thresholds(report: &Report) -> Option<String> {
    let limiting = LimitingService::of(report)?;
    let is_another = limiting.service != report.bottleneck.as_ref()?.service;
    is_another.then(|| format!("But behind the missed thresholds, {limiting}."))
}

/// How long the run lasted, and on what.
fn run_time(report: &Report) -> String {
    let [elapsed, wall] = [report.elapsed, report.host.wall].map(Span::from_seconds);
    let threads = Counted(report.host.threads as u64, "thread");
    match report.clock {
        ClockKind::Virtual => format!("{elapsed} of virtual time in {wall}"),
        ClockKind::Real => format!("{elapsed} on {threads}"),
    }
}

/// What a run on the real clock got from the machine, and what became of its spans.
fn lead(report: &Report) -> Vec<String> {
    let mut lines = Vec::new();
    if report.clock == ClockKind::Real {
        let mut line = format!("{} requests/s", Quantity(report.throughput(), Unit::Number));
        if let Some(bytes) = report.host.peak_memory {
            line += &format!(
                " · peak memory {} MB",
                Quantity(bytes as f64 / 1e6, Unit::Number)
            );
        }
        if let Some(lateness) = &report.lateness {
            line += &format!(" · timers {} late at p99", Span::from_seconds(lateness.p99));
        }
        lines.push(line);
    }
    if let Some(spans) = report.spans {
        lines.push(format!(
            "{} exported, {} dropped",
            Counted(spans.exported, "span"),
            Count(spans.dropped)
        ));
    }
    lines
}
