//! Whose events belong in the log.

use tracing::{Event, Metadata, Subscriber};
use tracing_subscriber::layer::{Context, Layer};

use crate::engine::current_task;
use crate::scenario::{Program, is_parlors};

/// The layer that passes parlor's events, and all that a user's code emits as it runs.
///
/// Events from the libraries that parlor uses are dropped. They say nothing about the run, and a
/// NATS client's events may hold secrets.
pub(super) struct Sources(pub &'static Program);

impl<S: Subscriber> Layer<S> for Sources {
    fn enabled(&self, metadata: &Metadata<'_>, _: Context<'_, S>) -> bool {
        self.0.is_custom || is_parlors(metadata.target())
    }

    fn event_enabled(&self, event: &Event<'_>, _: Context<'_, S>) -> bool {
        is_parlors(event.metadata().target()) || current_task(|_, _| ()).is_some()
    }
}
