//! End-to-end tests. They are modules of one binary, so that they are linked once.

#[cfg(any(
    feature = "nats",
    feature = "otlp",
    feature = "prometheus",
    feature = "watch"
))]
mod process;
mod support;

mod bingo;
mod capacity;
mod cli;
mod compare;
mod demand;
mod docs;
mod examples;
mod faults;
mod firm;
mod fit;
mod follow;
mod gates;
mod generated;
mod halting;
mod handles;
mod inputs;
mod laws;
mod layers;
mod load_end;
mod logs;
mod many_warnings;
mod mastermind;
#[cfg(target_os = "linux")]
mod memory;
mod model_examples;
mod names_in_reports;
mod one_screen;
mod own_actors;
mod own_command_line;
mod own_sweeps;
mod own_terms;
mod package;
mod page;
mod pitfalls;
mod play;
mod queues;
mod real_clock;
mod real_traces;
mod recovery;
mod release;
mod review;
mod schema;
mod services;
mod services_summary;
mod shrink;
#[cfg(target_os = "linux")]
mod signals;
mod solve;
mod stored_reports;
mod stress;
mod sweep;
mod trace;
#[cfg(unix)]
mod transcripts;
mod variants;
mod verdicts;
mod watching;
mod windows;

#[cfg(feature = "nats")]
mod cluster;

#[cfg(not(feature = "nats"))]
#[test]
fn a_build_without_nats_says_how_to_get_it() {
    for command in ["worker", "stress"] {
        let output = support::parlor(&[command, "--nats", "nats://127.0.0.1:1"]).exits(2);
        assert!(
            output.stderr.contains("--features nats"),
            "{}",
            output.stderr
        );
    }
}
