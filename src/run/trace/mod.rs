//! Writes a trace of a run while it goes on.

mod builder;
mod focus;

use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use self::builder::TraceBuilder;
use self::focus::Focus;
use crate::engine::{Event, Names, Observer, TaskId};
use crate::report::Report;
use crate::report::human::Span;
use crate::report::trace::{Events, TraceFile};
use crate::value::Nanos;

/// The observer that writes a trace. All threads share it, so causes stay ahead of their effects.
pub(crate) struct Tracer<W> {
    work: Mutex<Work<W>>,
    /// Lets the rest of the run pass the lock by, once the file is full or has failed.
    stopped: AtomicBool,
}

struct Work<W> {
    focus: Option<Focus>,
    builder: TraceBuilder,
    file: io::Result<TraceFile<W>>,
}

impl<W: Write> Work<W> {
    /// Writes what `paint` gives for the time `at`. Returns whether the file takes more.
    fn write(&mut self, at: Nanos, add: impl FnOnce(&mut TraceBuilder) -> &mut Events) -> bool {
        if let Ok(open) = &mut self.file
            && let Err(error) = open.write(at, add(&mut self.builder))
        {
            self.file = Err(error);
        }
        self.file
            .as_ref()
            .is_ok_and(|open| open.stopped().is_none())
    }
}

impl<W: Write> Tracer<W> {
    /// Begins a trace of at most `limit` bytes, of all tasks or the `followed` one.
    pub fn begin(writer: W, limit: u64, followed: Option<&str>) -> Self {
        let work = Work {
            focus: followed.map(Focus::new),
            builder: TraceBuilder::default(),
            file: TraceFile::begin(writer, limit),
        };
        Self {
            work: Mutex::new(work),
            stopped: AtomicBool::new(false),
        }
    }

    /// Marks the violations that `report` gives. Some are found only once the run is over.
    pub fn mark_violations(&self, report: &Report) {
        let mut work = self.work();
        for check in &report.checks {
            for example in &check.examples {
                if work
                    .focus
                    .as_ref()
                    .is_none_or(|it| it.name() == example.task)
                {
                    let Span(at) = Span::from_seconds(example.at);
                    work.write(at, |builder| builder.violation(&check.name, example, at));
                }
            }
        }
    }

    /// Ends the trace. Gives the writer back, with the time at which the limit was reached, if any.
    pub fn finish(&self) -> io::Result<(W, Option<Nanos>)> {
        let finished = Err(io::Error::other("the trace has ended"));
        let file = std::mem::replace(&mut self.work().file, finished)?;
        let stopped = file.stopped();
        Ok((file.finish()?, stopped))
    }

    fn work(&self) -> MutexGuard<'_, Work<W>> {
        self.work.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<W: Write + Send> Observer for Tracer<W> {
    fn see(&self, names: &Names, task: TaskId, at: Nanos, event: Event<'_>) {
        if self.stopped.load(Ordering::Relaxed) {
            return;
        }
        let mut work = self.work();
        let is_kept = (work.focus.as_mut()).is_none_or(|it| it.keeps(names, task, event));
        if is_kept && !work.write(at, |builder| builder.add(names, task, at, event)) {
            self.stopped.store(true, Ordering::Relaxed);
        }
    }
}
