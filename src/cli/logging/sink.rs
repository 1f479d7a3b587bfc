//! Where finished lines go.

use std::io::{self, BufWriter, Write};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::cli::progress;

const BUFFER_BYTES: usize = 64 * 1024;

/// A buffered writer that all threads share. It blocks rather than drops a line.
pub(super) struct Sink {
    state: Mutex<SinkState>,
    /// Someone is watching, so no line waits in the buffer.
    is_terminal: bool,
    broken: AtomicBool,
}

struct SinkState {
    writer: BufWriter<Box<dyn Write + Send>>,
    used: bool,
    error: Option<io::Error>,
}

impl Sink {
    pub fn new(writer: Box<dyn Write + Send>, is_terminal: bool) -> Self {
        let capacity = if is_terminal { 0 } else { BUFFER_BYTES };
        Self {
            state: Mutex::new(SinkState {
                writer: BufWriter::with_capacity(capacity, writer),
                used: false,
                error: None,
            }),
            is_terminal,
            broken: AtomicBool::new(false),
        }
    }

    /// After a failed write, further lines are not worth formatting.
    pub fn is_broken(&self) -> bool {
        self.broken.load(Relaxed)
    }

    pub fn is_on_screen(&self) -> bool {
        self.is_terminal && self.state().used
    }

    pub fn write(&self, line: &str) {
        let mut state = self.state();
        state.used = true;
        let mut write = || state.writer.write_all(line.as_bytes());
        let written = if self.is_terminal {
            progress::aside(write)
        } else {
            write()
        };
        if let Err(error) = written {
            state.error.get_or_insert(error);
            self.broken.store(true, Relaxed);
        }
    }

    /// Flushes, and gives the first error of any write.
    pub fn finish(&self) -> io::Result<()> {
        let mut state = self.state();
        let flushed = state.writer.flush();
        state.error.take().map_or(flushed, Err)
    }

    fn state(&self) -> MutexGuard<'_, SinkState> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
