//! `sim::run` and `sim::sweep`, and shrinking the scenario of a user's model.

use std::collections::BTreeMap;
use std::panic::catch_unwind;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use parlor::RunError;
use parlor::sim::{self, Actor, Builder, Context, Model, Responder};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::support::toml;

/// Clients tell the first node, which passes the news on once, to all the others.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
struct Gossip {
    /// A client panics if this is at least 3, and at another place if it is 1.
    load: u64,
    /// Has no effect, but must be there: its keys are any text, or like the engine's.
    labels: BTreeMap<String, String>,
}

struct Node {
    has_heard: bool,
}

impl Actor for Node {
    type Request = ();
    type Reply = ();
    type Durable = ();

    /// Reminds itself of what it has heard, for as long as the run settles.
    fn start(&mut self, context: &Context<Self>) {
        if self.has_heard {
            context.send(context.address(), ());
        }
        context.after(Duration::from_millis(700), Self::start);
    }

    fn handle(&mut self, (): (), responder: Responder<()>, context: &Context<Self>) {
        if !std::mem::replace(&mut self.has_heard, true) && context.number() == 0 {
            context.peers().for_each(|peer| context.send(peer, ()));
        }
        responder.reply(());
    }
}

impl Model for Gossip {
    const NAME: &str = "gossip";

    fn build(&self, builder: &mut Builder) {
        if self.load > 0 && self.labels.len() != 2 {
            builder.refuse("labels", "a load needs two");
        }
        let (nodes, load) = (builder.group("nodes", 2), self.load);
        builder.actors(nodes, |_, _| Node { has_heard: false });
        builder.clients("users", async move |task| {
            assert_ne!(load, 1, "too idle");
            assert!(load < 3, "too busy");
            task.call(nodes.replica(0), ()).await
        });
        builder.final_check("all-agree", move |world| {
            let heard = Vec::from_iter(world.actors(nodes).map(|(_, node)| node.has_heard));
            match heard.iter().position(|&it| it != heard[0]) {
                Some(node) => Err(format!("node {node} never heard")),
                None => Ok(()),
            }
        });
    }
}

/// Sends what no seed decides.
#[derive(Default, Deserialize, JsonSchema)]
struct Leaky {}

impl Actor for Leaky {
    type Request = u64;
    type Reply = ();
    type Durable = ();

    fn handle(&mut self, _: u64, responder: Responder<()>, _: &Context<Self>) {
        responder.reply(());
    }
}

impl Model for Leaky {
    const NAME: &str = "leaky";

    fn build(&self, builder: &mut Builder) {
        static VISITS: AtomicU64 = AtomicU64::new(0);
        let sink = builder.group("sink", 1);
        builder.actors(sink, |_, _| Self {});
        builder.clients("users", async move |task| {
            task.call(sink, VISITS.fetch_add(1, Ordering::Relaxed))
                .await
        });
    }
}

const USERS: &str = "[[clients]]\nname = 'users'\ncount = 8\nrepeat = 3\n";

/// The message with which a sweep fails.
fn failure<M: Model>(scenario: &str) -> String {
    let panic = catch_unwind(|| sim::sweep::<M>(scenario, 5..25)).unwrap_err();
    *panic.downcast().unwrap()
}

/// The scenario at the end of such a message, which must fail by itself.
fn shrunk(message: &str) -> Value {
    let (_, text) = message.split_once("to save and run:\n").expect(message);
    assert!(!sim::run::<Gossip>(text).unwrap().passed());
    toml(text)
}

#[test]
fn each_model_reads_only_its_own_keys() {
    let text = format!("model.load = 0\n{USERS}");
    assert!(sim::run::<Gossip>(&text).unwrap().passed());
    sim::sweep::<Gossip>(&text, 0..20);
    assert!(text.parse::<parlor::Scenario>().is_err());
    assert!(sim::run::<Leaky>(USERS).unwrap().passed());
    let Err(RunError::Scenario(error)) = sim::run::<Gossip>("\n[[buyers]]") else {
        panic!("buyers are built in");
    };
    assert_eq!(error.line(), Some(2));
}

#[test]
fn a_sweep_refuses_a_bad_scenario_or_no_seeds() {
    assert!(failure::<Gossip>("model.load = 'x'").contains("scenario:1"));
    assert!(catch_unwind(|| sim::sweep::<Gossip>(USERS, 3..3)).is_err());
}

#[test]
fn shrinking_keeps_a_one_way_partition_and_the_replicas_that_it_parts() {
    let message = failure::<Gossip>(&format!(
        "settle = '3s'
        network.delay = '1ms..5ms'
        actors = [{{ name = 'nodes', replicas = 4, service = 'exp(1ms)', sync = '2ms' }}]
        faults = [
            {{ kind = 'pause', target = 'actors.nodes.1', at = '1s', for = '1s' }},
            {{ kind = 'partition', target = 'actors.nodes.0', peer = 'actors.nodes.3', one_way = true, at = '0s', for = '9s' }},
        ]
        {USERS}"
    ));
    assert!(message.starts_with("gossip fails with seed 5"), "{message}");
    assert!(message.contains("node 3 never heard"), "{message}");
    let small = shrunk(&message);
    assert_eq!(
        small["actors"],
        json!([{ "name": "nodes", "replicas": 4 }]),
        "{message}"
    );
    assert_eq!(small["settle"], "3s", "{message}");
    assert_eq!(small["faults"].as_array().unwrap().len(), 1, "{message}");
    assert_eq!(small["faults"][0]["target"], "actors.nodes.0", "{message}");
}

#[test]
fn shrinking_lowers_and_fixes_settings_and_keeps_to_one_panic() {
    let message = failure::<Gossip>(&format!(
        "model = {{ load = 900, labels = {{ 'a/b ~c' = '2s..4s', at = '7s' }} }}
        actors = [{{ name = 'nodes', sync = '2ms' }}]
        {USERS}"
    ));
    assert!(
        message.contains("too busy") && !message.contains("too idle"),
        "{message}"
    );
    let small = shrunk(&message);
    let labels = json!({ "a/b ~c": "3s", "at": "7s" });
    assert_eq!(
        small["model"],
        json!({ "load": 3, "labels": labels }),
        "{message}"
    );
    assert!(small["actors"].is_null(), "{message}");
}

#[test]
fn a_sweep_fails_if_two_runs_of_a_seed_differ() {
    let message = failure::<Leaky>(USERS);
    assert!(
        message.contains("deterministic") && message.contains("HashMap"),
        "{message}"
    );
}
