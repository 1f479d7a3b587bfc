//! When faults begin and end for one actor, and which are in force.

use crate::engine::{FaultKind, Setting, TaskId};
use crate::value::{NEVER, Nanos};

/// The beginning or the end of a fault.
#[derive(Debug, Clone, Copy)]
pub(super) struct Edge {
    pub at: Nanos,
    pub kind: FaultKind,
    /// How long the fault lasts, at its beginning; `None` at its end.
    pub lasts: Option<Nanos>,
    factor: f64,
}

#[derive(Debug)]
pub(super) struct Faults {
    /// The edges to come, latest first.
    edges: Vec<Edge>,
    /// When the last of those is.
    next: Nanos,
    /// How many faults of each kind are in force, since they may overlap.
    active: [u32; 4],
    factors: Vec<f64>,
}

impl Faults {
    pub fn new(setting: &Setting, actor: TaskId) -> Self {
        let name = setting.roster.name(actor).to_string();
        let role = setting.roster.role_name(actor);
        let mut edges = Vec::new();
        for outage in setting
            .outages()
            .filter(|it| it.fault.target == name || it.fault.target == role)
        {
            let (kind, factor) = (outage.fault.kind, outage.fault.factor.unwrap_or(1.0));
            edges.push(Edge {
                at: outage.at,
                kind,
                lasts: Some(outage.lasts),
                factor,
            });
            edges.push(Edge {
                at: outage.at + outage.lasts,
                kind,
                lasts: None,
                factor,
            });
        }
        // Stable, so that a fault that takes no time still begins before it ends.
        edges.sort_by_key(|edge| edge.at);
        edges.reverse();
        Self {
            next: first_time(&edges),
            edges,
            active: [0; 4],
            factors: Vec::new(),
        }
    }

    #[inline]
    pub fn next(&self) -> Nanos {
        self.next
    }

    /// Puts the next edge into force.
    pub fn advance(&mut self) -> Option<Edge> {
        let edge = self.edges.pop()?;
        self.next = first_time(&self.edges);
        let active = &mut self.active[edge.kind as usize];
        *active = if edge.lasts.is_some() {
            *active + 1
        } else {
            *active - 1
        };
        if edge.kind == FaultKind::Slow {
            if edge.lasts.is_some() {
                self.factors.push(edge.factor);
            } else if let Some(index) = self.factors.iter().position(|&it| it == edge.factor) {
                self.factors.remove(index);
            }
        }
        Some(edge)
    }

    #[inline]
    pub fn has(&self, kind: FaultKind) -> bool {
        self.active[kind as usize] > 0
    }

    /// Whether a fault of this kind is to come.
    pub fn include(&self, kind: FaultKind) -> bool {
        self.edges.iter().any(|edge| edge.kind == kind)
    }

    /// Whether no fault is in force, or due by `now`.
    #[inline]
    pub fn is_calm(&self, now: Nanos) -> bool {
        self.active == [0; 4] && self.next() > now
    }

    /// Whether the actor can do anything.
    #[inline]
    pub fn is_running(&self) -> bool {
        !self.has(FaultKind::Crash) && !self.has(FaultKind::Pause)
    }

    /// How long a service takes under the slowdowns in force.
    #[inline]
    pub fn stretch(&self, service: Nanos) -> Nanos {
        self.factors.iter().fold(service, |service, factor| {
            (service as f64 * factor) as Nanos
        })
    }
}

fn first_time(edges: &[Edge]) -> Nanos {
    edges.last().map_or(NEVER, |edge| edge.at)
}
