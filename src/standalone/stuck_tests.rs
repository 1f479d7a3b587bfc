//! A run of a model that never awaits still ends when it is told to.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;

use super::program::program;
use crate::engine::{Command, ThreadHandle};
use crate::report::{Outcome, Report, Status};
use crate::run::{Limits, Options, abandoned_runs, execute, simulate};
use crate::scenario::Scenario;
use crate::sim::{Actor, Builder, Context, Model, Responder};

/// Stands in for Ctrl-C, which the model presses itself once it is stuck.
static IS_STUCK: [AtomicBool; 2] = [const { AtomicBool::new(false) }; 2];

#[derive(Default, Deserialize, JsonSchema)]
struct NeverAwaits {
    flag: usize,
}

struct Idle;

impl Actor for Idle {
    type Request = ();
    type Reply = ();
    type Durable = ();

    fn handle(&mut self, (): (), _: Responder<()>, _: &Context<Self>) {}
}

impl Model for NeverAwaits {
    const NAME: &str = "never-awaits";

    fn build(&self, builder: &mut Builder) {
        let group = builder.group("idle", 1);
        builder.actors(group, |_, _| Idle);
        let flag = &IS_STUCK[self.flag];
        builder.clients("users", async move |task| {
            task.sleep(Duration::from_secs(2)).await;
            flag.store(true, Ordering::SeqCst);
            // It outlives the test, so it must not spin.
            loop {
                thread::park();
            }
        });
    }
}

fn scenario(flag: usize) -> Scenario {
    let text = format!("seed = 7\nmodel.flag = {flag}\nclients = [{{}}]");
    Scenario::parse(program::<NeverAwaits>(), &text).unwrap()
}

#[track_caller]
fn assert_names_the_task(report: &Report) {
    assert_eq!((report.outcome, &*report.seed), (Outcome::Interrupted, "7"));
    let failed = report.checks_with(Status::Failed).next().unwrap();
    let example = &failed.examples[0];
    assert_eq!(failed.name, "time-advances");
    assert_eq!((&*example.task, example.at), ("clients.users.0", 2.0));
}

#[test]
fn an_interrupted_run_has_a_report_that_names_the_task() {
    let limits = Limits {
        interrupt: Some(&IS_STUCK[0]),
        max_memory: None,
    };
    let options = Options {
        limits,
        ..Options::default()
    };
    assert_names_the_task(&execute(&scenario(0), &options).unwrap());
}

#[test]
fn a_halted_run_of_a_sweep_is_remembered_with_its_seed() {
    let handle = ThreadHandle::alone();
    let report = thread::scope(|scope| {
        let run = scope.spawn(|| simulate(&scenario(1), 7, &handle));
        while !IS_STUCK[1].load(Ordering::SeqCst) {
            thread::yield_now();
        }
        handle.signal.send(Command::Halt);
        run.join().unwrap().unwrap()
    });
    assert_names_the_task(&report);
    assert!(abandoned_runs()[0].starts_with("seed 7: clients.users.0 at 2s did not stop"));
}
