//! The page of a comparison: each change with its interval, and the sides over time.

use maud::{Markup, html};

use super::axis::Axis;
use super::chart::{Band, COLORS, Chart, ChartStyle, DataPoint, Reading, fitting_axis, percent};
use super::parts::{blocks, command, left_out, name, warnings};
use super::{ScenarioSource, document};
use crate::report::comparison::signed;
use crate::report::human::Span;
use crate::report::{ComparedMetric, ComparisonReport, Difference, Outline, Point, Report};
use crate::value::Unit;

const MOST_METRICS: usize = 30;
const MOST_SIDES: usize = 20;
const MOST_BANDS: usize = 100;
const TIME_STEPS: usize = 80;

impl ComparisonReport {
    /// How many sides a page shows over time.
    pub const MOST_TIMELINES: usize = COLORS.len();

    /// `runs` has one run of each side, where there is one. `again` repeats the comparison.
    pub fn to_html(
        &self,
        outline: &Outline,
        runs: &[Option<Report>],
        source: &ScenarioSource,
        again: &str,
    ) -> String {
        let changed =
            |metric: &&ComparedMetric| metric.estimates.iter().any(|it| it.change.is_some());
        let metrics = Vec::from_iter(self.metrics.iter().filter(changed));
        let sections = html! {
            (warnings(&outline.warnings))
            section #intervals {
                h2 { "Changes and their 95% intervals" }
                div .pairs { @for metric in metrics.iter().take(MOST_METRICS) { (self.intervals(metric)) } }
                (left_out(MOST_METRICS, metrics.len(), "metrics"))
            }
            (self.timelines(runs))
            (blocks(&outline.blocks))
            section #commands { h2 { "Commands" } div .card { (command("Replay", again)) } }
        };
        let title = format!("{} against {}", self.others(), self.sides[0].label);
        document(&title, source, &outline.verdict, &outline.facts, sections)
    }

    fn others(&self) -> String {
        match &self.sides[1..] {
            few @ ([_] | [_, _]) => Vec::from_iter(few.iter().map(|it| &*it.label)).join(" and "),
            many => format!("{} sides", many.len()),
        }
    }

    /// A bar for each side's interval, around a line for no change.
    fn intervals(&self, metric: &ComparedMetric) -> Markup {
        let sides = Vec::from_iter(
            self.sides
                .iter()
                .zip(&metric.estimates)
                .skip(1)
                .take(MOST_SIDES),
        );
        let ends = sides.iter().flat_map(|(_, it)| {
            it.interval
                .map_or([it.change; 2], |it| [it.0, it.1].map(Some))
        });
        let reach = ends.flatten().map(f64::abs).fold(0.01, f64::max);
        // Nothing falls by more than all of it.
        let fall = reach.min(1.0);
        let place = |change: f64| 2.0 + 96.0 * (change + fall) / (fall + reach);
        let zero = percent(place(0.0));
        html! {
            figure .card .intervals {
                h3 { (name(&metric.name)) }
                @for (side, it) in sides {
                    @let is_clear = matches!(it.difference, Difference::Higher | Difference::Lower);
                    p { (name(&side.label)) span .dim {
                        @if let Some(change) = it.change_text() { b { (change) } " · " } (it.difference)
                    } }
                    svg class=(if is_clear { "blue" } else { "gray" }) role="img" aria-label=[it.interval_text()] {
                        line x1=(zero) x2=(zero) y2="100%" {}
                        @if let Some((low, high)) = it.interval {
                            rect x=(percent(place(low))) width=(percent(place(high) - place(low))) y="5" height="8" {}
                        }
                        @if let Some(change) = it.change { circle cx=(percent(place(change))) cy="9" r="4" {} }
                    }
                }
                p .note { span { (signed(-fall)) } span { "the line is no change" } span { (signed(reach)) } }
            }
        }
    }

    fn timelines(&self, runs: &[Option<Report>]) -> Markup {
        let courses = self.sides.iter().zip(runs).filter_map(|(side, run)| {
            let run = run.as_ref()?;
            Some((name(&side.label), front_series(run)?, run))
        });
        let courses = Vec::from_iter(courses);
        let shown = &courses[..courses.len().min(Self::MOST_TIMELINES)];
        let end = shown.iter().map(|it| Point::end(it.1)).fold(0.0, f64::max);
        let chart = |title: &str, subtitle: &str, unit, figure: fn(&[Point]) -> Option<f64>| {
            let data = Vec::from_iter((0..TIME_STEPS).map(|step| {
                let [from, to] = [step, step + 1].map(|it| end * it as f64 / TIME_STEPS as f64);
                let value = |series| Some(Reading::new(figure(during(series, from, to)?)?, unit));
                DataPoint {
                    x: from..to,
                    title: Span::from_seconds(from).to_string(),
                    values: shown.iter().map(|it| value(it.1)).collect(),
                }
            }));
            let (y, scale) = fitting_axis(&data, unit);
            let faults = shown[0].2.faults.iter().filter(|it| it.at < end);
            Chart {
                title: title.to_owned(),
                subtitle: format!("{subtitle}{scale}"),
                x: Axis::linear(0.0, end, Unit::Seconds),
                y,
                legend: shown.iter().map(|it| it.0.clone()).zip(COLORS).collect(),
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
                        points.iter().filter_map(|it| it.p99).reduce(f64::max)
                    }))
                    (chart("Answered", "requests per second", Unit::PerSecond, |it| rate(it, |it| it.ok)))
                    (chart("Failed", "requests per second", Unit::PerSecond, |it| rate(it, |it| it.failed)))
                    @if shown.len() < self.sides.len() { p .note { "Showing " (shown.len()) " of the sides." } }
                }
            }
        }
    }
}

/// That of the actor which clients ask the most.
fn front_series(report: &Report) -> Option<&[Point]> {
    let is_asked = |name: &str| {
        let mut callers = report.calls.values().filter(|it| it.to == name).peekable();
        callers.peek().is_none() || callers.any(|it| report.is_calling_crowd(&it.from))
    };
    let actors = report.actors.iter().filter(|(name, _)| is_asked(name));
    let all = actors.map(|(_, it)| &it.series).filter(|it| it.len() > 1);
    all.max_by_key(|it| it.iter().map(|point| point.sent as f64).sum::<f64>() as u64)
        .map(Vec::as_slice)
}

/// The points that begin in a span, or else the one that it lies in. `None` after the last.
fn during(series: &[Point], from: f64, to: f64) -> Option<&[Point]> {
    let [first, last] = [from, to].map(|time| series.partition_point(|it| it.at < time));
    let points = if first < last {
        first..last
    } else {
        first.checked_sub(1)?..first
    };
    series.get(points).filter(|_| from < Point::end(series))
}

fn rate(points: &[Point], count: fn(&Point) -> u64) -> Option<f64> {
    let lasts: f64 = points.iter().map(|it| it.lasts).sum();
    (lasts > 0.0).then(|| points.iter().map(|it| count(it) as f64).sum::<f64>() / lasts)
}
