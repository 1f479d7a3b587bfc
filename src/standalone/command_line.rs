//! The whole command line, for a user's model.

use std::process::ExitCode;

use super::program::program;
use crate::cli;
use crate::sim::Model;

/// Runs the command that the process's arguments name, with `M` as the only model.
///
/// The commands are `parlor`'s, less those of its games: `run`, `sweep`, `capacity`, `compare`,
/// `shrink`, `check`, `example`, `fit`, `schema`, `completions` and `worker`. Help and replay lines call the program
/// [`Model::NAME`]. Return the result from your own `main`.
///
/// It takes over the process's signals and its global `tracing` subscriber, so install none. Events
/// that the model emits as it runs are logged with the run's time and their task.
pub fn main<M: Model>() -> ExitCode {
    cli::main_of(program::<M>())
}
