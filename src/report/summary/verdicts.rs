//! The summary's checks and thresholds.

use std::fmt;

use crate::report::human::{Count, Counted};
use crate::report::precision::beside;
use crate::report::style::{BAD, DIM, GOOD, PLAIN, STRONG, WARN};
use crate::report::table::{Cell, Table};
use crate::report::text::Escaped;
use crate::report::{CheckResult, Example, FaultTime, Recovery, Report, Status, ThresholdResult};
use crate::value::Bound;

/// The JSON report has more.
const MOST_EXAMPLES: usize = 3;

pub(in crate::report) fn check_table(checks: &[CheckResult]) -> Table {
    let mut table = Table::new(3);
    for check in checks.iter().filter(|it| !it.is_absent) {
        let judged = Count(check.judged);
        let finding = match check.status {
            Status::Passed => Cell::new(format_args!("{judged} judged"), DIM),
            Status::Idle => Cell::new("nothing to judge", DIM),
            Status::Undecided => Cell::new("undecided", WARN),
            Status::Failed => {
                let violations = Counted(check.violations, "violation");
                Cell::new(format_args!("{violations} in {judged} judged"), BAD)
            }
        };
        table.row([marked(check.status, &check.name), finding]);
    }
    table
}

pub(super) fn checks(f: &mut fmt::Formatter<'_>, checks: &[CheckResult]) -> fmt::Result {
    if !checks.is_empty() {
        let table = check_table(checks);
        write!(f, "\n{STRONG}Checks{STRONG:#}\n{table}")?;
    }
    let mut violated = checks.iter().filter(|check| !check.examples.is_empty());
    violated.try_for_each(|check| violations(f, check))
}

fn violations(f: &mut fmt::Formatter<'_>, check: &CheckResult) -> fmt::Result {
    match check.status {
        Status::Undecided => writeln!(
            f,
            "\n{WARN}Why {} is undecided{WARN:#}",
            Escaped(&check.name)
        )?,
        _ => writeln!(f, "\n{BAD}Violations of {}{BAD:#}", Escaped(&check.name))?,
    }
    let (shown, more) = examples(check);
    shown.iter().try_for_each(|example| example.write_to(f))?;
    if more > 0 {
        writeln!(f, "  {DIM}and {} more{DIM:#}", Count(more))?;
    }
    Ok(())
}

/// The violations to show, and how many more there were.
pub(in crate::report) fn examples(check: &CheckResult) -> (&[Example], u64) {
    let shown = &check.examples[..check.examples.len().min(MOST_EXAMPLES)];
    (shown, check.violations.saturating_sub(shown.len() as u64))
}

pub(super) fn thresholds(f: &mut fmt::Formatter<'_>, report: &Report) -> fmt::Result {
    if report.thresholds.is_empty() {
        return Ok(());
    }
    let table = threshold_table(&report.thresholds, report);
    write!(f, "\n{STRONG}Thresholds{STRONG:#}\n{table}")
}

pub(in crate::report) fn threshold_table<'a>(
    all: impl IntoIterator<Item = &'a ThresholdResult>,
    report: &Report,
) -> Table {
    let mut table = Table::new(3);
    for threshold in all {
        table.row([
            marked(threshold.status, &threshold.metric),
            Cell::new(&threshold.bound, DIM),
            measured(threshold, report),
        ]);
    }
    table
}

pub(in crate::report) fn measured(threshold: &ThresholdResult, report: &Report) -> Cell {
    let unit = report.units.of(&threshold.metric);
    if let Some(subject) = &threshold.idle {
        return Cell::new(format_args!("has no samples: {subject} did nothing"), BAD);
    }
    let Some(value) = threshold.value.map(|value| value.get()) else {
        let is_its = |fault: &&FaultTime| {
            fault.recovery == Some(Recovery::Never)
                && fault.metric().as_ref() == Some(&threshold.metric)
        };
        let why = match report.faults.iter().find(is_its) {
            Some(_) => "has no value: it never recovered",
            None if threshold.metric.starts_with("faults.") && report.unlisted_faults.is_some() => {
                "has no value: faults happened over 10,000 times"
            }
            None if threshold.metric.starts_with("faults.") => {
                "has no value: too few requests came before or after"
            }
            None => "has no samples",
        };
        return Cell::new(why, BAD);
    };
    // A stored report may hold anything.
    let limit = Bound::parse(&threshold.bound, unit).map_or(value, |bound| bound.limit());
    let style = match threshold.status {
        Status::Failed | Status::Undecided => BAD,
        Status::Passed | Status::Idle => PLAIN,
    };
    Cell::new(format_args!("was {}", beside(value, limit, unit)), style)
}

/// A name behind the mark of its status.
fn marked(status: Status, name: &str) -> Cell {
    let (mark, style) = match status {
        Status::Passed => ('✓', PLAIN.fg_color(GOOD.get_fg_color())),
        Status::Failed => ('✗', BAD),
        Status::Undecided => ('?', WARN),
        Status::Idle => ('-', DIM),
    };
    Cell::new(format_args!("  {mark} {name}"), style)
}

impl Report {
    /// For a run under way: each threshold in words, with its value and whether it holds.
    pub(crate) fn threshold_lines(&self) -> impl Iterator<Item = (bool, String)> {
        self.thresholds.iter().map(|it| {
            let measured = measured(it, self).text;
            let measured = measured
                .strip_prefix("was ")
                .map_or(measured.clone(), |value| format!("is {value}"));
            (
                it.status != Status::Failed,
                format!("{} {} {measured}", it.metric, it.bound),
            )
        })
    }
}
