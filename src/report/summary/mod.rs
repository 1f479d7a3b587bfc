//! The report as a person reads it in a terminal.

mod histograms;
mod metrics;
#[cfg(test)]
mod tests;
mod timeline;
mod verdicts;

use std::fmt::{self, Display};

use super::human::{Counted, Quantity, Span};
use super::style::{BAD, DIM, GOOD, STRONG, WARN};
use super::text::Escaped;
use super::{Outcome, Report, Status};
use crate::value::{ClockKind, Unit};

/// Displays a report with styles, for `anstream` to keep or strip.
pub(crate) struct Summary<'a> {
    pub report: &'a Report,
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

impl Display for Summary<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let report = self.report;
        self.heading(f)?;
        for table in metrics::tables(report) {
            write!(f, "\n{table}")?;
        }
        plots(f, report, self.width)?;
        verdicts::checks(f, &report.checks)?;
        verdicts::thresholds(f, &report.thresholds)?;
        writeln!(f)?;
        for warning in &report.warnings {
            writeln!(f, "{WARN}warning{WARN:#}: {}", Escaped(warning))?;
        }
        // The verdict comes last, where the eye lands when the output stops.
        self.verdict(f)?;
        self.next_steps(f)
    }
}

fn plots(f: &mut fmt::Formatter<'_>, report: &Report, width: usize) -> fmt::Result {
    timeline::write(f, report.series.as_deref().unwrap_or_default(), width)?;
    histograms::write(f, report, width)
}

impl Summary<'_> {
    fn heading(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Report { seed, host, .. } = self.report;
        let name = Escaped(&self.report.scenario);
        let elapsed = Span::from_seconds(self.report.elapsed);
        write!(f, "{STRONG}{name}{STRONG:#} · seed {seed} · {elapsed} ")?;
        match self.report.clock {
            ClockKind::Virtual => {
                writeln!(f, "of virtual time in {}", Span::from_seconds(host.wall))
            }
            ClockKind::Real => {
                writeln!(f, "on {}", Counted(host.threads as u64, "thread"))?;
                self.headline(f)
            }
        }
    }

    /// What a run on the real clock got from the machine, and what that took.
    fn headline(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Report { metrics, host, .. } = self.report;
        let rates = metrics.keys().filter(|name| name.ends_with(".throughput"));
        let rate = rates.filter_map(|name| self.report.metric(name)).sum();
        write!(
            f,
            "{STRONG}{} requests/s{STRONG:#}",
            Quantity(rate, Unit::Number)
        )?;
        if let Some(bytes) = host.peak_memory {
            let megabytes = Quantity(bytes as f64 / 1e6, Unit::Number);
            write!(f, " · peak memory {megabytes} MB")?;
        }
        writeln!(f)
    }

    fn next_steps(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let again = match self.report.clock {
            ClockKind::Virtual => "Replay",
            ClockKind::Real => "Run again",
        };
        for (label, command) in [
            (again, Some(&self.commands.replay)),
            ("Follow", self.commands.follow.as_ref()),
            ("Shrink", self.commands.shrink.as_ref()),
        ] {
            if let Some(command) = command {
                writeln!(f, "{DIM}{label}:{DIM:#} {}", Escaped(command))?;
            }
        }
        Ok(())
    }

    fn verdict(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let report = self.report;
        let (word, style, status, verb) = match report.outcome {
            Outcome::Passed => ("PASSED", GOOD, Status::Passed, "held"),
            Outcome::Failed => ("FAILED", BAD, Status::Failed, "did not hold"),
            Outcome::Interrupted => {
                return writeln!(f, "{WARN}INTERRUPTED{WARN:#}  these figures are partial");
            }
        };
        let checks = report.checks.iter().filter(|it| it.status == status);
        let thresholds = report.thresholds.iter().filter(|it| it.status == status);
        let checks = Counted(checks.count() as u64, "check");
        let thresholds = Counted(thresholds.count() as u64, "threshold");
        write!(f, "{style}{word}{style:#}")?;
        match (checks.0, thresholds.0) {
            (0, 0) => writeln!(f),
            (_, 0) => writeln!(f, "  {checks} {verb}"),
            (0, _) => writeln!(f, "  {thresholds} {verb}"),
            _ => writeln!(f, "  {checks} and {thresholds} {verb}"),
        }
    }
}
