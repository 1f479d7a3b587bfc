//! A sweep on workers: ranges of runs go out on one JetStream queue, and results come back on
//! another.
//!
//! Delivery is at least once. A worker stores its result before it acknowledges the range, and the
//! coordinator keeps the first result for each range.

mod dispatch;
mod expiry;
mod ranges;
mod sweep_worker;
mod wait_limit;

use std::ops::Range;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::ScenarioText;
use crate::explore::{SweepPlan, Trial};

pub(crate) use dispatch::on_workers;
pub(super) use expiry::remove_expired;
pub(super) use sweep_worker::{RangeTaken, SweepWorker};

/// What a worker must know to make any of a sweep's runs.
#[derive(Debug, Serialize, Deserialize)]
struct SweepJob {
    scenario: ScenarioText,
    plan: SweepPlan,
}

/// What became of a range of runs.
#[derive(Debug, Serialize, Deserialize)]
struct RangeResult {
    runs: Range<u64>,
    /// The trials, or why there will be none.
    trials: Result<Vec<Trial>, String>,
    took: Duration,
}

/// Where a worker asks for the [`SweepJob`], by sending the subject that it listens on.
fn job_subject(sweep: &str) -> String {
    format!("parlor.sweep.{sweep}.brief")
}

fn work_queue(sweep: &str) -> String {
    format!("parlor-{sweep}-work")
}

fn result_queue(sweep: &str) -> String {
    format!("parlor-{sweep}-results")
}
