//! `parlor run`: runs one scenario and reports on it.

use std::path::PathBuf;

use super::destination::Destinations;
use super::logging::LogArgs;
use super::present::ReportArgs;
use super::source::{Overrides, Source};
use super::{Error, Exit};
use crate::run::{self, Options};

#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  parlor run town.toml --seed 7 -v
  parlor run town.toml --set firm.service=80ms --json report.json")]
pub(super) struct Args {
    /// The scenario file, or `-` for standard input
    file: PathBuf,
    #[command(flatten)]
    overrides: Overrides,
    #[command(flatten)]
    report: ReportArgs,
    #[command(flatten)]
    log: LogArgs,
}

pub(super) fn execute(args: &Args) -> Result<Exit, Error> {
    let source = Source::read(&args.file)?;
    let scenario = source.load(&args.overrides)?;
    let mut destinations = Destinations::sparing(source.handle());
    let presenter = args.report.prepare(&mut destinations)?;
    let log = args.log.start(scenario.log(), &mut destinations)?;

    let report = run::execute(&scenario, &Options::default());
    // A log that could not be written is an error, but no reason to withhold the report.
    let logged = log.finish();
    let report = report?;
    let exit = presenter.present(&report, &source.replay(&args.overrides, &report.seed))?;
    logged.map(|()| exit)
}
