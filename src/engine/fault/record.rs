//! A strike as a run's report tells of it.

use serde::{Deserialize, Serialize};

use super::config::FaultConfig;
use crate::value::Nanos;

/// What a strike comes from.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum FaultSource {
    /// The entry of `[[faults]]` at this place.
    Entry(usize),
    /// The nemesis with this name.
    Nemesis(String),
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct FaultRecord {
    pub source: FaultSource,
    pub kind: String,
    /// The fault's target, or the replicas that were picked from it.
    pub targets: Vec<String>,
    pub at: Nanos,
    /// `None` until a nemesis has healed it, or a rolling restart has ended.
    pub ends: Option<Nanos>,
    pub peer: Option<String>,
    pub one_way: bool,
    pub silent: bool,
    pub wipe: bool,
    pub factor: Option<f64>,
    pub offset: Option<i64>,
    pub delay: Option<String>,
    pub loss: Option<f64>,
}

impl FaultRecord {
    /// A run lists no more strikes than this, besides the first of each entry.
    pub const MOST: usize = 10_000;

    pub(in crate::engine) fn new(
        source: FaultSource,
        fault: &FaultConfig,
        targets: Vec<String>,
        at: Nanos,
    ) -> Self {
        Self {
            source,
            kind: fault.kind.to_string(),
            targets,
            at,
            ends: None,
            peer: fault.peer(),
            one_way: fault.one_way,
            silent: fault.silent,
            wipe: fault.wipe,
            factor: fault.factor,
            offset: fault.offset.map(|offset| offset.0),
            delay: fault.delay.as_ref().map(ToString::to_string),
            loss: fault.loss.map(|loss| loss.get()),
        }
    }
}
