//! The system as a graph: who calls whom, how much, and where it fails.

mod placement;
mod selection;
mod stroke;

use std::collections::BTreeMap;
use std::iter::zip;

use maud::{Markup, html};

use super::parts::{clipped, name};
use crate::report::bottleneck::SATURATED;
use crate::report::call_graph::{CallGraph, GraphEdge, GraphNode};
use crate::report::human::{Count, Counted, Quantity};
use crate::report::{Constraint, Report};
use crate::value::Unit;
use placement::{NODE_HEIGHT, NODE_WIDTH, Placement, Slot};
use stroke::Stroke;

pub(super) use selection::Selection;

/// From this share on, failures are red.
const MANY_FAILURES: f64 = 0.01;
/// A wide graph shrinks this far, and then scrolls.
const SMALLEST_SCALE: f64 = 0.72;
const PAGE_WIDTH: f64 = 980.0;
const MARGIN: f64 = 4.0;
const PADDING: f64 = 12.0;
const NAME_CHARS: usize = 17;

/// `timelines` has the id of each service's timeline on the page.
pub(super) fn section(
    system: &CallGraph,
    shown: &Selection,
    timelines: &BTreeMap<&str, String>,
) -> Markup {
    if shown.nodes.is_empty() {
        return html! {};
    }
    let ends = shown.ends();
    let placement = Placement::of(shown.nodes.len(), &ends);
    let (width, height) = placement.size();
    let (width, height) = (width + 2.0 * MARGIN, height + MARGIN);
    let rates = Vec::from_iter(shown.edges.iter().map(|edge| rate(system, edge)));
    let highest = rates.iter().copied().fold(f64::MIN_POSITIVE, f64::max);
    let strokes = zip(&ends, &placement.routes).map(|(&(from, to), route)| {
        let slots = Vec::from_iter(route.iter().map(|&index| placement.slots[index]));
        if from == to {
            Stroke::looping(slots[0], slots[1])
        } else if route[0] == from {
            Stroke::forward(&slots)
        } else {
            Stroke::backward(slots)
        }
    });
    html! {
        section #system {
            h2 { "System" }
            div .card {
                div .scroll tabindex="0" {
                    svg .graph aria-label="Who calls whom" viewBox=(format!("-{MARGIN} -{MARGIN} {width:.0} {height:.0}"))
                        style=(format!("max-width:{width:.0}px;min-width:{:.0}px", width * SMALLEST_SCALE)) {
                        @for ((call, &rate), stroke) in zip(zip(&shown.edges, &rates), strokes) {
                            (edge(system.report, call.name, &stroke, rate, rate / highest))
                        }
                        @for (actor, slot) in zip(shown.nodes.iter().map(|&index| &system.nodes[index]), &placement.slots) {
                            @let node = node(system.report, actor, slot);
                            @match timelines.get(actor.name) {
                                Some(id) => a href={ "#" (id) } { (node) },
                                None => (node),
                            }
                        }
                    }
                }
                p .note {
                    "A line shows attempts per second, and is dashed where calls fail. A bar shows busy "
                    "cores or workers, paler where they are blocked in calls or waits. A service leads to its timeline."
                    @if width * SMALLEST_SCALE > PAGE_WIDTH { " The graph scrolls sideways." }
                }
                (omissions(system, shown))
            }
        }
    }
}

fn omissions(system: &CallGraph, shown: &Selection) -> Markup {
    let crowds = (shown.nodes.iter())
        .filter(|&&node| system.nodes[node].is_crowd)
        .count();
    let counts = [
        (
            shown.nodes.len() - crowds,
            system.services().count(),
            "services",
        ),
        (crowds, system.crowds().count(), "crowds"),
        (shown.edges.len(), system.edges.len(), "connections"),
    ];
    let parts = (counts.iter().filter(|(shown, all, _)| shown < all)).map(|&(shown, all, what)| {
        format!("{} of {} {what}", Count(shown as u64), Count(all as u64))
    });
    let parts = Vec::from_iter(parts);
    html! {
        @if !parts.is_empty() {
            p .note {
                "Showing " (parts.join(" and ")) ": the bottleneck, the busiest, those that fail most, "
                "and their main callers. The JSON report has them all."
            }
        }
    }
}

/// Attempts per second while the caller was active. The target may work off a backlog for longer.
fn rate(system: &CallGraph, edge: &GraphEdge) -> f64 {
    let report = system.report;
    let [from, to] = [edge.from, edge.to].map(|node| system.nodes[node].name);
    let spans = [
        (from, "offered", "offered_rate"),
        (from, "requests", "throughput"),
        (to, "requests", "throughput"),
    ];
    let mut spans = (spans.iter())
        .map(|(scope, count, rate)| report.amount(scope, count) / report.amount(scope, rate));
    let span = spans
        .find(|span| span.is_normal())
        .unwrap_or(report.elapsed);
    (report.amount(edge.name, "attempts") + report.amount(edge.name, "posted")) / span.max(1e-9)
}

/// `weight` is its traffic as a share of the heaviest edge's.
fn edge(report: &Report, calls: &str, stroke: &Stroke, rate: f64, weight: f64) -> Markup {
    let failed = report.amount(calls, "failed_share");
    let label = stroke.label;
    let x = format!("{:.0}", f64::midpoint(label.left(), label.right()));
    let counts = [
        "sent",
        "posted",
        "failed",
        "retries",
        "hedges",
        "timeouts",
        "short_circuited",
        "latency.p99",
    ];
    html! {
        g .edge .(failure_hue(failed)) .failing[failed > 0.0] {
            (tooltip(report, calls, &counts))
            path .line d=(stroke.line) stroke-width=(format!("{:.1}", 1.0 + 3.0 * weight.sqrt())) {}
            path d=(stroke.head) {}
            text x=(x) y=(format!("{:.0}", label.y - 6.0)) { (Quantity(rate, Unit::PerSecond)) }
            @if failed > 0.0 {
                text .hued x=(x) y=(format!("{:.0}", label.y + 14.0)) { (percent(failed)) " failed" }
            }
        }
    }
}

fn node(report: &Report, node: &GraphNode, slot: &Slot) -> Markup {
    let bottleneck =
        (report.bottleneck.as_ref()).filter(|bottleneck| bottleneck.state != Constraint::Busiest);
    let tag = bottleneck.and_then(|bottleneck| match node.name {
        name if bottleneck.service == name => Some(match bottleneck.state {
            Constraint::Down => ("crashed", "red"),
            Constraint::Unreachable => ("cut off", "red"),
            _ => ("bottleneck", "red"),
        }),
        name if bottleneck.exhausts.iter().any(|pool| pool == name) => {
            Some(("workers tied up", "orange"))
        }
        _ => None,
    });
    let (time, figures): (_, &[_]) = if node.is_crowd {
        (
            "visit_time.p99",
            &["started", "failed", "attempts_per_visit", "visit_time.p99"],
        )
    } else {
        (
            "time.p99",
            &[
                "requests",
                "utilization",
                "blocked",
                "rejected",
                "expired",
                "refused",
                "errors",
                "wasted",
                "time.p99",
            ],
        )
    };
    let short = node.name.split_once('.').map_or(node.name, |(_, own)| own);
    let corner = format!(
        "translate({:.0} {:.0})",
        slot.left(),
        slot.y - NODE_HEIGHT / 2.0
    );
    html! {
        g .node .crowd[node.is_crowd] transform=(corner) {
            (tooltip(report, node.name, figures))
            rect .box .marked[tag.is_some()] .(tag.map_or("gray", |(_, hue)| hue)) width=(NODE_WIDTH) height=(NODE_HEIGHT) rx="9" {}
            @if let Some((word, hue)) = tag { text .tag .hued .(hue) x=(PADDING) y="-5" { (word) } }
            text .name x=(PADDING) y="21" { (clipped(short, NAME_CHARS)) }
            (load(report, node))
            text x=(PADDING) y="65" {
                @if node.failed > 0.0 {
                    tspan .hued .(failure_hue(node.failed)) { (percent(node.failed)) " failed " }
                }
                @if let Some(time) = report.figure(node.name, time) { "p99 " (Quantity(time, Unit::Seconds)) }
            }
        }
    }
}

/// A crowd's visits, or how busy a service is.
fn load(report: &Report, node: &GraphNode) -> Markup {
    let workers = report.figure(node.name, "utilization");
    // Of cores and workers, the fuller are what limits the service.
    let cores = report
        .figure(node.name, "cpu")
        .filter(|&cpu| Some(cpu) > workers);
    let Some(busy) = cores.or(workers) else {
        let visits = report.amount(node.name, "started") as u64;
        return html! {
            text x=(PADDING) y="43" {
                @if node.is_crowd { (Counted(visits, "visit")) } @else { "unlimited workers" }
            }
        };
    };
    let blocked = if cores.is_some() {
        0.0
    } else {
        report.amount(node.name, "blocked")
    };
    let bar = |class, share: f64| {
        let width = format!(
            "{:.1}",
            share.clamp(0.0, 1.0) * (NODE_WIDTH - 2.0 * PADDING)
        );
        html! { rect class=(class) x=(PADDING) y="28" width=(width) height="6" rx="3" {} }
    };
    html! {
        g .(if busy >= SATURATED { "red" } else { "blue" }) {
            (bar("idle", 1.0)) (bar("blocked", busy)) (bar("working", busy - blocked))
        }
        text x=(PADDING) y="49" {
            @if cores.is_some() { "cores " }
            (percent(busy)) " busy"
            @if blocked >= 0.005 { ", " (percent(blocked)) " blocked" }
        }
    }
}

/// Rounds a share to a whole percent, unless the share would then read as 0% or 100%.
fn percent(share: f64) -> Quantity {
    let rounded = (share * 100.0).round() / 100.0;
    let is_extreme = rounded == 0.0 || rounded == 1.0;
    Quantity(if is_extreme { share } else { rounded }, Unit::Share)
}

fn failure_hue(share: f64) -> &'static str {
    match share {
        0.0 => "gray",
        ..MANY_FAILURES => "orange",
        _ => "red",
    }
}

/// A tooltip with the scope's full name, and each of its figures that is not zero.
fn tooltip(report: &Report, scope: &str, figures: &[&str]) -> Markup {
    html! {
        title {
            (name(scope))
            @for figure in figures {
                @let metric = format!("{scope}.{figure}");
                @if let Some(value) = report.metric(&metric).filter(|&value| value > 0.0) {
                    "\n" (figure) ": " (Quantity(value, report.units.of(&metric)))
                }
            }
        }
    }
}
