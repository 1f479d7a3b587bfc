//! The summary's plots of each actor's latency over time.

use std::fmt;

use console::truncate_str;

use crate::report::Point;
use crate::report::call_graph::CallGraph;
use crate::report::human::Span;
use crate::report::style::{BAD, DIM, NAME, STRONG};
use crate::report::text::Escaped;

const MOST_PLOTS: usize = 6;
/// Services that call each other have much the same course.
const MOST_WITH_SERVICES: usize = 3;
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

pub(super) fn write(f: &mut fmt::Formatter<'_>, system: &CallGraph, width: usize) -> fmt::Result {
    let room = width.saturating_sub(SCALE + 1).min(WIDEST);
    let actors = system.histories().into_iter();
    let actors = actors.filter(|(_, it)| room >= NARROWEST && has_course(&it.series));
    let most = if system.nodes.is_empty() {
        MOST_PLOTS
    } else {
        MOST_WITH_SERVICES
    };
    (actors.take(most)).try_for_each(|(actor, it)| plot(f, actor, &it.series, room))
}

fn plot(f: &mut fmt::Formatter<'_>, actor: &str, series: &[Point], room: usize) -> fmt::Result {
    const CAPTION: &str = "p99 latency over time";
    let actor = Escaped(actor).to_string();
    let actor = truncate_str(&actor, room + SCALE - CAPTION.len(), "…");
    let columns = columns(series, room);
    let p99s = Vec::from_iter(columns.iter().map(|points| highest_p99(points)));
    let top = p99s.iter().flatten().copied().fold(0.0, f64::max);
    writeln!(f, "\n{STRONG}{actor}{STRONG:#} {DIM}{CAPTION}{DIM:#}")?;
    for row in (0..HEIGHT).rev() {
        let blocks: String = p99s.iter().map(|&p99| block(p99, row, top)).collect();
        let scale = match row {
            0 => "0 ".to_owned(),
            _ if row == HEIGHT - 1 => format!("{} ", Span::from_seconds(top)),
            _ => String::new(),
        };
        let blocks = blocks.trim_end();
        writeln!(f, "{DIM}{scale:>SCALE$}│{DIM:#}{NAME}{blocks}{NAME:#}")?;
    }
    // Without this, an outage would look like a time of low latency.
    let marks = String::from_iter(columns.iter().map(|points| failure_mark(points)));
    let marks = marks.trim_end();
    if !marks.is_empty() {
        writeln!(f, "{DIM}{:>SCALE$}│{DIM:#}{BAD}{marks}{BAD:#}", "failed ")?;
    }
    let [start, end] =
        [series[0].at, Point::end(series)].map(|at| Span::from_seconds(at).to_string());
    let rest = room - start.len();
    writeln!(f, "{:SCALE$} {DIM}{start}{end:>rest$}{DIM:#}", "")
}

/// Whether there were enough answers, over enough time, with latencies that differ.
fn has_course(series: &[Point]) -> bool {
    let p99s = Vec::from_iter(series.iter().filter_map(|point| point.p99));
    series.iter().map(|point| point.ok).sum::<u64>() >= FEWEST_ANSWERS
        && p99s.len() >= FEWEST_POINTS
        && p99s.iter().any(|&p99| p99 != p99s[0])
}

/// The points that share each of `count` columns of the plot.
fn columns(series: &[Point], count: usize) -> Vec<&[Point]> {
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

fn block(p99: Option<f64>, row: usize, top: f64) -> char {
    // Any answer shows, so that a gap means there was none.
    let height = |p99: f64| (p99 / top * (HEIGHT * 8) as f64).round().max(1.0) as usize;
    BLOCKS[p99.map_or(0, height).saturating_sub(row * 8).min(8)]
}

fn failure_mark(points: &[Point]) -> char {
    let has_failures = points.iter().any(|point| point.failed > 0);
    if has_failures { '×' } else { ' ' }
}
