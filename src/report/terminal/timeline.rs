//! The summary's plots of each actor's latency over time, and of hit shares, backlogs and replicas.

use std::fmt;

use console::truncate_str;

use crate::report::call_graph::CallGraph;
use crate::report::human::{Quantity, Span};
use crate::report::levels::LevelKind;
use crate::report::style::{BAD, DIM, NAME, STRONG};
use crate::report::text::Escaped;
use crate::report::{Level, Point};
use crate::value::Unit;

const MOST_PLOTS: usize = 6;
/// Services that call each other have much the same course.
const MOST_WITH_SERVICES: usize = 3;
/// A hit share is worth a plot if it varies by this much.
const NOTABLE_CHANGE: f64 = 0.2;
const HEIGHT: usize = 4;
/// Eighths of a cell.
const BLOCKS: [char; 9] = [' ', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
/// The room for the scale, and the least and the most for the plot beside it.
const SCALE: usize = 8;
const NARROWEST: usize = 20;
const WIDEST: usize = 110;
/// With less than these there is no course to speak of.
const FEWEST_ANSWERS: u64 = 50;
const FEWEST_POINTS: usize = 10;

/// The columns that are left for a plot beside its scale.
fn room_in(width: usize) -> usize {
    width.saturating_sub(SCALE + 1).min(WIDEST)
}

/// Plots one actor's latency, if it has a course to speak of.
pub(super) fn write_latency(
    f: &mut fmt::Formatter<'_>,
    actor: &str,
    series: &[Point],
    width: usize,
) -> fmt::Result {
    if room_in(width) < NARROWEST || !has_course(series) {
        return Ok(());
    }
    TerminalPlot::of_latency(series, room_in(width)).write(f, actor)
}

pub(super) fn write_all(
    f: &mut fmt::Formatter<'_>,
    system: &CallGraph,
    width: usize,
) -> fmt::Result {
    let room = room_in(width);
    let actors = system.histories().into_iter();
    let actors = actors.filter(|(_, history)| has_course(&history.series));
    let most = if system.nodes.is_empty() {
        MOST_PLOTS
    } else {
        MOST_WITH_SERVICES
    };
    (actors.take(most))
        .try_for_each(|(actor, history)| write_latency(f, actor, &history.series, width))?;
    let levels = system
        .histories()
        .into_iter()
        .filter(|_| room >= NARROWEST)
        .flat_map(|(actor, history)| {
            history
                .levels()
                .map(move |(kind, levels)| (actor, TerminalPlot::of_level(kind, levels, room)))
        });
    levels
        .filter(|(_, plot)| plot.has_notable_change())
        .take(MOST_PLOTS)
        .try_for_each(|(actor, plot)| plot.write(f, actor))
}

/// One figure over time, with a value for each column.
struct TerminalPlot {
    caption: String,
    unit: Unit,
    values: Vec<Option<f64>>,
    /// A mark for each column in which requests failed. Without it, an outage would look like a time of
    /// low latency.
    failures: String,
    /// When it begins and ends.
    span: [f64; 2],
}

impl TerminalPlot {
    fn of_latency(series: &[Point], room: usize) -> Self {
        let columns = columns(series, room);
        Self {
            caption: "p99 latency over time".to_owned(),
            unit: Unit::Seconds,
            values: columns.iter().map(|points| highest_p99(points)).collect(),
            failures: columns.iter().map(|points| failure_mark(points)).collect(),
            span: [series[0].at, Point::end(series)],
        }
    }

    fn of_level(kind: &LevelKind, levels: &[Level], room: usize) -> Self {
        Self {
            caption: format!("{} over time", kind.title.to_lowercase()),
            unit: kind.unit,
            values: columns(levels, room)
                .into_iter()
                .map(|levels| Level::join(levels).value)
                .collect(),
            failures: String::new(),
            span: [levels[0].at, levels.last().map_or(0.0, Level::end)],
        }
    }

    fn top(&self) -> f64 {
        self.values.iter().flatten().copied().fold(0.0, f64::max)
    }

    /// A backlog that stays below one message is no course to speak of, however much it varies.
    fn has_notable_change(&self) -> bool {
        let change = self.top()
            - self
                .values
                .iter()
                .flatten()
                .copied()
                .fold(f64::MAX, f64::min);
        match self.unit {
            Unit::Share => change >= NOTABLE_CHANGE,
            _ => change >= 1.0,
        }
    }

    fn write(&self, f: &mut fmt::Formatter<'_>, actor: &str) -> fmt::Result {
        let caption = &self.caption;
        let room = self.values.len();
        let top = self.top();
        let actor = Escaped(actor).to_string();
        let actor = truncate_str(&actor, room + SCALE - caption.len(), "…");
        writeln!(f, "\n{STRONG}{actor}{STRONG:#} {DIM}{caption}{DIM:#}")?;
        for row in (0..HEIGHT).rev() {
            let blocks: String = self
                .values
                .iter()
                .map(|&value| block(value, row, top))
                .collect();
            let scale = match row {
                0 => "0 ".to_owned(),
                _ if row == HEIGHT - 1 => format!("{} ", Quantity(top, self.unit)),
                _ => String::new(),
            };
            let blocks = blocks.trim_end();
            writeln!(f, "{DIM}{scale:>SCALE$}│{DIM:#}{NAME}{blocks}{NAME:#}")?;
        }
        let marks = self.failures.trim_end();
        if !marks.is_empty() {
            writeln!(f, "{DIM}{:>SCALE$}│{DIM:#}{BAD}{marks}{BAD:#}", "failed ")?;
        }
        let [start, end] = self.span.map(|at| Span::from_seconds(at).to_string());
        let rest = room - start.len();
        writeln!(f, "{:SCALE$} {DIM}{start}{end:>rest$}{DIM:#}", "")
    }
}

/// Whether there were enough answers, over enough time, with latencies that differ.
fn has_course(series: &[Point]) -> bool {
    let p99s = Vec::from_iter(series.iter().filter_map(|point| point.p99));
    series.iter().map(|point| point.ok).sum::<u64>() >= FEWEST_ANSWERS
        && p99s.len() >= FEWEST_POINTS
        && p99s.iter().any(|&p99| p99 != p99s[0])
}

/// The points that share each of `count` columns of the plot.
fn columns<T>(series: &[T], count: usize) -> Vec<&[T]> {
    let column = |index: usize| {
        let [from, to] = [index, index + 1].map(|index| index * series.len() / count);
        &series[from..to.max(from + 1)]
    };
    (0..count).map(column).collect()
}

/// A column shows its highest, so that no spike is averaged away.
fn highest_p99(points: &[Point]) -> Option<f64> {
    points.iter().filter_map(|point| point.p99).reduce(f64::max)
}

fn block(value: Option<f64>, row: usize, top: f64) -> char {
    // Any value shows, so that a gap means there was none.
    let height = |value: f64| (value / top * (HEIGHT * 8) as f64).round().max(1.0) as usize;
    BLOCKS[value.map_or(0, height).saturating_sub(row * 8).min(8)]
}

fn failure_mark(points: &[Point]) -> char {
    let has_failures = points.iter().any(|point| point.failed > 0);
    if has_failures { '×' } else { ' ' }
}
