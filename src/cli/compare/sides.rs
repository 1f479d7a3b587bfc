//! The sides of a comparison: which there are, what is measured of them, and making their runs.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::ops::ControlFlow;
use std::sync::Arc;

use super::command::CompareCommand;
use super::stored;
use crate::cli::Error;
use crate::cli::performer::{Performer, Tracker};
use crate::cli::source::Source;
use crate::explore::{SideRuns, Sweep, SweepPlan, Trial};
use crate::report::distinct::distinct;
use crate::report::human::Count;
use crate::report::{Report, headline_metrics, is_stored, label};
use crate::run::{self, Options};
use crate::scenario::{ScenarioError, to_text};
use crate::value::nearest;

pub(super) struct Sides {
    /// The first is the baseline.
    pub all: Vec<SideRuns>,
    /// Those of each scenario, with the place of its first side.
    pub sweeps: Vec<(usize, Sweep)>,
    /// The metrics that have thresholds or were asked for.
    pub named: Vec<String>,
    pub headlines: Vec<String>,
}

/// What one file holds.
enum ComparedFile {
    Stored(Vec<SideRuns>),
    Scenario(Box<Sweep>),
}

impl Sides {
    /// Every side is to measure the metrics of all the others too, as far as it has them.
    pub fn new(args: &CompareCommand, sources: &[Source]) -> Result<Self, Error> {
        let inputs = read(args, sources)?;
        let limited = args.limit.iter().map(|it| it.metric.clone());
        let asked = Vec::from_iter(args.explore.metric.iter().cloned().chain(limited));
        let (mut named, mut headlines) = (Vec::new(), Vec::new());
        inputs
            .iter()
            .for_each(|it| it.list_metrics(&mut named, &mut headlines));
        let mut sides = Self {
            all: Vec::new(),
            sweeps: Vec::new(),
            named: distinct(named.into_iter().chain(asked.iter().cloned())),
            headlines: distinct(headlines.into_iter()),
        };
        for (input, source) in inputs.into_iter().zip(sources) {
            match input {
                ComparedFile::Stored(stored) => sides.all.extend(stored),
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
        let optional_metrics = [&self.named[..], &self.headlines].concat();
        let sweep = Sweep::new(
            sweep.template,
            SweepPlan {
                optional_metrics,
                ..sweep.plan
            },
        )?;
        let first = self.all.len();
        for it in &sweep.combinations {
            let file = if has_other_files { &source.name } else { "" };
            let label = format!("{file} {}", label(&it.vary)).trim().to_owned();
            let replay = args.explore.command(source, "run", &it.vary, None);
            self.all.push(SideRuns::of(it, label, replay));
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
        let help = nearest(metric, self.all[0].metrics()).map(|it| format!("did you mean `{it}`?"));
        Err(ScenarioError::new(&format!("no side has a metric `{metric}`"), help.as_deref()).into())
    }

    pub fn is_real(&self) -> bool {
        self.sweeps.iter().any(|(_, sweep)| sweep.is_real())
    }

    /// Makes all runs. Gives their warnings, and whether none is missing.
    pub fn run(&mut self, performer: &mut Performer) -> Result<(Vec<String>, bool), Error> {
        let (all, mut done, mut warnings) = (
            self.sweeps.iter().map(|it| it.1.len()).sum(),
            0,
            BTreeMap::new(),
        );
        let (is_real, sides) = (self.is_real(), &mut self.all);
        let mut perform = |first: usize, sweep: &Sweep| {
            let mut collector = Collector {
                sweep,
                sides: &mut sides[first..],
                done: &mut done,
                all,
            };
            let report = performer.perform(sweep, &mut collector)?;
            if !report.warnings.is_empty() {
                // A sweep names its combinations only if it has several.
                let lead = if report.rows.len() == 1 {
                    format!("{}: ", sides[first].summary.label)
                } else {
                    String::new()
                };
                warnings.insert(
                    first,
                    Vec::from_iter(report.warnings.iter().map(|it| format!("{lead}{it}"))),
                );
            }
            Ok::<_, Error>(report.complete)
        };
        let mut perform_all = || {
            // On the real clock the sides take turns, so that a change in the machine hits all alike.
            let seeds = self
                .sweeps
                .first()
                .map_or(0..0, |(_, it)| it.plan.seeds.clone());
            let stride = if is_real {
                1
            } else {
                (seeds.end - seeds.start).max(1)
            };
            for from in seeds.step_by(stride as usize) {
                for (first, sweep) in &self.sweeps {
                    let plan = SweepPlan {
                        seeds: from..from + stride,
                        ..sweep.plan.clone()
                    };
                    if !perform(*first, &Sweep::new(sweep.template.clone(), plan)?)? {
                        return Ok(false);
                    }
                }
            }
            Ok::<_, Error>(true)
        };
        let is_complete = perform_all()?;
        Ok((warnings.into_values().flatten().collect(), is_complete))
    }

    /// One run of each side with its timeline, as far as a page has room for them.
    pub fn timelines(&mut self, options: &Options, most: usize) -> Vec<Option<Report>> {
        let mut runs = Vec::from_iter(self.all.iter_mut().map(|side| side.first.take()));
        for (first, sweep) in &self.sweeps {
            for (place, it) in (*first..most).zip(&sweep.combinations) {
                runs[place] = run::execute(
                    &it.scenario
                        .load()
                        .with_seed(sweep.plan.seeds.start)
                        .with_all_metrics(),
                    options,
                )
                .ok();
            }
        }
        runs
    }
}

fn read(args: &CompareCommand, sources: &[Source]) -> Result<Vec<ComparedFile>, Error> {
    let is_scenario = |it: &Source| to_text(&it.bytes, "").is_ok_and(|text| !is_stored(&text));
    let paired = sources.iter().any(is_scenario).then_some(&args.seeds);
    let read = |source: &Source| {
        if let Some(sides) = stored::sides(source, paired)? {
            return Ok(ComparedFile::Stored(sides));
        }
        let (template, explore) = (source.template()?, &args.explore);
        let is_alone =
            sources.len() == 1 && args.vary.is_empty() && !template.variants().is_empty();
        let mut plan = explore.plan(
            &template,
            &args.seeds,
            &args.vary,
            explore.variants || is_alone,
        )?;
        (plan.metrics, plan.has_headlines, plan.allows_real_clock) = (Vec::new(), true, true);
        Ok(ComparedFile::Scenario(Box::new(Sweep::new(
            template, plan,
        )?)))
    };
    sources.iter().map(read).collect()
}

impl ComparedFile {
    /// Adds the metrics that have thresholds, and the headline ones.
    fn list_metrics(&self, thresholded: &mut Vec<String>, headlines: &mut Vec<String>) {
        match self {
            Self::Stored(sides) => {
                for report in sides.iter().flat_map(|it| &it.first) {
                    thresholded.extend(report.thresholds.iter().map(|it| it.metric.clone()));
                    headlines.extend(headline_metrics(&report.metrics.keys().cloned().collect()));
                }
            }
            Self::Scenario(sweep) => {
                for it in &sweep.combinations {
                    thresholded.extend_from_slice(&it.metrics[..it.first_headline]);
                    headlines.extend_from_slice(&it.metrics[it.first_headline..]);
                }
            }
        }
    }
}

/// Hands each trial of a sweep to its side.
struct Collector<'a> {
    sweep: &'a Sweep,
    sides: &'a mut [SideRuns],
    /// Of the runs of all sweeps.
    done: &'a mut u64,
    all: u64,
}

impl Tracker for Collector<'_> {
    fn take(&mut self, run: u64, trial: &Trial, _: (u64, u64)) -> ControlFlow<()> {
        let (index, seed) = self.sweep.locate(run);
        self.sides[index].take(&self.sweep.combinations[index], seed, trial);
        *self.done += 1;
        ControlFlow::Continue(())
    }

    fn progress(&self, _: (u64, u64)) -> (Option<f64>, impl Display) {
        let message = format!("{} of {} runs", Count(*self.done), Count(self.all));
        (Some(*self.done as f64 / self.all as f64), message)
    }
}
