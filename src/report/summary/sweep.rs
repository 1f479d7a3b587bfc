//! The summary of a sweep.

use std::fmt::Display;
use std::iter::once;

use anstyle::Style;

use crate::report::human::{Count, Counted, Quantity};
use crate::report::outline::{Block, Outline, Picture};
use crate::report::style::{BAD, DIM, GOOD, PLAIN, WARN};
use crate::report::table::{Cell, Table};
use crate::report::{Replay, Score, SweepFailure, SweepReport, SweepRow, label};

/// How many of the combinations that held are named at the end.
const MOST_HELD: usize = 12;
/// A screen may cut a longer table of runs short, so its failures then come first.
const UNCUT_ROWS: usize = 12;
const FAILURES_WITH_COMMANDS: usize = 3;

/// Why a metric is shown, from what a reader wants most to what a screen can best leave out.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Interest {
    /// The metric has no threshold: it was asked for, or is a headline metric.
    Unjudged,
    Missed,
    Held,
}

impl Interest {
    pub fn of<'a>(metric: &str, scores: impl Iterator<Item = &'a Score>) -> Self {
        // A threshold's score is named by its metric, a space and its bound.
        let own = scores.filter(|score| {
            score
                .name
                .strip_prefix(metric)
                .is_some_and(|bound| bound.starts_with(' '))
        });
        let each = own.map(|score| {
            if score.failed > 0 {
                Self::Missed
            } else {
                Self::Held
            }
        });
        each.min().unwrap_or(Self::Unjudged)
    }
}

pub(crate) struct SweepSummary<'a> {
    pub report: &'a SweepReport,
    pub command: Replay<'a>,
}

impl<'a> SweepSummary<'a> {
    pub fn outline(&self) -> Outline<'a> {
        let report = self.report;
        let mut details = vec![Block::Picture(Picture::Sweep(report))];
        let mut rows = Vec::from_iter(&report.rows);
        if rows.len() > UNCUT_ROWS {
            details.extend([
                Block::heading("Runs, in the order given"),
                Block::Table(run_table(&rows)),
            ]);
            rows.sort_by_key(|row| row.passed == row.seeds);
        }
        let mut overview = vec![Block::heading("Runs"), Block::Table(run_table(&rows))];
        let mut metrics = report.metric_names();
        if report.has_variants() && !metrics.is_empty() {
            let rows = Vec::from_iter(report.rows.iter().map(|row| (&row.vary[..], row)));
            overview.push(Block::heading_with("Means", "over the seeds"));
            overview.push(Block::WideTable(means(&rows, &metrics)));
        } else {
            metrics.sort_by_cached_key(|name| {
                Interest::of(name, report.rows.iter().flat_map(|row| &row.scores))
            });
            for name in metrics {
                overview.push(Block::heading_with(name, "over the seeds"));
                overview.push(Block::Table(report.metric_table(name)));
            }
        }

        let (first, others) = report
            .failures
            .split_at(report.failures.len().min(FAILURES_WITH_COMMANDS));
        let mut failures = Vec::from_iter(first.iter().flat_map(|failure| self.failure(failure)));
        if !others.is_empty() {
            let mut list = Table::new(2);
            for failure in others {
                let (title, style) = marked(failure);
                list.row([
                    Cell::new(format_args!("  {title}"), style),
                    Cell::new(report.extent(failure), PLAIN),
                ]);
            }
            failures.extend([
                Block::heading(Counted(others.len() as u64, "other failure")),
                Block::List(list),
            ]);
            details.extend(others.iter().flat_map(|failure| self.failure(failure)));
        }
        let facts = vec![format!("seeds {:?}", report.seeds)];
        Outline {
            overview,
            failures,
            details,
            warnings: report.warnings().iter().map(ToString::to_string).collect(),
            closing: report
                .those_that_held()
                .into_iter()
                .map(Block::Text)
                .collect(),
            ..Outline::new(&report.scenario, facts, report.verdict())
        }
    }

    fn failure(&self, failure: &SweepFailure) -> Vec<Block<'a>> {
        let (title, style) = marked(failure);
        let mut blocks = vec![Block::Heading(
            style,
            title,
            format!(" {}", self.report.extent(failure)),
        )];
        if let Some(divergence) = &failure.divergence {
            blocks.push(Block::Violation(divergence.clone()));
            blocks.extend(SweepFailure::USUAL_CAUSES.map(|line| Block::Text(line.to_owned())));
        }
        let commands = self.commands(failure).into_iter();
        blocks.extend(commands.map(|(label, line)| Block::Command(label, line)));
        blocks
    }

    /// The commands that take a failure further, each behind its label.
    fn commands(&self, failure: &SweepFailure) -> Vec<(&'static str, String)> {
        // Among designs that are tried, one that misses a threshold is an answer, and not a bug.
        let is_answer = failure.is_threshold && self.report.rows.len() > 1;
        // One run cannot show that two differ, and shrinking needs a run that fails by itself.
        let replay = if failure.divergence.is_some() {
            "sweep"
        } else {
            "run"
        };
        let shrinks = failure.divergence.is_none() && !failure.is_undecided() && !is_answer;
        let verbs = once(("Replay", replay)).chain(shrinks.then_some(("Shrink", "shrink")));
        verbs
            .map(|(label, verb)| (label, (self.command)(verb, &failure.vary, failure.seed)))
            .collect()
    }
}

impl SweepReport {
    /// How often something failed, and where first.
    fn extent(&self, failure: &SweepFailure) -> String {
        let runs = Counted(failure.runs, "run");
        let extent = match failure.divergence {
            Some(_) => format!(
                "failed in {runs} of the {} made twice",
                Count(self.made_twice)
            ),
            None if failure.is_undecided() => format!("in {runs}"),
            None => format!("failed in {runs}"),
        };
        format!("{extent}, first with seed {}", failure.seed)
    }

    /// Sentences on the combinations that passed with every seed, if several were tried and any failed.
    fn those_that_held(&self) -> Vec<String> {
        if self.rows.len() < 2 || self.failures.is_empty() {
            return Vec::new();
        }
        let seeds = self.seeds.end - self.seeds.start;
        let held = Vec::from_iter(self.rows.iter().filter(|row| row.passed == seeds));
        let mut lines = vec![match (held.len(), Count(self.rows.len() as u64)) {
            (0, all) => format!("None of the {all} combinations held with every seed."),
            (some, all) => format!(
                "{} of the {all} combinations held with every seed:",
                Count(some as u64)
            ),
        }];
        lines.extend(
            held.iter()
                .take(MOST_HELD)
                .map(|row| format!("  {}", label(&row.vary))),
        );
        let more = held.len().saturating_sub(MOST_HELD) as u64;
        lines.extend((more > 0).then(|| format!("  and {} more", Count(more))));
        lines
    }

    fn metric_table(&self, name: &str) -> Table {
        let headings = [&SweepRow::FIGURES[..], &["seeds with samples"]].concat();
        table_of(&Vec::from_iter(&self.rows), &headings, |row| {
            let unit = row.unit(name).unwrap_or_default();
            let covered = row.covered(name);
            let figure = |value: Option<f64>| or_dash(value.map(|value| Quantity(value, unit)));
            let style = if covered < row.seeds { WARN } else { PLAIN };
            let mut cells = Vec::from(row.figures(name).map(figure));
            cells.push(Cell::new(row.out_of_all(covered), style));
            cells
        })
    }
}

/// A failure's name behind its mark, and its color.
fn marked(failure: &SweepFailure) -> (String, Style) {
    let (mark, style) = if failure.is_undecided() {
        ('?', WARN)
    } else {
        ('✗', BAD)
    };
    (format!("{mark} {}", failure.name), style)
}

fn run_table(rows: &[&SweepRow]) -> Table {
    table_of(rows, &["passed", "first failing seed"], |row| {
        vec![
            passed(row, row.passed == row.seeds),
            or_dash(row.first_failure),
        ]
    })
}

fn table_of(
    rows: &[&SweepRow],
    headings: &[&str],
    cells: impl Fn(&SweepRow) -> Vec<Cell>,
) -> Table {
    by_combination(headings, rows.iter().map(|row| (&row.vary[..], cells(row))))
}

/// A row for each combination: an indent, its values, then its cells.
pub(super) fn by_combination<'a>(
    headings: &[&str],
    rows: impl Iterator<Item = (&'a [(String, String)], Vec<Cell>)>,
) -> Table {
    let mut rows = rows.peekable();
    let vary = rows.peek().map_or(&[][..], |row| row.0);
    let mut table = Table::new(vary.len() + 1);
    let keys = vary.iter().map(|(key, _)| key.as_str());
    let headings = once("").chain(keys).chain(headings.iter().copied());
    table.row(headings.map(|heading| Cell::new(heading, DIM)));
    for (vary, cells) in rows {
        let values = vary.iter().map(|(_, value)| Cell::new(value, PLAIN));
        table.row(once(Cell::new("", DIM)).chain(values).chain(cells));
    }
    table
}

/// A column for each metric.
pub(super) fn means(rows: &[(&[(String, String)], &SweepRow)], metrics: &[&str]) -> Table {
    let cells = |row: &SweepRow| metrics.iter().map(|name| mean(row, name)).collect();
    by_combination(metrics, rows.iter().map(|&(vary, row)| (vary, cells(row))))
}

pub(super) fn mean(row: &SweepRow, name: &str) -> Cell {
    match row.metric(name) {
        Some(summary) => mean_over(
            summary.mean.map(|mean| Quantity(mean, summary.unit)),
            summary.seeds,
            row.seeds,
        ),
        None => Cell::new("missing", WARN),
    }
}

/// A mean, and how many of the runs it covers if that is not all of them.
pub(super) fn mean_over(mean: Option<Quantity>, covered: u64, runs: u64) -> Cell {
    match mean {
        Some(mean) if covered < runs => Cell::new(
            format_args!("{mean} in {}/{}", Count(covered), Count(runs)),
            WARN,
        ),
        mean => or_dash(mean),
    }
}

pub(super) fn passed(row: &SweepRow, is_enough: bool) -> Cell {
    Cell::new(
        row.out_of_all(row.passed),
        if is_enough { GOOD } else { BAD },
    )
}

pub(super) fn or_dash(value: Option<impl Display>) -> Cell {
    value.map_or_else(|| Cell::new("-", PLAIN), |value| Cell::new(value, PLAIN))
}
