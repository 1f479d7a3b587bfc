//! The sides of a comparison: which there are, what is measured of them, and making their runs.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::ops::ControlFlow;
use std::sync::Arc;

use super::command::CompareCommand;
use super::stored::StoredFile;
use crate::cli::Error;
use crate::cli::performer::{Performer, Tracker};
use crate::cli::source::Source;
use crate::explore::{SideRuns, Sweep, SweepPlan, Trial};
use crate::report::distinct::distinct;
use crate::report::human::Count;
use crate::report::{Report, failure_scopes, headline_metrics, label};
use crate::run::{self, Options};
use crate::scenario::ScenarioError;
use crate::value::nearest;

pub(super) struct Sides {
    /// The first is the baseline.
    pub all: Vec<SideRuns>,
    /// The sweep of each scenario, with the place of its first side.
    pub sweeps: Vec<(usize, Sweep)>,
    /// For each side, its first stored report if it has one.
    stored: Vec<Option<Report>>,
    pub measured: MeasuredOfSides,
}

/// Every side measures what any of them has, as far as it can.
#[derive(Default)]
pub(super) struct MeasuredOfSides {
    /// The metrics that have thresholds or were asked for.
    pub named: Vec<String>,
    pub headlines: Vec<String>,
    failure_scopes: Vec<String>,
}

/// What one file holds.
enum ComparedFile<'a> {
    Stored(StoredFile<'a>),
    Scenario(Box<Sweep>),
}

impl Sides {
    pub fn new(args: &CompareCommand, sources: &[Source]) -> Result<Self, Error> {
        let files = (sources.iter()).map(|source| read(args, source, sources.len() == 1));
        let files = files.collect::<Result<Vec<_>, _>>()?;
        let limited = Vec::from_iter(args.limit.iter().map(|limit| limit.metric.clone()));
        let asked = [&args.explore.metric[..], &limited].concat();
        let mut sides = Self {
            all: Vec::new(),
            sweeps: Vec::new(),
            stored: Vec::new(),
            measured: MeasuredOfSides::new(&files, &asked, &limited),
        };
        let has_scenario = (files.iter()).any(|file| matches!(file, ComparedFile::Scenario(_)));
        for (file, source) in files.into_iter().zip(sources) {
            match file {
                ComparedFile::Stored(file) => {
                    sides.all.extend(file.read_runs(
                        &sides.measured.metrics(),
                        &sides.measured.failure_scopes,
                        has_scenario.then_some(&args.seeds),
                    )?);
                    (sides.stored).extend(file.sides.into_iter().map(|side| side.first));
                }
                ComparedFile::Scenario(sweep) => {
                    sides.add(*sweep, args, source, sources.len() > 1)?
                }
            }
        }
        if sides.all.len() < 2 {
            let why = "there is only one side; give two files, or --vary KEY=A,B, or two [variants.NAME] in the file";
            return Err(Error::Usage(why.to_owned()));
        }
        asked.iter().try_for_each(|name| sides.require(name))?;
        Ok(sides)
    }

    fn add(
        &mut self,
        sweep: Sweep,
        args: &CompareCommand,
        source: &Source,
        has_other_files: bool,
    ) -> Result<(), Error> {
        // The scenarios are loaded anew, and two sets of them would take twice the memory.
        drop(sweep.combinations);
        let plan = SweepPlan {
            optional_metrics: self.measured.metrics(),
            failure_scopes: self.measured.failure_scopes.clone(),
            takes_turns: true,
            ..sweep.plan
        };
        let sweep = Sweep::new(sweep.template, plan)?;
        let first = self.all.len();
        for combination in &sweep.combinations {
            let file = if has_other_files { &source.name } else { "" };
            let label = format!("{file} {}", label(&combination.vary))
                .trim()
                .to_owned();
            let replay = args.explore.command(source, "run", &combination.vary, None);
            self.all
                .push(SideRuns::of_scenario(combination, label, replay));
            self.stored.push(None);
        }
        self.sweeps.push((first, sweep));
        Ok(())
    }

    /// Refuses a metric that no side has.
    fn require(&self, metric: &str) -> Result<(), Error> {
        if self.all.iter().any(|side| side.has(metric)) {
            return Ok(());
        }
        if let Some((_, sweep)) = self.sweeps.first() {
            let lookups = Arc::unwrap_or_clone(sweep.combinations[0].scenario.load())
                .request_metrics(&[metric.to_owned()]);
            lookups.into_iter().collect::<Result<(), _>>()?;
        }
        let stored = self.stored.iter().flatten().take(1);
        let names = stored.flat_map(|report| report.metrics.keys().map(String::as_str));
        let help = nearest(metric, names).map(|name| format!("did you mean `{name}`?"));
        Err(ScenarioError::new(&format!("no side has a metric `{metric}`"), help.as_deref()).into())
    }

    pub fn is_real(&self) -> bool {
        self.sweeps.iter().any(|(_, sweep)| sweep.is_real())
    }

    /// Makes all runs, and tells whether none is missing.
    ///
    /// The sides take turns, so that all have runs if the work is cut short, and a change in the
    /// machine hits all alike. Within a file they do so at each seed, and files do in rounds.
    pub fn run(&mut self, performer: &mut Performer) -> Result<bool, Error> {
        let Some((_, sweep)) = self.sweeps.first() else {
            return Ok(true);
        };
        let seeds = sweep.plan.seeds.clone();
        let all = self.sweeps.iter().map(|(_, sweep)| sweep.len()).sum();
        let is_real = self.is_real();
        let mut from = seeds.start;
        let mut done = 0;
        while from < seeds.end {
            let round = if self.sweeps.len() == 1 {
                u64::MAX
            } else if is_real {
                1
            } else {
                // Rounds double in length, since short ones leave cores idle.
                (from - seeds.start).saturating_add(2)
            };
            let until = from.saturating_add(round).min(seeds.end);
            for (first, sweep) in &mut self.sweeps {
                sweep.set_seeds(from..until);
                let mut collector = Collector {
                    sweep,
                    sides: &mut self.all[*first..],
                    done: &mut done,
                    all,
                };
                if !performer.perform(sweep, &mut collector)?.complete {
                    return Ok(false);
                }
            }
            from = until;
        }
        Ok(true)
    }

    /// One run of each side with its timeline, as far as a page has room for them.
    pub fn timelines(&mut self, seed: u64, options: &Options, most: usize) -> Vec<Option<Report>> {
        let mut runs = std::mem::take(&mut self.stored);
        for (first, sweep) in &self.sweeps {
            for (place, combination) in (*first..most).zip(&sweep.combinations) {
                let scenario = combination
                    .scenario
                    .load()
                    .with_seed(seed)
                    .with_all_metrics();
                runs[place] = run::execute(&scenario, options).ok();
            }
        }
        runs
    }
}

fn read<'a>(
    args: &CompareCommand,
    source: &'a Source,
    is_only_file: bool,
) -> Result<ComparedFile<'a>, Error> {
    if let Some(file) = StoredFile::open(source)? {
        return Ok(ComparedFile::Stored(file));
    }
    let template = source.template()?;
    let explore = &args.explore;
    let is_alone = is_only_file && args.vary.is_empty() && !template.variants().is_empty();
    let by_variant = explore.variants || is_alone;
    let plan = SweepPlan {
        metrics: Vec::new(),
        has_headlines: true,
        allows_real_clock: true,
        ..explore.plan(&template, &args.seeds, &args.vary, by_variant)?
    };
    Ok(ComparedFile::Scenario(Box::new(Sweep::new(
        template, plan,
    )?)))
}

impl MeasuredOfSides {
    /// Failures are counted only if some metrics are `limited`.
    fn new(files: &[ComparedFile], asked: &[String], limited: &[String]) -> Self {
        let mut all = Self::default();
        for file in files {
            match file {
                ComparedFile::Stored(file) => {
                    for report in file.sides.iter().flat_map(|side| &side.first) {
                        let names = BTreeSet::from_iter(report.metrics.keys().cloned());
                        let thresholds = report.thresholds.iter();
                        (all.named).extend(thresholds.map(|result| result.metric.clone()));
                        all.headlines.extend(headline_metrics(&names));
                        if !limited.is_empty() {
                            all.failure_scopes.extend(failure_scopes(&names, limited));
                        }
                    }
                }
                ComparedFile::Scenario(sweep) => {
                    for combination in &sweep.combinations {
                        let (named, headlines) =
                            combination.metrics.split_at(combination.first_headline);
                        all.named.extend_from_slice(named);
                        all.headlines.extend_from_slice(headlines);
                        if !limited.is_empty() {
                            let names = combination.scenario.load().metric_names();
                            all.failure_scopes.extend(failure_scopes(&names, limited));
                        }
                    }
                }
            }
        }
        Self {
            named: distinct(all.named.into_iter().chain(asked.iter().cloned())),
            headlines: distinct(all.headlines.into_iter()),
            failure_scopes: distinct(all.failure_scopes.into_iter()),
        }
    }

    /// A run reports only the scopes of these, so there is one for each scope whose failures count.
    /// A crowd has `failed`, and an actor `rejected`.
    fn metrics(&self) -> Vec<String> {
        let of_failures = (self.failure_scopes.iter())
            .flat_map(|scope| ["failed", "rejected"].map(|count| format!("{scope}.{count}")));
        let shown = self.named.iter().chain(&self.headlines).cloned();
        distinct(shown.chain(of_failures))
    }
}

/// Hands each trial of a sweep to its side.
struct Collector<'a> {
    sweep: &'a Sweep,
    sides: &'a mut [SideRuns],
    /// How many runs have finished, over all sweeps.
    done: &'a mut u64,
    all: u64,
}

impl Tracker for Collector<'_> {
    fn take(&mut self, run: u64, trial: &Trial, _: (u64, u64)) -> ControlFlow<()> {
        let (index, seed) = self.sweep.locate(run);
        self.sides[index].take(Some(seed), trial);
        *self.done += 1;
        ControlFlow::Continue(())
    }

    fn progress(&self, _: (u64, u64)) -> (Option<f64>, impl Display) {
        let message = format!("{} of {} runs", Count(*self.done), Count(self.all));
        (Some(*self.done as f64 / self.all as f64), message)
    }
}
