//! The pages of searches. That for a limit has latency and failures against the varied key.

use maud::{Markup, html};

use super::axis::Axis;
use super::chart::{Band, Chart, ChartStyle, DataPoint, Reading, fitting_axis};
use super::parts::{blocks, command, left_out, name, warnings};
use super::{ScenarioSource, document};
use crate::report::sweep::metric_names;
use crate::report::{CapacityReport, CapacityRow, CheapestReport, Outline, TriedValue, label};
use crate::value::Unit;

const MOST_ROWS: usize = 8;
const MOST_METRICS: usize = 9;
/// Values that differ by more than this factor lie along a logarithmic axis.
const WIDE_RANGE: f64 = 30.0;

impl CapacityReport {
    /// `again` is the shell command that repeats the search.
    pub fn to_html(&self, outline: &Outline, source: &ScenarioSource, again: &str) -> String {
        let charted = Vec::from_iter(self.rows.iter().filter(|row| row.probes.len() > 1));
        let sections = html! {
            (warnings(&outline.warnings))
            (blocks(&outline.closing))
            @for row in charted.iter().take(MOST_ROWS) { (self.charts(row)) }
            (left_out(MOST_ROWS, charted.len(), "rows as charts"))
            (blocks(&outline.blocks))
            section #commands { h2 { "Commands" } div .card { (command("Replay", again)) } }
        };
        document(
            &self.scenario,
            source,
            &outline.verdict,
            &outline.facts,
            sections,
        )
    }

    fn charts(&self, row: &CapacityRow) -> Markup {
        let metrics = metric_names(row.probes.iter().map(|it| &it.runs), true);
        let share = |it: &TriedValue| Some(it.runs.passed as f64 / it.runs.seeds as f64);
        let mut passes = self.chart(row, "Seeds that passed", Unit::Share, share);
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
                    @for &metric in metrics.iter().take(MOST_METRICS) {
                        @let unit = row.probes.iter().find_map(|it| it.runs.unit(metric));
                        (self.chart(row, metric, unit.unwrap_or_default(), |it| it.runs.metric(metric)?.mean))
                    }
                    (passes)
                }
                (left_out(MOST_METRICS, metrics.len(), "metrics"))
            }
        }
    }

    /// A figure against the values, beside its threshold if it has one.
    fn chart(
        &self,
        row: &CapacityRow,
        title: &str,
        unit: Unit,
        figure: impl Fn(&TriedValue) -> Option<f64>,
    ) -> Chart {
        let bound = row
            .thresholds
            .iter()
            .find(|it| it.0 == title)
            .map(|it| it.1);
        let data = Vec::from_iter(row.probes.iter().map(|probe| {
            let values = [figure(probe)].into_iter().chain(bound.map(Some));
            DataPoint {
                x: probe.value..probe.value,
                title: name(format_args!(
                    "{} {}",
                    probe.text,
                    if probe.holds { "holds" } else { "fails" }
                )),
                values: values
                    .map(|it| it.map(|it| Reading::new(it, unit)))
                    .collect(),
            }
        }));
        let (low, high) = (data[0].x.start, data[data.len() - 1].x.start);
        let x = match low > 0.0 && high / low > WIDE_RANGE {
            true => Axis::log(low, high, self.unit),
            false => Axis::linear(low, high, self.unit),
        };
        let is_whole =
            self.unit == Unit::Number && row.probes.iter().all(|it| it.value.fract() == 0.0);
        let (y, scale) = fitting_axis(&data, unit);
        let legend = [("measured", "blue")]
            .into_iter()
            .chain(bound.map(|_| ("threshold", "gray")));
        Chart {
            title: name(title),
            subtitle: format!("by {}{scale}", name(&self.key)),
            x: if is_whole { x.whole() } else { x },
            y,
            legend: legend
                .map(|(name, color)| (name.to_owned(), color))
                .collect(),
            data,
            shape: ChartStyle::DottedLines,
            bands: bands(row, low, high),
        }
    }
}

/// Marks the limit, and shades what lies beyond it.
fn bands(row: &CapacityRow, low: f64, high: f64) -> Vec<Band> {
    let limit = row.holds().map(|it| Band {
        x: it.value..it.value,
        label: name(format_args!("limit {}", it.text)),
        color: "green",
    });
    let beyond = row.fails().map(|it| Band {
        x: if row.is_maximum {
            it.value..high
        } else {
            low..it.value
        },
        label: "fails".to_owned(),
        color: "red",
    });
    let mut bands = Vec::from_iter(limit.into_iter().chain(beyond));
    bands.sort_by(|a, b| a.x.start.total_cmp(&b.x.start));
    bands
}

impl CheapestReport {
    /// `again` is the shell command that repeats the search.
    pub fn to_html(&self, outline: &Outline, source: &ScenarioSource, again: &str) -> String {
        let sections = html! {
            (warnings(&outline.warnings))
            (blocks(&outline.blocks))
            section #commands { h2 { "Commands" } (blocks(&outline.closing)) div .card { (command("Search again", again)) } }
        };
        document(
            &self.scenario,
            source,
            &outline.verdict,
            &outline.facts,
            sections,
        )
    }
}
