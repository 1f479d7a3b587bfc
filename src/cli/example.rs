//! `parlor example`: the scenarios built into the program.

use super::destination::Destination;
use super::{Error, Exit, console};
use crate::report::style::{DIM, PLAIN, STRONG, WARN};
use crate::report::table::{Cell, Table};
use crate::scenario::{Document, Program};

/// How a scenario that shows a flaw begins.
const MEANT_TO_FAIL: &str = "# Meant to fail.";

#[derive(clap::Args)]
#[command(after_help = "Example:\n  parlor example town > town.toml")]
pub(super) struct ExampleCommand {
    /// The scenario to print; without it, all are listed
    name: Option<String>,
}

pub(super) fn execute(program: &'static Program, args: &ExampleCommand) -> Result<Exit, Error> {
    let chosen = args.name.as_deref();
    match program
        .scenarios
        .iter()
        .find(|(name, _)| Some(*name) == chosen)
    {
        Some((_, text)) => Destination::Stdout.write(text)?,
        None => console::print(list(program)?)?,
    }
    Ok(Exit::Passed)
}

fn list(program: &'static Program) -> Result<String, Error> {
    let command = program.name;
    let Some((first, _)) = program.scenarios.first() else {
        return Ok(format!("{command} has no built-in scenarios.\n"));
    };
    let mut table = Table::new(3);
    for (name, text) in program.scenarios {
        let scenario = Document::parse(program, text, name)?.fill(&[])?;
        let cells = [
            Cell::new(name, STRONG),
            Cell::new(scenario.description(), PLAIN),
        ];
        let mark = (text.starts_with(MEANT_TO_FAIL)).then(|| Cell::new("meant to fail", WARN));
        table.row(cells.into_iter().chain(mark));
    }
    Ok(format!(
        "{table}\n{DIM}Run one:{DIM:#} {command} example {first} | {command} run -\n"
    ))
}
