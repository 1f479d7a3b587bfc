//! `parlor capacity`: finds the value of a key at which a scenario stops passing, or the cheapest counts
//! with which it passes.

use std::fmt::Display;
use std::ops::{ControlFlow, Range};
use std::path::PathBuf;

use super::destination::{Destination, Destinations};
use super::explore::ExploreArgs;
use super::performer::{Performer, Tracker};
use super::review::Review;
use super::source::Source;
use super::variation::{seeds, share, variation};
use super::{Error, Exit, console};
use crate::explore::{Capacity, Cheapest, PassRule, SearchRange, Sweep, Trial, Variation};
use crate::report::human::Counted;
use crate::report::text::Escaped;
use crate::report::{Outline, Replay, ScenarioSource};
use crate::scenario::{Program, ScenarioError};
use crate::value::Chance;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  parlor capacity shop.toml --vary clients.shoppers.rate=100/s..10000/s
  parlor capacity shop.toml --vary services.db.workers=1..64 --html workers.html
  parlor capacity retry-policies.toml --variants --vary clients.web.rate=50/s..400/s
  parlor capacity black-friday.toml --vary 'services.*.replicas=1..64'

It exits with 0 if some value holds, and with 1 if none does.")]
pub(super) struct CapacityCommand {
    /// The scenario file, or `-` for standard input
    file: PathBuf,
    /// The key to search, with both ends of its range. Several ranges of counts, or a `*` for every service, find the cheapest set-up. A further KEY=A,B,C gives a row for each value
    #[arg(long, value_name = "KEY=LOW..HIGH", value_parser = variation, required = true)]
    vary: Vec<Variation>,
    /// The seeds to try each value with, without the last one
    #[arg(long, value_name = "FROM..TO", default_value = "0..20", value_parser = seeds)]
    seeds: Range<u64>,
    /// A value holds if this share of the seeds pass
    #[arg(long, value_name = "SHARE", default_value = "95%", value_parser = share)]
    pass: Chance,
    /// Narrow the limit down to this share of it; a count below 1,000 goes to its neighbor
    #[arg(long, value_name = "SHARE", default_value = "1%", value_parser = share)]
    precision: Chance,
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

pub(super) fn execute(program: &'static Program, args: &CapacityCommand) -> Result<Exit, Error> {
    let source = Source::read(program, &args.file)?;
    let explore = &args.explore;
    let template = source.template()?;
    let (ranges, rows) = split_ranges(&args.vary)?;
    let plan = explore.plan(&template, &args.seeds, &rows, explore.variants)?;
    match &ranges[..] {
        [(key, range)] if !key.contains(".*.") => {
            let capacity = Capacity::new(
                template,
                plan,
                (key, range.clone()),
                args.pass.get(),
                args.precision.get(),
            )?;
            find_limit(program, args, &source, capacity, key)
        }
        _ => find_cheapest(
            program,
            args,
            &source,
            &Cheapest::new(template, plan, &ranges, args.pass.get())?,
        ),
    }
}

fn find_limit(
    program: &'static Program,
    args: &CapacityCommand,
    source: &Source,
    mut capacity: Capacity,
    key: &str,
) -> Result<Exit, Error> {
    let (mut performer, outputs) = SearchOutputs::claim(program, args, source, &capacity.ends)?;
    while let Some((value, sweep)) = capacity.next_sweep()? {
        let row = match capacity.progress() {
            (_, 1) => String::new(),
            (row, rows) => format!("row {row} of {rows} · "),
        };
        let mut tracker = UntilDecided {
            rule: capacity.rule,
            trying: format!("{row}trying {key}={value}"),
        };
        if !capacity.record(performer.perform(&sweep, &mut tracker)?) {
            break;
        }
    }
    capacity.find_bottlenecks(&performer.options)?;
    let performed = performer.finish();
    let (report, ends) = capacity.finish();
    let command: Replay = &|verb, vary, seed| args.explore.command(source, verb, vary, Some(seed));
    let again = args.again(source);
    outputs.write(
        &ends,
        report.outline(command),
        || report.to_json(),
        || report.to_junit(command, &again),
    )?;
    performed.exit(report.verdict().kind)
}

fn find_cheapest(
    program: &'static Program,
    args: &CapacityCommand,
    source: &Source,
    cheapest: &Cheapest,
) -> Result<Exit, Error> {
    let (mut performer, outputs) = SearchOutputs::claim(program, args, source, &cheapest.ends)?;
    let report = cheapest.search(|sweep, tried| {
        let trying = format!("trying set-up {}", tried + 1);
        performer.perform(
            sweep,
            &mut UntilDecided {
                rule: cheapest.rule,
                trying,
            },
        )
    })?;
    let performed = performer.finish();
    let command: Replay = &|verb, vary, seed| args.explore.command(source, verb, vary, Some(seed));
    let again = args.again(source);
    outputs.write(
        &cheapest.ends,
        report.outline(command),
        || report.to_json(),
        || report.to_junit(&again),
    )?;
    performed.exit(report.verdict().kind)
}

/// Where the result of a search goes.
struct SearchOutputs {
    program: &'static Program,
    destinations: Destinations,
    json: Option<Destination>,
    html: Option<Destination>,
    review: Review,
    /// The command that repeats the search, and what to do before it will work.
    again: String,
    advice: Option<String>,
}

impl SearchOutputs {
    /// Claims the files before any run, and starts what performs the runs of a search between these `ends`.
    fn claim(
        program: &'static Program,
        args: &CapacityCommand,
        source: &Source,
        ends: &Sweep,
    ) -> Result<(Performer, Self), Error> {
        let mut destinations = Destinations::sparing(source.handle());
        let json = destinations.claim_optional("--json", args.json.as_deref())?;
        let html = destinations.claim_optional("--html", args.html.as_deref())?;
        let csv = destinations.claim_optional("--csv", args.csv.as_deref())?;
        let review = args.explore.review.claim(&mut destinations)?;
        let mut performer = Performer::start(program, &args.explore, ends.is_real())?;
        performer.write_table(csv, ends)?;
        Ok((
            performer,
            Self {
                program,
                destinations,
                json,
                html,
                review,
                again: args.again(source),
                advice: source.advice(),
            },
        ))
    }

    fn write(
        self,
        ends: &Sweep,
        mut outline: Outline,
        json: impl FnOnce() -> String,
        junit: impl FnOnce() -> String,
    ) -> Result<(), Error> {
        let changed = ends.template.clone().with(&ends.plan.changes)?;
        let scenario = ScenarioSource {
            program: self.program.name,
            description: ends.combinations[0].scenario.description(),
            text: changed.text(),
        };
        outline.again = Some(self.again);
        outline.advice = self.advice;
        let written = [
            Destination::write_if(&self.json, json),
            Destination::write_if(&self.html, || outline.to_html(&scenario)),
            self.review.write(&outline, junit),
        ];
        console::summarize(&outline, self.review.details, &self.destinations)?;
        written.into_iter().collect()
    }
}

type KeyRanges = Vec<(String, SearchRange)>;

/// The ranges to search, and the variations that give rows. A span such as `1..=8` is a range only if its
/// key has a `*`, or if it is the first and there is no other range.
fn split_ranges(vary: &[Variation]) -> Result<(KeyRanges, Vec<Variation>), Error> {
    let has = |variation: &Variation, dots: &str| matches!(&variation.values[..], [one] if one.contains(dots));
    let is_range = |variation: &Variation| {
        has(variation, "..") && (!has(variation, "..=") || variation.key.contains(".*."))
    };
    let (mut searched, mut rows): (Vec<_>, Vec<_>) = vary.iter().cloned().partition(is_range);
    if let Some(span) = rows
        .iter()
        .position(|variation| has(variation, "..="))
        .filter(|_| searched.is_empty())
    {
        searched.push(rows.remove(span));
    }
    if searched.is_empty() || searched.iter().any(|variation| variation.key == "seed") {
        let why = "one --vary must be a range to search, as in `KEY=100/s..5000/s` or `KEY=1..64`, with no comma in it";
        return Err(Error::Usage(why.to_owned()));
    }
    let ranges = searched.into_iter().map(|variation| {
        Ok((
            variation.key,
            variation.values[0].parse().map_err(ScenarioError::from)?,
        ))
    });
    Ok((ranges.collect::<Result<_, Error>>()?, rows))
}

impl CapacityCommand {
    /// The command that repeats the whole search.
    fn again(&self, source: &Source) -> String {
        let mut line = source.command("capacity");
        self.explore.repeat(&mut line, &self.seeds, &self.vary);
        line.flag("--pass", self.pass.get())
            .flag("--precision", self.precision.get())
            .to_string()
    }
}

/// Tracks the runs of one value or set-up, and ends them once its verdict is sure.
struct UntilDecided {
    rule: PassRule,
    trying: String,
}

impl Tracker for UntilDecided {
    fn take(&mut self, _: u64, trial: &Trial, totals: (u64, u64)) -> ControlFlow<()> {
        match self.rule.verdict(totals, trial.has_unbearable_load()) {
            Some(_) => ControlFlow::Break(()),
            None => ControlFlow::Continue(()),
        }
    }

    fn progress(&self, (runs, failed): (u64, u64)) -> (Option<f64>, impl Display) {
        (
            None,
            format!(
                "{} · {}, {failed} failed",
                Escaped(&self.trying),
                Counted(runs, "run")
            ),
        )
    }
}
