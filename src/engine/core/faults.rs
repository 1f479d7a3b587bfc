//! The faults that are in force at one replica.

use std::collections::VecDeque;
use std::sync::Arc;

use super::factors::Factors;
use crate::engine::{FaultConfig, FaultKind};
use crate::value::Nanos;

/// The beginning or the end of a strike.
#[derive(Debug, Clone)]
pub(super) struct Edge {
    pub fault: Arc<FaultConfig>,
    pub begins: bool,
    pub began: Nanos,
    /// How long the strike lasts, unless a nemesis decides that.
    pub lasts: Option<Nanos>,
}

#[derive(Debug, Default)]
pub(super) struct Faults {
    /// The edges that have come, and that the replica has yet to take in.
    pub edges: VecDeque<Edge>,
    /// How many strikes of each sort are in force, since they may overlap. A restart counts as a crash.
    crashes: i32,
    silent_crashes: i32,
    pauses: i32,
    slowdown: Factors,
    /// Whether the replica has spent any time that a slowdown would stretch.
    pub has_taken_time: bool,
}

impl Faults {
    /// Puts the next edge into force.
    pub fn advance(&mut self) -> Option<Edge> {
        let edge = self.edges.pop_front()?;
        let change = if edge.begins { 1 } else { -1 };
        match edge.fault.kind {
            FaultKind::Crash | FaultKind::Restart => self.crashes += change,
            FaultKind::Pause => self.pauses += change,
            FaultKind::Slow => self
                .slowdown
                .change(edge.fault.factor.unwrap_or(1.0), edge.begins),
            FaultKind::Partition | FaultKind::Split | FaultKind::Network | FaultKind::Clock => {}
        }
        if edge.fault.silent {
            self.silent_crashes += change;
        }
        Some(edge)
    }

    /// Whether the replica is crashed, or away for a restart.
    #[inline]
    pub fn is_down(&self) -> bool {
        self.crashes > 0
    }

    /// Whether it is down in a way that its callers do not hear of.
    pub fn is_silent(&self) -> bool {
        self.silent_crashes > 0
    }

    /// Whether it can do anything.
    pub fn is_running(&self) -> bool {
        self.crashes + self.pauses == 0
    }

    /// How long some of its work takes under the slowdowns in force.
    #[inline]
    pub fn stretch(&mut self, time: Nanos) -> Nanos {
        self.has_taken_time |= time > 0;
        match self.slowdown.product() {
            1.0 => time,
            factor => (time as f64 * factor) as Nanos,
        }
    }
}
