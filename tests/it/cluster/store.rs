//! Sweeps in a JetStream store with limits.

use super::rig::{Server, publish, receive};
use super::{SWEEP, wordy_scenario};
use crate::support::parlor;

/// A server whose only account has these limits.
fn server(limits: &str) -> Server {
    Server::with(&format!(
        "jetstream {{ store_dir: store }}
        no_auth_user: ada
        accounts {{ A {{ jetstream {{ {limits} }}, users: [{{ user: ada, password: pass }}] }} }}"
    ))
}

#[test]
fn streams_state_their_size_and_a_result_may_be_larger() {
    let server = server("max_file: 1MB, max_bytes_required: true");
    let _worker = server.worker("a");
    let file = server.file("wordy.toml", &wordy_scenario());
    let args = ["sweep", &file, "--seeds", "0..2", "--json", "-"];
    let output = server.parlor(&args).finish().exits(0).stdout;
    assert!(output.len() > 2 << 20);
    assert!(output == parlor(&args).stdout, "the sweeps differ");
}

#[test]
fn a_store_that_is_too_small_is_named() {
    let server = server("max_file: 300KB");
    let _worker = server.worker("a");
    let stderr = server.parlor(SWEEP).finish().exits(3).stderr;
    for words in ["JetStream's store", "insufficient storage"] {
        assert!(stderr.contains(words), "{stderr}");
    }
}

#[test]
fn a_store_that_another_stream_has_filled_is_named() {
    let server = server("max_file: 1MB").with_short_waits();
    let create = publish("$JS.API.STREAM.CREATE.other reply", r#"{"name":"other"}"#);
    let mut client = server.raw_client(&format!("SUB reply 1\r\n{create}"));
    receive(&mut client, "stream_create_response");
    let _filler = server.raw_client(&publish("other reply", &"x".repeat(1_000_000)));
    receive(&mut client, "\"seq\"");

    let _worker = server.worker("a");
    let file = server.file("wordy.toml", &wordy_scenario());
    let sweep = server.parlor(&["sweep", &file, "--seeds", "0..1", "--json", "-"]);
    let stderr = sweep.finish().exits(3).stderr;
    let error = stderr.lines().last().unwrap();
    assert!(error.contains("JetStream's store"), "{stderr}");
}
