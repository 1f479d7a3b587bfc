//! The command line: one file for each command, and the parts they share.

mod atomic_file;
mod capacity;
mod check;
mod compare;
mod completions;
mod console;
mod destination;
mod error;
mod example;
mod explore;
mod fit;
mod help;
mod live;
mod logging;
mod machine;
mod nats;
mod performer;
mod play;
mod present;
mod progress;
mod review;
mod run;
mod schema;
mod shell;
mod shrink;
mod signals;
mod solve;
mod source;
mod stray_url;
mod streamed;
mod stress;
mod sweep;
mod trace;
mod traces;
mod variation;
mod worker;

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser};

use crate::scenario::Program;
use error::{Error, Exit};

/// An actor simulator and load tester: one scenario file, in virtual time or on real threads.
#[derive(Parser)]
#[command(name = "parlor", version, max_term_width = 100)]
enum Cli {
    /// Run a scenario
    Run(run::RunCommand),
    /// Load the lock firm on the real clock, without a scenario file
    Stress(stress::StressCommand),
    /// Run a scenario over many seeds and values
    Sweep(sweep::SweepCommand),
    /// Find the highest rate, the fewest workers or the shortest timeout that still passes
    Capacity(capacity::CapacityCommand),
    /// Compare designs with each other, or with a stored baseline
    Compare(compare::CompareCommand),
    /// Reduce a failing run to a small scenario file
    Shrink(shrink::ShrinkCommand),
    /// Find the mistakes in scenarios without running them
    Check(check::CheckCommand),
    /// List the built-in scenarios, or print one
    Example(example::ExampleCommand),
    /// Turn measured latencies into a delay for a scenario
    Fit(fit::FitCommand),
    /// Write a scenario from the traces of a real system
    Import(traces::import::ImportCommand),
    /// Check a scenario against the traces of a real system
    Backtest(traces::backtest::BacktestCommand),
    /// Say which service, and which kind of time, makes the slow visits slow
    Explain(traces::explain::ExplainCommand),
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
    fn execute(self, program: &'static Program) -> Result<Exit, Error> {
        match self {
            Self::Run(args) => run::execute(program, &args),
            Self::Stress(args) => stress::execute(&args),
            Self::Sweep(args) => sweep::execute(program, &args),
            Self::Capacity(args) => capacity::execute(program, &args),
            Self::Compare(args) => compare::execute(program, &args),
            Self::Shrink(args) => shrink::execute(program, &args),
            Self::Worker(args) => worker::execute(program, &args),
            Self::Check(args) => Ok(check::execute(program, &args)),
            Self::Example(args) => example::execute(program, &args),
            Self::Fit(args) => fit::execute(&args),
            Self::Import(args) => traces::import::execute(program, &args),
            Self::Backtest(args) => traces::backtest::execute(program, &args),
            Self::Explain(args) => traces::explain::execute(program, &args),
            Self::Play(args) => play::execute(&args),
            Self::Solve(args) => solve::execute(&args),
            Self::Schema => schema::execute(program),
            Self::Completions(args) => completions::execute(program, command(program), &args),
        }
    }
}

/// Runs the command that the process's arguments name.
pub fn main() -> ExitCode {
    main_of(Program::built_in())
}

/// The commands and flags of a program.
fn command(program: &'static Program) -> clap::Command {
    help::adapt(Cli::command(), program)
}

pub(crate) fn main_of(program: &'static Program) -> ExitCode {
    if let Err(error) = stray_url::refuse() {
        return error.report().into();
    }
    let matches = command(program).try_get_matches();
    let outcome = match matches.and_then(|matches| Cli::from_arg_matches(&matches)) {
        Ok(cli) => cli.execute(program),
        Err(mistake) if mistake.use_stderr() => mistake.exit(),
        // Help or the version. clap would overlook a failure to write them.
        Err(text) => console::print(text.render().ansi()).map(|()| Exit::Passed),
    };
    crate::run::abandoned_runs().iter().for_each(console::warn);
    outcome.unwrap_or_else(|error| error.report()).into()
}
