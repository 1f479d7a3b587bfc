//! Lays out a graph in columns from left to right, by Sugiyama's method.
//!
//! Nodes take every other column. An edge has a slot of its own in each column that it crosses, so
//! it runs through no node, and its label covers no other. One that closes a cycle is laid out as if
//! it ran the other way.

use std::iter::zip;

use crate::report::layers::depths;

pub(super) const NODE_WIDTH: f64 = 168.0;
pub(super) const NODE_HEIGHT: f64 = 76.0;
const LABEL_WIDTH: f64 = 62.0;
const COLUMN_GAP: f64 = 24.0;
/// The heights of slots, with the space around them.
const NODE_SLOT: f64 = NODE_HEIGHT + 24.0;
const LABEL_SLOT: f64 = 34.0;
/// An edge from a node to itself runs around its label.
pub(super) const LOOP_HEIGHT: f64 = 44.0;
const LOOP_SLOT: f64 = LOOP_HEIGHT + 12.0;
const LINE_SLOT: f64 = 12.0;
const SWEEPS: usize = 8;

/// The room for a node, or for an edge where it crosses a column.
#[derive(Debug, Clone, Copy)]
pub(super) struct Slot {
    column: usize,
    height: f64,
    /// The vertical position of the slot's middle.
    pub y: f64,
}

impl Slot {
    pub fn left(&self) -> f64 {
        let pair = NODE_WIDTH + LABEL_WIDTH + 2.0 * COLUMN_GAP;
        (self.column / 2) as f64 * pair + (self.column % 2) as f64 * (NODE_WIDTH + COLUMN_GAP)
    }

    pub fn right(&self) -> f64 {
        self.left() + [NODE_WIDTH, LABEL_WIDTH][self.column % 2]
    }
}

pub(super) struct Placement {
    /// The nodes' come first, in their order.
    pub slots: Vec<Slot>,
    /// Each edge's slots, from left to right. The second slot holds the edge's label.
    pub routes: Vec<Vec<usize>>,
}

impl Placement {
    pub fn of(nodes: usize, edges: &[(usize, usize)]) -> Self {
        let slot = |column, height| Slot {
            column,
            height,
            y: 0.0,
        };
        let depths = depths(nodes, edges).into_iter();
        let mut slots = Vec::from_iter(depths.map(|depth| slot(2 * depth, NODE_SLOT)));
        let routes = edges.iter().map(|&(from, to)| {
            let is_back = slots[to].column < slots[from].column;
            let (from, to) = if is_back { (to, from) } else { (from, to) };
            let height = if from == to { LOOP_SLOT } else { LABEL_SLOT };
            let label = slots[from].column + 1;
            let first = slots.len();
            let lines = (label + 1..slots[to].column).map(|column| slot(column, LINE_SLOT));
            slots.extend([slot(label, height)].into_iter().chain(lines));
            [from]
                .into_iter()
                .chain(first..slots.len())
                .chain([to])
                .collect()
        });
        let routes = routes.collect();
        let mut placement = Self { slots, routes };
        placement.arrange();
        placement
    }

    pub fn size(&self) -> (f64, f64) {
        let most = |of: fn(&Slot) -> f64| self.slots.iter().map(of).fold(0.0, f64::max);
        (most(Slot::right), most(|slot| slot.y + slot.height / 2.0))
    }

    /// Sweeps right and left, and moves each slot to the mean of its neighbors in the column before.
    fn arrange(&mut self) {
        let count = self.slots.iter().map(|slot| slot.column + 1).max();
        let mut columns = vec![Vec::new(); count.unwrap_or(0)];
        for (index, slot) in self.slots.iter().enumerate() {
            columns[slot.column].push(index);
        }
        let mut neighbors = [(); 2].map(|()| vec![Vec::new(); self.slots.len()]);
        for step in self.routes.iter().flat_map(|route| route.windows(2)) {
            // The way back of a loop.
            if self.slots[step[1]].column < self.slots[step[0]].column {
                continue;
            }
            neighbors[0][step[1]].push(step[0]);
            neighbors[1][step[0]].push(step[1]);
        }
        for sweep in 0..=SWEEPS {
            for column in &mut columns {
                self.place_column(column, &neighbors[sweep % 2]);
            }
            columns.reverse();
        }
        // A label between the two sides of its edge spares that a bend.
        let both =
            Vec::from_iter(zip(&neighbors[0], &neighbors[1]).map(|(a, b)| [&a[..], b].concat()));
        for column in columns.iter_mut().skip(1).step_by(2) {
            self.place_column(column, &both);
        }
        let tops = self.slots.iter().map(|slot| slot.y - slot.height / 2.0);
        let top = tops.fold(f64::INFINITY, f64::min);
        self.slots.iter_mut().for_each(|slot| slot.y -= top);
    }

    /// Sorts a column by where its slots would like to be, and puts them as near that as they fit.
    fn place_column(&mut self, column: &mut [usize], neighbors: &[Vec<usize>]) {
        let slots = &mut self.slots;
        for &index in column.iter().filter(|&&index| !neighbors[index].is_empty()) {
            let sum: f64 = neighbors[index]
                .iter()
                .map(|&neighbor| slots[neighbor].y)
                .sum();
            slots[index].y = sum / neighbors[index].len() as f64;
        }
        column.sort_by(|&a, &b| slots[a].y.total_cmp(&slots[b].y));
        // Pushing the slots down removes overlaps, and so does pushing them up. The mean of the two
        // positions therefore has no overlaps either.
        let slots = &self.slots;
        let push = |direction: f64| {
            move |edge: &mut f64, &index: &usize| {
                let Slot { y, height, .. } = slots[index];
                let y = (y * direction).max(*edge + height / 2.0);
                *edge = y + height / 2.0;
                Some(y * direction)
            }
        };
        let down = Vec::from_iter(column.iter().scan(f64::MIN, push(1.0)));
        let up = Vec::from_iter(column.iter().rev().scan(f64::MIN, push(-1.0)));
        for (&index, (down, up)) in zip(&*column, zip(down, up.into_iter().rev())) {
            self.slots[index].y = f64::midpoint(down, up);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn edges_that_lead_back_have_slots_of_their_own() {
        let edges = [(0, 1), (1, 1), (1, 2), (2, 3), (3, 1)];
        let Placement { slots, routes } = Placement::of(4, &edges);
        let columns =
            |edge: usize| Vec::from_iter(routes[edge].iter().map(|&index| slots[index].column));
        assert_eq!(
            (columns(1), columns(4)),
            (vec![2, 3, 2], vec![2, 3, 4, 5, 6])
        );
    }

    #[test]
    fn a_tree_has_no_crossings_and_no_slots_overlap() {
        // The leaves' numbers alternate between their parents.
        let edges = [(0, 1), (0, 2), (1, 3), (2, 4), (1, 5), (2, 6), (1, 7)];
        let Placement { slots, routes } = Placement::of(8, &edges);
        for (index, a) in slots.iter().enumerate() {
            for b in slots[..index].iter().filter(|b| b.column == a.column) {
                assert!((a.y - b.y).abs() >= (a.height + b.height) / 2.0 - 1e-6);
            }
        }
        let steps = Vec::from_iter(routes.iter().flat_map(|route| route.windows(2)));
        for a in &steps {
            assert!(slots[a[0]].right() < slots[a[1]].left());
            for b in (steps.iter()).filter(|b| slots[b[0]].column == slots[a[0]].column) {
                let [start, end] = [0, 1].map(|side| slots[a[side]].y - slots[b[side]].y);
                assert!(start * end >= 0.0, "{a:?} crosses {b:?}");
            }
        }
    }
}
