//! The line and the arrowhead of an edge, as SVG paths.

use super::placement::{LOOP_HEIGHT, Slot};

const ARROW: f64 = 9.0;
/// Edges that lead back meet a node this far from its middle, clear of those that lead on.
const ASIDE: f64 = 20.0;

pub(super) struct Stroke {
    pub line: String,
    pub head: String,
    pub label: Slot,
}

impl Stroke {
    /// An arrow from the first slot to the last, which lies to its right.
    pub fn forward(route: &[Slot]) -> Self {
        let last = route[route.len() - 1];
        Self {
            line: line(route, 0.0, ARROW),
            head: head(last.left(), last.y, -ARROW),
            label: route[1],
        }
    }

    /// An arrow from the last slot to the first.
    pub fn backward(mut route: Vec<Slot>) -> Self {
        for end in [0, route.len() - 1] {
            route[end].y += ASIDE;
        }
        Self {
            line: line(&route, ARROW, 0.0),
            head: head(route[0].right(), route[0].y, ARROW),
            label: route[1],
        }
    }

    /// An arrow from a node, around a label and back.
    pub fn looping(node: Slot, label: Slot) -> Self {
        let out = node.y - ASIDE - 8.0;
        let back = node.y - ASIDE + 6.0;
        let (top, bottom) = (label.y - LOOP_HEIGHT / 2.0, label.y + LOOP_HEIGHT / 2.0);
        let edge = node.right();
        let left = label.left();
        let turn = label.right() - 20.0;
        let line = [
            format!("M{edge:.0} {out:.0}"),
            curve((edge, out), (left, top)),
            format!("H{turn:.0}a20 22 0 0 1 0 {LOOP_HEIGHT}H{:.0}", left + ARROW),
            curve((left + ARROW, bottom), (edge + ARROW, back)),
        ];
        Self {
            line: line.concat(),
            head: head(edge, back, ARROW),
            label,
        }
    }
}

/// An SVG path from left to right, with this much room for an arrowhead before and after it.
fn line(route: &[Slot], before: f64, after: f64) -> String {
    let mut from = (route[0].right() + before, route[0].y);
    let mut path = format!("M{:.0} {:.0}", from.0, from.1);
    for slot in &route[1..route.len() - 1] {
        path += &curve(from, (slot.left(), slot.y));
        from = (slot.right(), slot.y);
        path += &format!("H{:.0}", from.0);
    }
    let last = route[route.len() - 1];
    path + &curve(from, (last.left() - after, last.y))
}

/// Level at both ends.
fn curve(from: (f64, f64), (x, y): (f64, f64)) -> String {
    let middle = f64::midpoint(from.0, x);
    format!(
        "C{middle:.0} {:.0} {middle:.0} {y:.0} {x:.0} {y:.0}",
        from.1
    )
}

/// An SVG path for an arrowhead with its tip at this point, and its base this far to the right.
fn head(x: f64, y: f64, base: f64) -> String {
    format!("M{x:.0} {y:.0}l{base} -5v10z")
}
