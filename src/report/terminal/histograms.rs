//! The summary's histograms, side by side where they fit.

use std::fmt;

use console::{Alignment, pad_str, truncate_str};

use crate::report::bars::Bars;
use crate::report::call_graph::CallGraph;
use crate::report::human::{Span, range};
use crate::report::layout::{Layout, Plot};
use crate::report::style::STRONG;
use crate::report::text::Escaped;
use crate::value::{Bin, Unit};

const MOST_HISTOGRAMS: usize = 6;
const MOST_OF_CALLS: usize = 4;
const MOST_ROWS: usize = 8;
const SHORTEST_BAR: usize = 4;
/// The least width of a histogram that has another beside it, with the gap between them.
const COLUMN: usize = 40;
const GAP: usize = 3;

pub(super) fn write(
    f: &mut fmt::Formatter<'_>,
    system: &CallGraph,
    layouts: &[&Layout],
    width: usize,
) -> fmt::Result {
    let report = system.report;
    let abreast = (width / COLUMN).clamp(1, 3);
    let column = (width + GAP) / abreast;
    let of_models = layouts.iter().flat_map(|layout| layout.plots);
    let kinds = Vec::from_iter(of_models.chain([&Plot::OWN, &Plot::LATENCY]));
    let mut all = Vec::from_iter(report.histograms.iter().filter_map(|(name, bins)| {
        (kinds.iter()).find_map(|&kind| Some((kind.owner(name)?, kind, bins)))
    }));
    let is_minor = |title| system.place(title) >= Some(MOST_OF_CALLS);
    all.retain(|&(title, ..)| !system.repeats_latency(title) && !is_minor(title));
    // Where there is no room for all, the latencies of the later actors give way.
    all.sort_by_cached_key(|(title, kind, _)| {
        let gives_way = kind.ending == Plot::LATENCY.ending && report.rank(title).0;
        (gives_way, system.place(title))
    });
    let plots = all.into_iter().filter_map(|(title, kind, bins)| {
        let unit = report.units.of(&kind.metric(title, "max"));
        plot(title, kind, unit, bins, column - GAP)
    });
    for plots in Vec::from_iter(plots.take(MOST_HISTOGRAMS)).chunks(abreast) {
        writeln!(f)?;
        let height = plots.iter().map(|plot| plot.lines().count()).max();
        for line in 0..height.unwrap_or_default() {
            let cells = plots
                .iter()
                .map(|plot| plot.lines().nth(line).unwrap_or(""));
            let line =
                String::from_iter(cells.map(|cell| pad_str(cell, column, Alignment::Left, None)));
            writeln!(f, "{}", line.trim_end())?;
        }
    }
    Ok(())
}

/// One distribution under its name, if it is worth a plot and there is room for one.
fn plot(title: &str, kind: &Plot, unit: Unit, bins: &[Bin], width: usize) -> Option<String> {
    if !Plot::has_shape(bins) {
        return None;
    }
    let measure = match (kind.ending, unit) {
        ("", Unit::Seconds) => "time",
        ("", _) => "number",
        (ending, _) => ending,
    };
    let heads = [measure, kind.samples];
    let rows = match unit {
        Unit::Seconds => by_ratio(bins),
        _ => by_step(bins),
    };
    let title = Escaped(title).to_string();
    let title = truncate_str(&title, width, "…");
    let bars = Bars { heads, rows, width };
    (bars.room() >= SHORTEST_BAR).then(|| format!("{STRONG}{title}{STRONG:#}\n{bars}"))
}

/// Rows for whole numbers, each with equally many of them.
fn by_step(bins: &[Bin]) -> Vec<(String, u64)> {
    let (least, most) = (bins[0].from as usize, bins[bins.len() - 1].to as usize);
    let step = (most - least) / MOST_ROWS + 1;
    let row = |from: usize| {
        let to = from.saturating_add(step - 1);
        let is_within = |bin: &&Bin| (from..=to).contains(&(bin.from as usize));
        let within = bins.iter().filter(is_within);
        (range(from, to, "-"), within.map(|bin| bin.count).sum())
    };
    (least..=most).step_by(step).map(row).collect()
}

/// Rows for times, which are spread over equal ratios. Each tells the range of its own samples.
fn by_ratio(bins: &[Bin]) -> Vec<(String, u64)> {
    let least = bins
        .iter()
        .find(|bin| bin.to > 0.0)
        .map_or(1.0, |bin| bin.to);
    let ratio = bins[bins.len() - 1].to / least;
    // Zero has no ratio, so it gets a row of its own.
    let row_of =
        |bin: &Bin| (((bin.to / least).log(ratio) * MOST_ROWS as f64) as usize).min(MOST_ROWS - 1);
    let rows = bins
        .chunk_by(|a, b| row_of(a) == row_of(b) && a.to > 0.0)
        .map(|row| {
            let [from, to] = [row[0].from, row[row.len() - 1].to].map(Span::from_seconds);
            (range(from, to, "-"), row.iter().map(|bin| bin.count).sum())
        });
    rows.collect()
}
