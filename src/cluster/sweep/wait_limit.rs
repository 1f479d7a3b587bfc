//! Bounds how long a sweep waits for something that it cannot do without.

use std::time::{Duration, Instant};

use crate::cluster::{ClusterError, Say, long_wait};

pub(super) struct WaitLimit<'a> {
    patience: Duration,
    since: Option<Instant>,
    say: Say<'a>,
}

impl<'a> WaitLimit<'a> {
    pub fn new(patience: Duration, say: Say<'a>) -> Self {
        Self {
            patience: long_wait(patience),
            since: None,
            say,
        }
    }

    /// Takes the latest finding. Tells of the first failure, and fails once they have gone on for
    /// too long, or at once if waiting cannot help.
    pub fn note(&mut self, finding: Result<(), ClusterError>) -> Result<(), ClusterError> {
        let seconds = self.patience.as_secs();
        match (finding, self.since) {
            (Ok(()), _) => self.since = None,
            (Err(ClusterError::Failed(why)), None) => {
                (self.say)(&format!("{why}; the sweep waits up to {seconds} s"));
                self.since = Some(Instant::now());
            }
            (Err(ClusterError::Failed(_)), Some(since)) if since.elapsed() <= self.patience => {}
            (Err(ClusterError::Failed(why)), _) => {
                let why = format!("gave up after {seconds} s: {why}");
                return Err(ClusterError::Failed(why));
            }
            (Err(error), _) => return Err(error),
        }
        Ok(())
    }
}
