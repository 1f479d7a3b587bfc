//! `parlor run`: runs one scenario and reports on it.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;

use super::destination::Destinations;
use super::live::{Live, LiveArgs};
use super::logging::LogArgs;
use super::machine::MachineArgs;
use super::nats::{Cluster, NatsArgs};
use super::present::ReportArgs;
use super::shell::CommandLine;
use super::source::{Overrides, Source};
use super::trace::{Trace, TraceArgs};
use super::{Error, Exit};
use crate::engine::Observer;
use crate::report::{Commands, Outcome, Report};
use crate::run::{self, Options};
use crate::scenario::{Program, Scenario};
use crate::value::ClockKind;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  parlor run town.toml --seed 7 -v
  parlor run town.toml --set firm.service=80ms --json report.json")]
pub(super) struct RunCommand {
    /// The scenario file, or `-` for standard input
    file: PathBuf,
    /// Pace virtual time at this many times real time. The result is the same
    #[arg(long, value_name = "N", value_parser = speed, help_heading = "Watching", allow_negative_numbers = true)]
    speed: Option<f64>,
    #[command(flatten)]
    run: RunArgs,
}

fn speed(text: &str) -> Result<f64, &'static str> {
    let speed = text.trim().trim_end_matches(['x', '×']).parse().ok();
    (speed.filter(|&speed: &f64| speed > 0.0 && speed.is_finite()))
        .ok_or("write a number above zero, such as 1, 0.1 or 60")
}

pub(super) fn execute(program: &'static Program, args: &RunCommand) -> Result<Exit, Error> {
    let source = Source::read(program, &args.file)?;
    let scenario = source.load(&args.run.overrides)?;
    if args.speed.is_some() && !scenario.is_virtual() {
        let why =
            "--speed paces virtual time, and this run is on the real clock; add `--clock virtual`";
        return Err(Error::Usage(why.to_owned()));
    }
    (args.run).perform(&scenario, Some(&source), args.speed, source.command("run"))
}

/// The flags of every command that runs one scenario.
#[derive(clap::Args)]
pub(super) struct RunArgs {
    #[command(flatten)]
    pub overrides: Overrides,
    #[command(flatten)]
    machine: MachineArgs,
    #[command(flatten)]
    report: ReportArgs,
    #[command(flatten)]
    live: LiveArgs,
    #[command(flatten)]
    trace: TraceArgs,
    #[command(flatten)]
    log: LogArgs,
    #[command(flatten)]
    nats: NatsArgs,
    /// With --nats: spread the run over this many workers [default: all that are free]
    #[arg(long, value_name = "N", requires = "url", help_heading = "Cluster")]
    workers: Option<NonZeroUsize>,
}

impl RunArgs {
    /// Runs `scenario`, which may be from a `source`, and reports on it. `replay` is that command so
    /// far, without these flags.
    pub fn perform(
        &self,
        scenario: &Scenario,
        source: Option<&Source>,
        speed: Option<f64>,
        mut replay: CommandLine,
    ) -> Result<Exit, Error> {
        let scenario = &scenario.with_seed(scenario.seed());
        let mut destinations = Destinations::sparing(source.and_then(Source::handle));
        let cluster = self.connect(scenario)?;
        let presenter = self.report.prepare(&mut destinations)?;
        let followed = self.log.follow.as_deref();
        let trace = self.trace.begin(scenario, followed, &mut destinations)?;
        // Asked before the log claims its place, since that may be beside the summary.
        let prints_summary = destinations.is_stdout_free();
        let mut live = self.live.prepare(scenario, speed)?;
        let options = self.machine.engage()?;
        let log = self.log.start(scenario, &mut destinations)?;

        self.live.show(&mut live, scenario, &log, self.log.quiet);
        let limits = options.limits;
        let mut report = self.run(scenario, options, (&live, trace.as_ref()), cluster.as_ref());
        live.finish(report.as_mut().ok(), limits);
        // A log or trace that could not be written is an error, but no reason to withhold the report.
        let logged = log.finish();
        let mut report = report?;
        let traced = trace.map_or(Ok(()), |trace| trace.finish(&mut report));
        if let Some(cluster) = &cluster {
            replay.flag("--nats", cluster.address());
            if let Some(workers) = self.workers {
                replay.flag("--workers", workers);
            }
        }
        let commands = self.commands(scenario, &report, replay, source);
        let exit = presenter.present(scenario, &report, &commands, limits, prints_summary)?;
        live.linger(limits, self.log.quiet);
        logged.and(traced).map(|()| exit)
    }

    /// Connects to the cluster, if the run is to be there and can be.
    fn connect(&self, scenario: &Scenario) -> Result<Option<Cluster>, Error> {
        let refuse = |why: &str| Err(Error::Usage(why.to_owned()));
        let name = scenario.program().name;
        if !self.nats.is_given() {
            Ok(None)
        } else if let Some(reason) = scenario.topology().single_threaded {
            refuse(&format!(
                "this run keeps to one thread, since {reason}; leave out --nats, or use \
                 `{name} sweep --nats` for many seeds",
            ))
        } else if scenario.clock() == ClockKind::Virtual {
            refuse(&format!(
                "a virtual run is one thread, and cannot be spread; use `--clock real`, or \
                 `{name} sweep --nats` for many seeds",
            ))
        } else if self.log.asks_for_events() || self.trace.is_given() || self.live.sends_spans() {
            refuse(
                "workers keep no logs or traces; leave out --nats, or the flags that ask for them",
            )
        } else {
            self.nats.connect(scenario.program())
        }
    }

    /// Completes the commands that apply to this report. Only a `source` can be shrunk.
    fn commands(
        &self,
        scenario: &Scenario,
        report: &Report,
        replay: CommandLine,
        source: Option<&Source>,
    ) -> Commands {
        let complete = |mut line: CommandLine| {
            self.overrides.repeat(&mut line, &report.seed);
            if report.clock == ClockKind::Real {
                self.machine.repeat(&mut line);
            }
            line
        };
        let replay = complete(replay);
        // What a final check finds may be no one task's doing.
        let has_task = |name| {
            scenario
                .topology()
                .groups()
                .any(|group| group.has_task(name))
        };
        let first = report
            .first_violation()
            .filter(|violation| has_task(&violation.task));
        let shrinks = report.outcome == Outcome::Failed && report.clock == ClockKind::Virtual;
        Commands {
            follow: first
                .map(|violation| replay.clone().flag("--follow", &violation.task).to_string()),
            shrink: (source.filter(|_| shrinks))
                .map(|source| complete(source.command("shrink")).to_string()),
            replay: replay.to_string(),
            advice: source.and_then(Source::advice),
        }
    }

    /// Runs `scenario` before all who watch it.
    fn run(
        &self,
        scenario: &Scenario,
        options: Options,
        (live, trace): (&Live, Option<&Trace>),
        cluster: Option<&Cluster>,
    ) -> Result<Report, Error> {
        let observers = Vec::from_iter(
            trace
                .map(Trace::observer)
                .into_iter()
                .chain(live.observers()),
        );
        let observer = (!observers.is_empty()).then(|| Arc::new(observers) as Arc<dyn Observer>);
        let show = |progress| live.update(&progress);
        let options = Options {
            progress: live.is_shown().then_some(&show),
            is_watched: live.needs_stats(),
            pace: live.pace.as_ref(),
            observer: observer.as_ref(),
            ..options
        };
        match cluster {
            Some(cluster) => cluster.run(scenario, self.workers.map(usize::from), &options),
            None => Ok(run::execute(scenario, &options)?),
        }
    }
}
