//! Sweeps of a user's model, from a `#[test]`.

use std::fmt::Write;
use std::ops::{ControlFlow, Range};
use std::time::Duration;

use super::program::program;
use crate::explore::{self, Goal, Run, Runner, Shrinker, Sweep, SweepPlan, SweepProgress, Trial};
use crate::report::text::Escaped;
use crate::report::{Outcome, Report, SweepFailure};
use crate::run::{Options, RunError};
use crate::scenario::{Document, Program, Scenario};
use crate::sim::Model;

/// After this long, shrinking settles for the best so far.
const SHRINK_TIME: Duration = Duration::from_secs(60);

/// Runs the model `M` under a scenario with each of `seeds`, on all cores, and asserts that every run
/// passes. Call it from a `#[test]`.
///
/// ```
/// # use parlor::sim::{self, *};
/// # struct Echo;
/// # impl Actor for Echo {
/// #     type Request = u64;
/// #     type Reply = u64;
/// #     type Durable = ();
/// #     fn handle(&mut self, number: u64, responder: Responder<u64>, _: &Context<Self>) {
/// #         responder.reply(number);
/// #     }
/// # }
/// # #[derive(Default, serde::Deserialize, schemars::JsonSchema)]
/// # struct Ping {}
/// # impl Model for Ping {
/// # const NAME: &str = "example";
/// # fn build(&self, builder: &mut Builder) {
/// # let echo = builder.group("echo", 1);
/// # builder.actors(echo, |_, _| Echo);
/// # builder.clients("users", async move |task| task.call(echo, 7).await.map(drop));
/// # }}
/// // `Ping` is a model whose clients make one call in each visit.
/// // Wherever the crash falls, their retries must outlast it.
/// let scenario = r#"
///     duration = "1s"
///     clients = [{ rate = "20/s", timeout = "50ms", retries = 10, backoff = "50ms" }]
///     faults = [{ kind = "crash", target = "actors.echo", at = "0s..800ms", for = "100ms" }]
///     thresholds = { clients.users.failed = "== 0" }
/// "#;
/// sim::sweep::<Ping>(scenario, 0..20);
/// ```
///
/// # Panics
///
/// At the lowest seed that fails. The message tells what failed, and ends with the smallest scenario
/// found in a minute that fails in the same way, ready to be saved and run.
///
/// Also if two runs of one seed differ, if the scenario is not valid for `M`, or if there are
/// no seeds.
#[track_caller]
pub fn sweep<M: Model>(scenario: &str, seeds: Range<u64>) {
    assert!(!seeds.is_empty(), "the range {seeds:?} holds no seed");
    match search(program::<M>(), scenario, seeds) {
        Ok(None) => {}
        Ok(Some(finding)) => panic!("{finding}"),
        Err(error) => panic!("{error}"),
    }
}

/// Describes the first failure, if there is one.
fn search(
    program: &'static Program,
    text: &str,
    seeds: Range<u64>,
) -> Result<Option<String>, RunError> {
    let template = Document::parse(program, text, "scenario")?;
    let Some((seed, trial)) = first_failure(&template, seeds)? else {
        return Ok(None);
    };
    let failures = Escaped(trial.failures.join(", "));
    let mut finding = format!("{} fails with seed {seed}: {failures}\n", program.name);
    if let Some(divergence) = &trial.divergence {
        // A run that does not repeat cannot be shrunk.
        let causes = SweepFailure::USUAL_CAUSES.join("\n");
        let lines = divergence
            .message
            .split('\n')
            .map(|line| Escaped(line).to_string());
        return Ok(Some(format!(
            "{finding}  {}\n{causes}",
            Vec::from_iter(lines).join("\n    ")
        )));
    }

    // Quoted, since TOML's integers end at 2^63.
    let scenario = template.fill(&[("seed".to_owned(), format!("\"{seed}\""))])?;
    let options = Options::default();
    let mut runner = Runner::new(&options, SHRINK_TIME, &|_, _| ());
    finding += &match runner.run(&scenario) {
        Ok(run) if run.report.outcome == Outcome::Undecided => {
            let reasons = run.report.checks().flat_map(|check| &check.examples);
            String::from_iter(reasons.map(|reason| format!("  {}\n", Escaped(&reason.message))))
        }
        Ok(run) => violations(&run.report) + &shrunk(&scenario, run, &mut runner),
        Err(stop) => format!("It could not be shrunk: {stop}"),
    };
    Ok(Some(finding))
}

fn first_failure(template: &Document, seeds: Range<u64>) -> Result<Option<(u64, Trial)>, RunError> {
    let plan = SweepPlan {
        seeds: seeds.clone(),
        ..SweepPlan::default()
    };
    let sweep = Sweep::new(template.clone(), plan)?;
    let mut progress = SweepProgress::new(&sweep);
    let mut seeds = seeds;
    let mut found = None;
    let take = |mut trials: Vec<Trial>| {
        trials.iter_mut().for_each(|trial| progress.take(trial));
        let mut runs = trials.into_iter().zip(&mut seeds);
        found = runs.find(|(trial, _)| !trial.failures.is_empty());
        match found {
            Some(_) => ControlFlow::Break(()),
            None => ControlFlow::Continue(()),
        }
    };
    explore::on_threads(&sweep, 0..sweep.len(), Options::default().threads(), take)?;
    Ok(found.map(|(trial, seed)| (seed, trial)))
}

/// A line for each check and threshold that failed.
fn violations(report: &Report) -> String {
    Goal::all(report).fold(String::new(), |mut lines, goal| {
        let name = Escaped(goal.name());
        let evidence = goal.evidence(report).join("\n    ");
        // Writing to a `String` cannot fail.
        let _ = writeln!(lines, "  {name}: {evidence}");
        lines
    })
}

/// The smallest scenario that keeps the first failure of `run`.
fn shrunk(scenario: &Scenario, run: Run, runner: &mut Runner) -> String {
    let Some(goal) = Goal::all(&run.report).next() else {
        return "Run again, it passes, so the model is not deterministic.".to_owned();
    };
    let mut shrinker = Shrinker::new(scenario, run, goal);
    let heading = match shrinker.shrink(runner) {
        Ok(()) => "Shrunk",
        Err(_) => "Shrunk in part",
    };
    let caption = shrinker.caption();
    let text = shrinker.text();
    format!("\n{heading}, to save and run:\n\n{caption}{text}")
}
