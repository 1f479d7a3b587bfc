//! Where outputs go. Each is checked before the work starts, and none replaces another or the input.

use std::fs::{self, File, Metadata};
use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::{Path, PathBuf, is_separator};

use anstream::stream::RawStream;
use anstream::{AutoStream, ColorChoice};
use same_file::Handle;

use super::atomic_file::AtomicFile;
use super::error::{Error, is_closed_pipe};

const STDOUT_NAMES: [&str; 3] = ["-", "/dev/stdout", "/dev/fd/1"];

/// A place to write to.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum Destination {
    Stdout,
    Stderr,
    /// A device or a named pipe, which must be written in place.
    Special(PathBuf),
    /// A regular file that may not exist yet, with links resolved.
    File(PathBuf),
}

/// An open destination.
pub(super) struct OutputStream {
    pub writer: Box<dyn Write + Send>,
    pub is_terminal: bool,
    pub colored: bool,
}

impl OutputStream {
    fn new(writer: impl RawStream + IsTerminal + Send + 'static) -> Self {
        Self {
            is_terminal: IsTerminal::is_terminal(&writer),
            colored: AutoStream::choice(&writer) != ColorChoice::Never,
            writer: Box::new(writer),
        }
    }
}

impl Destination {
    fn resolve(path: &Path) -> io::Result<Self> {
        if STDOUT_NAMES.iter().any(|name| path == *name) {
            return Ok(Self::Stdout);
        }
        match fs::metadata(path) {
            Ok(found) if found.is_dir() => Err(io::ErrorKind::IsADirectory.into()),
            Ok(found) if is_piped_as(&found, Handle::stdout()) => Ok(Self::Stdout),
            Ok(found) if is_piped_as(&found, Handle::stderr()) => Ok(Self::Stderr),
            Ok(found) if !found.is_file() => Ok(Self::Special(path.to_owned())),
            // Replacing a file that the shell redirected us to would lose what else we print.
            Ok(_) if is_open_as(path, Handle::stdout()) => Ok(Self::Stdout),
            Ok(_) if is_open_as(path, Handle::stderr()) => Ok(Self::Stderr),
            Ok(_) => path.canonicalize().map(Self::File),
            Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error),
            Err(error) => match (fs::read_link(path), path.file_name()) {
                (Ok(target), _) => Self::resolve(&folder(path).join(target)),
                // `file_name` overlooks a final slash, which asks for a folder.
                (_, Some(_)) if path.to_string_lossy().ends_with(is_separator) => Err(error),
                (_, Some(name)) => Ok(Self::File(folder(path).canonicalize()?.join(name))),
                (_, None) => Err(error),
            },
        }
    }

    /// Whether two outputs would be joined, or one replace the other. A device, such as
    /// `/dev/null`, may be shared.
    fn collides_with(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Special(one), Self::Special(other)) => matches!(
                (fs::metadata(one), fs::metadata(other)),
                (Ok(one), Ok(other)) if is_same_pipe(&one, &other)
            ),
            _ => self == other,
        }
    }

    /// Fails if [`Self::write`] would be refused, and changes nothing.
    fn probe(&self) -> io::Result<()> {
        if let Self::File(path) = self {
            if path.exists() {
                File::options().write(true).open(path)?;
            }
            AtomicFile::file(folder(path), path)?;
        }
        Ok(())
    }

    /// Opens it for output that is written as it comes. A file is emptied.
    pub fn open(&self) -> Result<OutputStream, Error> {
        let opened = match self {
            Self::Stdout => Ok(OutputStream::new(io::stdout())),
            Self::Stderr => Ok(OutputStream::new(io::stderr())),
            Self::Special(path) => (File::options().write(true).open(path)).map(OutputStream::new),
            Self::File(path) => File::create(path).map(|file| OutputStream {
                colored: false,
                ..OutputStream::new(file)
            }),
        };
        opened.map_err(|error| self.error(error))
    }

    /// Writes a whole document. A file gets all of it, or stays as it was.
    pub fn write(&self, text: &str) -> Result<(), Error> {
        let mut draft = self.begin()?;
        let written = draft.write_all(text.as_bytes());
        self.outcome(written.and_then(|()| draft.finish()))
    }

    /// Writes `text` to the destination, if one is wanted. Otherwise `text` is never called.
    pub fn write_if(wanted: &Option<Self>, text: impl FnOnce() -> String) -> Result<(), Error> {
        wanted
            .as_ref()
            .map_or(Ok(()), |destination| destination.write(&text()))
    }

    /// Begins a document that is too long to hold in memory.
    pub fn begin(&self) -> Result<AtomicFile, Error> {
        match self {
            Self::File(path) => {
                AtomicFile::file(folder(path), path).map_err(|error| self.error(error))
            }
            _ => Ok(AtomicFile::Stream(BufWriter::new(self.open()?.writer))),
        }
    }

    /// What a write means for the command. A reader that has left does not change its verdict.
    pub fn outcome(&self, written: io::Result<()>) -> Result<(), Error> {
        match written {
            Err(error) if !is_closed_pipe(&error) => Err(self.error(error)),
            _ => Ok(()),
        }
    }

    fn error(&self, source: io::Error) -> Error {
        match self {
            Self::Stdout => Error::cannot("write to standard output", source),
            Self::Stderr => Error::cannot("write to standard error", source),
            Self::Special(path) | Self::File(path) => unwritable(path, source),
        }
    }
}

/// The destinations that one command has claimed.
#[derive(Default)]
pub(super) struct Destinations {
    /// The files that the command read.
    inputs: Vec<Handle>,
    claimed: Vec<(&'static str, Destination)>,
}

impl Destinations {
    pub fn sparing(inputs: impl IntoIterator<Item = Handle>) -> Self {
        Self {
            inputs: inputs.into_iter().collect(),
            claimed: Vec::new(),
        }
    }

    /// Makes sure that `path`, the value of `flag`, can be written and is free.
    pub fn claim(&mut self, flag: &'static str, path: &Path) -> Result<Destination, Error> {
        let refuse = |why: &str| Err(Error::Usage(format!("{flag} {} {why}", path.display())));
        if path.is_file() && Handle::from_path(path).is_ok_and(|file| self.inputs.contains(&file)) {
            return refuse("would overwrite the scenario or report that is read");
        }
        let destination = Destination::resolve(path).map_err(|error| unwritable(path, error))?;
        let mut claimed = self.claimed.iter();
        if let Some((other, _)) = claimed.find(|(_, taken)| taken.collides_with(&destination)) {
            return refuse(&format!("is also where {other} goes"));
        }
        (destination.probe()).map_err(|error| unwritable(path, error))?;
        self.claimed.push((flag, destination.clone()));
        Ok(destination)
    }

    /// Like [`claim`](Self::claim), for a flag that may be left out.
    pub fn claim_optional(
        &mut self,
        flag: &'static str,
        path: Option<&Path>,
    ) -> Result<Option<Destination>, Error> {
        path.map(|path| self.claim(flag, path)).transpose()
    }

    /// Whether standard output is still free for a summary.
    pub fn is_stdout_free(&self) -> bool {
        (self.claimed.iter()).all(|(_, destination)| *destination != Destination::Stdout)
    }
}

fn unwritable(path: &Path, source: io::Error) -> Error {
    Error::cannot(format!("write {}", path.display()), source)
}

fn is_open_as(path: &Path, stream: io::Result<Handle>) -> bool {
    matches!((Handle::from_path(path), stream), (Ok(file), Ok(stream)) if file == stream)
}

fn is_piped_as(found: &Metadata, stream: io::Result<Handle>) -> bool {
    let stream = stream.and_then(|stream| stream.as_file().metadata());
    stream.is_ok_and(|stream| is_same_pipe(found, &stream))
}

/// A [`Handle`] would have to open the pipe, which waits for its other end.
#[cfg(unix)]
fn is_same_pipe(one: &Metadata, other: &Metadata) -> bool {
    use std::os::unix::fs::{FileTypeExt, MetadataExt};

    let kind = one.file_type();
    (kind.is_fifo() || kind.is_socket()) && (one.dev(), one.ino()) == (other.dev(), other.ino())
}

#[cfg(not(unix))]
fn is_same_pipe(_: &Metadata, _: &Metadata) -> bool {
    false
}

fn folder(path: &Path) -> &Path {
    match path.parent() {
        Some(parent) if parent != "" => parent,
        _ => Path::new("."),
    }
}
