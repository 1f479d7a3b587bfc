//! The shapes of a run's distributions.

use maud::{Markup, html};

use super::axis::Axis;
use super::chart::{Chart, ChartStyle, DataPoint, Reading, highest};
use super::parts::{left_out, name};
use crate::report::Report;
use crate::report::call_graph::CallGraph;
use crate::report::human::{Count, Quantity, range};
use crate::report::layout::{Layout, Plot};
use crate::value::{Bin, Unit};

const MOST_OF_A_KIND: usize = 6;

const VISIT_TIME: Plot = Plot::new("visit_time", "Length of a visit", "visits");

pub(super) fn section(system: &CallGraph, layouts: &[&Layout]) -> Markup {
    let report = system.report;
    let of_models = layouts.iter().flat_map(|layout| layout.plots);
    let kinds = [(&Plot::OWN, "green"), (&Plot::LATENCY, "blue")]
        .into_iter()
        .chain(of_models.zip(["green", "orange"].into_iter().cycle()))
        .chain([(&VISIT_TIME, "purple")]);
    let mut charts = Vec::new();
    let mut total = 0;
    for (kind, color) in kinds {
        let all = report.histograms.iter();
        let all = all.filter_map(|(name, bins)| Some((kind.owner(name)?, bins)));
        let mut all = Vec::from_iter(all);
        all.retain(|histogram| {
            kind.ending != Plot::LATENCY.ending || !system.repeats_latency(histogram.0)
        });
        all.retain(|(_, bins)| Plot::has_shape(bins));
        total += all.len();
        all.sort_by_cached_key(|(owner, _)| system.rank(owner));
        let shown = all.into_iter().take(MOST_OF_A_KIND);
        charts.extend(shown.filter_map(|(owner, bins)| kind.chart(report, owner, bins, color)));
    }
    html! {
        @if !charts.is_empty() {
            section #distributions {
                h2 { "Distributions" }
                div .pairs { @for chart in &charts { (chart) } }
                (left_out(charts.len(), total, "distributions"))
            }
        }
    }
}

impl Plot {
    fn chart(
        &self,
        report: &Report,
        owner: &str,
        bins: &[Bin],
        color: &'static str,
    ) -> Option<Chart> {
        let metric = |figure| self.metric(owner, figure);
        let unit = report.units.of(&metric("max"));
        let figures = ["mean", "p50", "p99", "max"].iter().filter_map(|&figure| {
            let value = Quantity(report.metric(&metric(figure))?, unit);
            Some(format!("{figure} {value}"))
        });
        let (x, margin) = axis(bins, unit)?;
        let total: u64 = bins.iter().map(|bin| bin.count).sum();
        let data = Vec::from_iter(bins.iter().map(|bin| datum(bin, margin, total, unit)));
        let title = if self.ending.is_empty() && unit == Unit::Number {
            "Number"
        } else {
            self.title
        };
        Some(Chart {
            title: format!("{title} · {}", name(owner)),
            subtitle: Vec::from_iter(figures).join(" · "),
            x,
            y: Axis::counting_to(highest(&data)),
            legend: vec![(self.samples.to_owned(), color)],
            data,
            shape: ChartStyle::Bars,
            bands: Vec::new(),
        })
    }
}

/// The axis that holds these bins, and how far each bar reaches beyond its samples.
fn axis(bins: &[Bin], unit: Unit) -> Option<(Axis, f64)> {
    let (least, most) = (bins.first()?.from, bins.last()?.to);
    if unit == Unit::Number {
        return Some((Axis::linear(least - 0.9, most + 0.9, unit).whole(), 0.5));
    }
    // Bins of times widen by a factor. Zero has no logarithm, and is drawn at the left edge.
    let positive = bins.iter().map(|bin| bin.from).find(|&from| from > 0.0);
    let axis = match positive {
        Some(low) if most / low > 5.0 => Axis::log(low / 1.2, most * 1.2, unit),
        _ => Axis::linear(least * 0.9, most * 1.05, unit),
    };
    Some((axis, 0.0))
}

fn datum(bin: &Bin, margin: f64, total: u64, unit: Unit) -> DataPoint {
    let [from, to] = [bin.from, bin.to].map(|bound| Quantity(bound, unit));
    let share = Quantity(bin.count as f64 / total as f64, Unit::Share);
    let text = format!("{} ({share})", Count(bin.count));
    DataPoint {
        x: bin.from - margin..bin.to + margin,
        title: range(from, to, " to "),
        values: vec![Some(Reading(bin.count as f64, text))],
    }
}
