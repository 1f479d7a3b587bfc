//! A user's own actors, through the public `parlor::sim` alone.

mod behavior;
mod faults;
mod findings;
mod mistakes;
mod outside;
mod serving;
mod survival;
mod threads;

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

use parlor::sim::{self, Actor, Context, Model, Responder};
use serde_json::Value;

/// Declares a model without settings, whose `build` is this closure.
macro_rules! model {
    ($name:ident, $build:expr) => {
        #[derive(Default, serde::Deserialize, schemars::JsonSchema)]
        struct $name {}

        impl parlor::sim::Model for $name {
            const NAME: &str = "test";

            fn build(&self, builder: &mut parlor::sim::Builder) {
                let build: fn(&mut parlor::sim::Builder) = $build;
                build(builder);
            }
        }
    };
}
use model;

type Handler = fn(u64, Responder<u64>, &Context<Probe>);

/// An actor whose behavior a test writes in place.
struct Probe {
    /// What it was made from.
    recovered: Option<u64>,
    /// What it has noted, each with the milliseconds at which it did.
    notes: Vec<(u64, u64)>,
    start: fn(&Context<Probe>),
    handle: Handler,
}

impl Actor for Probe {
    type Request = u64;
    type Reply = u64;
    type Durable = u64;

    fn start(&mut self, context: &Context<Self>) {
        (self.start)(context);
    }

    fn handle(&mut self, request: u64, responder: Responder<u64>, context: &Context<Self>) {
        self.note(request, context);
        (self.handle)(request, responder, context);
    }
}

impl Probe {
    fn note(&mut self, what: u64, context: &Context<Self>) {
        self.notes.push((what, context.now().as_millis() as u64));
    }
}

/// Declares a group of probes named `node`.
fn probes(
    builder: &mut sim::Builder,
    replicas: usize,
    start: fn(&Context<Probe>),
    handle: Handler,
) -> sim::Group<Probe> {
    let nodes = builder.group("node", replicas);
    builder.actors(nodes, move |_, recovered| Probe {
        recovered,
        notes: Vec::new(),
        start,
        handle,
    });
    nodes
}

fn idle(_: &Context<Probe>) {}

fn echo(request: u64, responder: Responder<u64>, _: &Context<Probe>) {
    responder.reply(request);
}

fn ms(count: u64) -> Duration {
    Duration::from_millis(count)
}

/// Has the final check `end` fail with each probe's notes, so that a test can read them.
fn tell_notes(builder: &mut sim::Builder, nodes: sim::Group<Probe>) {
    builder.final_check("end", move |world| {
        let notes = Vec::from_iter(world.actors(nodes).map(|(_, it)| it.notes.clone()));
        Err(format!("{notes:?}"))
    });
}

/// Has the final check `end` fail with the lines that the clients leave here.
fn told(builder: &mut sim::Builder) -> Rc<RefCell<Vec<String>>> {
    let lines = Rc::<RefCell<Vec<String>>>::default();
    let all = Rc::clone(&lines);
    builder.final_check("end", move |_| Err(all.borrow().join(", ")));
    lines
}

#[track_caller]
fn report<M: Model>(scenario: &str) -> Value {
    let report = sim::run::<M>(&format!("seed = 1\n{scenario}"));
    serde_json::from_str(&report.unwrap_or_else(|error| panic!("{error}")).to_json()).unwrap()
}

/// The task and the message of a check's first violation.
#[track_caller]
fn violation<'a>(report: &'a Value, check: &str) -> (&'a str, &'a str) {
    let first = &crate::support::check(report, check)["examples"][0];
    let text = |key| {
        first[key]
            .as_str()
            .unwrap_or_else(|| panic!("{}", report["checks"]))
    };
    (text("task"), text("message"))
}

/// What the check `end` says, in a run in which nothing else fails.
#[track_caller]
fn end<M: Model>(scenario: &str) -> String {
    let report = report::<M>(scenario);
    let checks = report["checks"].as_array().unwrap().iter();
    let failed = Vec::from_iter(checks.filter(|it| it["status"] == "failed"));
    assert_eq!(failed.len(), 1, "{failed:?}");
    violation(&report, "end").1.to_owned()
}
