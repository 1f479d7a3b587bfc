//! An actor's timers. Each is a job that waits for its time, so a crash drops it and a pause holds it.

use crate::engine::{BackgroundSpan, JobContext, JobHandle, Observation};

/// A handle for canceling a timer, such as one from [`Context::after`](super::Context::after).
///
/// Dropping the handle does not cancel the timer.
#[derive(Debug)]
pub struct Timer(pub(super) Option<JobHandle>);

impl Timer {
    /// Cancels the timer. This does nothing if the timer has already fired.
    pub fn cancel(&self) {
        if let Some(job) = self.0 {
            job.abort();
        }
    }
}

/// Shows work that needs no worker to the observer: once it has ended, or a crash has cut it short.
pub(super) struct BackgroundWork<'a> {
    pub job: &'a JobContext,
    pub span: BackgroundSpan,
    pub has_ended: bool,
}

impl BackgroundWork<'_> {
    pub fn end(&mut self) {
        self.has_ended = true;
    }
}

impl Drop for BackgroundWork<'_> {
    fn drop(&mut self) {
        let core = self.job.engine().core();
        let cut = core.is_crashing(self.job.task);
        if self.has_ended || cut {
            let background = self.span;
            core.show(
                self.job.id(),
                core.now(),
                Observation::BackgroundSpan { background, cut },
            );
        }
    }
}
