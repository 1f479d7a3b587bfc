//! The command line: one file for each command, and the parts they share.

mod atomic_file;
mod check;
mod completions;
mod console;
mod destination;
mod error;
mod example;
mod fit;
mod live;
mod logging;
mod machine;
mod nats;
mod play;
mod present;
mod progress;
mod run;
mod schema;
mod shell;
mod shrink;
mod signals;
mod solve;
mod source;
mod stress;
mod sweep;
mod trace;
mod worker;

use std::process::ExitCode;

use clap::Parser;

use error::{Error, Exit};

const AFTER_HELP: &str = "\
Try it:
  parlor example town | parlor run -

Exit codes:
    0  passed
    1  a check or threshold failed
    2  bad scenario or usage
    3  a file could not be read or written, memory ran short, or the machine failed otherwise
  130  interrupted by Ctrl-C; 143 by SIGTERM, and 129 by SIGHUP";

/// An actor simulator and load tester: one scenario file, in virtual time or on real threads.
#[derive(Parser)]
#[command(name = "parlor", version, max_term_width = 100, after_help = AFTER_HELP)]
enum Cli {
    /// Run a scenario
    Run(run::RunCommand),
    /// Load the lock firm on the real clock, without a scenario file
    Stress(stress::StressCommand),
    /// Run a scenario over many seeds and values
    Sweep(sweep::SweepCommand),
    /// Reduce a failing run to a small scenario file
    Shrink(shrink::ShrinkCommand),
    /// Find the mistakes in scenarios without running them
    Check(check::CheckCommand),
    /// List the built-in scenarios, or print one
    Example(example::ExampleCommand),
    /// Turn measured latencies into a delay for a scenario
    Fit(fit::FitCommand),
    /// Play MasterMind
    Play(play::PlayCommand),
    /// Play a MasterMind strategy against every secret
    Solve(solve::SolveCommand),
    /// Print the JSON Schema of scenario files, for editors
    #[command(after_help = schema::AFTER_HELP)]
    Schema,
    /// Print a shell's completion script
    Completions(completions::CompletionsCommand),
    /// Take sweeps and stress runs from a NATS server, until stopped
    Worker(worker::WorkerCommand),
}

impl Cli {
    fn execute(self) -> Result<Exit, Error> {
        match self {
            Self::Run(args) => run::execute(&args),
            Self::Stress(args) => stress::execute(&args),
            Self::Sweep(args) => sweep::execute(&args),
            Self::Shrink(args) => shrink::execute(&args),
            Self::Worker(args) => worker::execute(&args),
            Self::Check(args) => Ok(check::execute(&args)),
            Self::Example(args) => example::execute(&args),
            Self::Fit(args) => fit::execute(&args),
            Self::Play(args) => play::execute(&args),
            Self::Solve(args) => solve::execute(&args),
            Self::Schema => schema::execute(),
            Self::Completions(args) => completions::execute(&args),
        }
    }
}

/// Runs the command that the process's arguments name.
pub fn main() -> ExitCode {
    let outcome = match Cli::try_parse() {
        Ok(cli) => cli.execute(),
        Err(mistake) if mistake.use_stderr() => mistake.exit(),
        // Help or the version. clap would overlook a failure to write them.
        Err(text) => console::print(text.render().ansi()).map(|()| Exit::Passed),
    };
    outcome.unwrap_or_else(|error| error.report()).into()
}
