//! `parlor sweep`: many virtual runs of one scenario.

use std::io::{self, Write};
use std::ops::{ControlFlow, Range};
use std::path::PathBuf;

use super::atomic_file::AtomicFile;
use super::destination::{Destination, Destinations};
use super::error::is_closed_pipe;
use super::machine::MachineArgs;
use super::nats::NatsArgs;
use super::progress::{self, Bar};
use super::source::{Overrides, Source, assignment};
use super::{Error, Exit, console};
use crate::explore::{self, Sweep, SweepPlan, SweepProgress, Trial, Variation};
use crate::report::human::Count;
use crate::report::{ScenarioSource, SweepFailure, SweepPage, SweepSummary};
use crate::run::LimitGuard;
use crate::scenario::Program;
use crate::value::Seed;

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
    /// Try each of these values for a key; repeat it to try every combination
    #[arg(long, value_name = "KEY=A,B,C", value_parser = variation)]
    vary: Vec<Variation>,
    /// Show this metric too, besides those with thresholds; may be repeated
    #[arg(long, value_name = "NAME")]
    metric: Vec<String>,
    /// Write every run's report, one to a line; `-` prints them instead of the summary
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Write one self-contained web page, with each metric against the varied value
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Show no progress
    #[arg(short, long)]
    quiet: bool,
    #[command(flatten)]
    overrides: Overrides,
    #[command(flatten)]
    machine: MachineArgs,
    #[command(flatten)]
    nats: NatsArgs,
}

pub(super) fn execute(program: &'static Program, args: &SweepCommand) -> Result<Exit, Error> {
    if args.overrides.sets_seed() || args.vary.iter().any(|it| it.key == "seed") {
        let why = "a sweep takes its seeds from `--seeds FROM..TO`";
        return Err(Error::Usage(why.to_owned()));
    }
    let source = Source::read(program, &args.file)?;
    let plan = SweepPlan {
        seeds: args.seeds.clone(),
        variations: args.vary.clone(),
        metrics: args.metric.clone(),
        keeps_reports: args.json.is_some(),
    };
    let sweep = Sweep::new(source.template(&args.overrides)?, plan)?;
    let mut destinations = Destinations::sparing(source.handle());
    let json = destinations.claim_optional("--json", args.json.as_deref())?;
    let html = destinations.claim_optional("--html", args.html.as_deref())?;
    let options = args.machine.engage()?;

    let mut search = SweepProgress::new(&sweep);
    let mut lines = json.as_ref().map(Destination::begin).transpose()?;
    let mut written = Ok(());
    let mut guard = LimitGuard::new(options.limits);
    let bar = Bar::start(args.quiet);
    let take = |mut trials: Vec<Trial>| {
        trials.iter_mut().for_each(|trial| search.take(trial));
        if let Some(out) = &mut lines {
            match progress::aside(|| write_lines(out, &trials)) {
                // The reader has seen enough, but the verdict and the page are of all the seeds.
                Err(error) if is_closed_pipe(&error) => lines = None,
                result => written = result,
            }
        }
        if let Some(bar) = &bar {
            show_progress(bar, &search, sweep.len());
        }
        if written.is_err() || guard.check().is_some() {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    };
    match args.nats.connect(program)? {
        Some(cluster) => cluster.sweep(&sweep, take)?,
        None => explore::on_threads(&sweep, 0..sweep.len(), options.threads(), take)?,
    }
    drop(bar);
    let written = written.and_then(|()| lines.map_or(Ok(()), AtomicFile::finish));

    let report = search.finish();
    let summary = SweepSummary {
        report: &report,
        command: &|verb, failure| args.command(&source, verb, failure),
    };
    let page = SweepPage {
        summary: &summary,
        source: ScenarioSource {
            program: program.name,
            description: sweep.description(),
            text: sweep.text(),
        },
        command: &args.again(&source),
    };
    let paged = html.as_ref().map(|html| html.write(&page.to_html()));
    if destinations.is_stdout_free() {
        console::print(summary)?;
    }
    json.map_or(Ok(()), |json| json.outcome(written))?;
    paged.transpose()?;
    match guard.check().filter(|_| !report.complete) {
        Some(cut) => {
            console::warn(cut);
            Ok(Exit::Aborted)
        }
        None if report.failures.is_empty() => Ok(Exit::Passed),
        None => Ok(Exit::Failed),
    }
}

impl SweepCommand {
    /// The command that repeats the whole sweep.
    fn again(&self, source: &Source) -> String {
        let mut line = source.command("sweep");
        line.flag("--seeds", format!("{:?}", self.seeds));
        self.overrides.repeat_changes(&mut line);
        for Variation { key, values } in &self.vary {
            line.flag("--vary", format!("{key}={}", values.join(",")));
        }
        for metric in &self.metric {
            line.flag("--metric", metric);
        }
        line.to_string()
    }

    /// The command that does `verb` to the first run with this failure.
    fn command(&self, source: &Source, verb: &str, failure: &SweepFailure) -> String {
        let mut line = source.command(verb);
        self.overrides.repeat(&mut line, failure.seed);
        for (key, value) in &failure.vary {
            line.flag("--set", format!("{key}={value}"));
        }
        line.to_string()
    }
}

fn write_lines(out: &mut AtomicFile, trials: &[Trial]) -> io::Result<()> {
    let mut lines = trials.iter().filter_map(|trial| trial.line.as_ref());
    lines.try_for_each(|line| writeln!(out, "{line}"))?;
    out.flush()
}

fn show_progress(bar: &Bar, search: &SweepProgress, runs: u64) {
    let (done, failed) = search.progress();
    let share = done as f64 / runs as f64;
    let (done, runs, failed) = (Count(done), Count(runs), Count(failed));
    let message = format_args!("{done} of {runs} runs · {failed} failed");
    bar.show(Some(share), message);
}

fn seeds(text: &str) -> Result<Range<u64>, String> {
    let (from, to) = text
        .split_once("..")
        .ok_or("write FROM..TO, as in `0..1000`")?;
    let seed = |text: &str| text.parse::<Seed>().map_err(|error| error.to_string());
    let end = match to.strip_prefix('=') {
        Some(last) => {
            (seed(last)?.0.checked_add(1)).ok_or("the last seed is too large for a range")?
        }
        None => seed(to)?.0,
    };
    let range = seed(from)?.0..end;
    if range.is_empty() {
        return Err("this range holds no seed, since its end is left out".to_owned());
    }
    Ok(range)
}

pub(super) fn variation(text: &str) -> Result<Variation, &'static str> {
    let (key, list) = assignment(text).map_err(|_| "write KEY=A,B,C, as in `firm.shards=1,2,4`")?;
    let (mut depth, mut quote) = (0_u32, None);
    let values = list.split(|c| {
        match (quote, c) {
            (None, '"' | '\'') => quote = Some(c),
            (None, '(' | '[' | '{') => depth += 1,
            (None, ')' | ']' | '}') => depth = depth.saturating_sub(1),
            _ => quote = quote.filter(|&open| open != c),
        }
        c == ',' && depth == 0 && quote.is_none()
    });
    let values: Vec<_> = values.map(|value| value.trim().to_owned()).collect();
    if values.iter().any(String::is_empty) {
        return Err("one of the values is empty");
    }
    Ok(Variation { key, values })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn commas_inside_brackets_and_quotes_do_not_split() {
        let values = variation(r#"k=lognormal(1ms, 5ms), ["buy", "show"],"a,b",2"#)
            .unwrap()
            .values;
        assert_eq!(
            values,
            ["lognormal(1ms, 5ms)", r#"["buy", "show"]"#, r#""a,b""#, "2"]
        );
    }
}
