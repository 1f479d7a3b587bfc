//! A sweep over a poor network, or with processes that die.

use super::rig::{Process, Server, publish, receive, wait_until};
use super::wordy_scenario;
use crate::support::{command, parlor};

/// Its output is far more than a pipe holds, so it cannot end before the test reads on.
fn long_sweep(file: &str) -> [&str; 6] {
    ["sweep", file, "--seeds", "0..300", "--json", "-"]
}

#[test]
fn a_sweep_finishes_over_a_slow_link() {
    let server = Server::start();
    let url = server.slow_url(6_000_000 / 8);
    let start = |args: &[&str]| Process::start(command(&[args, &["--nats", &url]].concat()));
    let mut worker = start(&["worker", "--threads", "1"]);
    worker.says("is ready");
    let file = server.file("wordy.toml", &wordy_scenario());
    let args = ["sweep", &file, "--seeds", "0..2", "--json", "-"];
    let output = start(&args).finish().exits(0).stdout;
    assert!(output.len() > 2 << 20);
    assert!(output == parlor(&args).stdout, "the sweeps differ");
}

#[test]
fn a_sweep_outlives_one_of_three_servers() {
    let [doomed, second, third] = Server::cluster();
    let _workers = [doomed.worker("a"), second.worker("b")];
    let file = second.file("buyer.toml", "[[buyers]]");
    let args = long_sweep(&file);
    let mut sweep = doomed.parlor(&args);
    let first = sweep.prints();
    wait_until(|| [&doomed, &second, &third].map(Server::streams) == [2; 3]);
    drop(doomed);
    let rest = sweep.finish().exits(0).stdout;
    assert!(first + &rest == parlor(&args).stdout, "the sweeps differ");
}

#[test]
fn the_streams_of_a_killed_or_frozen_coordinator_expire() {
    let server = Server::start().with_short_waits();
    let stranger = publish(
        "$JS.API.STREAM.CREATE.parlor-archive-results reply",
        r#"{"name":"parlor-archive-results"}"#,
    );
    let mut client = server.raw_client(&format!("SUB reply 1\r\n{stranger}"));
    receive(&mut client, "stream_create_response");
    let _worker = server.worker("a");
    let file = server.file("buyer.toml", "[[buyers]]");
    let args = long_sweep(&file);
    let (mut killed, mut frozen) = (server.parlor(&args), server.parlor(&args));
    let (_, first) = (killed.prints(), frozen.prints());
    assert_eq!(server.streams(), 5);
    drop(killed);
    frozen.signal("STOP");
    wait_until(|| server.streams() <= 1);
    frozen.signal("CONT");
    let rest = frozen.finish().exits(0).stdout;
    assert!(first + &rest == parlor(&args).stdout, "the sweeps differ");
    assert_eq!(server.streams(), 1, "another program's stream stays");
}
