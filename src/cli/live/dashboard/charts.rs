//! The selected actor over time.

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::{Color, Stylize};
use ratatui::symbols::Marker;
use ratatui::text::Line;
use ratatui::widgets::{Axis, Block, Chart, Dataset, GraphType};

use super::state::{ActorMoment, WatchedActor};
use crate::report::human::{Brief, Span};
use crate::value::Unit;

/// A line's name and color, and how to read it.
type Curve = (&'static str, Color, fn(&ActorMoment) -> Option<f64>);

const CHARTS: [(Unit, &[Curve]); 3] = [
    (
        Unit::PerSecond,
        &[
            ("answered", Color::Green, |moment| Some(moment.answered)),
            ("failed", Color::Red, |moment| Some(moment.failed)),
        ],
    ),
    (
        Unit::Seconds,
        &[
            ("p50", Color::Blue, |moment| moment.p50),
            ("p99", Color::Yellow, |moment| moment.p99),
        ],
    ),
    (
        Unit::Number,
        &[("waiting", Color::Magenta, |moment| Some(moment.waiting))],
    ),
];

pub(super) fn draw(frame: &mut Frame, area: Rect, actor: &WatchedActor) {
    let areas = Layout::horizontal([Constraint::Fill(1); 3]).split(area);
    for (&area, (unit, curves)) in areas.iter().zip(CHARTS) {
        draw_one(frame, area, actor, unit, curves);
    }
}

fn draw_one(frame: &mut Frame, area: Rect, actor: &WatchedActor, unit: Unit, curves: &[Curve]) {
    let points = |(_, _, read): &Curve| {
        Vec::from_iter(
            actor
                .moments
                .iter()
                .filter_map(|moment| Some((moment.at, read(moment)?))),
        )
    };
    let points = Vec::from_iter(curves.iter().map(points));
    let highest = points
        .iter()
        .flatten()
        .map(|&(_, value)| value)
        .fold(0.0, f64::max);
    let highest = if highest > 0.0 { highest } else { 1.0 };
    let span = [actor.moments.front(), actor.moments.back()]
        .map(|end| end.map_or(0.0, |moment| moment.at));

    let lines = curves.iter().zip(&points).map(|((_, color, _), points)| {
        Dataset::default()
            .marker(Marker::Braille)
            .graph_type(GraphType::Line)
            .style(*color)
            .data(points)
    });
    let legend = curves
        .iter()
        .map(|(name, color, _)| format!(" {name} ").fg(*color));
    let times = span.map(|time| Span::from_seconds(time).to_string().dim());
    let heights = [0.0, highest].map(|height| Brief(height, unit).to_string().dim());
    let chart = Chart::new(lines.collect())
        .block(
            Block::bordered()
                .border_style(Color::DarkGray)
                .title(Line::from_iter(legend)),
        )
        .x_axis(
            Axis::default()
                .bounds(span)
                .labels(times)
                .style(Color::DarkGray),
        )
        .y_axis(
            Axis::default()
                .bounds([0.0, highest])
                .labels(heights)
                .style(Color::DarkGray),
        );
    frame.render_widget(chart, area);
}
