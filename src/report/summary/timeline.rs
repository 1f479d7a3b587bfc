//! The summary's plot of the firm's latency over time.

use std::fmt;

use crate::report::Point;
use crate::report::human::Span;
use crate::report::style::{DIM, NAME, STRONG};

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

pub(super) fn write(f: &mut fmt::Formatter<'_>, series: &[Point], width: usize) -> fmt::Result {
    let room = width.saturating_sub(SCALE + 1).min(WIDEST);
    if room < NARROWEST || !has_course(series) {
        return Ok(());
    }
    let columns = columns(series, room);
    let top = columns.iter().flatten().copied().fold(0.0, f64::max);
    writeln!(
        f,
        "\n{STRONG}firm{STRONG:#} {DIM}p99 latency over time{DIM:#}"
    )?;
    for row in (0..HEIGHT).rev() {
        let block = |p99: &Option<f64>| {
            // Any answer shows, so that a gap means there was none.
            let eighths = p99.map_or(0, |p99| {
                (p99 / top * (HEIGHT * 8) as f64).round().max(1.0) as usize
            });
            BLOCKS[eighths.saturating_sub(row * 8).min(8)]
        };
        let blocks: String = columns.iter().map(block).collect();
        let scale = match row {
            0 => "0 ".to_owned(),
            _ if row == HEIGHT - 1 => format!("{} ", Span::from_seconds(top)),
            _ => String::new(),
        };
        writeln!(
            f,
            "{DIM}{scale:>SCALE$}│{DIM:#}{NAME}{}{NAME:#}",
            blocks.trim_end()
        )?;
    }
    let end = series[series.len() - 1].at + (series[1].at - series[0].at);
    let [start, end] = [series[0].at, end].map(|at| Span::from_seconds(at).to_string());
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

/// The highest p99 among the points of each column, so that no spike is averaged away.
fn columns(series: &[Point], count: usize) -> Vec<Option<f64>> {
    let column = |index: usize| {
        let [from, to] = [index, index + 1].map(|index| index * series.len() / count);
        let points = &series[from..to.max(from + 1)];
        points.iter().filter_map(|point| point.p99).reduce(f64::max)
    };
    (0..count).map(column).collect()
}
