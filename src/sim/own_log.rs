//! Hands the events that a model logs to the observer of a replay, for its diagram.

use std::fmt::{self, Write};

use tracing::field::Field;
use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Level, Metadata, Subscriber};

use crate::engine::{Observation, RemarkKind, show_for_current_task};

/// A subscriber that writes nothing.
pub(super) struct LogTap;

impl Subscriber for LogTap {
    /// parlor's own events name their task. They tell of messages and faults, which a diagram shows anyway.
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.is_event()
            && *metadata.level() <= Level::INFO
            && metadata.fields().field("task").is_none()
    }

    fn max_level_hint(&self) -> Option<tracing::level_filters::LevelFilter> {
        Some(Level::INFO.into())
    }

    fn event(&self, event: &Event<'_>) {
        let mut message = String::new();
        let mut fields = String::new();
        event.record(&mut |field: &Field, value: &dyn fmt::Debug| {
            // Writing to a string cannot fail.
            let _ = match field.name() {
                "message" => write!(message, "{value:?}"),
                name => write!(fields, " {name}={value:?}"),
            };
        });
        show_for_current_task(Observation::Remark(
            RemarkKind::Log,
            &format_args!("{message}{fields}"),
        ));
    }

    fn new_span(&self, _: &Attributes<'_>) -> Id {
        Id::from_u64(1)
    }

    fn record(&self, _: &Id, _: &Record<'_>) {}

    fn record_follows_from(&self, _: &Id, _: &Id) {}

    fn enter(&self, _: &Id) {}

    fn exit(&self, _: &Id) {}
}
