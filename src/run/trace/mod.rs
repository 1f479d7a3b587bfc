//! Writes a trace of a run while it goes on.

mod painter;

use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use self::painter::Painter;
use crate::engine::{Observer, Roster, Sight, TaskId};
use crate::report::trace::TraceFile;
use crate::value::Nanos;

/// The observer that writes a trace. All parts share it, so causes stay ahead of their effects.
pub(crate) struct Tracer<W> {
    work: Mutex<Work<W>>,
    /// Lets the rest of the run pass the lock by, once the file is full or has failed.
    stopped: AtomicBool,
}

struct Work<W> {
    painter: Painter,
    file: io::Result<TraceFile<W>>,
}

impl<W: Write> Tracer<W> {
    /// Begins a trace of at most `limit` bytes.
    pub fn begin(writer: W, limit: u64) -> Self {
        let work = Work {
            painter: Painter::default(),
            file: TraceFile::begin(writer, limit),
        };
        Self {
            work: Mutex::new(work),
            stopped: AtomicBool::new(false),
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
    fn see(&self, roster: &Roster, task: TaskId, at: Nanos, sight: Sight<'_>) {
        if self.stopped.load(Ordering::Relaxed) {
            return;
        }
        let Work { painter, file } = &mut *self.work();
        if let Ok(open) = file
            && let Err(error) = open.write(at, painter.paint(roster, task, at, sight))
        {
            *file = Err(error);
        }
        if !file.as_ref().is_ok_and(|open| open.stopped().is_none()) {
            self.stopped.store(true, Ordering::Relaxed);
        }
    }
}
