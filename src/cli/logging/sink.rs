//! Where finished lines go.

use std::io::{self, BufWriter, Write};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

use super::tail::LogTail;
use crate::cli::progress;
use crate::report::human::Counted;

const BUFFER_BYTES: usize = 64 * 1024;

/// A buffered writer that all threads share. It blocks rather than drops a line.
pub(super) struct Sink {
    writer: Mutex<BufWriter<Box<dyn Write + Send>>>,
    /// Someone is watching, so no line waits in the buffer.
    is_terminal: bool,
    on_screen: AtomicBool,
    /// The latest lines, kept while a dashboard is up, because the dashboard needs the terminal to
    /// itself.
    pub tail: OnceLock<Arc<LogTail>>,
    /// The first of any write.
    error: OnceLock<io::Error>,
}

impl Sink {
    pub fn new(writer: Box<dyn Write + Send>, is_terminal: bool) -> Self {
        let capacity = if is_terminal { 0 } else { BUFFER_BYTES };
        Self {
            writer: Mutex::new(BufWriter::with_capacity(capacity, writer)),
            is_terminal,
            on_screen: AtomicBool::new(false),
            tail: OnceLock::new(),
            error: OnceLock::new(),
        }
    }

    /// Whether a write has failed. If so, further lines are not worth formatting.
    pub fn is_broken(&self) -> bool {
        self.error.get().is_some()
    }

    pub fn is_on_screen(&self) -> bool {
        self.on_screen.load(Relaxed)
    }

    pub fn write(&self, line: &str) {
        let tail = self.tail.get().inspect(|tail| tail.push(line));
        if tail.is_none() || !self.is_terminal {
            self.write_through(line);
        }
    }

    /// Shows on the terminal the last of what a dashboard kept off it.
    pub fn catch_up(&self) {
        if let Some(tail) = self.tail.get().filter(|_| self.is_terminal) {
            if let count @ 1.. = tail.forgotten() {
                let lines = Counted(count, "earlier line");
                self.write_through(&format!(
                    "({lines} of the log are left out; --log-file keeps all)\n"
                ));
            }
            tail.last(usize::MAX)
                .iter()
                .for_each(|line| self.write_through(line));
        }
    }

    pub fn write_through(&self, line: &str) {
        let mut writer = self.writer.lock();
        let written = if self.is_terminal {
            self.on_screen.store(true, Relaxed);
            progress::aside(|| writer.write_all(line.as_bytes()))
        } else {
            writer.write_all(line.as_bytes())
        };
        if let Err(error) = written {
            self.error.get_or_init(|| error);
        }
    }

    /// Flushes, and gives a copy of the first error of any write.
    pub fn finish(&self) -> io::Result<()> {
        let flushed = self.writer.lock().flush();
        let first = self.error.get();
        first.map_or(flushed, |error| {
            Err(io::Error::new(error.kind(), error.to_string()))
        })
    }
}
