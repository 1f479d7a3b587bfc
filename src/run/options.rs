//! How to run, beyond what the scenario says.

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::thread::available_parallelism;

use super::{Limits, Progress};
use crate::engine::{Observer, Pace, Snapshot, Stats};

/// The most threads that a run may use.
pub(crate) const MAX_THREADS: usize = 1024;

#[derive(Clone, Copy, Default)]
pub(crate) struct Options<'a> {
    /// The default is one for each core. A virtual run always has one.
    pub threads: Option<NonZeroUsize>,
    /// A run that reaches a limit gives a partial report, whose outcome is `interrupted`.
    pub limits: Limits<'a>,
    /// Called a few times a second, on the calling thread.
    pub progress: Option<&'a dyn Fn(Progress)>,
    /// Whether each [`Progress`] has every metric and check, and a last one follows the end.
    pub is_watched: bool,
    pub pace: Option<&'a Arc<Pace>>,
    pub observer: Option<&'a Arc<dyn Observer>>,
}

impl Options<'_> {
    /// Hands the final stats to whoever watches.
    pub fn show_end(&self, stats: &Stats) {
        if let Some(show) = self.progress.filter(|_| self.is_watched) {
            let snapshot = Snapshot {
                now: stats.elapsed,
                stats: stats.clone(),
                ..Snapshot::default()
            };
            show(Progress {
                snapshot,
                done: Some(1.0),
                is_last: true,
            });
        }
    }

    pub fn threads(&self) -> usize {
        let threads = self.threads.or_else(|| available_parallelism().ok());
        threads.map_or(1, NonZeroUsize::get).min(MAX_THREADS)
    }
}
