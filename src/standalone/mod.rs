//! A user's model as a program of its own: on the command line, or in a test.

#[cfg(feature = "cli")]
mod command_line;
#[cfg(all(test, feature = "cli"))]
mod exploration_tests;
mod program;
#[cfg(test)]
mod stuck_tests;
#[cfg(feature = "cli")]
mod testing;

#[cfg(feature = "cli")]
pub use self::command_line::main;
#[cfg(test)]
pub(crate) use self::program::program;
pub use self::program::{run, run_with_seed};
#[cfg(feature = "cli")]
pub use self::testing::sweep;
