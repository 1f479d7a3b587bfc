//! An output that is written a few rows at a time, as runs end.

use std::io::{self, Write};

use super::atomic_file::AtomicFile;
use super::destination::Destination;
use super::error::is_closed_pipe;
use super::{Error, progress};

pub(super) struct Streamed {
    destination: Destination,
    /// `None` once its reader has seen enough. The verdict and the other outputs are still of all runs.
    file: Option<AtomicFile>,
    written: io::Result<()>,
    /// The rows that are yet to be written.
    pub rows: Vec<u8>,
}

impl Streamed {
    pub fn begin(destination: Destination) -> Result<Self, Error> {
        Ok(Self {
            file: Some(destination.begin()?),
            destination,
            written: Ok(()),
            rows: Vec::new(),
        })
    }

    /// Writes the rows, and tells whether there is still any use in making more.
    pub fn flush(&mut self) -> bool {
        if let Some(file) = self
            .file
            .as_mut()
            .filter(|_| !self.rows.is_empty() && self.written.is_ok())
        {
            match progress::aside(|| file.write_all(&self.rows).and_then(|()| file.flush())) {
                Err(error) if is_closed_pipe(&error) => self.file = None,
                written => self.written = written,
            }
        }
        self.rows.clear();
        self.written.is_ok()
    }

    pub fn finish(mut self) -> Result<(), Error> {
        self.flush();
        let finished = (self.written).and_then(|()| self.file.map_or(Ok(()), AtomicFile::finish));
        self.destination.outcome(finished)
    }
}
