//! Makes the runs of sweeps: on threads, on workers, or on the real clock one at a time.

use std::fmt::Display;
use std::ops::ControlFlow::{self, Break, Continue};

use super::destination::Destination;
use super::explore::ExploreArgs;
use super::nats::Cluster;
use super::progress::Bar;
use super::streamed::Streamed;
use super::{Error, Exit, console};
use crate::explore::{self, Sweep, SweepProgress, Trial};
use crate::report::{RunTable, SweepReport, VerdictKind};
use crate::run::{LimitGuard, Options, StopReason};
use crate::scenario::Program;

pub(super) struct Performer {
    pub options: Options<'static>,
    cluster: Option<Cluster>,
    guard: LimitGuard<'static>,
    bar: Option<Bar>,
    /// Each run's report as a line of JSON.
    lines: Option<Streamed>,
    table: Option<(Streamed, RunTable)>,
}

/// What a command does as its runs end.
pub(super) trait Tracker {
    /// Takes the trial of the run with this number, and may end the sweep. `totals` are the runs so
    /// far, and how many of those failed.
    fn take(&mut self, _run: u64, _trial: &Trial, _totals: (u64, u64)) -> ControlFlow<()> {
        Continue(())
    }

    /// How far the whole command has come, from 0 to 1 if that is known, and in words.
    fn progress(&self, totals: (u64, u64)) -> (Option<f64>, impl Display);
}

impl Performer {
    /// Takes over signals, and connects. `is_real` tells whether any run will be on the real clock.
    pub fn start(
        program: &'static Program,
        args: &ExploreArgs,
        is_real: bool,
    ) -> Result<Self, Error> {
        if is_real && args.nats.is_given() {
            let why = "workers make only virtual runs for this command; leave out --nats, or add `--clock virtual`";
            return Err(Error::Usage(why.to_owned()));
        }
        let options = args.machine.engage()?;
        Ok(Self {
            options,
            cluster: args.nats.connect(program)?,
            guard: LimitGuard::new(options.limits),
            bar: Bar::start(args.quiet),
            lines: None,
            table: None,
        })
    }

    pub fn write_lines(&mut self, destination: Option<Destination>) -> Result<(), Error> {
        self.lines = destination.map(Streamed::begin).transpose()?;
        Ok(())
    }

    /// Writes every run from now on as CSV, with the columns that the runs of `sweep` need.
    pub fn write_table(
        &mut self,
        destination: Option<Destination>,
        sweep: &Sweep,
    ) -> Result<(), Error> {
        if let Some(mut out) = destination.map(Streamed::begin).transpose()? {
            let keys = sweep
                .plan
                .variations
                .iter()
                .map(|variation| variation.key.clone())
                .collect();
            let table = RunTable {
                keys,
                metrics: sweep.metrics(),
            };
            out.rows = table.headings();
            self.table = Some((out, table));
        }
        Ok(())
    }

    /// Gives the report of the runs that were made before anything stopped them.
    pub fn perform(
        &mut self,
        sweep: &Sweep,
        tracker: &mut impl Tracker,
    ) -> Result<SweepReport, Error> {
        let mut progress = SweepProgress::new(sweep);
        let options = self.options;
        let cluster = self.cluster.take();
        let mut take = |trials| self.take(sweep, trials, &mut progress, tracker);
        let mut one_by_one = || {
            for run in (0..sweep.len()).take_while(|_| !options.limits.is_interrupted()) {
                if sweep
                    .trial_alone(run, &options)?
                    .is_none_or(|trial| take(vec![trial]).is_break())
                {
                    break;
                }
            }
            Ok(())
        };
        let outcome = match &cluster {
            Some(cluster) => cluster.sweep(sweep, take),
            None if sweep.is_real() => one_by_one(),
            None => explore::on_threads(sweep, 0..sweep.len(), options.threads(), take)
                .map_err(Error::from),
        };
        self.cluster = cluster;
        outcome.map(|()| progress.finish())
    }

    fn take(
        &mut self,
        sweep: &Sweep,
        trials: Vec<Trial>,
        progress: &mut SweepProgress,
        tracker: &mut impl Tracker,
    ) -> ControlFlow<()> {
        let flow = trials.into_iter().try_for_each(|mut trial| {
            let (run, _) = progress.progress();
            progress.take(&mut trial);
            if let (Some(out), Some(line)) = (&mut self.lines, &trial.line) {
                out.rows.extend(line.bytes().chain([b'\n']));
            }
            if let Some((out, table)) = &mut self.table {
                let (index, seed) = sweep.locate(run);
                let combination = &sweep.combinations[index];
                out.rows
                    .extend(table.row(&combination.vary, seed, &trial.failures, |name| {
                        combination.value(&trial, name)
                    }));
            }
            tracker.take(run, &trial, progress.progress())
        });
        if let Some(bar) = &self.bar {
            let (done, message) = tracker.progress(progress.progress());
            bar.show(done, message);
        }
        let mut outputs = self
            .lines
            .iter_mut()
            .chain(self.table.as_mut().map(|(out, _)| out));
        if !outputs.all(Streamed::flush) || self.guard.check().is_some() {
            return Break(());
        }
        flow
    }

    /// Clears the bar, and puts the files in place.
    pub fn finish(mut self) -> Performed {
        self.bar = None;
        let outputs = self.lines.into_iter().chain(self.table.map(|(out, _)| out));
        Performed {
            written: outputs.map(Streamed::finish).fold(Ok(()), Result::and),
            cut: self.guard.check(),
        }
    }
}

/// How the runs of a command ended.
pub(super) struct Performed {
    written: Result<(), Error>,
    cut: Option<StopReason>,
}

impl Performed {
    /// The command's exit code, once its other outputs are written.
    pub fn exit(self, verdict: VerdictKind) -> Result<Exit, Error> {
        self.written?;
        if verdict == VerdictKind::Interrupted {
            self.cut.into_iter().for_each(console::warn);
        }
        Ok(verdict.into())
    }
}
