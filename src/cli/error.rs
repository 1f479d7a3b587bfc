//! How a command ends: its exit code, and what it says if it could not do its job.

use std::io::{self, Write};
use std::process::ExitCode;

use super::signals;
use crate::report::{style, text::Escaped};
use crate::run::RunError;
use crate::scenario::ScenarioError;

/// The exit codes. Scripts rely on them.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Exit {
    Passed = 0,
    /// A check or threshold failed.
    Failed = 1,
    /// A bad scenario or command line.
    Usage = 2,
    /// The machine failed us.
    Machine = 3,
    /// A signal stopped the work. The code is 128 plus its number: this one for Ctrl-C.
    Interrupted = 130,
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        let signaled = match exit {
            // After a hangup, writes to the terminal fail, but the cause is still the signal.
            Exit::Interrupted | Exit::Machine => signals::exit_code(),
            _ => None,
        };
        Self::from(signaled.unwrap_or(exit as u8))
    }
}

/// Why a command could not do its job.
#[derive(Debug, thiserror::Error)]
pub(super) enum Error {
    #[error("{0}")]
    Usage(String),
    #[error(transparent)]
    Scenario(#[from] ScenarioError),
    #[error(transparent)]
    Run(RunError),
    #[cfg(feature = "nats")]
    #[error("{0}")]
    Cluster(String),
    #[error("cannot {action}: {source}")]
    Io { action: String, source: io::Error },
}

impl From<RunError> for Error {
    fn from(error: RunError) -> Self {
        match error {
            RunError::Scenario(mistake) => Self::Scenario(mistake),
            other => Self::Run(other),
        }
    }
}

impl Error {
    /// A failed read or write. `action` completes "cannot ...", as in "write report.json".
    pub fn io(action: impl Into<String>, source: io::Error) -> Self {
        let action = action.into();
        Self::Io { action, source }
    }

    /// Tells the user, and gives the code to exit with.
    pub fn report(&self) -> Exit {
        let exit = match self {
            // The reader has seen enough, as `head` does.
            Self::Io { source, .. } if is_closed_pipe(source) => return Exit::Passed,
            Self::Usage(_) | Self::Scenario(_) => Exit::Usage,
            _ => Exit::Machine,
        };
        let text = match self {
            Self::Scenario(mistake) => mistake.styled(),
            _ => format!("{0}error{0:#}: {1}", style::BAD, Escaped(self)),
        };
        // If standard error fails too, only the exit code is left to tell of it.
        let _ = writeln!(anstream::stderr(), "{text}");
        exit
    }
}

pub(super) fn is_closed_pipe(error: &io::Error) -> bool {
    error.kind() == io::ErrorKind::BrokenPipe
}
