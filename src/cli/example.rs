//! `parlor example`: the scenarios built into the program.

use super::destination::Destination;
use super::{Error, Exit, console};
use crate::report::style::{DIM, PLAIN, STRONG, WARN};
use crate::report::table::{Cell, Table};
use crate::scenario::Scenario;

macro_rules! examples {
    ($($name:literal),* $(,)?) => {
        &[$(($name, include_str!(concat!("../../scenarios/", $name, ".toml")))),*]
    };
}

/// The name and text of each file in `scenarios/`, in the order a newcomer should read them.
const EXAMPLES: &[(&str, &str)] = examples![
    "town",
    "lock",
    "bingo",
    "mastermind",
    "rush-hour",
    "million-buyers",
    "retry-storm",
    "retry-storm-cured",
    "lost-sales",
    "double-sale",
    "chaos",
    "shop",
    "retry-layers",
    "retry-layers-cured",
    "slow-dependency",
    "slow-dependency-cured",
    "fan-out",
    "fan-out-cured",
];

/// How a scenario that shows a flaw begins.
const MEANT_TO_FAIL: &str = "# Meant to fail.";

#[derive(clap::Args)]
#[command(after_help = "Example:\n  parlor example town > town.toml")]
pub(super) struct ExampleCommand {
    /// The scenario to print; without it, all are listed
    #[arg(value_parser = clap::builder::PossibleValuesParser::new(names()))]
    name: Option<String>,
}

pub(super) fn execute(args: &ExampleCommand) -> Result<Exit, Error> {
    let chosen = args.name.as_deref();
    match EXAMPLES.iter().find(|(name, _)| Some(*name) == chosen) {
        Some((_, text)) => Destination::Stdout.write(text)?,
        None => console::print(list()?)?,
    }
    Ok(Exit::Passed)
}

fn names() -> impl Iterator<Item = &'static str> {
    EXAMPLES.iter().map(|(name, _)| *name)
}

fn list() -> Result<String, Error> {
    let mut table = Table::new(3);
    for (name, text) in EXAMPLES {
        let scenario: Scenario = text.parse()?;
        let cells = [
            Cell::new(name, STRONG),
            Cell::new(scenario.description(), PLAIN),
        ];
        let mark = (text.starts_with(MEANT_TO_FAIL)).then(|| Cell::new("meant to fail", WARN));
        table.row(cells.into_iter().chain(mark));
    }
    Ok(format!(
        "{table}\n{DIM}Run one:{DIM:#} parlor example town | parlor run -\n"
    ))
}
