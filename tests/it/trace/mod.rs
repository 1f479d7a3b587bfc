//! `--trace`: the file's structure, its times, and its limits. Also the summary's plots.

mod trees;

use std::collections::BTreeMap;
use std::fs;

use serde_json::Value;

use crate::support::{check, command, finish, parlor, run};

/// A slice or a mark, with its times in nanoseconds.
#[derive(Debug)]
pub struct Slice {
    pub track: String,
    pub from: u64,
    pub to: u64,
    pub event: Value,
}

impl Slice {
    pub fn arg(&self, name: &str) -> &str {
        self.event["args"][name].as_str().unwrap_or_default()
    }
}

/// Reads a trace as a viewer does, and asserts that every slice is on a named track, that those of
/// one track overlap only inside a visit or a handler, and that every arrow starts before it goes on.
pub fn read(text: &str) -> Vec<Slice> {
    let trace: Value = serde_json::from_str(text).unwrap();
    let mut events = trace["traceEvents"].as_array().unwrap().clone();
    let nanos = |event: &Value| (event["ts"].as_f64().unwrap() * 1e3).round() as u64;
    let names = events.iter().filter(|it| it["name"] == "thread_name");
    let names: BTreeMap<_, _> = names
        .map(|it| (it["tid"].as_u64(), it["args"]["name"].clone()))
        .collect();
    events.retain(|it| it["ph"] != "M" && it["s"] != "g");
    events.sort_by_key(nanos);
    let mut slices = Vec::<Slice>::new();
    let (mut open, mut arrows) = (BTreeMap::<_, Vec<usize>>::new(), BTreeMap::new());
    for event in events {
        let (at, track) = (
            nanos(&event),
            names[&event["tid"].as_u64()].as_str().unwrap().to_owned(),
        );
        let stack = open
            .entry((track.clone(), event["id2"].to_string()))
            .or_default();
        match event["ph"].as_str().unwrap() {
            "E" | "e" => {
                let index = stack.pop().expect("a slice ends after it begins");
                let is_scope = |it: usize| {
                    matches!(slices[it].event["cat"].as_str(), Some("visit" | "handler"))
                };
                let fits = stack
                    .last()
                    .is_none_or(|&it| is_scope(it) && !is_scope(index));
                let slice = &mut slices[index];
                assert!(fits || slice.from == at, "{slice:?} overlaps another");
                slice.to = at;
                if let Some(outcome) = event["args"].get("outcome") {
                    slice.event["args"]["outcome"] = outcome.clone();
                }
                continue;
            }
            "B" | "b" => stack.push(slices.len()),
            // Perfetto ignores an arrow at an instant.
            phase => assert!(phase == "i" && event["bind_id"].is_null()),
        }
        let was_open = arrows.insert(event["bind_id"].to_string(), event["flow_out"] == true);
        assert!(
            event["flow_in"] != true || was_open == Some(true),
            "{event}"
        );
        slices.push(Slice {
            track,
            from: at,
            to: at,
            event,
        });
    }
    slices
}

pub fn traced(scenario: &str, flags: &[&str]) -> Vec<Slice> {
    read(
        &run(scenario, &[&["-q", "--trace", "-"], flags].concat())
            .exits(0)
            .stdout,
    )
}

fn of<'a>(slices: &'a [Slice], category: &'a str) -> impl Iterator<Item = &'a Slice> {
    slices.iter().filter(move |it| it.event["cat"] == category)
}

fn times(slices: &[Slice], category: &str) -> Vec<(u64, u64)> {
    of(slices, category).map(|it| (it.from, it.to)).collect()
}

#[test]
fn times_are_those_worked_by_hand() {
    // Both arrive at 100. The first is served until 1,100 and synced by 2,600. The second is served
    // until 2,100, and waits for the next sync, which ends at 4,100.
    let slices = traced(
        "network.delay = '100ns'
        firm = { service = '1us', sync = '1500ns' }
        buyers = [{ name = '<\"\\>', count = 2, steps = ['buy'] }]",
        &[],
    );
    let mut requests = times(&slices, "request");
    requests.sort_unstable();
    assert_eq!(requests, [(0, 2700), (0, 4200)]);
    assert_eq!(times(&slices, "queue"), [(100, 1100)]);
    assert_eq!(times(&slices, "service"), [(100, 1100), (1100, 2100)]);
    assert_eq!(times(&slices, "sync"), [(1100, 2600), (2600, 4100)]);
    assert_eq!(times(&slices, "held"), [(1100, 2600), (2100, 4100)]);
    for request in of(&slices, "request") {
        assert!(request.track.starts_with("buyers.<\"\\>."));
        let chain = slices
            .iter()
            .filter(|it| it.event["bind_id"] == request.event["bind_id"]);
        let tracks = Vec::from_iter(chain.map(|it| &*it.track));
        assert_eq!(tracks, [&request.track, "firm.0", &request.track]);
    }
}

#[test]
fn a_pause_stretches_a_service_and_a_crash_cuts_one() {
    let slices = traced(
        "firm.service = '10ns'
        buyers = [{ count = 3, steps = ['buy'] }]
        faults = [
            { kind = 'pause', target = 'firm', at = '2ns', for = '5ns' },
            { kind = 'crash', target = 'firm', at = '20ns', for = '9ns' },
        ]",
        &[],
    );
    assert_eq!(times(&slices, "service"), [(0, 15), (15, 20)]);
    assert_eq!(times(&slices, "queue"), [(0, 15), (0, 20)]);
    assert_eq!(
        times(&slices, "fault"),
        [(2, 2), (2, 7), (20, 20), (20, 29)]
    );
}

const ROUGH: &str = "seed = 5
    network = { delay = '0..2ms', loss = 0.1, duplicate = 0.2 }
    firm = { shards = 2, service = 'exp(1ms)', sync = '2ms', mailbox = 2 }
    buyers = [{ count = 20, timeout = '8ms', retries = 9 }]
    bingo = [{ players = 3, timeout = '8ms', retries = 9, service = '1ms' }]
    mastermind = [{ players = 2, timeout = '8ms', retries = 9 }]
    faults = [{ kind = 'crash', target = 'firm.0', at = '9ms', for = '3ms' }]";

#[test]
fn a_rough_run_is_well_formed_under_both_clocks() {
    for flags in [&[][..], &["--clock", "real", "--threads", "3"]] {
        let slices = traced(ROUGH, flags);
        assert_eq!(of(&slices, "request").count(), of(&slices, "reply").count());
        for mark in ["lost: ", "copy: ", "timed out", "firm.0 crash"] {
            let is_mark = |it: &Slice| it.event["name"].as_str().unwrap().starts_with(mark);
            assert!(slices.iter().any(is_mark), "{mark}");
        }
    }
}

#[test]
fn every_request_is_served_in_the_trace() {
    for flags in [&[][..], &["--clock", "real", "--threads", "2"]] {
        let slices = traced(
            "firm.shards = 2\nbuyers = [{ count = 10, repeat = 5 }]",
            flags,
        );
        for category in ["request", "service", "reply"] {
            assert_eq!(of(&slices, category).count(), 100);
        }
    }
}

#[test]
fn a_trace_stops_at_its_limit_and_changes_nothing_else() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("trace.json");
    let report = |flags: &[&str]| {
        run(ROUGH, &[&["-q", "--json", "-"], flags].concat())
            .exits(0)
            .json()
    };
    let plain = report(&[]);
    let cut = report(&["--trace", path.to_str().unwrap(), "--trace-limit", "20kB"]);
    assert_eq!(
        (&plain["digest"], &plain["metrics"]),
        (&cut["digest"], &cut["metrics"])
    );
    let warnings = cut["warnings"].to_string();
    assert!(warnings.contains("its limit of 20kB"), "{warnings}");
    let text = fs::read_to_string(&path).unwrap();
    assert!((19_000..=20_000).contains(&text.len()) && !read(&text).is_empty());
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
}

#[test]
fn violations_are_marked_and_a_trace_can_follow_one_task() {
    let double_sale = |flags: &[&str]| {
        parlor(&[&["run", "scenarios/double-sale.toml", "-q"], flags].concat()).exits(1)
    };
    let report = double_sale(&["--json", "-"]).json();
    let examples = check(&report, "no-double-sale")["examples"]
        .as_array()
        .unwrap();
    let place = |it: &Value| {
        let at = (it["at"].as_f64().unwrap() * 1e9).round() as u64;
        (it["task"].as_str().unwrap().to_owned(), at)
    };
    let all = read(&double_sale(&["--trace", "-"]).stdout);
    let marks = Vec::from_iter(of(&all, "violation").map(|it| (it.track.clone(), it.from)));
    assert_eq!(marks, Vec::from_iter(examples.iter().map(place)));
    assert!(of(&all, "violation").all(|it| it.event["name"] == "violation: no-double-sale"));

    let outline = |it: &Slice| (it.track.clone(), it.from, it.to, it.event["name"].clone());
    for task in [&*marks[0].0, "firm.0"] {
        let its_own = |it: &&Slice| it.track == task || it.event["args"]["client"] == task;
        let followed = read(&double_sale(&["--trace", "-", "--follow", task]).stdout);
        assert!(of(&followed, "service").count() >= 2);
        assert_eq!(
            Vec::from_iter(followed.iter().map(outline)),
            Vec::from_iter(all.iter().filter(its_own).map(outline))
        );
    }
}

#[test]
fn bad_flags_are_refused_before_the_run() {
    for (flags, code, cause) in [
        (
            &["--trace", "no/such/folder.json"][..],
            3,
            "no/such/folder.json",
        ),
        (&["--trace", "-", "--json", "-"], 2, "is also where"),
        (&["--trace", "-", "--trace-limit", "5B"], 2, "at least 1kB"),
        (&["--trace-limit", "1MB"], 2, "--trace <FILE>"),
    ] {
        let refused = parlor(&[&["stress", "--duration", "1h"], flags].concat()).exits(code);
        assert!(
            refused.stderr.contains(cause) && refused.stdout.is_empty(),
            "{refused:?}"
        );
    }
}

#[test]
fn plots_follow_the_width_and_have_no_color_in_a_pipe() {
    let scenario =
        "seed = 1\nfirm.service = 'exp(3ms)'\nbuyers = [{ count = 200, start = '0..1s' }]";
    for (columns, width) in [("", 80), ("50", 50), ("110", 110)] {
        let mut command = command(&["run", "-", "--details"]);
        command.env("COLUMNS", columns);
        let summary = finish(command, scenario).exits(0).stdout;
        let plots = summary
            .lines()
            .skip_while(|line| !line.contains("over time"));
        let plots = plots.take_while(|&line| !line.starts_with("Actors"));
        assert_eq!(plots.map(|line| line.chars().count()).max(), Some(width));
        assert!(summary.contains('█') && !summary.contains('\u{1b}'));
    }
}
