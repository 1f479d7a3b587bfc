//! Each actor over time: throughput, latency and mailbox depth, with its faults shaded.

use std::collections::BTreeMap;
use std::ops::Range;

use maud::{Markup, html};

use super::axis::Axis;
use super::chart::{Band, Chart, ChartStyle, DataPoint, Reading, fitting_axis, highest};
use super::parts::{left_out, name};
use crate::report::call_graph::CallGraph;
use crate::report::human::{Counted, Span};
use crate::report::levels::LevelKind;
use crate::report::{ActorHistory, FaultTime, Level, Point, Report};
use crate::value::Unit;

const MOST_ACTORS: usize = 4;
const MOST_BANDS: usize = 100;
/// Every service of the graph gets small charts of this many points, until they take this size.
const SMALL_CHART_POINTS: usize = 64;
const MOST_SERVICE_BYTES: usize = 900_000;

/// Intervals are joined until they hold about this many requests, since a rate of fewer is noise.
const STEADY_COUNT: u64 = 20;
const FEWEST_RATES: usize = 32;

/// An actor with fewer requests has no course to speak of.
const FEWEST_REQUESTS: u64 = 50;

/// Small charts of the actor that a run's faults hit hardest. They shade every fault, whomever it hit.
pub(super) fn of_incident(report: &Report, actor: &str) -> Markup {
    let series = &report.actors[actor].series;
    html! {
        @if has_course(series) {
            @let points = coarse(series);
            @let timeline = Timeline::new(&points, report.faults.iter());
            div .abreast {
                (timeline.throughput(&format!("requests per second to {}", name(actor))))
                (timeline.latency("of answered requests, at its highest"))
            }
        }
    }
}

/// The timelines of the actors that are not services.
pub(super) fn of_games(system: &CallGraph) -> Markup {
    let mut actors = system.histories();
    actors.retain(|(name, history)| has_course(&history.series) && system.node(name).is_none());
    html! {
        @for (actor, history) in actors.iter().take(MOST_ACTORS) {
            @let timeline = Timeline::new(&history.series, system.report.faults.iter().filter(|fault| fault.hits(actor)));
            section .timeline {
                h2 { (name(actor)) " over time" }
                (timeline.throughput("requests per second"))
                (timeline.latency("of answered requests"))
                (timeline.mailbox("the most requests waiting for one shard"))
                (left_out(MOST_BANDS, timeline.faults.len(), "faults"))
            }
        }
        (left_out(MOST_ACTORS, actors.len(), "timelines"))
    }
}

pub(super) struct ServiceTimelines<'a> {
    pub sections: Markup,
    /// The id of each section, by its service.
    pub ids: BTreeMap<&'a str, String>,
}

/// The timelines of the services among these `nodes` of the system.
pub(super) fn of_services<'a>(system: &CallGraph<'a>, nodes: &[usize]) -> ServiceTimelines<'a> {
    let report = system.report;
    let mut sections = Vec::new();
    let mut ids = BTreeMap::new();
    let mut bytes = 0;
    let mut unrecorded = 0;
    let nodes = nodes.iter().map(|&place| &system.nodes[place]);
    for service in nodes.filter(|node| !node.is_crowd).map(|node| node.name) {
        let series = report
            .actors
            .get(service)
            .map_or(&[][..], |history| &history.series);
        let levels = Vec::from_iter(
            report
                .actors
                .get(service)
                .into_iter()
                .flat_map(ActorHistory::levels),
        );
        if !has_course(series) && (levels.is_empty() || series.len() < 2) {
            // A user's actor may serve only one-way messages, which no series counts.
            let was_served =
                report.amount(service, "requests") > 0.0 && !report.is_of_users_model();
            unrecorded += u64::from(was_served && series.iter().all(|point| point.sent == 0));
        } else if bytes < MOST_SERVICE_BYTES {
            let id = format!("timeline-{}", ids.len());
            let points = coarse(series);
            let timeline = Timeline::new(
                &points,
                report.faults.iter().filter(|fault| fault.hits(service)),
            );
            let section = html! {
                section .timeline id=(id) {
                    h2 { (name(service)) " over time" }
                    div .abreast {
                        // A service may get only messages, which are no calls.
                        @if has_course(series) {
                            (timeline.throughput("requests per second"))
                            (timeline.latency("of answered calls, at its highest"))
                            (timeline.mailbox("the most waiting for one replica"))
                        }
                        @for (kind, levels) in &levels { (timeline.level(kind, levels)) }
                    }
                    (left_out(MOST_BANDS, timeline.faults.len(), "faults"))
                }
            };
            bytes += section.0.len();
            sections.push(section);
            ids.insert(service, id);
        }
    }
    let recorded = (system.histories().into_iter())
        .filter(|(name, history)| has_course(&history.series) && system.node(name).is_some());
    let sections = html! {
        @if unrecorded > 0 {
            p .note {
                "Only a scenario's first 100 actors keep a timeline, so there is none for "
                (Counted(unrecorded, "service")) " of the graph."
            }
        }
        @for section in &sections { (section) }
        (left_out(ids.len(), recorded.count(), "timelines of services"))
    };
    ServiceTimelines { sections, ids }
}

fn has_course(series: &[Point]) -> bool {
    series.len() > 1 && series.iter().map(|point| point.sent).sum::<u64>() >= FEWEST_REQUESTS
}

/// Joins neighboring points. Each keeps their highest percentiles, so no spike is averaged away.
fn coarse(series: &[Point]) -> Vec<Point> {
    let join = |points: &[Point]| {
        let sum = |of: fn(&Point) -> u64| points.iter().map(of).sum();
        let highest = |of: fn(&Point) -> Option<f64>| points.iter().filter_map(of).reduce(f64::max);
        Point {
            at: points[0].at,
            lasts: points.iter().map(|point| point.lasts).sum(),
            sent: sum(|point| point.sent),
            ok: sum(|point| point.ok),
            failed: sum(|point| point.failed),
            mailbox: points.iter().map(|point| point.mailbox).max().unwrap_or(0),
            p50: highest(|point| point.p50),
            p99: highest(|point| point.p99),
        }
    };
    let joined = series.len().div_ceil(SMALL_CHART_POINTS);
    series.chunks(joined).map(join).collect()
}

struct Timeline<'a> {
    points: &'a [Point],
    /// How long each point's interval lasts, but the last.
    width: f64,
    end: f64,
    faults: Vec<&'a FaultTime>,
}

impl<'a> Timeline<'a> {
    /// There must be two points at least.
    fn new(points: &'a [Point], faults: impl Iterator<Item = &'a FaultTime>) -> Self {
        let end = Point::end(points);
        Self {
            points,
            width: points[1].at,
            end,
            faults: faults.filter(|fault| fault.at < end).collect(),
        }
    }

    fn throughput(&self, subtitle: &str) -> Chart {
        let sent: u64 = self.points.iter().map(|point| point.sent).sum();
        let joined = (STEADY_COUNT * self.points.len() as u64 / sent.max(1)) as usize;
        let joined = joined.min(self.points.len() / FEWEST_RATES).max(1);
        let counts: [fn(&Point) -> u64; 3] =
            [|point| point.sent, |point| point.ok, |point| point.failed];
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
        let titles = ["Throughput", subtitle];
        self.chart(titles, &legend[..lines], y, data)
    }

    fn latency(&self, subtitle: &str) -> Chart {
        let data = self.each_point(|point| [point.p50, point.p99], Unit::Seconds);
        let (y, scale) = fitting_axis(&data, Unit::Seconds);
        let legend = [("p50", "blue"), ("p99", "orange")];
        self.chart(["Latency", &format!("{subtitle}{scale}")], &legend, y, data)
    }

    /// A mailbox in which no request ever waited gets no chart.
    fn mailbox(&self, subtitle: &str) -> Markup {
        let data = self.each_point(|point| [Some(point.mailbox as f64)], Unit::Number);
        let y = Axis::counting_to(highest(&data));
        let titles = ["Mailbox depth", subtitle];
        html! { @if highest(&data) > 0.0 { (self.chart(titles, &[("waiting", "purple")], y, data)) } }
    }

    fn level(&self, kind: &LevelKind, levels: &[Level]) -> Chart {
        let levels = levels
            .chunks(levels.len().div_ceil(SMALL_CHART_POINTS))
            .map(Level::join);
        let data = Vec::from_iter(levels.map(|level| {
            self.datum(
                level.at..level.end().min(self.end),
                [level.value],
                kind.unit,
            )
        }));
        let y = if kind.unit == Unit::Share {
            Axis::up_to(1.0, kind.unit)
        } else {
            Axis::counting_to(highest(&data))
        };
        self.chart([kind.title, kind.subtitle], &[("mean", "blue")], y, data)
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
        let during =
            (self.faults.iter()).filter(|fault| fault.at < x.end && fault.end() >= x.start);
        let mut words = Vec::from_iter(during.map(|fault| fault.kind.as_str()));
        words.sort_unstable();
        words.dedup();
        let at = Span::from_seconds(x.start).to_string();
        words.insert(0, &at);
        let value = |figure: f64| Reading::new(figure, unit);
        DataPoint {
            x,
            title: words.join(" · "),
            values: values.into_iter().map(|figure| figure.map(value)).collect(),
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
            bands: faults.map(|&fault| Band::of(fault)).collect(),
        }
    }
}
