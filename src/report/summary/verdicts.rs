//! The summary's checks and thresholds.

use std::fmt;
use std::iter::{once, repeat};

use crate::report::human::{Count, Counted, Span};
use crate::report::precision::beside;
use crate::report::style::{BAD, DIM, GOOD, NAME, PLAIN, STRONG};
use crate::report::table::{Cell, Table};
use crate::report::text::Escaped;
use crate::report::{CheckResult, Example, Report, Status, ThresholdResult};
use crate::value::{Bound, Time, Unit, Units};

/// The JSON report has more.
const MOST_EXAMPLES: usize = 3;

pub(in crate::report) fn check_table(checks: &[CheckResult]) -> Table {
    let mut table = Table::new(3);
    for check in checks.iter().filter(|it| !it.is_absent) {
        let judged = Count(check.judged);
        let finding = match check.status {
            Status::Passed => Cell::new(format_args!("{judged} judged"), DIM),
            Status::Idle => Cell::new("nothing to judge", DIM),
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
    writeln!(f, "\n{BAD}Violations of {}{BAD:#}", Escaped(&check.name))?;
    let (shown, more) = examples(check);
    shown.iter().try_for_each(|example| violation(f, example))?;
    if more > 0 {
        writeln!(f, "  {DIM}and {} more{DIM:#}", Count(more))?;
    }
    Ok(())
}

/// A message's further lines are indented, so that none can pass for a line of the summary.
pub(super) fn violation(f: &mut fmt::Formatter<'_>, example: &Example) -> fmt::Result {
    let (task, occasion) = (Escaped(&example.task), occasion(example));
    write!(f, "  {NAME}{task}{NAME:#}, {occasion}: ")?;
    let indents = once("").chain(repeat("      "));
    let mut lines = indents.zip(example.message.split('\n'));
    lines.try_for_each(|(indent, line)| writeln!(f, "{indent}{}", Escaped(line)))
}

/// The violations to show, and how many more there were.
pub(in crate::report) fn examples(check: &CheckResult) -> (&[Example], u64) {
    let shown = &check.examples[..check.examples.len().min(MOST_EXAMPLES)];
    (shown, check.violations.saturating_sub(shown.len() as u64))
}

/// When a violation happened, as in `request 2, at 11.2s`.
pub(in crate::report) fn occasion(example: &Example) -> String {
    let at = Time(Span::from_seconds(example.at).0);
    match example.request {
        Some(request) => format!("request {request}, at {at}"),
        None => format!("at {at}"),
    }
}

pub(super) fn thresholds(f: &mut fmt::Formatter<'_>, report: &Report) -> fmt::Result {
    if report.thresholds.is_empty() {
        return Ok(());
    }
    let table = threshold_table(&report.thresholds, &report.units);
    write!(f, "\n{STRONG}Thresholds{STRONG:#}\n{table}")
}

pub(in crate::report) fn threshold_table<'a>(
    all: impl IntoIterator<Item = &'a ThresholdResult>,
    units: &Units,
) -> Table {
    let mut table = Table::new(3);
    for threshold in all {
        table.row([
            marked(threshold.status, &threshold.metric),
            Cell::new(&threshold.bound, DIM),
            measured(threshold, units.of(&threshold.metric)),
        ]);
    }
    table
}

fn measured(threshold: &ThresholdResult, unit: Unit) -> Cell {
    if let Some(subject) = &threshold.idle {
        return Cell::new(format_args!("has no samples: {subject} did nothing"), BAD);
    }
    let Some(value) = threshold.value.map(|value| value.get()) else {
        return Cell::new("has no samples", BAD);
    };
    // A stored report may hold anything.
    let limit = Bound::parse(&threshold.bound, unit).map_or(value, |bound| bound.limit());
    let style = match threshold.status {
        Status::Failed => BAD,
        Status::Passed | Status::Idle => PLAIN,
    };
    Cell::new(format_args!("was {}", beside(value, limit, unit)), style)
}

/// A name behind the mark of its status.
fn marked(status: Status, name: &str) -> Cell {
    let (mark, style) = match status {
        Status::Passed => ('✓', PLAIN.fg_color(GOOD.get_fg_color())),
        Status::Failed => ('✗', BAD),
        Status::Idle => ('-', DIM),
    };
    Cell::new(format_args!("  {mark} {name}"), style)
}
