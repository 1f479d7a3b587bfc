//! `parlor sweep`: many virtual runs of one scenario.

use std::fmt::Display;
use std::ops::Range;
use std::path::PathBuf;

use super::destination::{Destination, Destinations};
use super::explore::ExploreArgs;
use super::performer::{Performer, Tracker};
use super::source::Source;
use super::variation::{seeds, variation};
use super::{Error, Exit, console};
use crate::explore::{Sweep, Variation};
use crate::report::human::Count;
use crate::report::{ScenarioSource, SweepSummary};
use crate::scenario::Program;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  parlor sweep lost-sales.toml --seeds 0..10000
  parlor sweep town.toml --vary firm.shards=1,2,4 --metric firm.buy.latency.p99")]
pub(super) struct SweepCommand {
    /// The scenario file, or `-` for standard input
    file: PathBuf,
    /// The seeds to run, without the last one
    #[arg(long, value_name = "FROM..TO", default_value = "0..1000", value_parser = seeds)]
    seeds: Range<u64>,
    /// Try each of these values for a key, where 4..=8 is five; repeat it to try every combination
    #[arg(long, value_name = "KEY=A,B,C", value_parser = variation)]
    vary: Vec<Variation>,
    /// For actors written in Rust: make every run twice, and not only one in 32, to see that it repeats
    #[arg(long)]
    twice: bool,
    /// Write every run's report, one to a line; `-` prints them instead of the summary
    #[arg(long, value_name = "FILE", help_heading = "Report")]
    json: Option<PathBuf>,
    /// Write one self-contained web page, with each metric against the varied value
    #[arg(long, value_name = "FILE", help_heading = "Report")]
    html: Option<PathBuf>,
    /// Write a row for each run
    #[arg(long, value_name = "FILE", help_heading = "Report")]
    csv: Option<PathBuf>,
    #[command(flatten)]
    explore: ExploreArgs,
}

pub(super) fn execute(program: &'static Program, args: &SweepCommand) -> Result<Exit, Error> {
    let source = Source::read(program, &args.file)?;
    let explore = &args.explore;
    let template = source.template()?;
    let mut plan = explore.plan(&template, &args.seeds, &args.vary, explore.variants)?;
    plan.keeps_reports = args.json.is_some();
    plan.runs_all_twice = args.twice;
    plan.has_headlines |= args.csv.is_some();
    let sweep = Sweep::new(template, plan)?;

    let mut destinations = Destinations::sparing(source.handle());
    let json = destinations.claim_optional("--json", args.json.as_deref())?;
    let html = destinations.claim_optional("--html", args.html.as_deref())?;
    let csv = destinations.claim_optional("--csv", args.csv.as_deref())?;
    let review = explore.review.claim(&mut destinations)?;

    let mut performer = Performer::start(program, explore, false)?;
    performer.write_lines(json)?;
    performer.write_table(csv, &sweep)?;
    let report = performer.perform(&sweep, &mut AllRuns(sweep.len()))?;
    let performed = performer.finish();

    let summary = SweepSummary {
        report: &report,
        command: &|verb, vary, seed| explore.command(&source, verb, vary, Some(seed)),
    };
    let mut again = source.command("sweep");
    explore.repeat(&mut again, &args.seeds, &args.vary);
    if args.twice {
        again.word("--twice");
    }
    let again = again.to_string();
    let changed = sweep.template.clone().with(&sweep.plan.changes)?;
    let scenario = ScenarioSource {
        program: program.name,
        description: sweep.combinations[0].scenario.description(),
        text: changed.text(),
    };
    let mut outline = summary.outline();
    outline.again = Some(again.clone());
    outline.advice = source.advice();
    let paged = Destination::write_if(&html, || outline.to_html(&scenario));
    let reviewed = review.write(&outline, || summary.to_junit(&again));
    console::summarize(&outline, review.details, &destinations)?;
    paged.and(reviewed)?;
    performed.exit(report.verdict().kind)
}

/// Tracks a sweep of this many runs.
struct AllRuns(u64);

impl Tracker for AllRuns {
    fn progress(&self, (done, failed): (u64, u64)) -> (Option<f64>, impl Display) {
        let message = format!(
            "{} of {} runs · {} failed",
            Count(done),
            Count(self.0),
            Count(failed)
        );
        (Some(done as f64 / self.0 as f64), message)
    }
}
