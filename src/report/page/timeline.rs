//! Each actor over time: throughput, latency and mailbox depth, with its faults shaded.

use std::ops::Range;

use maud::{Markup, html};

use super::axis::Axis;
use super::chart::{Chart, ChartStyle, DataPoint, Reading, heights, highest};
use super::parts::{left_out, name};
use crate::report::human::Span;
use crate::report::{FaultTime, Point, Report};
use crate::value::Unit;

const MOST_ACTORS: usize = 4;
const MOST_BANDS: usize = 100;

/// Intervals are joined until they hold about this many requests, since a rate of fewer is noise.
const STEADY_COUNT: u64 = 20;
const FEWEST_RATES: usize = 32;

/// Latencies that differ by more than this factor get a logarithmic axis.
const WIDE_RANGE: f64 = 50.0;

pub(super) fn sections(report: &Report) -> Markup {
    let mut actors = report.histories();
    actors.retain(|(_, it)| it.series.len() > 1 && it.series.iter().any(|point| point.sent > 0));
    html! {
        @for (actor, it) in actors.iter().take(MOST_ACTORS) { (section(actor, &it.series, &report.faults)) }
        (left_out(MOST_ACTORS, actors.len(), "timelines"))
    }
}

/// There must be two points at least.
fn section(actor: &str, points: &[Point], faults: &[FaultTime]) -> Markup {
    let end = Point::end(points);
    let hits = |it: &FaultTime| {
        it.target == actor || it.target.rsplit_once('.').is_some_and(|it| it.0 == actor)
    };
    let timeline = Timeline {
        points,
        width: points[1].at,
        end,
        faults: faults.iter().filter(|it| it.at < end && hits(it)).collect(),
    };
    html! {
        section .timeline {
            h2 { (name(actor)) " over time" }
            (timeline.throughput())
            (timeline.latency())
            (timeline.mailbox())
            (left_out(MOST_BANDS, timeline.faults.len(), "faults"))
        }
    }
}

struct Timeline<'a> {
    points: &'a [Point],
    /// How long each point's interval lasts, but the last.
    width: f64,
    end: f64,
    faults: Vec<&'a FaultTime>,
}

impl Timeline<'_> {
    fn throughput(&self) -> Chart {
        let sent: u64 = self.points.iter().map(|point| point.sent).sum();
        let joined = (STEADY_COUNT * self.points.len() as u64 / sent.max(1)) as usize;
        let joined = joined.min(self.points.len() / FEWEST_RATES).max(1);
        let counts: [fn(&Point) -> u64; 3] = [|it| it.sent, |it| it.ok, |it| it.failed];
        let any_failed = self.points.iter().any(|point| point.failed > 0);
        let lines = if any_failed { 3 } else { 2 };
        // A sliver at the end goes with the intervals before it, or its rate would be noise too.
        let whole = (self.end / (self.width * joined as f64)).round().max(1.0) as usize;
        let (most, last) = self.points.split_at((whole - 1) * joined);
        let data = most.chunks(joined).chain([last]).map(|points| {
            let span = self.span(points);
            let lasts = span.end - span.start;
            let rate = |count| Some(points.iter().map(count).sum::<u64>() as f64 / lasts);
            let rates = counts[..lines].iter().map(rate);
            self.datum(span, rates, Unit::PerSecond)
        });
        let data = Vec::from_iter(data);
        let legend = [("sent", "gray"), ("answered", "green"), ("failed", "red")];
        let y = Axis::up_to(highest(&data), Unit::PerSecond);
        let titles = ["Throughput", "requests per second"];
        self.chart(titles, &legend[..lines], y, data)
    }

    fn latency(&self) -> Chart {
        let data = self.each_point(|point| [point.p50, point.p99], Unit::Seconds);
        let most = highest(&data);
        let least = heights(&data).fold(most, f64::min);
        let (y, subtitle) = if least > 0.0 && most / least > WIDE_RANGE {
            let [low, high] =
                [least.log10().floor(), most.log10().ceil()].map(|it| 10_f64.powf(it));
            let axis = Axis::log(low, high, Unit::Seconds);
            (axis, "of answered requests, on a logarithmic scale")
        } else {
            (Axis::up_to(most, Unit::Seconds), "of answered requests")
        };
        let legend = [("p50", "blue"), ("p99", "orange")];
        self.chart(["Latency", subtitle], &legend, y, data)
    }

    fn mailbox(&self) -> Chart {
        let data = self.each_point(|point| [Some(point.mailbox as f64)], Unit::Number);
        let y = Axis::counting_to(highest(&data));
        let titles = ["Mailbox depth", "the most requests waiting for one shard"];
        self.chart(titles, &[("waiting", "purple")], y, data)
    }

    fn each_point<const N: usize>(
        &self,
        values: fn(&Point) -> [Option<f64>; N],
        unit: Unit,
    ) -> Vec<DataPoint> {
        let datum = |point: &[Point]| self.datum(self.span(point), values(&point[0]), unit);
        self.points.chunks(1).map(datum).collect()
    }

    /// The time that some neighboring points cover.
    fn span(&self, points: &[Point]) -> Range<f64> {
        let start = points[0].at;
        start..self.end.min(start + self.width * points.len() as f64)
    }

    fn datum(
        &self,
        x: Range<f64>,
        values: impl IntoIterator<Item = Option<f64>>,
        unit: Unit,
    ) -> DataPoint {
        let during = (self.faults.iter()).filter(|it| it.at < x.end && it.end() >= x.start);
        let mut words = Vec::from_iter(during.map(|it| it.kind.as_str()));
        words.sort_unstable();
        words.dedup();
        let at = Span::from_seconds(x.start).to_string();
        words.insert(0, &at);
        let value = |it: f64| Reading::new(it, unit);
        DataPoint {
            x,
            title: words.join(" · "),
            values: values.into_iter().map(|it| it.map(value)).collect(),
        }
    }

    fn chart(
        &self,
        [title, subtitle]: [&str; 2],
        legend: &[(&str, &'static str)],
        y: Axis,
        data: Vec<DataPoint>,
    ) -> Chart {
        let faults = self.faults.iter().take(MOST_BANDS);
        let legend = legend.iter().map(|&(name, color)| (name.to_owned(), color));
        Chart {
            title: title.to_owned(),
            subtitle: subtitle.to_owned(),
            x: Axis::linear(0.0, self.end, Unit::Seconds),
            y,
            legend: legend.collect(),
            data,
            shape: ChartStyle::Lines,
            faults: faults.map(|&fault| fault.clone()).collect(),
        }
    }
}
