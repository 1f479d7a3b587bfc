//! `parlor run`: runs one scenario and reports on it.

use std::path::PathBuf;
use std::time::Instant;

use super::destination::Destinations;
use super::live::Live;
use super::logging::LogArgs;
use super::machine::MachineArgs;
use super::present::ReportArgs;
use super::progress::Bar;
use super::shell::CommandLine;
use super::source::{Overrides, Source};
use super::{Error, Exit};
use crate::report::Report;
use crate::run::{self, Options, Progress, RunError};
use crate::scenario::Scenario;
use crate::value::ClockKind;

#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  parlor run town.toml --seed 7 -v
  parlor run town.toml --set firm.service=80ms --json report.json")]
pub(super) struct Args {
    /// The scenario file, or `-` for standard input
    file: PathBuf,
    #[command(flatten)]
    run: RunArgs,
}

pub(super) fn execute(args: &Args) -> Result<Exit, Error> {
    let source = Source::read(&args.file)?;
    let scenario = source.load(&args.run.overrides)?;
    let destinations = Destinations::sparing(source.handle());
    args.run.perform(&scenario, destinations, source.command())
}

/// The flags of every command that runs one scenario.
#[derive(Debug, clap::Args)]
pub(super) struct RunArgs {
    #[command(flatten)]
    pub overrides: Overrides,
    #[command(flatten)]
    machine: MachineArgs,
    #[command(flatten)]
    report: ReportArgs,
    #[command(flatten)]
    log: LogArgs,
}

impl RunArgs {
    /// Runs `scenario` and reports on it. `replay` is the command so far, without these flags.
    pub fn perform(
        &self,
        scenario: &Scenario,
        mut destinations: Destinations,
        mut replay: CommandLine,
    ) -> Result<Exit, Error> {
        let presenter = self.report.prepare(&mut destinations)?;
        let options = self.machine.engage()?;
        let log = self.log.start(scenario.log(), &mut destinations)?;

        let report = self.watch(scenario, options);
        // A log that could not be written is an error, but no reason to withhold the report.
        let logged = log.finish();
        let report = report?;
        self.overrides.repeat(&mut replay, &report.seed);
        if report.clock == ClockKind::Real {
            self.machine.repeat(&mut replay);
        }
        let exit = presenter.present(&report, &replay.to_string())?;
        logged.map(|()| exit)
    }

    /// Runs `scenario` under a progress bar, if one is wanted.
    fn watch(&self, scenario: &Scenario, options: Options) -> Result<Report, RunError> {
        let Some(bar) = Bar::start(self.log.is_quiet()) else {
            return run::execute(scenario, &options);
        };
        let live = Live::default();
        let show = |now: Progress| bar.show(now.done, live.describe(&now, Instant::now()));
        let options = Options {
            progress: Some(&show),
            ..options
        };
        run::execute(scenario, &options)
    }
}
