//! How a command ends: its exit code, and what it says if it could not do its job.

use std::fmt::Display;
use std::io::{self, Write};
use std::process::ExitCode;

use super::signals;
use crate::report::{VerdictKind, style, text::Escaped};
use crate::run::RunError;
use crate::scenario::{Program, ScenarioError};

/// The exit codes. Scripts rely on them.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Exit {
    Passed = 0,
    /// A check or threshold failed.
    Failed = 1,
    /// A bad scenario or command line.
    Usage = 2,
    /// The work was cut short, or the machine failed us. After a signal, the code is the signal's.
    Aborted = 3,
    /// A signal stopped the work. The code is 128 plus its number: this one for Ctrl-C.
    Interrupted = 130,
}

impl From<VerdictKind> for Exit {
    fn from(verdict: VerdictKind) -> Self {
        match verdict {
            VerdictKind::Passed | VerdictKind::Compared | VerdictKind::Explained => Self::Passed,
            VerdictKind::Failed | VerdictKind::Undecided => Self::Failed,
            VerdictKind::Interrupted => Self::Aborted,
        }
    }
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        let signaled = match exit {
            // After a hangup, writes to the terminal fail, but the cause is still the signal.
            Exit::Interrupted | Exit::Aborted => signals::exit_code(),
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
    /// A file, a thread, the cluster or the like failed us.
    #[error("{0}")]
    Machine(String),
}

impl From<RunError> for Error {
    fn from(error: RunError) -> Self {
        match error {
            RunError::Scenario(mistake) => Self::Scenario(mistake),
            other => Self::Machine(other.to_string()),
        }
    }
}

impl Error {
    /// `action` completes "cannot ...", as in "write report.json".
    pub fn cannot(action: impl Display, why: impl Display) -> Self {
        Self::Machine(format!("cannot {action}: {why}"))
    }

    /// The error for `what`, which needs a Cargo `feature` that this build lacks.
    pub fn missing_feature(program: &Program, what: &str, feature: &str) -> Self {
        let remedy = if program.is_custom {
            format!("turn on the `{feature}` feature of parlor in its Cargo.toml")
        } else {
            format!(
                "add `--features {feature}` to the `cargo install`, `cargo build` or `cargo run` that made it"
            )
        };
        Self::Usage(format!(
            "this {} was built without {what}; {remedy}",
            program.name
        ))
    }

    /// Tells the user, and gives the code to exit with.
    pub fn report(&self) -> Exit {
        let text = match self {
            Self::Scenario(mistake) => mistake.styled(),
            _ => format!("{0}error{0:#}: {1}", style::BAD, Escaped(self)),
        };
        // If standard error fails too, only the exit code is left to tell of it.
        let _ = writeln!(anstream::stderr(), "{text}");
        match self {
            Self::Usage(_) | Self::Scenario(_) => Exit::Usage,
            Self::Machine(_) => Exit::Aborted,
        }
    }
}

/// Whether the reader has seen enough, as `head` does.
pub(super) fn is_closed_pipe(error: &io::Error) -> bool {
    error.kind() == io::ErrorKind::BrokenPipe
}
