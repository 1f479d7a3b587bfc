//! Faults as a scenario describes them, and as a report tells of them.
//!
//! A *fault* is an entry of `[[faults]]`, and a *strike* is one time that it happens.

mod config;
mod record;
mod targets;

pub(crate) use config::{FaultConfig, FaultKind, Network};
pub(super) use config::{MAX_FACTOR, MIN_CLOCK_FACTOR};
pub(crate) use record::{FaultRecord, FaultSource};
pub(crate) use targets::{DEFAULT_ACTOR, Targets, zone_of};
