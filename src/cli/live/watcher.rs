//! What the dashboard and the exporters have in common.

use std::sync::Arc;

use crate::engine::Observer;
use crate::report::Report;
use crate::run::{Limits, Progress};

/// A watcher follows a run by its stats or by its events, and changes nothing in the run.
pub(super) trait Watcher {
    /// The observer that receives the run's events, for a watcher that needs events.
    fn observer(&self) -> Option<Arc<dyn Observer>> {
        None
    }

    /// Called a few times a second, and once after the end.
    fn update(&self, _progress: &Progress) {}

    /// Called before the report is shown.
    fn finish(&mut self, _report: Option<&mut Report>, _limits: Limits) {}

    /// Called after the report is shown.
    fn linger(&self, _limits: Limits, _quiet: bool) {}
}
