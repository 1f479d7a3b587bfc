//! The charts of a comparison: each change with its interval, and the sides over time.

use maud::{Markup, html};

use super::axis::Axis;
use super::chart::{Band, COLORS, Chart, ChartStyle, DataPoint, Reading, fitting_axis, percent};
use super::parts::{class, left_out, name};
use crate::report::comparison::signed;
use crate::report::human::Span;
use crate::report::{ComparedMetric, ComparisonReport, Point, Report};
use crate::value::Unit;

const MOST_METRICS: usize = 30;
const MOST_SIDES: usize = 20;
const MOST_BANDS: usize = 100;
const TIME_STEPS: usize = 80;

impl ComparisonReport {
    /// How many sides a page shows over time.
    pub const MOST_TIMELINES: usize = COLORS.len();

    pub(super) fn intervals_section(&self) -> Markup {
        let has_news = |metric: &&ComparedMetric| {
            metric
                .estimates
                .iter()
                .any(|estimate| estimate.change.is_some() || estimate.caveat.is_some())
        };
        let metrics = Vec::from_iter(self.metrics.iter().filter(has_news));
        html! {
            section #intervals {
                h2 { "Changes and their 95% intervals" }
                div .pairs { @for metric in metrics.iter().take(MOST_METRICS) { (self.intervals(metric)) } }
                (left_out(MOST_METRICS, metrics.len(), "metrics"))
            }
        }
    }

    /// A bar for each side's interval, around a line for no change.
    fn intervals(&self, metric: &ComparedMetric) -> Markup {
        let estimates =
            Vec::from_iter(metric.estimates.iter().enumerate().skip(1).take(MOST_SIDES));
        let ends = estimates.iter().flat_map(|(_, estimate)| {
            estimate
                .interval
                .map_or([estimate.change; 2], |(low, high)| [Some(low), Some(high)])
        });
        let reach = ends.flatten().map(f64::abs).fold(0.01, f64::max);
        // Nothing falls by more than all of it.
        let fall = reach.min(1.0);
        let place = |change: f64| 2.0 + 96.0 * (change + fall) / (fall + reach);
        let zero = percent(place(0.0));
        html! {
            figure .card .intervals {
                h3 { (name(&metric.name)) }
                @for (side, estimate) in estimates {
                    @let finding = metric.finding(side);
                    div class=[class(finding.style)] {
                        p { (name(&self.sides[side].label)) span {
                            @if let Some(change) = estimate.change_text() { b { (change) } " · " } (finding.text)
                        } }
                        svg role="img" aria-label=[estimate.interval_text()] {
                            line x1=(zero) x2=(zero) y2="100%" {}
                            @if let Some((low, high)) = estimate.interval {
                                rect x=(percent(place(low))) width=(percent(place(high) - place(low))) y="5" height="8" {}
                            }
                            @if let Some(change) = estimate.change { circle cx=(percent(place(change))) cy="9" r="4" {} }
                        }
                    }
                }
                p .note { span { (signed(-fall)) } span { "the line is no change" } span { (signed(reach)) } }
            }
        }
    }

    pub(super) fn timelines(&self, runs: &[Option<Report>]) -> Markup {
        let courses = self.sides.iter().zip(runs).filter_map(|(side, run)| {
            let run = run.as_ref()?;
            Some((name(&side.label), front_series(run)?, run))
        });
        let courses = Vec::from_iter(courses);
        let shown = &courses[..courses.len().min(Self::MOST_TIMELINES)];
        let end = shown
            .iter()
            .map(|course| Point::end(course.1))
            .fold(0.0, f64::max);
        let chart = |title: &str, subtitle: &str, unit, figure: fn(&[Point]) -> Option<f64>| {
            let data = Vec::from_iter((0..TIME_STEPS).map(|step| {
                let [from, to] = [step, step + 1].map(|edge| end * edge as f64 / TIME_STEPS as f64);
                let value = |series| Some(Reading::new(figure(during(series, from, to)?)?, unit));
                DataPoint {
                    x: from..to,
                    title: Span::from_seconds(from).to_string(),
                    values: shown.iter().map(|course| value(course.1)).collect(),
                }
            }));
            let (y, scale) = fitting_axis(&data, unit);
            let faults = shown[0].2.faults.iter().filter(|fault| fault.at < end);
            Chart {
                title: title.to_owned(),
                subtitle: format!("{subtitle}{scale}"),
                x: Axis::linear(0.0, end, Unit::Seconds),
                y,
                legend: shown
                    .iter()
                    .map(|course| course.0.clone())
                    .zip(COLORS)
                    .collect(),
                data,
                shape: ChartStyle::Lines,
                bands: faults.take(MOST_BANDS).map(Band::of).collect(),
            }
        };
        html! {
            @if end > 0.0 {
                section .timeline {
                    h2 { "One run of each side over time" }
                    (chart("Latency", "p99 of answered requests", Unit::Seconds, |points| {
                        points.iter().filter_map(|point| point.p99).reduce(f64::max)
                    }))
                    (chart("Answered", "requests per second", Unit::PerSecond, |points| rate(points, |point| point.ok)))
                    (chart("Failed", "requests per second", Unit::PerSecond, |points| rate(points, |point| point.failed)))
                    @if shown.len() < self.sides.len() {
                        p .note {
                            "Showing only " (Vec::from_iter(shown.iter().map(|course| course.0.as_str())).join(", "))
                            ". There is room for six sides, and a stored sweep keeps no run over time."
                        }
                    }
                }
            }
        }
    }
}

/// The series of the actor that clients ask the most.
fn front_series(report: &Report) -> Option<&[Point]> {
    let all = report
        .front_actors()
        .map(|(_, history)| &history.series[..]);
    all.max_by_key(|series| series.iter().map(|point| point.sent as f64).sum::<f64>() as u64)
}

/// The points that begin in a span, or else the one that it lies in. `None` after the last.
fn during(series: &[Point], from: f64, to: f64) -> Option<&[Point]> {
    let [first, last] = [from, to].map(|time| series.partition_point(|point| point.at < time));
    let points = if first < last {
        first..last
    } else {
        first.checked_sub(1)?..first
    };
    series.get(points).filter(|_| from < Point::end(series))
}

fn rate(points: &[Point], count: fn(&Point) -> u64) -> Option<f64> {
    let lasts: f64 = points.iter().map(|point| point.lasts).sum();
    (lasts > 0.0).then(|| points.iter().map(|point| count(point) as f64).sum::<f64>() / lasts)
}
