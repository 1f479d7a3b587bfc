//! `parlor completions`: a script that teaches a shell the commands and flags.

use clap_complete::Shell;

use super::destination::Destination;
use super::{Error, Exit};
use crate::scenario::Program;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  parlor completions bash > ~/.local/share/bash-completion/completions/parlor
  parlor completions fish > ~/.config/fish/completions/parlor.fish
  parlor completions zsh > \"${fpath[1]}/_parlor\"")]
pub(super) struct CompletionsCommand {
    /// The shell to write the script for
    #[arg(ignore_case = true)]
    shell: Shell,
}

pub(super) fn execute(
    program: &Program,
    mut command: clap::Command,
    args: &CompletionsCommand,
) -> Result<Exit, Error> {
    // The generator panics if a write fails, as on a closed pipe, so it writes to memory.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut command, program.name, &mut script);
    Destination::Stdout.write(&String::from_utf8_lossy(&script))?;
    Ok(Exit::Passed)
}
