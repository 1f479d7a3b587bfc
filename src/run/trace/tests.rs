//! What a user's actors do and services never do, as events written by hand.

use std::collections::BTreeMap;

use serde_json::Value;

use super::*;
use crate::engine::{Attempt, Group, RequestId, ServiceSpan};

struct Actors {
    names: Names,
    builder: TraceBuilder<Vec<u8>>,
}

impl Actors {
    fn new() -> Self {
        let group = Group {
            name: "n".to_owned(),
            members: 2,
            hosted: false,
        };
        Self {
            names: Names::new([group]),
            builder: TraceBuilder::new(TraceFile::new(Vec::new(), u64::MAX), None, false),
        }
    }

    fn attempt(&self, sender: u64, number: u64) -> Attempt {
        let client = self.names.group("n").member(sender);
        Attempt {
            request: RequestId { client, number },
            number: 1,
            origin: client,
        }
    }

    fn see(&mut self, task: u64, at: Nanos, event: Observation<'_>) {
        let task = self.names.group("n").member(task);
        assert!(self.builder.add(&self.names, task, at, event));
    }

    fn serve(&mut self, task: u64, at: Nanos, attempt: Attempt) {
        let span = ServiceSpan {
            arrived: at,
            began: Some(at),
            handled: Some(at),
            cut: false,
        };
        self.see(task, at, Observation::Served(attempt, span, &"served"));
    }

    /// Asserts that every slice ends, after it began.
    fn events(mut self) -> Vec<Value> {
        self.builder.end_unfinished();
        let trace: Value = serde_json::from_slice(&self.builder.file.finish().unwrap().0).unwrap();
        let events = trace["traceEvents"].as_array().unwrap().clone();
        let mut open = BTreeMap::<_, Vec<_>>::new();
        for event in &events {
            let stack = open.entry(event["tid"].as_u64()).or_default();
            match event["ph"].as_str().unwrap() {
                "B" => stack.push(event["ts"].as_f64()),
                "E" => assert!(stack.pop().unwrap() <= event["ts"].as_f64()),
                _ => {}
            }
        }
        assert!(open.values().all(Vec::is_empty), "{open:?}");
        events
    }
}

/// The categories of the slices that the first arrow joins, with `>` where it comes in or goes out.
fn first_arrow(events: &[Value]) -> String {
    let joined = events
        .iter()
        .filter(|event| event["bind_id"] == "0x1")
        .map(|event| {
            let [into, out] =
                ["flow_in", "flow_out"].map(|way| if event[way] == true { ">" } else { "" });
            format!("{into}{}{out}", event["cat"].as_str().unwrap())
        });
    Vec::from_iter(joined).join(" ")
}

#[test]
fn the_arrow_of_a_one_way_message_ends_where_it_is_served() {
    let mut actors = Actors::new();
    let beat = actors.attempt(0, 1);
    actors.see(0, 10, Observation::Posts(beat, &"beat", None));
    actors.serve(1, 20, beat);
    // A copy.
    actors.serve(1, 30, beat);
    assert_eq!(first_arrow(&actors.events()), "send> >service");
}

#[test]
fn a_call_may_outlast_its_cause_and_the_run() {
    let mut actors = Actors::new();
    let (first, second) = (actors.attempt(0, 1), actors.attempt(1, 1));
    actors.see(0, 10, Observation::Sends(first, &"first", None));
    actors.serve(1, 20, first);
    actors.see(1, 20, Observation::Sends(second, &"second", Some(&first)));
    actors.see(1, 30, Observation::Replies(first, 20, Ok(&"done")));
    actors.see(0, 40, Observation::Hears(first, Ok(&"done")));
    let events = actors.events();
    assert_eq!(first_arrow(&events), "request> >service> >answer> >reply");
    let mut calls = events.iter().filter(|event| event["cat"] == "request");
    let id = &calls.next().unwrap()["args"]["id"];
    assert!(id.is_string() && *id == calls.next().unwrap()["args"]["parent"]);
    let unfinished = events
        .iter()
        .filter(|event| event["args"]["outcome"] == "unfinished");
    assert_eq!(unfinished.count(), 1);
}

#[test]
fn requests_that_get_no_reply_take_no_rows() {
    let mut actors = Actors::new();
    for number in 1..100 {
        let attempt = actors.attempt(0, number);
        actors.see(0, 10 * number, Observation::Sends(attempt, &"ask", None));
        actors.serve(1, 10 * number + 1, attempt);
        actors.see(0, 10 * number + 5, Observation::Cancels(attempt));
    }
    let events = actors.events();
    let rows = events.iter().filter(|event| event["name"] == "thread_name");
    let rows = Vec::from_iter(rows.map(|row| &row["args"]["name"]));
    assert_eq!(rows, ["n.0", "n.0 calls #1", "n.1"]);
}
