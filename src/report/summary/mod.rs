//! The report as a person reads it in a terminal.

mod backtest;
mod capacity;
mod cells;
mod cheapest;
mod comparison;
mod histograms;
pub(super) mod metrics;
mod notes;
mod own_metrics;
pub(super) mod recovery;
mod rows;
mod services;
mod sweep;
#[cfg(test)]
mod tests;
mod timeline;
#[cfg(test)]
mod users_model_tests;
pub(super) mod verdicts;
mod windows;

use std::fmt::{self, Display};

use super::call_graph::CallGraph;
use super::human::{Count, Counted, Quantity, Span};
use super::layout::Layout;
use super::outline::{Block, Outline, write_warnings};
use super::style::{BAD, DIM, STRONG};
use super::text::Escaped;
use super::{Report, Status};
use crate::value::{ClockKind, Unit};

pub(crate) use sweep::SweepSummary;

/// Displays a report with styles, for `anstream` to keep or strip.
pub(crate) struct Summary<'a> {
    pub report: &'a Report,
    pub layouts: &'a [&'a Layout],
    pub commands: &'a Commands,
    /// The columns that plots may take.
    pub width: usize,
}

/// The shell commands that take a run further.
#[derive(Debug, Default)]
pub(crate) struct Commands {
    /// Repeats the run.
    pub replay: String,
    /// Repeats it, and logs the task of its first violation.
    pub follow: Option<String>,
    /// Reduces a failure to a small scenario.
    pub shrink: Option<String>,
}

impl Commands {
    /// Those that apply, each behind its label.
    pub(super) fn labeled(&self, clock: ClockKind) -> impl Iterator<Item = (&'static str, &str)> {
        let again = match clock {
            ClockKind::Virtual => "Replay",
            ClockKind::Real => "Run again",
        };
        [
            (again, Some(&*self.replay)),
            ("Follow", self.follow.as_deref()),
            ("Shrink", self.shrink.as_deref()),
        ]
        .into_iter()
        .filter_map(|(label, command)| Some((label, command?)))
    }
}

impl Summary<'_> {
    /// All of it but its plots and notes, which need a terminal.
    pub fn outline(&self) -> Outline {
        let (report, system) = (self.report, &CallGraph::of(self.report));
        let mut blocks = Vec::new();
        for check in report.checks_with(Status::Failed) {
            blocks.push(Block::Heading(
                BAD,
                format!("Violations of {}", check.name),
                String::new(),
            ));
            blocks.extend(
                verdicts::examples(check)
                    .0
                    .iter()
                    .cloned()
                    .map(Block::Violation),
            );
        }
        if !report.thresholds.is_empty() {
            let thresholds = verdicts::threshold_table(&report.thresholds, report);
            blocks.extend([Block::heading("Thresholds"), Block::List(thresholds)]);
        }
        let checks = verdicts::check_table(&report.checks);
        blocks.extend([
            Block::heading("Checks"),
            Block::List(checks),
            Block::heading("Metrics"),
        ]);
        let findings = system.findings().into_iter();
        blocks.extend(
            findings.map(|it| Block::Text(format!("{}: {}", it.label, it.sentences.join(" ")))),
        );
        blocks.extend(
            metrics::tables(system, self.layouts)
                .into_iter()
                .map(Block::Table),
        );
        let commands = self.commands.labeled(report.clock);
        Outline {
            title: report.scenario.clone(),
            facts: vec![format!("seed {}", report.seed), run_time(report)],
            blocks,
            warnings: report.warnings.iter().map(ToString::to_string).collect(),
            verdict: report.verdict(),
            closing: (commands.map(|(label, line)| Block::Command(label, line.to_owned())))
                .collect(),
        }
    }
}

impl Display for Summary<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let report = self.report;
        let (name, seed, time) = (Escaped(&report.scenario), &report.seed, run_time(report));
        writeln!(f, "{STRONG}{name}{STRONG:#} · seed {seed} · {time}")?;
        if report.clock == ClockKind::Real {
            headline(f, report)?;
        }
        if let Some(spans) = report.spans {
            writeln!(
                f,
                "{} exported, {} dropped",
                Counted(spans.exported, "span"),
                Count(spans.dropped)
            )?;
        }
        let system = &CallGraph::of(report);
        for table in metrics::tables(system, self.layouts) {
            write!(f, "\n{table}")?;
        }
        plots(f, system, self.layouts, self.width)?;
        notes::write(f, &report.notes)?;
        services::findings(f, system)?;
        verdicts::checks(f, &report.checks)?;
        verdicts::thresholds(f, report)?;
        writeln!(f)?;
        write_warnings(f, &report.warnings)?;
        // The verdict comes last, where the eye lands when the output stops.
        writeln!(f, "{}", report.verdict())?;
        for (label, command) in self.commands.labeled(report.clock) {
            writeln!(f, "{DIM}{label}:{DIM:#} {}", Escaped(command))?;
        }
        Ok(())
    }
}

fn plots(
    f: &mut fmt::Formatter<'_>,
    system: &CallGraph,
    layouts: &[&Layout],
    width: usize,
) -> fmt::Result {
    timeline::write(f, system, width)?;
    histograms::write(f, system, layouts, width)
}

/// How long the run lasted, and on what.
pub(super) fn run_time(report: &Report) -> String {
    let [elapsed, wall] = [report.elapsed, report.host.wall].map(Span::from_seconds);
    let threads = Counted(report.host.threads as u64, "thread");
    match report.clock {
        ClockKind::Virtual => format!("{elapsed} of virtual time in {wall}"),
        ClockKind::Real => format!("{elapsed} on {threads}"),
    }
}

/// What a run on the real clock got from the machine, and what that took.
fn headline(f: &mut fmt::Formatter<'_>, report: &Report) -> fmt::Result {
    let rate = Quantity(report.throughput(), Unit::Number);
    write!(f, "{STRONG}{rate} requests/s{STRONG:#}")?;
    if let Some(bytes) = report.host.peak_memory {
        let megabytes = Quantity(bytes as f64 / 1e6, Unit::Number);
        write!(f, " · peak memory {megabytes} MB")?;
    }
    if let Some(lateness) = &report.lateness {
        let late = Span::from_seconds(lateness.p99);
        write!(f, " · timers {late} late at p99")?;
    }
    writeln!(f)
}
