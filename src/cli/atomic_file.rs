//! Documents that appear whole or not at all.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use tempfile::NamedTempFile;

/// Every temporary file that has been made.
static TEMPORARY: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

/// A document being written. A file appears only at [`finish`](Self::finish), and whole.
pub(super) enum AtomicFile {
    File(BufWriter<NamedTempFile>, PathBuf),
    Stream(BufWriter<Box<dyn Write + Send>>),
}

impl AtomicFile {
    /// Begins a temporary file in `folder`, with the permissions of any new file, to become `path`.
    pub fn file(folder: &Path, path: &Path) -> io::Result<Self> {
        let mut made = TEMPORARY.lock();
        let file = tempfile::Builder::new()
            .prefix(".parlor-")
            .make_in(folder, |draft| File::create_new(draft))?;
        made.push(file.path().to_owned());
        Ok(Self::File(BufWriter::new(file), path.to_owned()))
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.flush()?;
        if let Self::File(draft, path) = self {
            let draft = draft.into_inner()?;
            if let Ok(old) = fs::metadata(&path) {
                draft.as_file().set_permissions(old.permissions())?;
            }
            draft.as_file().sync_all()?;
            draft.persist(path)?;
        }
        Ok(())
    }

    fn writer(&mut self) -> &mut dyn Write {
        match self {
            Self::File(writer, _) => writer,
            Self::Stream(writer) => writer,
        }
    }
}

impl Write for AtomicFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.writer().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer().flush()
    }
}

/// Removes the files of unfinished drafts, for a process that ends without dropping them.
pub(super) fn discard_all() {
    for path in TEMPORARY.lock().iter() {
        // A draft that was finished or dropped has no temporary file left, so errors are ignored.
        let _ = fs::remove_file(path);
    }
}
