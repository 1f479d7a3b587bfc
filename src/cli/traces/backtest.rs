//! `parlor backtest`: sets a scenario beside the traces of a real system.

use std::ops::Range;
use std::path::PathBuf;

use super::{OutlineArgs, SampleArgs, handles};
use crate::cli::machine::{MachineArgs, thread_pool};
use crate::cli::source::{Overrides, Source};
use crate::cli::variation::seeds;
use crate::cli::{Error, Exit};
use crate::scenario::Program;
use crate::traces::Backtest;
use crate::value::Chance;

const MOST_SEEDS: u64 = 10_000;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  parlor backtest shop.toml friday.json
  parlor backtest shop.toml friday.json --set services.db.workers=8 --html friday.html

It exits with 1 if a figure of the visits is off by more than the tolerance, and by more than noise.")]
pub(in crate::cli) struct BacktestCommand {
    /// The scenario file
    scenario: PathBuf,
    /// Files or folders of traces, or `-` for standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The seeds to replay the arrivals with, without the last one
    #[arg(long, value_name = "FROM..TO", default_value = "0..20", value_parser = seeds)]
    seeds: Range<u64>,
    /// How far a figure of the visits may be off
    #[arg(long, value_name = "SHARE", default_value = "10%")]
    tolerance: Chance,
    #[command(flatten)]
    sample: SampleArgs,
    #[command(flatten)]
    outputs: OutlineArgs,
    #[command(flatten)]
    overrides: Overrides,
    #[command(flatten)]
    machine: MachineArgs,
}

pub(in crate::cli) fn execute(
    program: &'static Program,
    args: &BacktestCommand,
) -> Result<Exit, Error> {
    if args.overrides.sets_seed() || args.seeds.end - args.seeds.start > MOST_SEEDS {
        let why = "this command takes its seeds from `--seeds FROM..TO`, and at most 10,000";
        return Err(Error::Usage(why.to_owned()));
    }
    let source = Source::read(program, &args.scenario)?;
    let scenario = source.load(&args.overrides)?;
    let traces = args.sample.read(program, &args.files)?;
    let outputs = args
        .outputs
        .claim(handles(&traces).chain(source.handle()))?;
    let options = args.machine.engage()?;
    let threads = thread_pool(&options)?;
    let backtest = Backtest {
        scenario: &scenario,
        traces: &traces,
        seeds: args.seeds.clone(),
        tolerance: args.tolerance.get(),
    };
    let limits = options.limits;
    let report = threads.install(|| backtest.perform(limits))?;
    outputs.write(program, Some(&scenario), &report.outline(), || {
        report.to_json()
    })?;
    Ok(report.verdict().kind.into())
}
