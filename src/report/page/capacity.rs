//! The charts of a search for a limit: each metric against the searched value.

use maud::{Markup, html};

use super::axis::Axis;
use super::chart::{Band, Chart, ChartStyle, DataPoint, Reading, fitting_axis, heights};
use super::parts::{left_out, name};
use crate::report::precision::beside;
use crate::report::sweep::metric_names;
use crate::report::{CapacityReport, CapacityRow, TriedValue, label};
use crate::value::{Bound, Unit};

const MOST_METRICS: usize = 9;
/// Values that differ by more than this factor lie along a logarithmic axis.
const WIDE_RANGE: f64 = 30.0;
/// An axis reaches this many times as far past a threshold as the best value lies within it.
const REACH: f64 = 3.0;

impl CapacityReport {
    pub(super) fn charts(&self, row: &CapacityRow) -> Markup {
        let metrics = metric_names(row.probes.iter().map(|tried| &tried.runs), true);
        let mut passes = self.chart(
            row,
            "Seeds that passed",
            &[("passed", "blue")],
            Unit::Share,
            |tried| {
                vec![Some(Reading::new(
                    tried.runs.passed as f64 / tried.runs.seeds as f64,
                    Unit::Share,
                ))]
            },
        );
        passes.y = Axis::up_to(1.0, Unit::Share);
        let title = if row.vary.is_empty() {
            self.key.clone()
        } else {
            label(&row.vary)
        };
        html! {
            section .limit {
                h2 { (name(title)) " " (name(row.answer())) }
                div .pairs {
                    @for &metric in metrics.iter().take(MOST_METRICS) { (self.metric_chart(row, metric)) }
                    (passes)
                }
                (left_out(MOST_METRICS, metrics.len(), "metrics"))
            }
        }
    }

    /// A value fails by its worst seeds, so a metric with a threshold shows the worst beside the mean.
    fn metric_chart(&self, row: &CapacityRow, metric: &str) -> Chart {
        let unit = row
            .probes
            .iter()
            .find_map(|tried| tried.runs.unit(metric))
            .unwrap_or_default();
        let mean = |tried: &TriedValue| tried.runs.metric(metric)?.mean;
        let Some((_, bound)) = row.thresholds.iter().find(|(judged, _)| judged == metric) else {
            return self.chart(
                row,
                metric,
                &[("mean over the seeds", "blue")],
                unit,
                |tried| vec![mean(tried).map(|mean| Reading::new(mean, unit))],
            );
        };
        let legend = [
            ("worst seed", "orange"),
            ("mean", "blue"),
            ("threshold", "gray"),
        ];
        let mut chart = self.chart(row, metric, &legend, unit, |tried| {
            let worst = tried
                .runs
                .metric(metric)
                .and_then(|values| values.worst(bound));
            let reading = |value| Reading(value, beside(value, bound.limit(), unit));
            [worst, mean(tried), Some(bound.limit())]
                .map(|value| value.map(reading))
                .into()
        });
        if let Some(axis) = axis_around(bound, &chart.data, unit) {
            chart.subtitle = format!(
                "by {}, near the threshold; values further off lie at the edge",
                name(&self.key)
            );
            chart.y = axis;
        }
        chart
    }

    fn chart(
        &self,
        row: &CapacityRow,
        title: &str,
        legend: &[(&str, &'static str)],
        unit: Unit,
        readings: impl Fn(&TriedValue) -> Vec<Option<Reading>>,
    ) -> Chart {
        let data = Vec::from_iter(row.probes.iter().map(|tried| DataPoint {
            x: tried.value..tried.value,
            title: name(format_args!(
                "{} {}",
                tried.text,
                if tried.holds { "holds" } else { "fails" }
            )),
            values: readings(tried),
        }));
        let (low, high) = (data[0].x.start, data[data.len() - 1].x.start);
        let x = if low > 0.0 && high / low > WIDE_RANGE {
            Axis::log(low, high, self.unit)
        } else {
            Axis::linear(low, high, self.unit)
        };
        let is_whole =
            self.unit == Unit::Number && row.probes.iter().all(|tried| tried.value.fract() == 0.0);
        let (y, scale) = fitting_axis(&data, unit);
        Chart {
            title: name(title),
            subtitle: format!("by {}{scale}", name(&self.key)),
            x: if is_whole { x.whole() } else { x },
            y,
            legend: legend
                .iter()
                .map(|&(name, color)| (name.to_owned(), color))
                .collect(),
            data,
            shape: ChartStyle::DottedLines,
            bands: bands(row, low, high),
        }
    }
}

/// An axis on which the gap to a threshold shows. `None` if no value lies within the threshold.
fn axis_around(bound: &Bound, data: &[DataPoint], unit: Unit) -> Option<Axis> {
    let limit = bound.limit();
    let gaps = heights(data)
        .filter(|&value| bound.holds(value))
        .map(|value| (value - limit).abs());
    let reach = REACH * gaps.fold(0.0, f64::max);
    let low = heights(data).fold(limit, f64::min).max(limit - reach);
    let high = heights(data).fold(limit, f64::max).min(limit + reach);
    (low < high).then(|| Axis::covering(low, high, unit))
}

/// Marks the limit, and shades what lies beyond it.
fn bands(row: &CapacityRow, low: f64, high: f64) -> Vec<Band> {
    let limit = row.holds().map(|holding| Band {
        x: holding.value..holding.value,
        label: name(format_args!("limit {}", holding.text)),
        color: "green",
    });
    let beyond = row.fails().map(|failing| Band {
        x: if row.is_maximum {
            failing.value..high
        } else {
            low..failing.value
        },
        label: "fails".to_owned(),
        color: "red",
    });
    let mut bands = Vec::from_iter(limit.into_iter().chain(beyond));
    bands.sort_by(|a, b| a.x.start.total_cmp(&b.x.start));
    bands
}
