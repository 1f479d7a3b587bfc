//! `parlor shrink`: reduces a failing run to a small scenario file.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::destination::{Destination, Destinations};
use super::machine::MachineArgs;
use super::progress::Bar;
use super::shell::CommandLine;
use super::source::{Overrides, Source};
use super::{Error, Exit, console};
use crate::explore::{Goal, Run, Runner, Shrinker, Stop};
use crate::report::Outcome;
use crate::report::human::{Count, Counted, Span};
use crate::report::text::Escaped;
use crate::scenario::{Program, Scenario};
use crate::value::{ClockKind, Time};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  parlor shrink lost-sales.toml --seed 9
  parlor shrink town.toml --seed 7 --set firm.dedupe=false -o small.toml")]
pub(super) struct ShrinkCommand {
    /// The scenario file, or `-` for standard input
    file: PathBuf,
    /// Write the result here; `-` prints it [default: NAME.min.toml beside the scenario]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Keep this check, or this metric's threshold, failing [default: the first that fails]
    #[arg(long, value_name = "NAME")]
    failure: Option<String>,
    /// Settle for the best so far after this long
    #[arg(long, value_name = "TIME", default_value = "60s")]
    time_limit: Time,
    /// Show no progress
    #[arg(short, long)]
    quiet: bool,
    #[command(flatten)]
    overrides: Overrides,
    #[command(flatten)]
    machine: MachineArgs,
}

pub(super) fn execute(program: &'static Program, args: &ShrinkCommand) -> Result<Exit, Error> {
    let source = Source::read(program, &args.file)?;
    let scenario = source.load(&args.overrides)?;
    if scenario.clock() == ClockKind::Real {
        let why = "a run on the real clock cannot be repeated, so it cannot be shrunk";
        return Err(Error::Usage(format!("{why}; try --clock virtual")));
    }
    let path = args.output_path();
    let output = Destinations::sparing(source.handle()).claim("-o", &path)?;
    let options = args.machine.engage()?;

    let bar = Bar::start(args.quiet);
    let show = |runs, requests| bar.iter().for_each(|bar| show(bar, runs, requests));
    let mut runner = Runner::new(&options, Duration::from_nanos(args.time_limit.0), &show);
    let first = match runner.run(&scenario) {
        Ok(run) => run,
        Err(stop) => {
            drop(bar);
            return give_up(stop);
        }
    };
    let goal = args.goal(program, &first)?;
    let before = first.requests();
    let mut shrinker = Shrinker::new(&scenario, first, goal);
    let mut stop = shrinker.shrink(&mut runner).err();
    let text = header(program, &shrinker, &path, &output) + &shrinker.text();
    if matches!(stop, None | Some(Stop::Time)) {
        stop = confirm(program, &text, &shrinker.goal, &mut runner)?.or(stop);
    }
    let summary = summary(&shrinker, before, &runner, stop.as_ref());
    drop(bar);

    output.write(&text)?;
    if output == Destination::Stdout {
        console::note(summary);
    } else {
        let path = Escaped(path.display());
        console::print(format_args!("{summary}\nWrote {path}:\n\n{text}"))?;
    }
    match stop {
        None | Some(Stop::Time) => Ok(Exit::Passed),
        Some(Stop::Limit(_)) => Ok(Exit::Aborted),
        Some(Stop::Run(error)) => Err(error.into()),
    }
}

impl ShrinkCommand {
    fn output_path(&self) -> PathBuf {
        match &self.output {
            Some(path) => path.clone(),
            None if self.file != Path::new("-") && self.file.is_file() => {
                self.file.with_extension("min.toml")
            }
            // A pipe has no folder to write in.
            None => "-".into(),
        }
    }

    /// The failure of `run` that is to be kept.
    fn goal(&self, program: &Program, run: &Run) -> Result<Goal, Error> {
        let seed = run.seed;
        let failures = Goal::all(&run.report).collect::<Vec<_>>();
        let wanted = self.failure.as_deref();
        let chosen = |goal: &&Goal| wanted.is_none_or(|name| name == goal.name());
        if let Some(goal) = failures.iter().find(chosen) {
            return Ok(goal.clone());
        }
        let names: Vec<_> = failures.iter().map(Goal::name).collect();
        Err(Error::Usage(match wanted {
            Some(name) if !names.is_empty() => {
                let names = names.join("`, `");
                format!("`{name}` does not fail with seed {seed}; what fails is `{names}`")
            }
            _ if run.report.outcome == Outcome::Undecided => format!(
                "a check is undecided with seed {seed}, so there is no failure to shrink; raise `max_search_steps`"
            ),
            _ => format!(
                "the run passes with seed {seed}, so there is nothing to shrink; \
                 `{} sweep` searches for a seed that fails",
                program.name
            ),
        }))
    }
}

fn show(bar: &Bar, runs: u64, requests: Option<u64>) {
    let message = requests.map_or("running the scenario as it is".to_owned(), |requests| {
        let requests = Counted(requests, "request");
        let runs = Counted(runs, "run");
        format!("shrinking: {requests} after {runs}")
    });
    bar.show(None, message);
}

/// Ends the command when not even the first run came to its end.
fn give_up(stop: Stop) -> Result<Exit, Error> {
    match stop {
        Stop::Run(error) => Err(error.into()),
        Stop::Time => Err(Error::Usage(
            "the time ran out before the first run ended; raise --time-limit".to_owned(),
        )),
        Stop::Limit(cut) => {
            console::note(format_args!(
                "The first run did not end, so nothing was written ({cut})."
            ));
            Ok(Exit::Aborted)
        }
    }
}

/// Runs the final text as `parlor run` would, and gives what stopped that run, if anything did.
fn confirm(
    program: &'static Program,
    text: &str,
    goal: &Goal,
    runner: &mut Runner,
) -> Result<Option<Stop>, Error> {
    runner.lift_time_limit();
    match runner.run(&Scenario::parse(program, text)?) {
        Ok(run) if goal.is_met_by(&run.report) => Ok(None),
        Ok(_) => {
            let cause = if program.is_custom {
                "so the model is not deterministic"
            } else {
                "which is a bug in parlor"
            };
            let why = format!("{goal} holds when it is run again, {cause}");
            Err(Error::cannot("confirm the shrunk scenario", why))
        }
        Err(stop) => Ok(Some(stop)),
    }
}

/// The comment at the top of the file: what fails, and how to see it.
fn header(program: &Program, shrinker: &Shrinker, path: &Path, output: &Destination) -> String {
    let mut command = CommandLine::new(program, "run");
    match output {
        Destination::File(_) => command.path(path),
        _ => command.word("FILE"),
    };
    format!("{}# See every message: {command} -vv\n", shrinker.caption())
}

fn summary(shrinker: &Shrinker, before: u64, runner: &Runner, stop: Option<&Stop>) -> String {
    let before = Counted(before, "request");
    let after = Count(shrinker.best.requests());
    let runs = Counted(runner.runs, "run");
    let took = Span::from_seconds(runner.elapsed().as_secs_f64());
    let ending = stop.map(|stop| format!("\nThis is the best so far ({stop})."));
    let ending = ending.unwrap_or_default();
    format!("Shrunk from {before} to {after}, in {runs} and {took}.{ending}")
}
