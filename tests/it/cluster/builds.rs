//! Only builds of the same source work together.

use std::io::Write;
use std::path::Path;
use std::time::Duration;
use std::{fs, thread};

use serde_json::json;
use tempfile::TempDir;

use super::SWEEP;
use super::rig::{Process, Server, publish, receive};
use crate::support::example_command;

#[expect(dead_code, reason = "only Cargo calls its `main`")]
#[path = "../../../build.rs"]
mod build;

const VERSION: &str = env!("CARGO_PKG_VERSION");

#[test]
fn the_fingerprint_follows_the_code_and_not_the_checkout() {
    let fingerprint = |code: &str, lock: &str| {
        let package = TempDir::new().unwrap();
        fs::create_dir_all(package.path().join("src/deep")).unwrap();
        fs::write(package.path().join("src/deep/mod.rs"), code).unwrap();
        fs::write(package.path().join("Cargo.lock"), lock).unwrap();
        build::fingerprint(package.path()).unwrap()
    };
    let original = fingerprint("1 + 1\n", "a");
    assert_eq!(original, fingerprint("1 + 1\r\n", "a"));
    assert_ne!(original, fingerprint("1 - 1\n", "a"));
    assert_ne!(original, fingerprint("1 + 1\n", "b"));
}

#[test]
fn another_build_of_this_version_is_refused_from_both_sides() {
    let server = Server::start();
    let mut other_worker = server.raw_client("SUB parlor.roll-call 1\r\n");
    let sweep = server.parlor(SWEEP);
    let call = receive(&mut other_worker, "MSG parlor.roll-call");
    let presence =
        json!({ "release": VERSION, "id": "1", "name": "other", "threads": 1, "busy": false });
    let answer = publish(call.split(' ').nth(3).unwrap(), &presence.to_string());
    other_worker.get_mut().write_all(answer.as_bytes()).unwrap();
    let source = build::fingerprint(Path::new(env!("CARGO_MANIFEST_DIR"))).unwrap();
    let words = format!("worker other runs parlor {VERSION}, and this is {VERSION}+{source:016x}");
    let stderr = sweep.finish().exits(3).stderr;
    assert!(stderr.contains(&words), "{stderr}");

    let mut worker = server.worker("this");
    let mut other_coordinator = server.raw_client("").into_inner();
    // Like a real one it calls again and again, here until the server is gone.
    thread::spawn(move || {
        let call = json!({ "release": VERSION }).to_string();
        let call = publish("parlor.roll-call inbox", &call);
        while other_coordinator.write_all(call.as_bytes()).is_ok() {
            thread::sleep(Duration::from_millis(100));
        }
    });
    worker.says(&format!(
        "refused a coordinator that runs parlor {VERSION};"
    ));
}

#[test]
fn a_users_model_is_swept_by_its_own_workers_only() {
    let server = Server::start();
    let url = server.url();
    let counter = |args: &[&str]| Process::start(example_command("counter", args));
    let file = "examples/scenarios/counter/crash.toml";
    let sweep = ["sweep", file, "--seeds=0..20", "--set=model.hasty=true"];
    let on_workers = [&sweep[..], &["--nats", &url]].concat();

    let mut other = server.worker("other");
    let stderr = counter(&on_workers).finish().exits(3).stderr;
    assert!(stderr.contains("`counter worker --nats"), "{stderr}");
    other.says(&format!(
        "refused a coordinator that runs parlor {VERSION}+counter."
    ));

    let mut own = counter(&["worker", "--threads=1", "--nats", &url]);
    own.says("is ready");
    let local = counter(&sweep).finish().exits(1);
    assert_eq!(counter(&on_workers).finish().exits(1).stdout, local.stdout);
}
