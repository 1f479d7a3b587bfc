//! Charts. Places are percentages, so a chart fits any width while its text keeps its size.

use std::ops::Range;

use maud::{Markup, Render, html};

use super::axis::Axis;
use super::parts::name;
use crate::report::FaultTime;
use crate::report::human::Quantity;
use crate::value::Unit;

/// In percent: a bar or a band that is narrower would be hard to see.
const NARROWEST: f64 = 0.6;
/// In percent: labels closer than this could overlap.
const LABEL_ROOM: f64 = 18.0;
/// In percent: a line spans a gap this short, or a quiet run would be all dots.
const SHORT_GAP: f64 = 2.5;

/// Values that differ by more than this factor get a logarithmic axis.
const WIDE_RANGE: f64 = 50.0;

/// The classes that tell lines apart.
pub(super) const COLORS: [&str; 6] = ["blue", "orange", "green", "purple", "red", "gray"];

pub(super) struct Chart {
    pub title: String,
    pub subtitle: String,
    pub x: Axis,
    pub y: Axis,
    /// The name and color of each value in a [`DataPoint`].
    pub legend: Vec<(String, &'static str)>,
    pub data: Vec<DataPoint>,
    pub shape: ChartStyle,
    /// In order along the x axis.
    pub bands: Vec<Band>,
}

/// A stretch of the x axis that is shaded behind the values.
#[derive(Clone)]
pub(super) struct Band {
    pub x: Range<f64>,
    pub label: String,
    pub color: &'static str,
}

impl Band {
    pub fn of(fault: &FaultTime) -> Self {
        Self {
            x: fault.at..fault.end(),
            label: name(&fault.kind),
            color: fault_color(fault),
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum ChartStyle {
    Lines,
    DottedLines,
    Bars,
}

/// A stretch of the x axis, with a value for each entry of the legend.
pub(super) struct DataPoint {
    pub x: Range<f64>,
    /// What the hover calls it.
    pub title: String,
    pub values: Vec<Option<Reading>>,
}

/// A height, and that value in words for the tooltip.
pub(super) struct Reading(pub f64, pub String);

impl Reading {
    pub fn new(value: f64, unit: Unit) -> Self {
        Self(value, Quantity(value, unit).to_string())
    }
}

/// The class that shades a fault.
pub(super) fn fault_color(fault: &FaultTime) -> &'static str {
    match fault.kind.as_str() {
        "crash" => "red",
        "pause" => "blue",
        "slow" | "network" => "orange",
        _ => "purple",
    }
}

/// Every value of these points.
pub(super) fn heights(data: &[DataPoint]) -> impl Iterator<Item = f64> {
    let values = data.iter().flat_map(|datum| &datum.values).flatten();
    values.map(|value| value.0)
}

pub(super) fn highest(data: &[DataPoint]) -> f64 {
    heights(data).fold(0.0, f64::max)
}

/// An axis for the values of these points, and what a subtitle must then add.
pub(super) fn fitting_axis(data: &[DataPoint], unit: Unit) -> (Axis, &'static str) {
    let most = highest(data);
    let least = heights(data).fold(most, f64::min);
    if least > 0.0 && most / least > WIDE_RANGE {
        let [low, high] =
            [least.log10().floor(), most.log10().ceil()].map(|power| 10_f64.powf(power));
        (Axis::log(low, high, unit), ", on a logarithmic scale")
    } else {
        (Axis::up_to(most, unit), "")
    }
}

impl Render for Chart {
    fn render(&self) -> Markup {
        html! {
            figure .card .chart {
                figcaption {
                    div { h3 { (self.title) } p .dim { (self.subtitle) } }
                    ul .legend hidden[self.legend.len() < 2] {
                        @for (name, color) in &self.legend { li class=(color) { (name) } }
                    }
                }
                div .plot tabindex="0" role="img" aria-label=(self.title) {
                    svg {
                        (self.bands())
                        (self.ticks())
                        @if self.shape == ChartStyle::Bars { (self.bars()) } @else { (self.lines()) }
                        (self.hovers())
                    }
                }
            }
        }
    }
}

impl Chart {
    fn ticks(&self) -> Markup {
        html! {
            @for (value, label) in &self.y.ticks {
                @let y = percent(self.top(*value));
                line .rule x2="100%" y1=(y) y2=(y) {}
                text .y x="-8" y=(y) { (label) }
            }
            @for (value, label) in &self.x.ticks {
                text .x x=(percent(self.x.percent(*value))) y="100%" dy="18" { (label) }
            }
        }
    }

    fn bands(&self) -> Markup {
        // A label goes above the chart, or else just inside it, or else is left to the hover.
        let mut rows = [(-5, 0.0), (12, 0.0)];
        let mut place_label = |left: f64| {
            let (y, free_from) = rows.iter_mut().find(|(_, free_from)| left >= *free_from)?;
            *free_from = left + LABEL_ROOM;
            Some(*y)
        };
        html! {
            @for band in &self.bands {
                @let (left, width) = self.extent(&band.x);
                g class={ "band " (band.color) } {
                    rect x=(percent(left)) width=(percent(width)) height="100%" {}
                    @if let Some(y) = place_label(left) {
                        text x=(percent(left.min(94.0))) y=(y) { (band.label) }
                    }
                }
            }
        }
    }

    fn bars(&self) -> Markup {
        html! {
            @for datum in &self.data {
                @for (Reading(value, _), (_, color)) in datum.values.iter().flatten().zip(&self.legend) {
                    @let (left, width) = self.extent(&datum.x);
                    @let height = self.y.percent(*value).max(NARROWEST);
                    rect class={ "bar " (color) } x=(percent(left + width * 0.06))
                        y=(percent(100.0 - height)) width=(percent(width * 0.88))
                        height=(percent(height)) {}
                }
            }
        }
    }

    fn lines(&self) -> Markup {
        html! {
            @for (index, (_, color)) in self.legend.iter().enumerate() {
                @let points = Vec::from_iter(self.data.iter().map(|datum| self.point(datum, index)));
                g class=(color) {
                    svg viewBox="0 0 100 100" preserveAspectRatio="none" {
                        path d=(path(&points)) {}
                    }
                    @if self.shape == ChartStyle::DottedLines {
                        @for (x, y) in points.into_iter().flatten() {
                            circle cx=(percent(x)) cy=(percent(y)) r="3" {}
                        }
                    }
                }
            }
        }
    }

    /// The script pairs each line of `data-tip` after the first with an entry of the legend.
    fn hovers(&self) -> Markup {
        html! {
            @for datum in &self.data {
                @let (left, width) = self.extent(&datum.x);
                rect .spot x=(percent(left)) width=(percent(width)) height="100%" data-tip={
                    (datum.title)
                    @for value in &datum.values { "\n" (value.as_ref().map_or("-", |reading| &reading.1)) }
                } {}
            }
        }
    }

    fn point(&self, datum: &DataPoint, line: usize) -> Option<(f64, f64)> {
        let Reading(value, _) = datum.values[line].as_ref()?;
        let middle = datum.x.start.midpoint(datum.x.end);
        Some((self.x.percent(middle), self.top(*value)))
    }

    fn top(&self, value: f64) -> f64 {
        100.0 - self.y.percent(value)
    }

    /// The left edge and the width of a stretch.
    fn extent(&self, x: &Range<f64>) -> (f64, f64) {
        let (left, right) = (self.x.percent(x.start), self.x.percent(x.end));
        let width = (right - left).max(NARROWEST);
        (left.midpoint(right) - width / 2.0, width)
    }
}

pub(super) fn percent(value: f64) -> String {
    format!("{value:.2}%")
}

/// A line that breaks where points are missing. A point on its own shows as a dot.
fn path(points: &[Option<(f64, f64)>]) -> String {
    let present = (0..)
        .zip(points)
        .filter_map(|(index, point)| point.map(|(x, y)| (index, x, y)));
    let present: Vec<(usize, f64, f64)> = present.collect();
    let runs = present.chunk_by(|a, b| b.0 == a.0 + 1 || b.1 - a.1 < SHORT_GAP);
    runs.map(|run| {
        let places = run.iter().map(|(_, x, y)| format!("{x:.2},{y:.1}"));
        format!("M{}h0", Vec::from_iter(places).join(" "))
    })
    .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_breaks_only_at_a_long_gap() {
        let points = [Some(0.0), None, Some(2.0), Some(50.0), None, Some(90.0)];
        let points = points.map(|x| x.map(|x| (x, 7.0)));
        assert_eq!(path(&points), "M0.00,7.0 2.00,7.0 50.00,7.0h0M90.00,7.0h0");
    }
}
