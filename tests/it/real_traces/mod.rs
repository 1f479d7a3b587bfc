//! `import`, `backtest` and `explain`, on traces that the tests make by hand or with a model of their own.

mod backtest;
mod explain;
mod formats;
mod limits;
mod steps;

use std::fs;

use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use serde_json::{Value, json};

use crate::support::{Finished, command, finish, toml};

/// Times are in milliseconds since this many microseconds after 1970.
const EPOCH: f64 = 1.7e15;

/// A span, with those below it.
#[derive(Clone)]
struct Node {
    service: String,
    name: String,
    kind: &'static str,
    start: f64,
    end: f64,
    tags: Vec<(&'static str, Value)>,
    children: Vec<Node>,
}

/// `target` is a service, or a service and a span's name after a space.
fn span(kind: &'static str, target: &str, start: f64, end: f64, children: Vec<Node>) -> Node {
    let (service, name) = target.split_once(' ').unwrap_or((target, target));
    Node {
        service: service.to_owned(),
        name: name.to_owned(),
        kind,
        start,
        end,
        tags: Vec::new(),
        children,
    }
}

fn server(target: &str, start: f64, end: f64, children: Vec<Node>) -> Node {
    span("server", target, start, end, children)
}

fn leaf(target: &str, start: f64, end: f64) -> Node {
    server(target, start, end, Vec::new())
}

impl Node {
    fn tagged(mut self, key: &'static str, value: impl Into<Value>) -> Self {
        self.tags.push((key, value.into()));
        self
    }

    fn failed(self) -> Self {
        self.tagged("error", true)
    }

    /// Each span of the tree, with its id and its parent's, which is 0 for the root.
    fn flattened(&self) -> Vec<(&Self, usize, usize)> {
        let mut spans = vec![(self, 1, 0)];
        for place in 0.. {
            let Some(&(node, id, _)) = spans.get(place) else {
                break;
            };
            let first = spans.len() + 1;
            spans.extend(
                (first..)
                    .zip(&node.children)
                    .map(|(own, child)| (child, own, id)),
            );
        }
        spans
    }

    /// Its start and its duration.
    fn micros(&self) -> (u64, u64) {
        let [start, end] = [self.start, self.end].map(|time| (EPOCH + time * 1e3).round() as u64);
        (start, end - start)
    }
}

fn jaeger(traces: &[Node]) -> Value {
    let trace = |(number, root): (usize, &Node)| {
        let trace_id = format!("{:x}", number + 1);
        let spans = root.flattened().into_iter().map(|(node, id, parent)| {
            let tags = [("span.kind", json!(node.kind))].into_iter().chain(node.tags.clone());
            let host = node.tags.iter().filter(|(key, _)| *key == "hostname");
            let pair = |(key, value): (&str, Value)| json!({ "key": key, "value": value });
            json!({
                "traceID": trace_id,
                "spanID": format!("{id:x}"),
                "operationName": node.name,
                "references": [{ "refType": "CHILD_OF", "spanID": format!("{parent:x}") }],
                "startTime": node.micros().0,
                "duration": node.micros().1,
                "tags": Vec::from_iter(tags.map(pair)),
                "process": { "serviceName": node.service, "tags": Vec::from_iter(host.cloned().map(pair)) },
            })
        });
        json!({ "traceID": trace_id, "spans": Vec::from_iter(spans) })
    };
    json!({ "data": Vec::from_iter(traces.iter().enumerate().map(trace)) })
}

/// `count` visits that arrive at random, `gap` milliseconds apart on average.
fn visits(
    count: usize,
    gap: f64,
    mut visit: impl FnMut(f64, &mut Xoshiro256PlusPlus) -> Node,
) -> Vec<Node> {
    let (mut random, mut now) = (Xoshiro256PlusPlus::seed_from_u64(1), 0.0);
    let next = |_| {
        now += exponential(gap, &mut random);
        visit(now, &mut random)
    };
    (0..count).map(next).collect()
}

fn exponential(mean: f64, random: &mut Xoshiro256PlusPlus) -> f64 {
    -mean * (1.0 - random.random::<f64>()).ln()
}

/// Workers that serve in turn. Requests must come in the order of their arrivals.
struct Workers(Vec<f64>);

impl Workers {
    fn new(count: usize) -> Self {
        Self(vec![0.0; count])
    }

    /// When the request begins and ends.
    fn serve(&mut self, arrival: f64, service: f64) -> (f64, f64) {
        let free = self
            .0
            .iter_mut()
            .min_by(|one, other| one.total_cmp(other))
            .unwrap();
        let start = arrival.max(*free);
        *free = start + service;
        (start, *free)
    }
}

fn on_input(args: &[&str], input: impl Into<Vec<u8>>) -> Finished {
    finish(command(args), input)
}

fn import(traces: &[Node]) -> Finished {
    on_input(&["import", "-"], jaeger(traces).to_string()).exits(0)
}

/// The table of one service in an imported scenario.
fn service(imported: &Finished, name: &str) -> Value {
    let services = toml(&imported.stdout)["services"]
        .as_array()
        .unwrap()
        .clone();
    let found = services.into_iter().find(|service| service["name"] == name);
    found.unwrap_or_else(|| panic!("no {name} in\n{}", imported.stdout))
}

fn backtest(scenario: &str, traces: &[Node], flags: &[&str]) -> Finished {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("model.toml");
    fs::write(&path, scenario).unwrap();
    let args = [
        &["backtest", path.to_str().unwrap(), "-", "--seeds", "0..4"],
        flags,
    ]
    .concat();
    on_input(&args, jaeger(traces).to_string())
}

#[track_caller]
fn assert_near(value: &Value, expected: f64, share: f64) {
    let value = value.as_f64().unwrap();
    assert!(
        (value - expected).abs() <= share * expected,
        "{value} is not {expected}"
    );
}
