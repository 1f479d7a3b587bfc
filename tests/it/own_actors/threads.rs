//! A model whose actors are dealt out among the threads of a real run.

use std::thread::{available_parallelism, current};

use parlor::sim::{Actor, Builder, Context, Model, Responder};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::{ms, report, violation};
use crate::support::check;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
struct Ring {
    is_local: bool,
    has_final_check: bool,
    panics: bool,
}

/// It passes a request on for as many hops as that says. The last one tells its thread.
struct Node {
    panics: bool,
}

fn thread() -> String {
    format!("{:?}", current().id())
}

impl Actor for Node {
    type Request = u8;
    type Reply = String;
    type Durable = ();

    /// So that no thread is ever idle.
    fn start(&mut self, context: &Context<Self>) {
        context.peers().for_each(|peer| context.send(peer, 0));
        context.after(ms(5), Self::start);
    }

    fn handle(&mut self, hops: u8, responder: Responder<String>, context: &Context<Self>) {
        assert!(
            !(self.panics && context.number() == 1 && hops == 1),
            "a deliberate flaw"
        );
        let Some(hops) = hops.checked_sub(1) else {
            return responder.reply(thread());
        };
        context.spawn(async move |context| {
            let next = context.group().replica((context.number() + 1) % 2);
            match context.call(next, hops).await {
                Ok(thread) => responder.reply(thread),
                Err(_) => responder.fail(),
            }
        });
    }
}

impl Model for Ring {
    const NAME: &str = "ring";

    fn build(&self, builder: &mut Builder) {
        let (nodes, panics) = (builder.group("node", 2), self.panics);
        builder.actors(nodes, move |_, _| Node { panics });
        if !self.is_local {
            builder.distribute(nodes);
        }
        if self.has_final_check {
            builder.final_check("all-there", move |world| {
                match world.actors(nodes).count() {
                    2 => Ok(()),
                    count => Err(format!("it sees {count}")),
                }
            });
        }
        let (apart, stays) = (builder.counter("apart"), builder.check("stays"));
        builder.clients("users", async move |task| {
            let first = nodes.replica(0);
            let threads = [
                task.call(first, 0).await?,
                task.call(first, 1).await?,
                task.call(first, 2).await?,
            ];
            task.count(apart, u64::from(threads[0] != threads[1]));
            task.check(stays, threads[0] == threads[2], || format!("{threads:?}"));
            Ok(())
        });
    }
}

fn run(settings: &str) -> Value {
    report::<Ring>(&format!(
        "clock = 'real'\nmodel = {{ {settings} }}\nclients = [{{ count = 20, repeat = 10 }}]"
    ))
}

#[test]
fn replicas_are_on_different_threads_whose_results_add_up() {
    let report = run("");
    let apart = if available_parallelism().unwrap().get() > 1 {
        200
    } else {
        0
    };
    assert_eq!(report["outcome"], "passed");
    assert_eq!(report["metrics"]["model.apart"], apart);
    assert_eq!(report["metrics"]["clients.users.calls.node.ok"], 600);
    assert_eq!(report["metrics"]["actors.node.calls.node.ok"], 600);
    assert_eq!(check(&report, "stays")["judged"], 200);
}

#[test]
fn a_local_group_or_a_check_of_everything_keeps_to_one_thread() {
    for settings in ["is_local = true", "has_final_check = true"] {
        let report = run(settings);
        assert_eq!(report["outcome"], "passed", "{settings}");
        assert_eq!(report["metrics"]["model.apart"], 0, "{settings}");
    }
}

#[test]
fn a_panic_on_one_thread_fails_the_run() {
    let report = run("panics = true");
    assert_eq!(report["outcome"], "failed");
    let (task, message) = violation(&report, "no-panic");
    assert!(
        task == "actors.node.1" && message.contains("a deliberate flaw"),
        "{task}: {message}"
    );
}
