//! Diagrams, traces and sweeps of a user's model.

use std::collections::HashSet;
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::program::program;
use crate::explore::{self, SweepPlan, SweepProgress, Trial};
use crate::report::{Commands, ScenarioSource, Summary, SweepReport, SweepSummary};
use crate::run::traced_events;
use crate::scenario::{Document, Scenario};
use crate::sim::*;

/// Node 0 stands for election at once, and node 2 after a minute. Node 1 forgets its vote in a crash.
#[derive(Default, Deserialize, JsonSchema)]
struct Election {}

#[derive(Debug, Clone, Hash)]
enum Ask {
    Vote,
    Heartbeat,
    Leads,
}

#[derive(Default)]
struct Node {
    has_voted: bool,
    leads: bool,
}

impl Actor for Node {
    type Request = Ask;
    type Reply = bool;
    type Durable = ();

    fn start(&mut self, context: &Context<Self>) {
        let (number, voter) = (context.number() as u64, context.group().replica(1));
        if number == 1 {
            return;
        }
        context.spawn(async move |context| {
            context.sleep(Duration::from_secs(30 * number)).await;
            let leads = context.call(voter, Ask::Vote).await == Ok(true);
            context.with(|node| node.leads = leads);
            loop {
                context.send(voter, Ask::Heartbeat);
                context.sleep(Duration::from_millis(100)).await;
            }
        });
    }

    fn handle(&mut self, ask: Ask, responder: Responder<bool>, _: &Context<Self>) {
        responder.reply(match ask {
            Ask::Vote => !std::mem::replace(&mut self.has_voted, true),
            Ask::Heartbeat | Ask::Leads => self.leads,
        });
    }
}

impl Model for Election {
    const NAME: &str = "election";

    fn build(&self, builder: &mut Builder) {
        let (nodes, time) = (builder.group("node", 3), builder.histogram("asking"));
        builder.actors(nodes, |_, _| Node::default());
        builder.clients("users", async move |task| {
            let began = task.now();
            task.call(nodes, Ask::Leads).await?;
            task.time(time, task.now() - began);
            Ok(())
        });
        builder.invariant("one-leader", move |world| {
            match world.actors(nodes).filter(|(_, it)| it.leads).count() {
                ..=1 => Ok(()),
                _ => Err("two nodes lead:\nnode 0\nnode 2".to_owned()),
            }
        });
    }
}

const SPLIT_BRAIN: &str = "
    seed = 1
    duration = '61s'
    network.delay = '1ms..3ms'
    clients = [{ rate = '5/s', timeout = '1s' }]
    actors = [{ name = 'node', timeout = '1h' }]
    faults = [
        { kind = 'crash', target = 'actors.node.1', at = '20s', for = '1s' },
        { kind = 'partition', target = 'actors.node.0', peer = 'actors.node.2', at = '9s', for = '1s' },
    ]";

#[test]
fn a_split_brain_shows_both_votes_and_the_crash_between() {
    let scenario = Scenario::parse(program::<Election>(), SPLIT_BRAIN).unwrap();
    let report = crate::run::run(&scenario).unwrap();
    let sequence = explore::retrace(&scenario, &report, Default::default()).unwrap();
    let votes = sequence.messages.iter().filter(|it| it.text == "Vote");
    let candidates = Vec::from_iter(votes.map(|it| &*it.from));
    assert_eq!(candidates, ["actors.node.0", "actors.node.2"]);
    // The nodes, and the last three of hundreds of clients.
    assert_eq!(sequence.tasks.len(), 6);
    let beats = sequence.messages.iter().filter(|it| it.text == "Heartbeat");
    // Ten a second for a minute.
    assert_eq!(Vec::from_iter(beats.map(|it| it.times())), [600]);

    let commands = Commands::default();
    let summary = Summary {
        sequence: Some(&sequence),
        ..Summary::new(&report, &[], &commands)
    };
    let page = summary.outline().to_html(&ScenarioSource {
        program: "election",
        description: "",
        text: "",
    });
    for part in [
        "crash of actors.node.1 begins",
        "partition of actors.node.0 from actors.node.2 begins",
        "×600",
        "node 0\nnode 2",
        "Time · model.asking",
    ] {
        assert!(page.contains(part), "{part}");
    }
}

#[test]
fn every_slice_of_a_trace_ends() {
    let scenario = Scenario::parse(program::<Election>(), SPLIT_BRAIN).unwrap();
    let events = traced_events(&scenario, u64::MAX);
    let count = |key: &str, value: &str| events.iter().filter(|it| it[key] == value).count();
    assert_eq!(count("ph", "B"), count("ph", "E"));
    assert!(count("cat", "send") >= 600);
}

/// Its client sends one number, which `leak` says how to choose.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
struct Leaky {
    leak: String,
    fails: bool,
}

struct Sink;

impl Actor for Sink {
    type Request = Vec<u64>;
    type Reply = ();
    type Durable = ();

    fn handle(&mut self, _: Vec<u64>, responder: Responder<()>, _: &Context<Self>) {
        responder.reply(());
    }
}

impl Model for Leaky {
    const NAME: &str = "leaky";

    fn build(&self, builder: &mut Builder) {
        static VISITS: AtomicU64 = AtomicU64::new(0);
        let (sink, check) = (builder.group("sink", 1), builder.check("sound"));
        let (leak, fails) = (self.leak.clone(), self.fails);
        builder.actors(sink, |_, _| Sink);
        builder.clients("users", async move |task| {
            task.call(sink, vec![0]).await?;
            task.sleep(Duration::from_secs(1)).await;
            task.check(check, !(fails && task.chance(0.5)), String::new);
            let numbers = match &*leak {
                "order" => Vec::from_iter(HashSet::<u64>::from_iter(0..30)),
                "once" => vec![VISITS.fetch_add(1, Ordering::Relaxed).min(1)],
                _ => Vec::new(),
            };
            task.call(sink, numbers).await
        });
    }
}

/// The report and the lines of a sweep of 70 seeds.
fn swept(settings: &str, threads: usize) -> (SweepReport, Vec<Value>) {
    let text = format!("clients = [{{}}]\nmodel = {{ {settings} }}");
    let plan = SweepPlan {
        seeds: 0..70,
        keeps_reports: true,
        ..SweepPlan::default()
    };
    let template = Document::parse(program::<Leaky>(), &text, "").unwrap();
    let sweep = explore::Sweep::new(template, plan).unwrap();
    let (mut progress, mut lines) = (SweepProgress::new(&sweep), Vec::new());
    let take = |trials: Vec<Trial>| {
        for mut trial in trials {
            progress.take(&mut trial);
            lines.push(trial.line.unwrap().parse().unwrap());
        }
        ControlFlow::Continue(())
    };
    explore::on_threads(&sweep, 0..sweep.len(), threads, take).unwrap();
    (progress.finish(), lines)
}

/// The seeds whose lines say that this check failed.
fn failing(lines: &[Value], check: &str) -> Vec<usize> {
    let is_it = |it: &Value| it["name"] == check && it["status"] == "failed";
    let fails = |line: &Value| {
        line["outcome"] == "failed" && line["checks"].as_array().unwrap().iter().any(is_it)
    };
    (0..lines.len())
        .filter(|&seed| fails(&lines[seed]))
        .collect()
}

#[test]
fn a_model_that_repeats_is_not_blamed() {
    let (report, lines) = swept("fails = true", 1);
    assert_eq!(
        Vec::from_iter(report.failures.iter().map(|it| &*it.name)),
        ["sound"]
    );
    assert_eq!((report, lines), swept("fails = true", 3));
}

#[test]
fn a_sweep_tells_the_first_event_that_differs() {
    let (report, lines) = swept("leak = 'order'", 2);
    assert_eq!(failing(&lines, "deterministic"), [0, 32, 64]);
    let summary = SweepSummary {
        report: &report,
        command: &|verb, _, _| verb.to_owned(),
    };
    let summary =
        anstream::adapter::strip_str(&summary.outline().for_terminal(80, false)).to_string();
    for part in [
        "✗ deterministic failed in 3 runs of the 3 made twice, first with seed 0",
        "clients.users.0, at 1s: ",
        "one:   at 1s, clients.users.0 calls with [",
        "other: at 1s, clients.users.0 calls with [",
        "HashMap",
    ] {
        assert!(summary.contains(part), "{part}: {summary}");
    }
}

#[test]
fn the_sample_and_the_first_failure_count_at_any_number_of_threads() {
    for threads in [1, 4] {
        let (_, lines) = swept("leak = 'order', fails = true", threads);
        let mut expected = vec![0, 32, 64, failing(&lines, "sound")[0]];
        expected.sort_unstable();
        expected.dedup();
        assert_eq!(failing(&lines, "deterministic"), expected);
    }
}

#[test]
fn a_difference_that_never_recurs_is_reported() {
    let (report, lines) = swept("leak = 'once'", 1);
    assert_eq!(failing(&lines, "deterministic"), [0]);
    let message = &report.failures[0].divergence.as_ref().unwrap().message;
    assert!(message.contains("the digest is"), "{message}");
}

#[test]
#[should_panic(expected = "leaky fails with seed 0: deterministic")]
fn a_test_of_a_model_that_does_not_repeat_fails() {
    sweep::<Leaky>("clients = [{}]\nmodel.leak = 'order'", 0..1);
}
