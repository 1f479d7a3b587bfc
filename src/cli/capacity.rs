//! `parlor capacity`: finds the value of a key at which a scenario stops passing.

use std::fmt::Display;
use std::ops::{ControlFlow, Range};
use std::path::PathBuf;

use super::destination::{Destination, Destinations};
use super::explore::ExploreArgs;
use super::performer::{Performer, Tracker};
use super::source::Source;
use super::variation::{seeds, variation};
use super::{Error, Exit, console};
use crate::explore::{Capacity, SearchRange, Trial, Variation};
use crate::report::human::Counted;
use crate::report::text::Escaped;
use crate::report::{Replay, ScenarioSource};
use crate::scenario::{Program, ScenarioError};
use crate::value::Chance;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  parlor capacity shop.toml --vary clients.shoppers.rate=100/s..10000/s
  parlor capacity shop.toml --vary services.db.workers=1..64 --html workers.html
  parlor capacity retry-policies.toml --variants --vary clients.web.rate=50/s..400/s

It exits with 0 if some value holds, and with 1 if none does.")]
pub(super) struct CapacityCommand {
    /// The scenario file, or `-` for standard input
    file: PathBuf,
    /// The key to search, with both ends of its range. A further KEY=A,B,C gives a row for each value
    #[arg(long, value_name = "KEY=LOW..HIGH", value_parser = variation, required = true)]
    vary: Vec<Variation>,
    /// The seeds to try each value with, without the last one
    #[arg(long, value_name = "FROM..TO", default_value = "0..20", value_parser = seeds)]
    seeds: Range<u64>,
    /// A value holds if this share of the seeds pass
    #[arg(long, value_name = "SHARE", default_value = "95%", value_parser = share)]
    pass: f64,
    /// Narrow the limit down to this share of it; a count below 1,000 goes to its neighbor
    #[arg(long, value_name = "SHARE", default_value = "1%", value_parser = share)]
    precision: f64,
    /// Write the limits, and every value that was tried; `-` prints them instead of the summary
    #[arg(long, value_name = "FILE", help_heading = "Report")]
    json: Option<PathBuf>,
    /// Write one self-contained web page, with latency and failures against the key
    #[arg(long, value_name = "FILE", help_heading = "Report")]
    html: Option<PathBuf>,
    /// Write a row for each run
    #[arg(long, value_name = "FILE", help_heading = "Report")]
    csv: Option<PathBuf>,
    #[command(flatten)]
    explore: ExploreArgs,
}

fn share(text: &str) -> Result<f64, String> {
    let share = text.parse::<Chance>().map(|it| it.get());
    share
        .ok()
        .filter(|&it| it > 0.0)
        .ok_or_else(|| "write a share above 0% and up to 100%, such as 90%".to_owned())
}

pub(super) fn execute(program: &'static Program, args: &CapacityCommand) -> Result<Exit, Error> {
    let (source, explore) = (Source::read(program, &args.file)?, &args.explore);
    let (template, mut rows) = (source.template()?, args.vary.clone());
    let searched = rows.remove(searched_place(&args.vary)?);
    let range = searched.values[0]
        .parse::<SearchRange>()
        .map_err(ScenarioError::from)?;
    let plan = explore.plan(&template, &args.seeds, &rows, explore.variants)?;
    let mut capacity = Capacity::new(
        template,
        plan,
        (&searched.key, range),
        args.pass,
        args.precision,
    )?;

    let mut destinations = Destinations::sparing(source.handle());
    let json = destinations.claim_optional("--json", args.json.as_deref())?;
    let html = destinations.claim_optional("--html", args.html.as_deref())?;
    let csv = destinations.claim_optional("--csv", args.csv.as_deref())?;
    let review = explore.review.claim(&mut destinations)?;

    let mut performer = Performer::start(program, explore, capacity.ends.is_real())?;
    performer.write_table(csv, &capacity.ends)?;
    while let Some((value, sweep)) = capacity.next_sweep()? {
        let trying = format!("{}={value}", searched.key);
        let runs = performer.perform(
            &sweep,
            &mut UntilDecided {
                capacity: &capacity,
                trying,
            },
        )?;
        if !capacity.record(runs) {
            break;
        }
    }
    let (performed, (report, ends)) = (performer.finish(), capacity.finish());

    let command: Replay = &|verb, vary, seed| explore.command(&source, verb, vary, Some(seed));
    let (outline, again) = (report.outline(command), args.again(&source));
    let changed = ends.template.clone().with(&ends.plan.changes)?;
    let scenario = ScenarioSource {
        program: program.name,
        description: ends.combinations[0].scenario.description(),
        text: changed.text(),
    };
    let written = [
        Destination::write_if(&json, || report.to_json()),
        Destination::write_if(&html, || report.to_html(&outline, &scenario, &again)),
        review.write(
            || report.outline(command),
            || report.to_junit(command, &again),
        ),
    ];
    console::summarize(&outline, &destinations)?;
    written.into_iter().collect::<Result<(), _>>()?;
    performed.exit(report.verdict().kind)
}

/// Which `--vary` is the range. A span such as `1..=8` is one only if no other is.
fn searched_place(vary: &[Variation]) -> Result<usize, Error> {
    let places = |is_span: bool| {
        let is_range = |it: &Variation| matches!(&it.values[..], [one] if one.contains("..") && one.contains("..=") == is_span);
        Vec::from_iter((0..vary.len()).filter(|&it| is_range(&vary[it])))
    };
    let why = match (&places(false)[..], &places(true)[..]) {
        ([place], _) | ([], [place, ..]) if vary[*place].key != "seed" => return Ok(*place),
        ([_, _, ..], _) => {
            "only one --vary can be a range to search; list the others' values, as in `1,2,4` or `1..=4`"
        }
        _ => {
            "one --vary must be a range to search, as in `KEY=100/s..5000/s` or `KEY=1..64`, with no comma in it"
        }
    };
    Err(Error::Usage(why.to_owned()))
}

impl CapacityCommand {
    /// The command that repeats the whole search.
    fn again(&self, source: &Source) -> String {
        let mut line = source.command("capacity");
        self.explore.repeat(&mut line, &self.seeds, &self.vary);
        line.flag("--pass", self.pass)
            .flag("--precision", self.precision)
            .to_string()
    }
}

/// Tracks the runs of one value, and ends them once its verdict is sure.
struct UntilDecided<'a> {
    capacity: &'a Capacity,
    trying: String,
}

impl Tracker for UntilDecided<'_> {
    fn take(&mut self, _: u64, trial: &Trial, totals: (u64, u64)) -> ControlFlow<()> {
        match self.capacity.verdict(totals, trial.has_unbearable_load()) {
            Some(_) => ControlFlow::Break(()),
            None => ControlFlow::Continue(()),
        }
    }

    fn progress(&self, (runs, failed): (u64, u64)) -> (Option<f64>, impl Display) {
        let row = match self.capacity.progress() {
            (_, 1) => String::new(),
            (row, rows) => format!("row {row} of {rows} · "),
        };
        (
            None,
            format!(
                "{row}trying {} · {}, {failed} failed",
                Escaped(&self.trying),
                Counted(runs, "run")
            ),
        )
    }
}
