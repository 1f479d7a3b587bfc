//! `parlor fit`: turns measured latencies into a delay.

mod column;
mod latencies;
mod number;
mod points;
mod read;
mod sheet;
mod unit;

use std::iter::chain;
use std::path::PathBuf;

use super::source::read_bounded;
use super::{Error, Exit, console};
use crate::report::human::Span;
use crate::report::style::{DIM, NAME, PLAIN};
use crate::report::table::{Cell, Table};
use crate::scenario::{ScenarioError, to_text};
use crate::value::{Count, Nanos, Percentiles, time_unit};
use latencies::Latencies;
use points::KEY_RANKS;
use sheet::Sheet;

const MAX_MEBIBYTES: usize = 128;

const AFTER_HELP: &str = "Examples:
  parlor fit latencies.txt --unit ms
  parlor fit requests.csv --column latency_ms

The delay goes to standard output, so that a shell can pass it on:
  parlor run town.toml --set \"firm.service=$(parlor fit latencies.txt --unit ms)\"";

#[derive(clap::Args)]
#[command(after_help = AFTER_HELP)]
pub(super) struct FitCommand {
    /// Latencies, one to a line or in a CSV file; `-` for standard input
    file: PathBuf,
    /// The column to read: its heading, or its number from 1
    #[arg(long, value_name = "NAME")]
    column: Option<String>,
    /// The unit of bare numbers, such as `us`, `ms` or `s`, unless the heading states it
    #[arg(long, value_parser = time_unit)]
    unit: Option<Nanos>,
}

pub(super) fn execute(args: &FitCommand) -> Result<Exit, Error> {
    let (name, text) = read_text(args)?;
    let sheet = Sheet::new(&name, &text);
    let column = column::choose(&sheet, args.column.as_deref())?;
    let data = Latencies::new(read::times(&sheet, column, args.unit)?);
    let delay = points::fit(&data);
    console::print(format_args!("{delay}\n"))?;

    let count = Count(data.count() as u64);
    console::tell(match sheet.heading(column) {
        Some(heading) => format!("{name}: column `{heading}`, count {count}"),
        None => format!("{name}: count {count}"),
    });
    console::note(comparison(&data, &delay).to_string().trim_end());
    Ok(Exit::Passed)
}

/// What messages call the file, and its text.
fn read_text(args: &FitCommand) -> Result<(String, String), Error> {
    let limit = MAX_MEBIBYTES << 20;
    let (name, bytes) = read_bounded(&args.file, limit)?;
    if bytes.len() > limit {
        let help = format!("`fit` reads at most {MAX_MEBIBYTES} MiB; give it a random sample");
        let error = ScenarioError::new("the file is too large", Some(&help));
        return Err(error.in_file(&name).into());
    }
    let text = to_text(&bytes, &name)?;
    Ok((name, text))
}

fn comparison(data: &Latencies, delay: &Percentiles) -> Table {
    let mut table = Table::new(1);
    let ranks = KEY_RANKS.map(|rank| Cell::new(rank, DIM));
    table.row(chain(["", "mean"].map(|it| Cell::new(it, DIM)), ranks));
    for (name, mean, times) in [
        ("data", data.mean(), KEY_RANKS.map(|it| data.at(it))),
        (
            "delay",
            delay.mean(),
            KEY_RANKS.map(|it| delay.at(it.hazard())),
        ),
    ] {
        let times = chain([mean.round() as Nanos], times);
        let cells = times.map(|time| Cell::new(Span(time), PLAIN));
        table.row(chain([Cell::new(name, NAME)], cells));
    }
    table
}
