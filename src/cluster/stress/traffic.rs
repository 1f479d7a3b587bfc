//! Counts the batches between workers. The counts tell when one was lost, and when a run has stalled.

use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::Assignment;
use crate::cluster::SILENCE;

/// Longer than the coordinator waits for a worker, so that it is the one to name a worker that died.
const PEER_SILENCE: Duration = SILENCE.saturating_mul(2);

/// How many batches a worker has sent to each worker, and received from each.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct BatchCounts {
    sent: Vec<u64>,
    received: Vec<u64>,
}

/// One worker's view of its exchanges with the others.
pub(super) struct Traffic {
    names: Vec<String>,
    own_number: usize,
    counts: BatchCounts,
    last_heard: Vec<Instant>,
    /// The first worker from which a batch went missing.
    lost_from: Option<usize>,
}

impl Traffic {
    pub fn new(assignment: &Assignment) -> Self {
        let workers = assignment.workers.len();
        Self {
            names: assignment.workers.clone(),
            own_number: assignment.worker,
            counts: BatchCounts {
                sent: vec![0; workers],
                received: vec![0; workers],
            },
            last_heard: vec![Instant::now(); workers],
            lost_from: None,
        }
    }

    pub fn count_sent(&mut self, worker: usize) {
        self.counts.sent[worker] += 1;
    }

    pub fn count_received(&mut self, worker: usize) {
        if let Some(received) = self.counts.received.get_mut(worker) {
            *received += 1;
        }
    }

    /// Notes a message from `worker`, which had sent this many batches here before it. NATS keeps
    /// the order of one publisher's messages, so any of those that have not come are lost.
    pub fn hear(&mut self, worker: usize, sent_before: u64) {
        let Some(&received) = self.counts.received.get(worker) else {
            return;
        };
        self.last_heard[worker] = Instant::now();
        if received < sent_before {
            self.lost_from.get_or_insert(worker);
        }
    }

    /// Why the run cannot give its scenario's result any more, if it cannot.
    pub fn trouble(&self) -> Option<String> {
        if let Some(worker) = self.lost_from {
            return Some(format!(
                "NATS lost a message from worker {}",
                self.names[worker]
            ));
        }
        let mut others = (0..self.names.len()).filter(|&worker| worker != self.own_number);
        let silent = others.find(|&worker| self.last_heard[worker].elapsed() > PEER_SILENCE)?;
        Some(format!("nothing comes from worker {}", self.names[silent]))
    }

    /// The counts, if all of this worker's threads sleep with no timer. Nothing is counted while
    /// `is_idle` looks at them.
    pub fn counts_if(&self, is_idle: impl FnOnce() -> bool) -> Option<BatchCounts> {
        is_idle().then(|| self.counts.clone())
    }
}

/// Whether nothing can ever happen again, given each worker's counts at some moment when it was idle.
///
/// The moments need not be the same. Only a batch can wake an idle worker. So the first worker to wake
/// after its moment got a batch that its sender has counted and it has not, and their counts differ.
pub(super) fn has_stalled(idle: &[&BatchCounts]) -> bool {
    idle.iter().enumerate().all(|(receiver, counts)| {
        let sent = idle.iter().map(|sender| sender.sent.get(receiver));
        sent.eq(counts.received.iter().map(Some))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn idle_workers_have_stalled_only_with_no_batch_under_way() {
        let counts = |sent: [u64; 2], received: [u64; 2]| BatchCounts {
            sent: sent.into(),
            received: received.into(),
        };
        let caller = counts([0, 1], [0, 0]);
        let not_yet_asked = counts([0, 0], [0, 0]);
        let has_replied = counts([1, 0], [1, 0]);
        let never_replies = counts([0, 0], [1, 0]);
        assert!(!has_stalled(&[&caller, &not_yet_asked]));
        assert!(!has_stalled(&[&caller, &has_replied]));
        assert!(has_stalled(&[&caller, &never_replies]));
        // The totals agree here, but the second worker's counts are older than its reply.
        assert!(!has_stalled(&[&counts([0, 1], [0, 1]), &not_yet_asked]));
    }
}
