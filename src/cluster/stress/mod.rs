//! A real-clock run on workers, over core NATS.
//!
//! Core NATS may drop any message. So each side repeats its state until the other has moved on,
//! and buyers always have a timeout. Only the invitation is sent once: without it, no run begins.

mod bridge;
mod coordinator;
mod performer;

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Script;
use crate::engine::{Pulse, Sheet};
use crate::lock::Receipts;
use crate::run::Tally;

pub(crate) use coordinator::coordinate;
pub(super) use performer::take_part;

/// How often each side tells its state.
const BEAT: Duration = Duration::from_millis(100);
/// How often a large message is sent again while it has had no effect.
const RESEND: Duration = Duration::from_secs(2);

/// How a run's parts lie on its workers. Part `p` is on worker `p % workers`, so that shards, which
/// are dealt out to the parts in turn, spread over workers before they spread over threads.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
struct Layout {
    workers: usize,
    /// On each worker.
    threads: usize,
}

impl Layout {
    fn parts(self) -> usize {
        self.workers * self.threads
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Invitation {
    run: Subjects,
    script: Script,
    seed: u64,
    layout: Layout,
    /// Which of the run's workers the receiver is.
    worker: usize,
}

/// From the coordinator to all workers.
#[derive(Debug, Serialize, Deserialize)]
enum Cue {
    Phase(Phase),
    /// Every part's receipts, to audit the ledgers against.
    Audit(Receipts),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
enum Phase {
    Gathering,
    Running,
    Finishing,
    Halting,
    Over,
}

/// From a worker to the coordinator, with the worker's number.
#[derive(Debug, Serialize, Deserialize)]
enum News {
    Beat(Beat),
    Tally(Tally),
    Audit(Sheet),
}

/// A worker's first beat says that it is ready.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
struct Beat {
    clients_done: bool,
    pulse: Pulse,
    peak_memory: Option<u64>,
    /// Why the worker stopped on its own, if it did.
    trouble: Option<String>,
}

/// A run's id, which names its subjects.
#[derive(Debug, Clone, Serialize, Deserialize)]
struct Subjects(String);

impl Subjects {
    fn cues(&self) -> String {
        format!("parlor.run.{}.cues", self.0)
    }

    fn news(&self) -> String {
        format!("parlor.run.{}.news", self.0)
    }

    /// Requests to one shard. It has one subscriber: a queue group would split its ledger.
    fn shard(&self, shard: usize) -> String {
        format!("parlor.run.{}.shard.{shard}", self.0)
    }

    /// Replies to the clients of one part.
    fn part(&self, part: usize) -> String {
        format!("parlor.run.{}.part.{part}", self.0)
    }
}

/// Where a worker is invited to runs.
pub(super) fn invitations(worker: &str) -> String {
    format!("parlor.worker.{worker}")
}
