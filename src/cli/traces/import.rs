//! `parlor import`: writes a scenario from traces.

use std::path::PathBuf;

use super::{SampleArgs, handles};
use crate::cli::destination::Destinations;
use crate::cli::{Error, Exit, console};
use crate::scenario::{Program, Scenario};
use crate::traces::import;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  parlor import traces.json -o shop.toml
  parlor import exports/ --sampled 1% -o shop.toml

It reads Jaeger JSON, OTLP as JSON, JSON lines or protobuf, and Zipkin v2 JSON, each gzipped or not.")]
pub(in crate::cli) struct ImportCommand {
    /// Files or folders of traces, or `-` for standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Write the scenario here
    #[arg(short, long, value_name = "FILE", default_value = "-")]
    output: PathBuf,
    #[command(flatten)]
    sample: SampleArgs,
}

pub(in crate::cli) fn execute(
    program: &'static Program,
    args: &ImportCommand,
) -> Result<Exit, Error> {
    let mut traces = args.sample.read(program, &args.files)?;
    let output = Destinations::sparing(handles(&traces)).claim("--output", &args.output)?;
    let scenario = import(&mut traces);
    output.write(&scenario.text)?;
    console::tell(format_args!("Imported {}.", traces.size()));
    scenario.findings.iter().for_each(console::tell);
    traces
        .warnings
        .iter()
        .chain(&scenario.unknowns)
        .for_each(console::warn);
    // Only a system beyond the limits of a scenario is refused. Its text is still there to be cut down.
    Scenario::parse(program, &scenario.text)?;
    Ok(Exit::Passed)
}
