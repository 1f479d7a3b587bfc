//! A real-clock run on workers, over core NATS.
//!
//! Core NATS may drop any message. So the coordinator and the workers repeat their state until the
//! other side has moved on. Only the assignment is sent once: without it, no run begins. Batches of
//! requests and replies are numbered, and the loss of one ends the run, since it would change the result.

mod bridge;
mod coordinator;
mod participant;
#[cfg(test)]
mod tests;
mod traffic;

use std::time::Duration;

use serde::{Deserialize, Serialize};

use self::traffic::BatchCounts;
use super::ScenarioText;
use crate::engine::{EvidenceSet, RunStats, Snapshot, Stats};

pub(crate) use coordinator::coordinate;
pub(super) use participant::participate;

/// How often each side tells its state.
const HEARTBEAT: Duration = Duration::from_millis(100);
/// How often a large message is sent again while it has had no effect.
const RESEND: Duration = Duration::from_secs(2);

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Assignment {
    /// The run's id, which names its subjects.
    run: String,
    scenario: ScenarioText,
    seed: u64,
    /// Whether heartbeats are to have every metric and check.
    is_watched: bool,
    /// The names of the run's workers.
    workers: Vec<String>,
    /// The number of threads on all workers together.
    threads: usize,
    /// Which of the run's workers the receiver is.
    worker: usize,
}

impl Assignment {
    /// Thread `t` is on worker `t % workers`, so that shards, which are dealt out in turn, spread
    /// over workers before they spread over threads.
    fn worker_of(&self, thread: usize) -> usize {
        thread % self.workers.len()
    }
}

/// From the coordinator to all workers.
#[derive(Debug, Serialize, Deserialize)]
enum CoordinatorMessage {
    Phase(RunPhase),
    /// Every thread's evidence, to audit the actors against.
    Audit(EvidenceSet),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
enum RunPhase {
    Gathering,
    Running,
    Finishing,
    /// Clients wait, and nothing is left to happen on any worker.
    Stalled,
    Halting,
    Over,
}

/// From a worker to the coordinator, with the worker's number.
#[derive(Debug, Serialize, Deserialize)]
enum WorkerMessage {
    Heartbeat(Heartbeat),
    RunStats(RunStats),
    Audit(Stats),
}

/// A worker's first heartbeat says that it is ready.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
struct Heartbeat {
    clients_done: bool,
    /// The worker's counts when its threads last had nothing to do and no timer.
    idle: Option<BatchCounts>,
    snapshot: Snapshot,
    peak_memory: Option<u64>,
    /// Why the worker stopped on its own, if it did.
    trouble: Option<String>,
}

fn to_workers(run: &str) -> String {
    format!("parlor.run.{run}.workers")
}

fn to_coordinator(run: &str) -> String {
    format!("parlor.run.{run}.coordinator")
}

/// Requests and replies for one worker's threads. On one subject, they keep their order.
fn to_bridge(run: &str, worker: usize) -> String {
    format!("parlor.run.{run}.batches.{worker}")
}

/// Where a worker is assigned to runs.
pub(super) fn assignments(worker: &str) -> String {
    format!("parlor.worker.{worker}")
}
