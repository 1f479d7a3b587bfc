//! A deadlock that only a minute of the real clock shows, on a clock that runs fast.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;

use super::{LimitGuard, Limits, Monitor, Options, audit, run_threads, setup};
use crate::engine::{Ending, Endpoint, Stopwatch};
use crate::scenario::Document;
use crate::sim::{Actor, Builder, Context, Model, Responder};
use crate::standalone::program;
use crate::value::SECOND;

#[derive(Default, Deserialize, JsonSchema)]
struct Deaf {}

/// It never replies, and its heartbeat keeps its thread from sleeping for good.
struct Node;

impl Actor for Node {
    type Request = u8;
    type Reply = u8;
    type Durable = ();

    fn start(&mut self, context: &Context<Self>) {
        context.after(Duration::from_millis(50), Self::start);
    }

    fn handle(&mut self, _: u8, _: Responder<u8>, _: &Context<Self>) {}
}

impl Model for Deaf {
    const NAME: &str = "deaf";

    fn build(&self, builder: &mut Builder) {
        let nodes = builder.group("node", 1);
        builder.actors(nodes, |_, _| Node);
        builder.distribute(nodes);
        builder.clients("users", async move |task| match task.number() {
            0 => Ok(()),
            _ => task.call(nodes, 0).await.map(drop),
        });
    }
}

#[test]
fn a_client_that_waits_in_vain_is_found_while_another_thread_keeps_busy() {
    let text = "clock = 'real'\nclients = [{ count = 2 }]";
    let document = Document::parse(program::<Deaf>(), text, "deaf").unwrap();
    let scenario = document.fill(&[]).unwrap();
    let stopwatch = Stopwatch::start().sped_up(30);
    let endpoints = Endpoint::mesh(2, Some(&stopwatch));
    let setup = setup(&scenario, 1, false, &Options::default());
    let mut guard = LimitGuard::new(Limits::default());
    let direct = |_: &mut Monitor, _| ();
    let threads = run_threads(&scenario, &setup, endpoints, &mut guard, direct).unwrap();
    let stats = audit::conclude(&scenario, threads);

    assert!(stopwatch.elapsed() > 60 * SECOND);
    assert_eq!(stats.ending, Ending::Stalled);
    let mut checks = stats.checks.iter();
    let deadlock = checks.find(|check| check.name == "no-deadlock").unwrap();
    let violation = &deadlock.examples[0];
    assert_eq!(violation.task, "clients.users.1");
    assert!(violation.message.starts_with("waits for actors.node.0"));
}
