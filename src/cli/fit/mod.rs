//! `parlor fit`: turns measured latencies into a delay.

mod bare_unit;
mod buckets;
mod column;
mod heading;
mod latencies;
mod number;
mod outcome;
mod points;
mod ranks;
mod row;
mod samples;
mod selection;
mod sheet;
mod summary;
mod sums;
mod tool;
mod totals;
mod unit;
mod weights;

use std::iter::chain;
use std::path::PathBuf;

use super::source::read_bounded;
use super::{Error, Exit, console};
use crate::report::human::Span;
use crate::report::style::{DIM, NAME, PLAIN};
use crate::report::table::{Cell, Table};
use crate::scenario::{ScenarioError, to_text};
use crate::value::{Count, Nanos, Percentiles, Rank, time_unit};
use bare_unit::UnitSources;
use latencies::Latencies;
use points::KEY_RANKS;
use selection::{Condition, RowSelection};
use sheet::Sheet;
use summary::PercentileTable;
use weights::Weights;

/// How far a delay's mean may be from the one that a summary states, without a warning.
const MEAN_TOLERANCE: f64 = 0.1;
const MAX_MEBIBYTES: usize = 128;

const AFTER_HELP: &str = "Examples:
  parlor fit latencies.txt --unit ms
  parlor fit requests.csv --column latency_ms
  parlor fit jmeter.jtl --where label=checkout

The delay goes to standard output, so that a shell can pass it on:
  parlor run town.toml --set \"firm.service=$(parlor fit latencies.txt --unit ms)\"";

#[derive(clap::Args)]
#[command(after_help = AFTER_HELP)]
pub(super) struct FitCommand {
    /// Latencies, their percentiles or a histogram, as lines or a CSV file; `-` for standard input
    file: PathBuf,
    /// The column to read: its heading, or its number from 1
    #[arg(long, value_name = "NAME")]
    column: Option<String>,
    /// The column that says how many requests had each latency, or `none` if each row is one request
    #[arg(long, value_name = "NAME")]
    count: Option<String>,
    /// The unit of bare numbers, such as `us`, `ms` or `s`, unless the heading states it
    #[arg(long, value_parser = time_unit)]
    unit: Option<Nanos>,
    /// Read only the rows that have this value; repeat it for more values or columns
    #[arg(long = "where", value_name = "COLUMN=VALUE")]
    conditions: Vec<Condition>,
}

/// What a file says of the latencies.
enum Data {
    Samples(Latencies),
    Buckets(Latencies),
    Summary(PercentileTable),
}

impl Data {
    fn mean(&self) -> Option<Nanos> {
        match self {
            Self::Samples(latencies) | Self::Buckets(latencies) => {
                Some(latencies.mean().round() as Nanos)
            }
            Self::Summary(summary) => summary.mean,
        }
    }

    fn at(&self, rank: Rank) -> Option<Nanos> {
        match self {
            Self::Samples(latencies) | Self::Buckets(latencies) => Some(latencies.at(rank)),
            Self::Summary(summary) => summary.at(rank),
        }
    }
}

pub(super) fn execute(args: &FitCommand) -> Result<Exit, Error> {
    let (name, text) = read_text(args)?;
    let sheet = Sheet::new(&name, &text);
    let (data, column) = read(&sheet, args)?;
    let delay = match &data {
        Data::Samples(latencies) | Data::Buckets(latencies) => points::fit(latencies),
        Data::Summary(summary) => summary.delay(),
    };
    console::print(format_args!("{delay}\n"))?;

    let reading = match (&data, sheet.heading(column)) {
        (Data::Samples(latencies), Some(heading)) => {
            format!("column `{heading}`, count {}", Count(latencies.count()))
        }
        (Data::Samples(latencies), None) => format!("count {}", Count(latencies.count())),
        (Data::Buckets(_), _) => "a cumulative histogram".to_owned(),
        (Data::Summary(_), _) => "a table of percentiles".to_owned(),
    };
    console::tell(format_args!("{name}: {reading}"));
    console::note(comparison(&data, &delay).to_string().trim_end());
    if let Data::Summary(PercentileTable {
        mean: Some(mean), ..
    }) = data
        && (delay.mean() - mean as f64).abs() > MEAN_TOLERANCE * mean as f64
    {
        console::warn(
            "these percentiles are too few to give the file's mean; fit the latency of each request if you have it",
        );
    }
    Ok(Exit::Passed)
}

/// Tells which kind of table a sheet is, and reads it. Also gives the column of its times.
fn read(sheet: &Sheet, args: &FitCommand) -> Result<(Data, usize), ScenarioError> {
    sheet.check()?;
    let selection = RowSelection::new(sheet, &args.conditions)?;
    let named = (args.column.as_deref()).map(|name| column::named(sheet, name.trim()));
    let named = named.transpose().map_err(|error| sheet.error(error))?;
    let weights = Weights::named(sheet, args.count.as_deref());
    let weights = weights.map_err(|error| sheet.error(error))?;
    let mut units = UnitSources {
        given: args.unit,
        of_tool: None,
    };

    let is_bound = |&column: &usize| sheet.heading(column).is_some_and(heading::is_upper_bound);
    if let Some(bounds) = sheet.columns().find(is_bound) {
        units.warn_if_overridden(sheet, bounds);
        let counts = match weights {
            Weights::Column(column) => Some(column),
            Weights::Unstated | Weights::Equal => named,
        };
        let latencies = buckets::read(&selection, bounds, counts, units)?;
        return Ok((Data::Buckets(latencies), bounds));
    }

    let tool = tool::latencies(sheet);
    let known = (named.or(tool.map(|(column, _)| column)))
        .or_else(|| summary::first_percentile_column(sheet));
    let column = match known {
        Some(column) => column,
        None => column::only_numeric(sheet, |column| {
            selection.is_chosen_by(column) || weights == Weights::Column(column)
        })
        .map_err(|error| sheet.error(error))?,
    };
    // A tool's other columns may hold bytes or counts, so its unit is not theirs.
    let is_statistic = sheet
        .heading(column)
        .and_then(heading::Statistic::named_by)
        .is_some();
    units.of_tool = tool.and_then(|(own, unit)| (column == own || is_statistic).then_some(unit));
    units.warn_if_overridden(sheet, column);

    let data = if weights != Weights::Unstated {
        Data::Samples(samples::read(selection, column, weights, units)?)
    } else if let Some(summary) = summary::read_columns(&selection, column, units)? {
        Data::Summary(summary)
    } else if let Some(labels) = summary::label_column(&selection, column) {
        Data::Summary(summary::read_rows(&selection, labels, column, units)?)
    } else {
        Data::Samples(samples::read(selection, column, weights, units)?)
    };
    Ok((data, column))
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

fn comparison(data: &Data, delay: &Percentiles) -> Table {
    let mut table = Table::new(1);
    let ranks = KEY_RANKS.map(|rank| Cell::new(rank, DIM));
    table.row(chain(["", "mean"].map(|word| Cell::new(word, DIM)), ranks));
    for (name, mean, times) in [
        ("data", data.mean(), KEY_RANKS.map(|rank| data.at(rank))),
        (
            "delay",
            Some(delay.mean().round() as Nanos),
            KEY_RANKS.map(|rank| Some(delay.at(rank.hazard()))),
        ),
    ] {
        let cells = chain([mean], times).map(|time| match time {
            Some(time) => Cell::new(Span(time), PLAIN),
            None => Cell::new("-", PLAIN),
        });
        table.row(chain([Cell::new(name, NAME)], cells));
    }
    table
}
