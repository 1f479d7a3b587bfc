//! Turns `tracing` events into lines, in buffers that each thread reuses.
//!
//! An event has the run's `time` in nanoseconds, its `task`, a message, and other fields. One
//! from a user's code gets the first two from the engine.

use std::cell::Cell;
use std::fmt::{self, Write};
use std::sync::Arc;

use tracing::field::{Field, Visit};
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::layer::{Context, Layer};

use super::sink::Sink;
use crate::engine::current_task;
use crate::scenario::is_parlors;
use crate::value::{Nanos, SECOND};

/// How one kind of log spells an event.
pub(super) trait Format: Send + Sync + 'static {
    /// Appends text so that it cannot be taken for anything else.
    fn escape(out: &mut String, text: &str);
    fn field(&self, out: &mut String, name: &str, value: FieldValue<'_>) -> fmt::Result;
    fn line(&self, out: &mut String, level: Level, parts: &Parts) -> fmt::Result;

    /// Formats and escapes in one pass.
    fn escape_args(out: &mut String, text: fmt::Arguments<'_>) -> fmt::Result {
        let mut escaped = Pieces(|piece: &str| {
            Self::escape(out, piece);
            Ok(())
        });
        escaped.write_fmt(text)
    }
}

/// A writer that hands each piece to a function.
pub(super) struct Pieces<F>(pub F);

impl<F: FnMut(&str) -> fmt::Result> Write for Pieces<F> {
    fn write_str(&mut self, piece: &str) -> fmt::Result {
        self.0(piece)
    }
}

pub(super) enum FieldValue<'a> {
    Count(u64),
    Duration(Nanos),
    /// Any other finite number, or a truth value.
    Literal(fmt::Arguments<'a>),
    Text(fmt::Arguments<'a>),
}

/// An event's pieces, already escaped. Fields come in any order, but a line has one.
#[derive(Default)]
pub(super) struct Parts {
    /// A library's events have no time and no task.
    pub time: Option<Nanos>,
    pub task: String,
    pub message: String,
    pub fields: String,
}

/// The layer that writes each event to a sink as one line.
pub(super) struct LineLayer<F> {
    pub format: F,
    pub sink: Arc<Sink>,
}

impl<S: Subscriber, F: Format> Layer<S> for LineLayer<F> {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        thread_local!(static BUFFERS: Cell<(Parts, String)> = Cell::default());
        if self.sink.is_broken() {
            return;
        }
        let (mut parts, mut line) = BUFFERS.take();
        let format = &self.format;
        let is_foreign = !is_parlors(event.metadata().target());
        if is_foreign {
            parts.time = current_task(|[task, _], now| {
                let _ = F::escape_args(&mut parts.task, format_args!("{task}"));
                now
            });
        }
        event.record(&mut FieldWriter {
            format,
            parts: &mut parts,
            is_foreign,
        });
        // Writing to a `String` cannot fail.
        let _ = format.line(&mut line, *event.metadata().level(), &parts);
        self.sink.write(&line);

        parts.time = None;
        parts.task.clear();
        parts.message.clear();
        parts.fields.clear();
        line.clear();
        BUFFERS.set((parts, line));
    }
}

struct FieldWriter<'a, F> {
    format: &'a F,
    parts: &'a mut Parts,
    /// The names of another crate's fields say nothing of their meaning.
    is_foreign: bool,
}

impl<F: Format> FieldWriter<'_, F> {
    fn record(&mut self, field: &Field, value: FieldValue<'_>) {
        let Self {
            format,
            parts,
            is_foreign,
        } = self;
        // Only a value's own `Display` can fail, and the rest of the line is still worth having.
        let _ = match (field.name(), value) {
            ("message", FieldValue::Text(text)) => F::escape_args(&mut parts.message, text),
            (name, value) if *is_foreign => {
                format.field(&mut parts.fields, &foreign_name::<F>(name), value)
            }
            ("time", FieldValue::Count(nanos)) => {
                parts.time = Some(nanos);
                Ok(())
            }
            ("task", FieldValue::Text(text)) => F::escape_args(&mut parts.task, text),
            (name, FieldValue::Count(nanos)) if is_duration(name) => {
                format.field(&mut parts.fields, name, FieldValue::Duration(nanos))
            }
            (name, value) => format.field(&mut parts.fields, name, value),
        };
    }
}

/// Escapes a field's name, and prefixes it if it clashes with a field that every line has.
fn foreign_name<F: Format>(field: &str) -> String {
    let is_taken = matches!(field, "time" | "level" | "task" | "message");
    let mut name = String::from(if is_taken { "field." } else { "" });
    F::escape(&mut name, field);
    name
}

fn is_duration(field: &str) -> bool {
    matches!(
        field,
        "queued" | "served" | "synced" | "waited" | "took" | "latency" | "lasts" | "delay" | "at"
    )
}

impl<F: Format> Visit for FieldWriter<'_, F> {
    fn record_u64(&mut self, field: &Field, value: u64) {
        self.record(field, FieldValue::Count(value));
    }

    fn record_i64(&mut self, field: &Field, value: i64) {
        self.record(field, FieldValue::Literal(format_args!("{value}")));
    }

    fn record_f64(&mut self, field: &Field, value: f64) {
        if value.is_finite() {
            self.record(field, FieldValue::Literal(format_args!("{value}")));
        } else {
            self.record_debug(field, &value);
        }
    }

    fn record_bool(&mut self, field: &Field, value: bool) {
        self.record(field, FieldValue::Literal(format_args!("{value}")));
    }

    fn record_str(&mut self, field: &Field, value: &str) {
        self.record(field, FieldValue::Text(format_args!("{value}")));
    }

    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        self.record(field, FieldValue::Text(format_args!("{value:?}")));
    }
}

/// Appends exact seconds, with all nine decimals. A float would round after 104 days.
pub(super) fn push_seconds(out: &mut String, nanos: Nanos) {
    let mut digits = itoa::Buffer::new();
    out.push_str(digits.format(nanos / SECOND));
    out.push('.');
    // The added 1 keeps the fraction's leading zeros.
    out.push_str(&digits.format(SECOND + nanos % SECOND)[1..]);
}
