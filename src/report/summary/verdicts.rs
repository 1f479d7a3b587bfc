//! The summary's checks and thresholds.

use crate::report::human::{Count, Counted};
use crate::report::outline::{Block, Outline};
use crate::report::precision::beside;
use crate::report::style::{BAD, DIM, GOOD, PLAIN, WARN};
use crate::report::table::{Cell, Table};
use crate::report::{CheckResult, Example, FaultTime, Recovery, Report, Status, ThresholdResult};
use crate::value::Bound;

/// The JSON report has more.
const MOST_EXAMPLES: usize = 3;
/// Past this many thresholds, those that held are summed up.
const MOST_THRESHOLDS: usize = 8;

fn is_trouble(status: Status) -> bool {
    matches!(status, Status::Failed | Status::Undecided)
}

/// The verdict counts the checks that held, so only the details list those.
pub(super) fn add_checks(outline: &mut Outline, report: &Report) {
    let all = check_table(report.checks());
    if !all.rows.is_empty() {
        outline
            .details
            .extend([Block::heading("Checks"), Block::List(all)]);
    }
    let troubled = Vec::from_iter(report.checks().filter(|check| is_trouble(check.status)));
    if troubled.is_empty() {
        return;
    }
    let mut table = check_table(troubled.iter().copied());
    note_held(&mut table, report.checks_with(Status::Passed).count());
    outline.failures.extend([
        Block::heading("Checks that did not pass"),
        Block::List(table),
    ]);
    outline.failures.extend(
        troubled
            .into_iter()
            .filter(|check| !check.examples.is_empty())
            .flat_map(violations),
    );
}

fn check_table<'a>(checks: impl Iterator<Item = &'a CheckResult>) -> Table {
    let mut table = Table::new(3);
    for check in checks {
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

/// Ends a table with the number of checks or thresholds that held, and that it does not list.
fn note_held(table: &mut Table, held: usize) {
    if held > 0 {
        table.row([marked(
            Status::Passed,
            &format!("{} held", Counted(held as u64, "other")),
        )]);
    }
}

fn violations<'a>(check: &CheckResult) -> Vec<Block<'a>> {
    let (style, title) = match check.status {
        Status::Undecided => (WARN, format!("Why {} is undecided", check.name)),
        _ => (BAD, format!("Violations of {}", check.name)),
    };
    let (shown, more) = examples(check);
    let mut blocks = vec![Block::Heading(style, title, String::new())];
    blocks.extend(shown.iter().cloned().map(Block::Violation));
    blocks.extend((more > 0).then(|| Block::Text(format!("and {} more", Count(more)))));
    blocks
}

/// The violations to show, and how many more there were.
pub(in crate::report) fn examples(check: &CheckResult) -> (&[Example], u64) {
    let shown = &check.examples[..check.examples.len().min(MOST_EXAMPLES)];
    (shown, check.violations.saturating_sub(shown.len() as u64))
}

pub(super) fn add_thresholds(outline: &mut Outline, report: &Report) {
    let all = &report.thresholds;
    if all.is_empty() {
        return;
    }
    let missed = Vec::from_iter(all.iter().filter(|threshold| is_trouble(threshold.status)));
    let mut shown = threshold_table(all, report);
    if all.len() > MOST_THRESHOLDS {
        outline
            .details
            .extend([Block::heading("All thresholds"), Block::List(shown)]);
        shown = threshold_table(missed.iter().copied(), report);
        note_held(&mut shown, all.len() - missed.len());
        if missed.is_empty() {
            return;
        }
    }
    let blocks = if missed.is_empty() {
        &mut outline.overview
    } else {
        &mut outline.failures
    };
    blocks.extend([Block::heading("Thresholds"), Block::List(shown)]);
}

fn threshold_table<'a>(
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
        self.thresholds.iter().map(|threshold| {
            let measured = measured(threshold, self).text;
            let measured = measured
                .strip_prefix("was ")
                .map_or(measured.clone(), |value| format!("is {value}"));
            (
                threshold.status != Status::Failed,
                format!("{} {} {measured}", threshold.metric, threshold.bound),
            )
        })
    }
}
