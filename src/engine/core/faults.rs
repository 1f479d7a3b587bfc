//! When faults begin and end for one actor, and which are in force.

use crate::engine::setup::ScheduledFault;
use crate::engine::{FaultKind, RunSetup, TaskId};
use crate::value::{NEVER, Nanos};

/// The beginning or the end of a fault.
#[derive(Debug, Clone, Copy)]
pub(super) struct Edge {
    pub at: Nanos,
    pub kind: FaultKind,
    /// How long the fault lasts, at its beginning; `None` at its end.
    pub lasts: Option<Nanos>,
    /// The fault's place among those of this actor.
    fault: usize,
    /// What it multiplies service times by from now on.
    factor: f64,
}

#[derive(Debug)]
pub(super) struct Faults {
    /// The edges to come, latest first.
    edges: Vec<Edge>,
    /// When the last of those is.
    next: Nanos,
    /// How many faults of each kind are in force, since they may overlap.
    active: [i32; 5],
    is_running: bool,
    slowdown: Product,
}

impl Faults {
    /// `None` if no fault ever hits the actor. A restart's times are [added](Self::add_restart) later.
    pub fn new(setup: &RunSetup, actor: TaskId) -> Option<Self> {
        if !setup
            .config
            .faults
            .iter()
            .any(|fault| setup.hits(fault, actor))
        {
            return None;
        }
        let mut edges = Vec::new();
        let hits = |scheduled: &ScheduledFault| {
            scheduled.fault.kind != FaultKind::Restart && setup.hits(scheduled.fault, actor)
        };
        for (fault, scheduled) in setup.scheduled_faults().filter(hits).enumerate() {
            let edge = |at, lasts, factor: Option<f64>| Edge {
                at,
                kind: scheduled.fault.kind,
                lasts,
                fault,
                factor: factor.unwrap_or(1.0),
            };
            edges.push(edge(
                scheduled.at,
                Some(scheduled.lasts),
                scheduled.fault.factor,
            ));
            edges.push(edge(scheduled.at + scheduled.lasts, None, None));
        }
        // Stable, so that a fault that takes no time still begins before it ends.
        edges.sort_by_key(|edge| edge.at);
        edges.reverse();
        Some(Self {
            next: first_time(&edges),
            slowdown: Product::new(edges.len() / 2),
            edges,
            active: [0; 5],
            is_running: true,
        })
    }

    pub fn add_restart(&mut self, from: Nanos, until: Nanos) {
        for (at, lasts) in [(from, Some(until - from)), (until, None)] {
            let place = self.edges.partition_point(|edge| edge.at > at);
            self.edges.insert(
                place,
                Edge {
                    at,
                    kind: FaultKind::Restart,
                    lasts,
                    fault: 0,
                    factor: 1.0,
                },
            );
        }
        self.next = first_time(&self.edges);
    }

    #[inline]
    pub fn next(&self) -> Nanos {
        self.next
    }

    /// Puts the next edge into force, if it is due by `now`.
    pub fn advance(&mut self, now: Nanos) -> Option<Edge> {
        let edge = self.edges.pop_if(|edge| edge.at <= now)?;
        self.next = first_time(&self.edges);
        self.active[edge.kind as usize] += if edge.lasts.is_some() { 1 } else { -1 };
        self.is_running = !self.is_down() && !self.has(FaultKind::Pause);
        if edge.kind == FaultKind::Slow {
            self.slowdown.set(edge.fault, edge.factor);
        }
        Some(edge)
    }

    #[inline]
    fn has(&self, kind: FaultKind) -> bool {
        self.active[kind as usize] > 0
    }

    /// Whether the actor is crashed, or away for a restart.
    #[inline]
    pub fn is_down(&self) -> bool {
        self.has(FaultKind::Crash) || self.has(FaultKind::Restart)
    }

    /// Whether the actor can do anything.
    #[inline]
    pub fn is_running(&self) -> bool {
        self.is_running
    }

    /// How long a service takes under the slowdowns in force.
    #[inline]
    pub fn stretch(&self, service: Nanos) -> Nanos {
        if self.has(FaultKind::Slow) {
            (service as f64 * self.slowdown.get()) as Nanos
        } else {
            service
        }
    }
}

/// A product whose factors change, as a segment tree. Dividing a factor out again would leave its
/// rounding, or an overflow, behind.
#[derive(Debug)]
struct Product(Vec<f64>);

impl Product {
    fn new(factors: usize) -> Self {
        Self(vec![1.0; 2 * factors])
    }

    fn set(&mut self, index: usize, factor: f64) {
        let mut node = self.0.len() / 2 + index;
        self.0[node] = factor;
        while node > 1 {
            node /= 2;
            self.0[node] = self.0[2 * node] * self.0[2 * node + 1];
        }
    }

    fn get(&self) -> f64 {
        self.0[1]
    }
}

fn first_time(edges: &[Edge]) -> Nanos {
    edges.last().map_or(NEVER, |edge| edge.at)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_product_recovers_exactly_from_an_overflow() {
        let mut product = Product::new(1501);
        product.set(700, 2.5);
        let others = || (0..1501).filter(|&index| index != 700);
        others().for_each(|index| product.set(index, 1e6));
        assert_eq!(product.get(), f64::INFINITY);
        others().for_each(|index| product.set(index, 1.0));
        product.set(1500, 3.0);
        assert_eq!(product.get(), 7.5);
    }
}
